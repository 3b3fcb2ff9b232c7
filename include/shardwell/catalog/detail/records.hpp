#pragma once

// The formats of a device's label and of the catalog's records. config.hpp, key_records.hpp,
// checkpoint.hpp and envelope.hpp have the other records. See docs/formats/store.md.
//
// Each `decode` throws FormatError if its input is invalid.

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "shardwell/catalog/detail/placements.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/crypto/detail/framing.hpp"
#include "shardwell/dedup/detail/arena_id.hpp"
#include "shardwell/dedup/detail/fields.hpp"
#include "shardwell/dedup/detail/node.hpp"

namespace shardwell::detail {

using StoreId = Id<struct StoreTag, 16>;

/// The first 16 bytes of a record's SHA-256. In hex, it is the record's file name on every device.
using RecordId = Id<struct RecordTag, 16>;

/// Identifies a device. It is random and never reused: a replacement disk inherits the old one's
/// number, but gets a new id.
using DeviceId = Id<struct DeviceTag, 16>;

inline constexpr std::size_t kMaxDevices = 4096;
inline constexpr std::size_t kMaxRecordBytes = std::size_t{256} << 20U;

/// The object on each device that says which store it belongs to, and which device it is.
struct Label {
  static constexpr std::string_view kMagic = "SWLB";
  static constexpr std::array kNames{"label", "label.copy"};
  static constexpr std::string_view kWhat = "device label";
  static constexpr std::size_t kMaxBytes = kMaxRecordBytes;

  StoreId store;
  DeviceId device;

  [[nodiscard]] Buffer encode() const {
    return make_checked_record(kMagic, [&](WireWriter& out) {
      out.raw(store.bytes);
      out.raw(device.bytes);
    });
  }

  static Label decode(WireReader in) {
    in.expect_format(kMagic, kRecordVersion);
    return {in.id<StoreId>(), in.id<DeviceId>()};
  }
};

/// A period during which one device is the leader of the ordered logs (see ordered_log.hpp).
/// Publishing a Term as a record starts that period.
struct Term {
  static constexpr std::string_view kMagic = "SWTM";

  std::uint64_t number = 0;
  DeviceId leader;

  friend auto operator<=>(const Term&, const Term&) = default;

  void write(WireWriter& out) const {
    out.varint(number);
    out.raw(leader.bytes);
  }

  static Term read(WireReader& in) { return {in.varint(INT64_MAX), in.id<DeviceId>()}; }

  [[nodiscard]] Buffer encode() const {
    return make_record(kMagic, [&](WireWriter& out) { write(out); });
  }

  static Term decode(Block bytes) {
    WireReader in = open_record(bytes, kMagic, "term record");
    return read(in);
  }
};

/// The position of an entry in an ordered log. `index` starts from 1 in each term.
struct LogPosition {
  Term term;
  std::uint64_t index = 0;

  friend auto operator<=>(const LogPosition&, const LogPosition&) = default;

  void write(WireWriter& out) const {
    term.write(out);
    out.varint(index);
  }

  static LogPosition read(WireReader& in) { return {Term::read(in), in.varint(INT64_MAX)}; }
};

/// Roots that are published together. They become live when a CatalogUpdate confirms the record.
struct RootRecord {
  static constexpr std::string_view kMagic = "SWRT";

  std::vector<Root> roots;

  [[nodiscard]] Buffer encode() const {
    return make_record(kMagic, [&](WireWriter& out) {
      for (const Root& root : roots) {
        out.raw(root.id.bytes);
        out.text(as_text(root.body));
      }
    });
  }

  static RootRecord decode(Block bytes) {
    WireReader in = open_record(bytes, kMagic, "root record");
    RootRecord record;
    while (!in.done()) record.roots.push_back({in.id<RootId>(), to_buffer(as_block(in.text()))});
    return record;
  }
};

/// The magic number of a RootRecord in its encrypted form, which envelope.hpp has.
inline constexpr std::string_view kSealedRootsMagic = "SWRS";

/// A record of changes to the state of roots and arenas. No change is ever undone, so updates are
/// merged by set union, in any order.
struct CatalogUpdate {
  static constexpr std::string_view kMagic = "SWNT";

  std::set<RecordId> confirmed{};  ///< Root records whose chunks are all safely stored.
  std::set<RecordId> suspect{};    ///< Root records that gc found unconfirmed, and may tombstone.
  std::set<RootId> tombstoned{};   ///< Roots that are forgotten, released or abandoned.
  std::set<ArenaId> committed{};   ///< Arenas that were whole, so that a missing shard is damage.
  std::set<ArenaId> retired{};     ///< Arenas that gc may delete at any moment.
  std::map<ArenaId, RecordedPlacement> placed{};   ///< Only of arenas that are fanned out.
  std::map<ArenaId, std::uint64_t> shard_bytes{};  ///< The size of each shard of some of those.

  void write(WireWriter& out) const {
    write_ids(out, confirmed);
    write_ids(out, suspect);
    write_ids(out, tombstoned);
    write_ids(out, committed);
    write_ids(out, retired);
    if (placed.empty()) return;
    write_placements(out, placed);
    for (const auto& [arena, where] : placed)
      out.varint(shard_bytes.contains(arena) ? shard_bytes.at(arena) : 0);
  }

  /// Reads to the end of `in`.
  static CatalogUpdate read(WireReader in) {
    CatalogUpdate update{read_ids<RecordId>(in), read_ids<RecordId>(in), read_ids<RootId>(in),
                         read_ids<ArenaId>(in), read_ids<ArenaId>(in)};
    if (in.done()) return update;
    const PlacementRows rows{in};
    for (std::size_t row = 0; row < rows.size(); ++row) {
      update.placed[rows.arena(row)] = rows.placement(row);
      if (const std::uint64_t size = in.varint()) update.shard_bytes[rows.arena(row)] = size;
    }
    return update;
  }

  [[nodiscard]] Buffer encode() const {
    return make_record(kMagic, [&](WireWriter& out) { write(out); });
  }

  static CatalogUpdate decode(Block bytes) {
    WireReader in = open_record(bytes, kMagic, "catalog update record");
    return read(in);
  }
};

/// A record in which a repair gives up on other records that are damaged beyond recovery, so that
/// the store can go on without them. Write-offs are merged by set union, in any order.
struct WriteOff {
  static constexpr std::string_view kMagic = "SWWO";

  std::set<RecordId> lost{};      ///< Records that no longer stop a backup.
  std::set<RecordId> salvaged{};  ///< Those whose data has a root again, so that gc may go on too.
  std::set<RootId> found{};       ///< The snapshots that were made of such data.

  void merge(WriteOff other) {
    lost.merge(other.lost);
    salvaged.merge(other.salvaged);
    found.merge(other.found);
  }

  [[nodiscard]] Buffer encode() const {
    return make_record(kMagic, [&](WireWriter& out) {
      write_ids(out, lost);
      write_ids(out, salvaged);
      write_ids(out, found);
    });
  }

  static WriteOff decode(Block bytes) {
    WireReader in = open_record(bytes, kMagic, "write-off record");
    return {read_ids<RecordId>(in), read_ids<RecordId>(in), read_ids<RootId>(in)};
  }
};

}  // namespace shardwell::detail
