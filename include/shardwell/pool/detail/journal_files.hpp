#pragma once

// The objects of a journal on the devices. See docs/volume-format.md.
//
// An entry is small, and every device has a copy. A body too large for it is coded instead: each
// device that has shards of it keeps them in one object, its share.

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

using JournalId = Id<struct JournalTag, 16>;
using EntryTag = Id<struct EntryTagTag, 8>;

inline constexpr const char* kJournalFolder = "journal";

struct JournalName {
  enum class Kind : char { kEntry = 'e', kShare = 's', kFloor = 'f' };

  JournalId journal;
  std::uint64_t number = 0;
  Kind kind = Kind::kEntry;
  std::string suffix;  ///< An entry's term, or the tag of a share's entry.

  friend bool operator==(const JournalName&, const JournalName&) = default;
  friend auto operator<=>(const JournalName&, const JournalName&) = default;

  [[nodiscard]] std::string path() const {
    return join_path(kJournalFolder, journal.hex() + "." + std::to_string(number) + "." +
                                         static_cast<char>(kind) + suffix);
  }

  static std::optional<JournalName> parse(std::string_view name) {
    constexpr std::size_t kIdDigits = 2 * sizeof(JournalId);
    const auto journal = JournalId::from_hex(name.substr(0, kIdDigits));
    const std::size_t dot = name.rfind('.');
    if (!journal || dot == std::string_view::npos || dot <= kIdDigits || dot + 1 == name.size())
      return std::nullopt;
    JournalName parsed{*journal, 0, static_cast<Kind>(name[dot + 1]),
                       std::string{name.substr(dot + 2)}};
    std::from_chars(name.data() + kIdDigits + 1, name.data() + dot, parsed.number);
    if (parsed.path() != join_path(kJournalFolder, name)) return std::nullopt;
    return parsed;
  }
};

/// As text that sorts as terms do.
inline std::string term_suffix(const Term& term) {
  const std::string number = std::to_string(term.number);
  return std::string(20 - number.size(), '0') + number + "-" + term.decider.hex();
}

/// Which of a survey's devices list each object.
using JournalListing = std::map<JournalName, std::set<std::size_t>>;

/// Leaves out a device that fails.
inline JournalListing list_journals(const Survey& seen) {
  JournalListing listing;
  for (std::size_t index = 0; index < seen.members.size(); ++index) {
    if (!seen.members[index].device) continue;
    try {
      for (const std::string& name : seen.members[index].device->list(kJournalFolder)) {
        if (const auto parsed = JournalName::parse(name)) listing[*parsed].insert(index);
      }
    } catch (const Error&) {
      continue;
    }
  }
  return listing;
}

struct JournalEntry {
  static constexpr std::string_view kMagic = "SWJE";

  EntryTag tag;
  EntryTag parent;
  std::string code;  ///< Empty unless the body is in shares.
  Buffer body;       ///< If it is in shares, its SHA-256.

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.raw(tag.bytes);
    out.raw(parent.bytes);
    out.text(code);
    out.raw(body);
    return with_checksum(std::move(bytes));
  }

  static JournalEntry decode(WireReader in) {
    in.expect_format(kMagic, kFormatVersion);
    return {in.id<EntryTag>(), in.id<EntryTag>(), std::string{in.text()}, to_buffer(in.rest())};
  }

  [[nodiscard]] JournalName share_name(const JournalName& own) const {
    return {own.journal, own.number, JournalName::Kind::kShare, tag.hex()};
  }
};

/// Nothing if this copy is absent, unreadable or damaged.
inline std::optional<JournalEntry> get_entry(const Device& device, const JournalName& name) {
  Buffer bytes;
  std::optional<WireReader> body;
  try {
    bytes = get_whole(device, name.path());
    body = checked(bytes, "journal entry");
  } catch (const Error&) {
    return std::nullopt;
  }
  return JournalEntry::decode(*body);
}

/// A share is shards of one length end to end, between two copies of their count.
inline Buffer join_share(const std::vector<Buffer>& shards, const Placement& where,
                         std::size_t device) {
  const auto count = static_cast<std::uint16_t>(std::ranges::count(where, device));
  Buffer share;
  if (count == 0) return share;
  WireWriter{share}.fixed(count);
  for (std::size_t position = 0; position < where.size(); ++position) {
    if (where[position] == device) append(share, shards[position]);
  }
  WireWriter{share}.fixed(count);
  return share;
}

/// If the two counts differ, it is cut by each. Shards check themselves, so wrong cuts do no harm.
inline std::vector<Block> split_share(Block share) {
  std::vector<Block> shards;
  if (share.size() <= 4) return shards;
  const Block body = share.subspan(2, share.size() - 4);
  for (const std::size_t count :
       std::set<std::size_t>{load_little<std::uint16_t>(share.data()),
                             load_little<std::uint16_t>(body.data() + body.size())}) {
    if (count == 0 || body.size() % count != 0) continue;
    for (std::size_t i = 0; i < count; ++i)
      shards.push_back(body.subspan(i * (body.size() / count), body.size() / count));
  }
  return shards;
}

/// By device. Empty where it is absent or unreadable.
inline std::vector<Buffer> get_shares(Pool& pool, const Survey& seen, const JournalName& name) {
  std::vector<Buffer> shares(seen.members.size());
  pool.on_devices(seen, [&](std::size_t index, const Device& device) {
    try {
      shares[index].resize(device.size_bytes(name.path()));
      device.get(name.path(), 0, shares[index]);
    } catch (const Error&) {
      shares[index].clear();
    }
  });
  return shares;
}

/// Throws Unrecoverable unless the shares give the body that the entry names.
inline Buffer decode_shares(const JournalEntry& entry, const std::vector<Buffer>& shares) {
  ShardSources sources;
  for (const Buffer& share : shares) {
    for (const Block shard : split_share(share))
      sources.push_back(std::make_shared<MemoryShard>(shard));
  }
  if (sources.empty()) throw Unrecoverable{"no shard of it is left"};
  Buffer body = ShardSet{std::move(sources)}.decode();
  if (as_text(sha256(body)) != as_text(entry.body))
    throw Unrecoverable{"its shards give other bytes than were written"};
  return body;
}

/// The shards of a body. They depend on nothing else, so they can be made again.
inline std::vector<Buffer> encode_body(const Code& code, const JournalId& journal, Block body) {
  return encode_shards(code, body, {.object_id = ObjectId{journal.bytes}});
}

}  // namespace shardwell::detail
