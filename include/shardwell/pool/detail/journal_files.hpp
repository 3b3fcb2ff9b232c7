#pragma once

// The objects of a journal on the devices. See docs/volume-format.md.
//
// An entry is small, and every device has a copy. A body too large for it is coded instead: each
// device that has shards of it keeps them in one object, its share. In an encrypted store each
// entry and floor is signed together with its name, so that those who have no password can check
// it.

#include <algorithm>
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
  std::string code;               ///< Empty unless the body is in shares.
  Buffer body;                    ///< If it is in shares, its SHA-256.
  std::uint64_t coded_bytes = 0;  ///< The size of a body that is in shares.

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.raw(tag.bytes);
    out.raw(parent.bytes);
    out.text(code);
    if (!code.empty()) out.varint(coded_bytes);
    out.raw(body);
    return bytes;
  }

  static JournalEntry decode(Block bytes) {
    WireReader in{bytes, "journal entry"};
    in.expect_format(kMagic, kFormatVersion);
    JournalEntry entry{in.id<EntryTag>(), in.id<EntryTag>(), std::string{in.text()}, {}};
    if (!entry.code.empty()) entry.coded_bytes = in.varint(INT32_MAX);
    entry.body = to_buffer(in.rest());
    return entry;
  }

  [[nodiscard]] JournalName share_name(const JournalName& own) const {
    return {own.journal, own.number, JournalName::Kind::kShare, tag.hex()};
  }
};

inline Buffer journal_message(const JournalName& name, Block content) {
  Buffer message = start_format("SWJN");
  WireWriter{message}.text(name.path());
  append(message, content);
  return message;
}

/// An entry, or a floor, whose content is empty, as a device keeps it. The survey has the keys.
inline Buffer journal_object(const Survey& seen, const JournalName& name, Buffer content) {
  if (const auto& keys = seen.catalog.keyring())
    Proof::write(content, keys->signing, journal_message(name, content));
  if (content.empty()) return content;
  return with_checksum(std::move(content));
}

/// The content of what `journal_object` made. Throws FormatError for anything else.
inline Block journal_content(const StoreId& store, const JournalName& name, Block stored) {
  const Block body = checked(stored, "object of a journal").rest();
  if (!is_encrypted(store)) return body;
  WireReader in{body, "object of a journal"};
  const Block content = in.raw(body.size() - std::min(body.size(), Proof::kBytes));
  if (Proof::read(in).holds(store, journal_message(name, content))) return content;
  throw Forged{"it is not signed with the store's key, so it was forged, changed or moved"};
}

/// The first good copy of an entry or a floor.
struct JournalCopy {
  Buffer stored;
  Buffer content;
  std::optional<std::string> fault;  ///< Why there is none.

  JournalCopy(const Survey& seen, const JournalName& name, const std::set<std::size_t>& holders) {
    const StoreId& store = seen.config.store;
    if (name.kind == JournalName::Kind::kFloor && !is_encrypted(store)) return;
    // The decider is also sent the entries that lose, and could keep one in place of the winner.
    std::vector<std::size_t> order{holders.begin(), holders.end()};
    std::stable_partition(order.begin(), order.end(), [&](std::size_t index) {
      return !is_encrypted(store) || !name.suffix.ends_with(seen.members[index].id.hex());
    });
    fault = "it is absent";
    for (const std::size_t index : order) {
      fault = failure_of([&] {
        stored = get_whole(*seen.members[index].device, name.path());
        content = to_buffer(journal_content(store, name, stored));
      });
      if (!fault) return;
    }
  }
};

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

/// By device. Empty where it is absent, unreadable, or longer than all the shards together.
inline std::vector<Buffer> get_shares(Pool& pool, const Survey& seen, const JournalName& name,
                                      const JournalEntry& entry) {
  const std::uint64_t most_bytes =
      pool.code(entry.code).n() * 2 * (entry.coded_bytes + entry.code.size() + 4096);
  const std::string path = entry.share_name(name).path();
  std::vector<Buffer> shares(seen.members.size());
  pool.on_devices(seen, [&](std::size_t index, const Device& device) {
    try {
      const std::uint64_t size_bytes = device.size_bytes(path);
      if (size_bytes > most_bytes) return;
      shares[index].resize(size_bytes);
      device.get(path, 0, shares[index]);
    } catch (const Error&) {
      shares[index].clear();
    }
  });
  return shares;
}

/// Throws Unrecoverable unless the shares give the body that the entry names. Some may be false
/// and yet pass their checksums, so it tries without each, and if they are few without each two.
inline Buffer decode_shares(const Code& code, const JournalEntry& entry,
                            const std::vector<Buffer>& shares) {
  constexpr std::size_t kFew = 32;
  std::vector<Block> held;
  for (const Buffer& share : shares) {
    if (!share.empty()) held.emplace_back(share);
  }
  Buffer body;
  const auto failure_without = [&](std::size_t one, std::size_t other) {
    return failure_of([&] {
      ShardSources sources;
      for (std::size_t i = 0; i < held.size(); ++i) {
        if (i == one || i == other) continue;
        for (const Block shard : split_share(held[i]))
          sources.push_back(std::make_shared<MemoryShard>(shard));
      }
      if (sources.empty()) throw Unrecoverable{"no shard of it is left"};
      body = ShardSet{std::move(sources), {.code = code}}.decode();
      if (as_text(sha256(body)) != as_text(entry.body))
        throw Unrecoverable{"its shards give other bytes than were written"};
    });
  };
  const auto failure = failure_without(kNowhere, kNowhere);
  if (!failure) return body;
  for (std::size_t gap = 0; gap < (held.size() <= kFew ? held.size() : 1); ++gap) {
    for (std::size_t one = 0; one + gap < held.size(); ++one) {
      if (!failure_without(one, one + gap)) return body;
    }
  }
  throw Unrecoverable{*failure};
}

/// The shards of a body. They depend on nothing else, so they can be made again.
inline std::vector<Buffer> encode_body(const Code& code, const JournalId& journal, Block body) {
  return encode_shards(code, body, {.object_id = ObjectId{journal.bytes}});
}

}  // namespace shardwell::detail
