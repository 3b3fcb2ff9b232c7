#pragma once

// Writing a checkpoint, and deleting the records that it stands in for. As with retiring an arena,
// the collector publishes its intention, a new epoch, and then refreshes. So it sees every record
// whose writer did not see that epoch. docs/formats/checkpoints.md has the whole argument.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// Whether the store can have checkpoints, and has enough updates to make one worth its requests.
inline bool is_checkpoint_due(const CatalogState& state) {
  constexpr std::ptrdiff_t kLeastUpdates = 16;
  const auto is_listed = [&](const auto& item) { return state.catalog.is_listed(item.first); };
  return state.config.format &&
         std::ranges::count_if(state.catalog.log().updates(), is_listed) >= kLeastUpdates;
}

/// Works out the checkpoint of `epoch` from a state that has every device.
class CheckpointBuilder {
 public:
  /// The caller keeps `state` alive.
  CheckpointBuilder(const PoolState& state, Epoch epoch) : state_{&state}, epoch_{epoch} {
    keep_records();
    keep_facts();
    const UpdateLog& log = catalog_->log();
    for (const auto& [id, copies] : catalog_->listed_copies()) {
      if (log.epoch_of(id).value_or(epoch_) >= epoch_) continue;
      (log.checkpoints().contains(id) ? old_checkpoints : old_updates).push_back(id);
    }
    note_dropped();
  }

  Checkpoint checkpoint;
  /// The records that it stands in for.
  std::vector<RecordId> old_checkpoints;
  std::vector<RecordId> old_updates;

 private:
  /// Enough for several hundred backups, in 32 KiB.
  static constexpr std::size_t kMostDropped = 2048;

  void keep_records() {
    const UpdateLog& log = catalog_->log();
    // A record that was kept before and is now absent or damaged may yet turn up.
    for (const auto& [name, earlier] : log.checkpoints()) {
      for (const auto& [id, kept] : earlier.record->kept) {
        if (!log.closes(id, kept)) checkpoint.kept[id] = kept;
      }
    }
    for (const RecordId& id : catalog_->write_offs().lost) {
      if (catalog_->is_written_off(id) && catalog_->updates().confirmed.contains(id))
        checkpoint.kept.try_emplace(id);
    }
    for (const auto& [id, record] : catalog_->root_records()) {
      const Checkpoint::Kept& kept = catalog_->outline_of(id);
      if (kept.epoch < epoch_) checkpoint.kept[id] = kept;
    }
    const auto is_tombstoned = [&](const RootId& root) { return catalog_->is_tombstoned(root); };
    std::erase_if(checkpoint.kept, [&](const auto& item) {
      return !item.second.roots.empty() && std::ranges::all_of(item.second.roots, is_tombstoned);
    });
    for (const auto& [id, copies] : catalog_->listed_copies()) {
      if (catalog_->is_verified(id) && !log.epoch_of(id)) {
        // A configuration, say, which the rollback guard will look for.
        checkpoint.kept.try_emplace(id, Checkpoint::Kept{epoch_ - 1});
      }
    }
  }

  void keep_facts() {
    const CatalogUpdate& all = catalog_->updates();
    CatalogUpdate& facts = checkpoint.facts;
    const auto is_kept = [&](const RecordId& id) { return checkpoint.kept.contains(id); };
    facts.confirmed = filtered(all.confirmed, is_kept);
    facts.suspect = filtered(all.suspect, is_kept);
    const auto is_tombstoned = [&](const RootId& root) { return catalog_->is_tombstoned(root); };
    facts.tombstoned = filtered(catalog_->write_offs().found, is_tombstoned);
    for (const auto& [id, kept] : checkpoint.kept)
      facts.tombstoned.merge(filtered(kept.roots, is_tombstoned));
    const auto is_not_deleted = [&](const ArenaId& arena) {
      return !state_->is_retired(arena) || state_->arenas.contains(arena);
    };
    facts.committed = filtered(all.committed, is_not_deleted);
    facts.retired = filtered(all.retired, is_not_deleted);
    for (const auto& [arena, where] : state_->arenas) {
      if (!state_->is_committed(arena) && !state_->is_retired(arena))
        checkpoint.unclaimed.insert(arena);
    }
  }

