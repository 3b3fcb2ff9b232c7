#pragma once

// Converts extended attributes and ACLs between tar members and snapshots. A snapshot keeps an ACL
// as Linux does, as the value of an attribute. Tar has a text form for it, which libarchive parses.

#include <algorithm>
#include <array>
#include <charconv>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/tar/headers.hpp"
#include "shardwell/archive/entry.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/os/detail/accounts.hpp"
#include "shardwell/os/detail/xattrs.hpp"

namespace shardwell::detail::tar {

/// One rule of a POSIX ACL. Linux wants them in the order in which they compare.
struct AclRule {
  // Whom a rule is for, in Linux's numbers.
  static constexpr std::uint16_t kOwner = 1, kUser = 2, kOwningGroup = 4, kGroup = 8, kMask = 16,
                                 kOthers = 32;

  std::uint16_t tag = 0;
  std::uint32_t id = UINT32_MAX;  ///< Set only for kUser and kGroup.
  std::uint16_t permissions = 0;

  friend auto operator<=>(const AclRule&, const AclRule&) = default;
};

/// Linux's tag for each of libarchive's, which count up from kFirstAclTag.
inline constexpr int kFirstAclTag = 10001;
inline constexpr std::array kAclTags{AclRule::kUser,        AclRule::kOwner, AclRule::kGroup,
                                     AclRule::kOwningGroup, AclRule::kMask,  AclRule::kOthers};

/// libarchive's number for each type of POSIX ACL, and the attribute that holds it.
inline constexpr std::array<std::pair<int, const char*>, 2> kAclTypes{
    {{0x100, kAccessAcl}, {0x200, kDefaultAcl}}};
inline constexpr int kNfs4AclTypes = 0x3c00;

inline constexpr std::uint32_t kAclVersion = 2;

inline std::string encode_acl(std::vector<AclRule> rules) {
  std::ranges::sort(rules);
  Buffer bytes;
  WireWriter out{bytes};
  out.fixed(kAclVersion);
  for (const AclRule& rule : rules) {
    out.fixed(rule.tag);
    out.fixed(rule.permissions);
    out.fixed(rule.id);
  }
  return std::string{as_text(bytes)};
}

/// The rules in the attribute `name`. There are none if it is absent or is not an ACL.
inline std::vector<AclRule> acl_in(const Metadata& metadata, const char* name) {
  const auto found = metadata.attributes.find(name);
  if (found == metadata.attributes.end() || found->second.size() % 8 != 4) return {};
  WireReader in{as_block(found->second), "ACL"};
  if (in.fixed<std::uint32_t>() != kAclVersion) return {};
  std::vector<AclRule> rules;
  while (!in.done()) {
    AclRule& rule = rules.emplace_back();
    rule.tag = in.fixed<std::uint16_t>();
    rule.permissions = in.fixed<std::uint16_t>() & 7U;
    rule.id = in.fixed<std::uint32_t>();
  }
  return rules;
}

/// The most that the access ACL allows any group or named user, if it sets such a limit.
inline std::optional<std::uint16_t> acl_mask(const Metadata& metadata) {
  for (const AclRule& rule : acl_in(metadata, kAccessAcl)) {
    if (rule.tag == AclRule::kMask) return rule.permissions;
  }
  return std::nullopt;
}

/// Undoes the %XX escapes that libarchive and GNU tar put in the names of attributes. Other writers
/// escape nothing, so the code of a character that needs no escape is left as it is.
inline std::string unescaped(std::string_view name) {
  std::string plain;
  for (std::size_t i = 0; i < name.size(); ++i) {
    unsigned code = 0;
    const char* digits = name.data() + i + 1;
    const bool is_escape = name[i] == '%' && i + 2 < name.size() &&
                           std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2 &&
                           code != 0 && (code <= ' ' || code > '~' || code == '%' || code == '=');
    plain += is_escape ? static_cast<char>(code) : name[i];
    if (is_escape) i += 2;
  }
  return plain;
}

/// Reads a member's ACL of one type. A rule for a user or group that is given only by a name which
/// this machine lacks is left out, and described in `losses`.
inline std::vector<AclRule> read_acl(Header* header, int type, std::vector<std::string>& losses) {
  std::vector<AclRule> rules;
  if (libarchive().entry_acl_reset(header, type) == 0) return rules;
  int found_type = 0, permissions = 0, tag = 0, number = 0;
  const char* name = nullptr;
  while (libarchive().entry_acl_next(header, type, &found_type, &permissions, &tag, &number,
                                     &name) == kOk) {
    AclRule rule{.tag = kAclTags.at(static_cast<std::size_t>(tag - kFirstAclTag)),
                 .permissions = static_cast<std::uint16_t>(permissions)};
    if (rule.tag == AclRule::kUser || rule.tag == AclRule::kGroup) {
      const std::string account = text_or_empty(name);
      const auto find = rule.tag == AclRule::kUser ? id_of_user : id_of_group;
      const auto id =
          number >= 0 ? std::optional{static_cast<std::uint32_t>(number)} : find(account.c_str());
      if (!id) {
        losses.push_back("its ACL's rule for '" + account + "', who is not known on this machine");
        continue;
      }
      rule.id = *id;
    }
    rules.push_back(rule);
  }
  return rules;
}

/// Whether libarchive understands every rule in the text of an ACL. When it reads a member, it
/// skips the others in silence.
inline bool is_valid_acl(std::string_view text, int type) {
  if (text.empty()) return true;
  const Handle<Header, free_header> scratch{libarchive().entry_new()};
  if (!scratch) throw std::bad_alloc{};
  return libarchive().entry_acl_from_text(scratch.get(), std::string{text}.c_str(), type) == kOk;
}

/// Adds a member's attributes and ACLs to `metadata`, and describes in `losses` what it cannot add.
inline void read_attributes(Header* header, const RawHeaders& raw, Metadata& metadata,
                            std::vector<std::string>& losses) {
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  libarchive().entry_xattr_reset(header);
  while (libarchive().entry_xattr_next(header, &name, &value, &size) == kOk) {
    metadata.attributes[unescaped(name)] = std::string_view{static_cast<const char*>(value), size};
  }
  for (const auto& [type, attribute] : kAclTypes) {
    if (metadata.attributes.contains(attribute)) continue;  // That form is exact.
    std::vector<AclRule> rules = read_acl(header, type, losses);
    const bool is_access = type == kAclTypes.front().first;
    if (!is_valid_acl(raw.record(is_access ? "SCHILY.acl.access" : "SCHILY.acl.default"), type))
      losses.emplace_back("the rules of its ACL that cannot be understood");
    if (!rules.empty()) metadata.attributes[attribute] = encode_acl(std::move(rules));
  }
  if (libarchive().entry_acl_reset(header, kNfs4AclTypes) != 0 ||
      !raw.record("SCHILY.acl.ace").empty())
    losses.emplace_back("its NFSv4 ACL");
  // libarchive puts the owning group's rule in the mode, where Linux has the mask.
  if (const auto mask = acl_mask(metadata))
    metadata.mode = (metadata.mode & ~070U) | (std::uint32_t{*mask} << 3U);
}

/// Gives a member the attributes in `metadata`. An ACL is written both as an attribute, which is
/// exact, and as text, which is what `tar --acls` reads. Call this after setting the mode.
inline void write_attributes(Header* header, const Metadata& metadata) {
  for (const auto& [name, value] : metadata.attributes)
    libarchive().entry_xattr_add_entry(header, name.c_str(), value.data(), value.size());
  for (const auto& [type, attribute] : kAclTypes) {
    for (AclRule rule : acl_in(metadata, attribute)) {
      const auto* const tag = std::ranges::find(kAclTags, rule.tag);
      if (tag == kAclTags.end()) continue;
      // This rule becomes the group bits of the mode. Unmasked, it would open the file to the group
      // when a reader ignores ACLs.
      if (rule.tag == AclRule::kOwningGroup && type == kAclTypes.front().first)
        rule.permissions &= acl_mask(metadata).value_or(7);
      libarchive().entry_acl_add_entry(header, type, rule.permissions,
                                       kFirstAclTag + static_cast<int>(tag - kAclTags.begin()),
                                       static_cast<int>(rule.id), nullptr);
    }
  }
}

}  // namespace shardwell::detail::tar
