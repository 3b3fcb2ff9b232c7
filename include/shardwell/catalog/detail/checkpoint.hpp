#pragma once

// The formats of a checkpoint, and of the origin that records carry in a store of format 2. See
// docs/formats/checkpoints.md. Each `decode` throws FormatError if its input is invalid.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/records.hpp"

namespace shardwell::detail {

/// Counts the checkpoints that a store has begun.
using Epoch = std::uint64_t;

/// Stands in for the records of all epochs before its own, so that they can be deleted.
struct Checkpoint {
  static constexpr std::string_view kMagic = "SWCP";

  /// The id of a record or of a root.
  using AnyId = Id<struct AnyIdTag, 16>;

  /// What a checkpoint knows of a record.
  struct Kept {
    static Kept of(const RootRecord& record, Epoch epoch) {
      Kept kept{epoch};
      for (const Root& root : record.roots) kept.roots.insert(root.id);
      return kept;
    }

    Epoch epoch = 0;
    std::set<RootId> roots{};  ///< Empty unless it is a root record.
  };

  /// Refers to an ArenaTable.
  struct Table {
    Epoch epoch = 0;  ///< That of the checkpoint. It is a part of the table's path.
    RecordId id;      ///< The hash of its bytes, as for a record.
    ArenaId last;
    std::uint64_t arenas = 0;
  };

  /// What the updates that it replaces said, less all that is about things which are gone, and less
  /// what `tables` say.
  CatalogUpdate facts{};
  /// More arenas that are committed and not retired, in order.
  std::vector<Table> tables{};
  /// The arenas that had shards and no commitment, for which a late commitment still counts.
  std::set<ArenaId> unclaimed{};
  /// The records of earlier epochs that still count.
  std::map<RecordId, Kept> kept{};
  /// The tombstones that the latest checkpoints dropped and, for the rollback guard of an encrypted
  /// store, the records that they replaced. It covers each checkpoint from `dropped_since` on.
  std::map<Epoch, std::set<AnyId>> dropped{};
  Epoch dropped_since = 0;
  /// It is measured only if some device has a stated capacity, or if that costs nothing.
  std::optional<RecordedUse> use{};

  template <class RecordOrRootId>
  [[nodiscard]] bool has_dropped(const RecordOrRootId& id) const {
    return std::ranges::any_of(dropped,
                               [&](const auto& item) { return item.second.contains({id.bytes}); });
  }

  [[nodiscard]] Buffer encode() const {
    return make_record(kMagic, [&](WireWriter& out) {
      Buffer update;
      WireWriter update_out{update};
      facts.write(update_out);
      out.text(as_text(update));
      out.varint(tables.size());
      for (const Table& table : tables) {
        out.raw(table.id.bytes);
        out.raw(table.last.bytes);
        out.varint(table.arenas);
      }
      out.varint(use ? use->size() + 1 : 0);
      for (const auto& [device, size_bytes] : use.value_or(RecordedUse{})) {
        out.varint(device);
        out.varint(size_bytes);
      }
      write_ids(out, unclaimed);
      out.varint(kept.size());
      for (const auto& [record, one] : kept) {
        out.raw(record.bytes);
        out.varint(one.epoch);
        write_ids(out, one.roots);
      }
      out.varint(dropped_since);
      for (const auto& [epoch, ids] : dropped) {
        out.varint(epoch);
        write_ids(out, ids);
      }
    });
  }

  /// `own_epoch` is the one in the record's origin.
  static Checkpoint decode(Block bytes, Epoch own_epoch) {
    WireReader in = open_record(bytes, kMagic, "checkpoint");
    Checkpoint checkpoint{CatalogUpdate::read({as_block(in.text()), "checkpoint"})};
    for (auto left = in.varint(); left > 0; --left) {
      checkpoint.tables.push_back(
          {own_epoch, in.id<RecordId>(), in.id<ArenaId>(), in.varint(UINT32_MAX)});
    }
    if (auto left = in.varint(); left != 0) {
      for (RecordedUse& use = checkpoint.use.emplace(); left > 1; --left) {
        const auto device = static_cast<std::uint16_t>(in.varint(UINT16_MAX));
        use[device] = in.varint();
      }
    }
    checkpoint.unclaimed = read_ids<ArenaId>(in);
    for (auto left = in.varint(); left > 0; --left) {
      const auto record = in.id<RecordId>();
      checkpoint.kept[record] = {in.varint(INT64_MAX), read_ids<RootId>(in)};
    }
    checkpoint.dropped_since = in.varint(INT64_MAX);
    while (!in.done()) {
      const Epoch epoch = in.varint(INT64_MAX);
      checkpoint.dropped[epoch] = read_ids<AnyId>(in);
    }
    return checkpoint;
  }
};

/// For which store, and in which epoch, a record was written. Version 2 of a record has this before
/// the fields of version 1.
struct RecordOrigin {
  static constexpr std::uint8_t kVersion = 2;

  StoreId store;
  Epoch epoch = 0;

  /// Whether records of this kind have a version 2.
  static bool applies_to(Block record) {
    constexpr std::array kKinds{RootRecord::kMagic, kSealedRootsMagic, CatalogUpdate::kMagic,
                                Checkpoint::kMagic};
    return std::ranges::any_of(kKinds,
                               [&](auto kind) { return as_text(record).starts_with(kind); });
  }

  /// Returns version 2 of `record`, or `record` itself if its kind has none.
  [[nodiscard]] Buffer added_to(Block record) const {
    if (!applies_to(record)) return to_buffer(record);
    Buffer bytes = start_record(magic_of(record), kVersion);
    WireWriter out{bytes};
    out.raw(store.bytes);
    out.varint(epoch);
    out.raw(record.subspan(kMagicBytes + 1));
    return bytes;
  }

  /// Makes `record` version 1, and returns the origin that it had, if any.
  static std::optional<RecordOrigin> take_from(Buffer& record) {
    if (!applies_to(record)) return std::nullopt;
    WireReader in{record, "catalog record"};
    if (in.expect_format(magic_of(record), kVersion, kRecordVersion) != kVersion) return {};
    const RecordOrigin origin{in.id<StoreId>(), in.varint(INT64_MAX)};
    Buffer bare = start_record(magic_of(record));
    append(bare, in.rest());
    record = std::move(bare);
    return origin;
  }

 private:
  static constexpr std::size_t kMagicBytes = 4;

  static std::string_view magic_of(Block record) { return as_text(record.first(kMagicBytes)); }
};

/// Makes `record` version 1, and returns its epoch. That is 0 if it has no origin.
inline Epoch take_epoch(Buffer& record) {
  return RecordOrigin::take_from(record).value_or(RecordOrigin{}).epoch;
}

}  // namespace shardwell::detail