  void note_dropped() {
    std::map<Epoch, std::set<Checkpoint::AnyId>>& dropped = checkpoint.dropped;
    for (const auto& [name, earlier] : catalog_->log().checkpoints()) {
      checkpoint.dropped_since = std::max(checkpoint.dropped_since, earlier.record->dropped_since);
      for (const auto& [epoch, ids] : earlier.record->dropped)
        dropped[epoch].insert(ids.begin(), ids.end());
    }
    for (const auto* records : {&old_checkpoints, &old_updates}) {
      if (!is_encrypted(catalog_->store())) break;
      for (const RecordId& id : *records) dropped[epoch_].insert({id.bytes});
    }
    for (const RootId& id : catalog_->updates().tombstoned) {
      if (!checkpoint.facts.tombstoned.contains(id)) dropped[epoch_].insert({id.bytes});
    }
    std::size_t count = 0;
    for (const auto& [epoch, ids] : dropped) count += ids.size();
    while (count > kMostDropped) {
      const auto oldest = dropped.extract(dropped.begin());
      count -= oldest.mapped().size();
      checkpoint.dropped_since = std::max(checkpoint.dropped_since, oldest.key() + 1);
    }
  }

  const PoolState* state_;
  const Catalog* catalog_ = &state_->catalog;
  Epoch epoch_;
};

/// Writes a checkpoint, and deletes the records that it replaces. It gives up, harmlessly, if
/// another collector gets there first or the devices change. `refresh` returns the pool's new
/// state, and throws unless that has every device and every record.
inline void write_checkpoint(Pool& pool,
                             const std::function<std::shared_ptr<const PoolState>()>& refresh) {
  ReplicatedCatalog& catalog = pool.catalog();
  const Epoch epoch = pool.state()->catalog.log().epoch() + 1;
  catalog.replicate();
  const RecordId opening = catalog.publish(CatalogUpdate{}.encode(), epoch);
  const auto before = refresh();
  if (!before->is_on_every_device(opening) || before->catalog.log().checkpointed() >= epoch) return;

  const CheckpointBuilder built{*before, epoch};
  const Buffer stored = catalog.stored_form(built.checkpoint.encode(), epoch);
  if (stored.size() > kMaxRecordBytes) return;
  const RecordId id = catalog.publish_stored(stored);
  const auto state = refresh();
  const auto is_unread = [&](const auto& item) {
    return item.second.epoch < epoch && !before->catalog.log().checkpoints().contains(item.first);
  };
  if (!state->is_on_every_device(id) ||
      std::ranges::any_of(state->catalog.log().checkpoints(), is_unread))
    return;
  const std::size_t devices = state->members.size();
  std::atomic<bool> is_replaced = false;
  pool.devices().on_devices(*state, [&](std::size_t index, Device& device) {
    for (const std::string& path : record_paths(id, devices)) {
      device.uncache(path);
      if (get_record(device, path, id)) continue;
      if (!is_gone(device, path)) {
        throw Error{describe(state->members, index) + " cannot read back catalog record " +
                    id.hex() + ", which gc has just written. Run scrub --repair"};
      }
      is_replaced = true;
    }
    if (is_gone(device, kCheckpointedName)) device.put(kCheckpointedName, as_block("\n"));
  });
  if (is_replaced) return;
  // Readers notice these deletions by the old checkpoint, and root records go before their
  // tombstones.
  catalog.remove(*state,
                 {built.old_checkpoints, state->catalog.spent_root_records(), built.old_updates},
                 devices);
}

}  // namespace shardwell::detail
