#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/dedup/detail/fields.hpp"

namespace shardwell::detail {

/// The records and roots that a STORE has seen in an encrypted store's catalog. If one disappears,
/// the devices have been rolled back or damaged. RollbackGuard keeps this in a file.
struct SeenRecords {
  static constexpr std::string_view kMagic = "SWSN";

  StoreId store;
  std::set<RecordId> records{};  ///< Signed, and of the kinds that only a checkpoint removes.
  std::set<RootId> roots{};      ///< Live ones, each of which stays until it is tombstoned.
  Epoch checkpoint = 0;  ///< The latest one that accounted for all that had been seen before it.

  friend bool operator==(const SeenRecords&, const SeenRecords&) = default;

  /// Remembers what `state` has. It skips a record that is not on every device present, as a killed
  /// command may leave, since that could vanish with a device without any rollback.
  void add(const CatalogState& state) {
    const Catalog& catalog = state.catalog;
    const UpdateLog& log = catalog.log();
    if (log.checkpointed() < checkpoint) return;
    if (log.checkpointed() != 0) {
      const bool is_whole = missing_from(state).empty();
      std::erase_if(records, [&](const RecordId& id) {
        return catalog.is_listed(id) ? log.is_superseded(id) : was_dropped(id, log);
      });
      for (const RootId& id : absent_roots(catalog)) {
        if (was_dropped(id, log)) roots.erase(id);
      }
      if (is_whole) checkpoint = log.checkpointed();
    }
    add_since(Catalog{}, state);
    std::erase_if(roots, [&](const RootId& id) { return catalog.is_tombstoned(id); });
  }

  /// Returns what `add` would remember of `state`, less what `before` has too.
  static SeenRecords between(const CatalogState& before, const CatalogState& state) {
    SeenRecords seen{state.catalog.store(), {}, {}, state.catalog.log().checkpointed()};
    seen.add_since(before.catalog, state);
    return seen;
  }

  /// Describes what was seen earlier and is not in `state`. Empty if nothing is missing.
  [[nodiscard]] std::string missing_from(const CatalogState& state) const {
    if (records.empty() && roots.empty()) return {};
    const Catalog& catalog = state.catalog;
    const std::set<RootId> gone = filtered(absent_roots(catalog), [&](const RootId& id) {
      return !catalog.is_tombstoned(id) && !was_dropped(id, catalog.log());
    });
    // A record that was written off counts as gone, since corrupting every copy also removes it.
    const auto absent = std::ranges::count_if(records, [&](const RecordId& id) {
      return catalog.is_listed(id) ? catalog.is_written_off(id) : !was_dropped(id, catalog.log());
    });
    if (absent == 0 && gone.empty()) return {};
    return "the catalog is older than one that this STORE has seen (snapshots and puts gone: " +
           std::to_string(gone.size()) + ", other records gone: " + std::to_string(absent) + ")";
  }

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_record(kMagic, checkpoint == 0 ? kRecordVersion : kVersion);
    WireWriter out{bytes};
    out.raw(store.bytes);
    if (checkpoint != 0) out.varint(checkpoint);
    write_ids(out, records);
    for (const RootId& id : roots) out.raw(id.bytes);
    return append_checksum(std::move(bytes));
  }

  static SeenRecords decode(WireReader in) {
    const bool has_checkpoint = in.expect_format(kMagic, kVersion, kRecordVersion) == kVersion;
    SeenRecords seen{in.id<StoreId>()};
    if (has_checkpoint) seen.checkpoint = in.varint(INT64_MAX);
    seen.records = read_ids<RecordId>(in);
    while (!in.done()) seen.roots.insert(in.id<RootId>());
    return seen;
  }

 private:
  static constexpr std::uint8_t kVersion = 2;

  void add_since(const Catalog& before, const CatalogState& state) {
    const Catalog& catalog = state.catalog;
    catalog.listing().records().for_each_added(before.listing().records(), [&](const auto& item) {
      const auto& [id, copies] = item;
      if (catalog.is_verified(id) && !catalog.is_written_off(id) &&
          !catalog.log().is_superseded(id) && copies.size() >= state.present_devices()) {
        records.insert(id);
      }
    });
    catalog.live_roots_by_id().for_each_added(before.live_roots_by_id(),
                                              [&](const auto& item) { roots.insert(item.first); });
  }

  [[nodiscard]] std::set<RootId> absent_roots(const Catalog& catalog) const {
    std::set<RootId> absent = roots;
    for (const Root* root : catalog.live_roots()) absent.erase(root->id);
    return absent;
  }

  /// Whether a checkpoint explains the absence of a record or a root. If the checkpoints no longer
  /// name all that was dropped since this STORE last looked, it is enough that they do not keep it.
  template <class AnyId>
  [[nodiscard]] bool was_dropped(const AnyId& id, const UpdateLog& log) const {
    const auto names_it = [&](const auto& item) { return item.second.record->has_dropped(id); };
    const auto has_forgotten = [&](const Checkpoint& one) {
      return one.dropped_since > checkpoint + 1;
    };
    return std::ranges::any_of(log.checkpoints(), names_it) ||
           (log.any_latest(has_forgotten) && !log.keeps(id));
  }
};

}  // namespace shardwell::detail
