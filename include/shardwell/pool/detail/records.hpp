#pragma once

// The small objects of a store: labels, and the catalog's records. See docs/formats.md.

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/wire.hpp"
#include "shardwell/crypto/sha256.hpp"
#include "shardwell/pool/ids.hpp"

namespace shardwell::detail {

using StoreId = Id<struct StoreTag, 16>;

/// The start of a record's SHA-256, which is also its name on every device.
using RecordId = Id<struct RecordTag, 16>;

inline constexpr std::uint8_t kFormatVersion = 1;
inline constexpr std::size_t kMaxDevices = 4096;
inline constexpr std::size_t kMaxRecordBytes = std::size_t{256} << 20U;

inline Buffer start_format(std::string_view magic) {
  Buffer bytes = to_buffer(as_block(magic));
  bytes.push_back(std::byte{kFormatVersion});
  return bytes;
}

/// Ends a small file whose name is not its hash with a checksum of its own.
inline Buffer with_checksum(Buffer bytes) {
  append(bytes, digest_as<RecordId>(bytes).bytes);
  return bytes;
}

/// A reader of what `with_checksum` was given. Throws FormatError if that is damaged.
inline WireReader checked(Block bytes, std::string_view what) {
  WireReader whole{bytes, what};
  if (bytes.size() < sizeof(RecordId)) whole.fail("it ends too early");
  const Block body = whole.raw(bytes.size() - sizeof(RecordId));
  if (whole.id<RecordId>() != digest_as<RecordId>(body)) whole.fail("its checksum is wrong");
  return {body, what};
}

/// Says which device of which store a medium is.
struct Label {
  static constexpr std::string_view kMagic = "SWLB";

  StoreId store;
  std::size_t number = 0;

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.raw(store.bytes);
    out.varint(number);
    return with_checksum(std::move(bytes));
  }

  static Label decode(WireReader in) {
    in.expect_format(kMagic, kFormatVersion);
    return {in.id<StoreId>(), in.varint(kMaxDevices - 1)};
  }
};

/// The settings of a store. Of several, the one of the highest generation holds.
struct Config {
  static constexpr std::string_view kMagic = "SWCF";

  StoreId store;
  std::uint64_t generation = 0;
  std::string code;
  std::size_t chunk_bytes = 0;
  /// Where each device was when the record was written. It only names those that are missing.
  std::vector<std::string> locations;

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.raw(store.bytes);
    out.varint(generation);
    out.text(code);
    out.varint(chunk_bytes);
    out.varint(locations.size());
    for (const std::string& location : locations) out.text(location);
    return bytes;
  }

  static Config decode(Block bytes) {
    WireReader in{bytes, "configuration record"};
    in.expect_format(kMagic, kFormatVersion);
    Config config{in.id<StoreId>(), in.varint(), std::string{in.text()}, in.varint(), {}};
    config.locations.resize(in.varint(kMaxDevices));
    if (config.locations.empty()) in.fail("it names no device");
    for (std::string& location : config.locations) location = in.text();
    return config;
  }
};

/// Something that keeps chunks alive: a snapshot or a put. Its body is a node.
struct Root {
  RootId id;
  Buffer body;
};

/// Roots that are announced together.
struct RootRecord {
  static constexpr std::string_view kMagic = "SWRT";

  std::vector<Root> roots;

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    for (const Root& root : roots) {
      out.raw(root.id.bytes);
      out.text(as_text(root.body));
    }
    return bytes;
  }

  static RootRecord decode(Block bytes) {
    WireReader in{bytes, "root record"};
    in.expect_format(kMagic, kFormatVersion);
    RootRecord record;
    while (!in.done()) record.roots.push_back({in.id<RootId>(), to_buffer(as_block(in.text()))});
    return record;
  }
};

/// Facts that stay true for ever, so that any number of notices combine by union.
struct Notice {
  static constexpr std::string_view kMagic = "SWNT";

  std::set<RecordId> confirmed;  ///< Root records whose chunks are all safely stored.
  std::set<RecordId> doubted;    ///< Root records that gc found unconfirmed, and may tombstone.
  std::set<RootId> tombstoned;   ///< Roots that are forgotten, released or abandoned.
  std::set<ArenaId> committed;   ///< Arenas that were whole, so that a missing shard is damage.
  std::set<ArenaId> retired;     ///< Arenas that gc may delete at any moment.

  void merge(Notice other) {
    confirmed.merge(other.confirmed);
    doubted.merge(other.doubted);
    tombstoned.merge(other.tombstoned);
    committed.merge(other.committed);
    retired.merge(other.retired);
  }

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    for_each_set(*this, [&](const auto& ids) {
      out.varint(ids.size());
      for (const auto& id : ids) out.raw(id.bytes);
    });
    return bytes;
  }

  static Notice decode(Block bytes) {
    WireReader in{bytes, "notice record"};
    in.expect_format(kMagic, kFormatVersion);
    Notice notice;
    for_each_set(notice, [&]<class AnyId>(std::set<AnyId>& ids) {
      for (auto count = in.varint(); count > 0; --count) ids.insert(in.id<AnyId>());
    });
    return notice;
  }

 private:
  template <class Self, class Visit>
  static void for_each_set(Self& self, Visit visit) {
    visit(self.confirmed);
    visit(self.doubted);
    visit(self.tombstoned);
    visit(self.committed);
    visit(self.retired);
  }
};

}  // namespace shardwell::detail
