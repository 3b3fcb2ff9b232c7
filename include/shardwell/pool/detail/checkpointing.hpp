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
#include <span>
#include <string>
#include <vector>

#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// Whether the catalog's record of where the shards are differs from the listing.
inline bool are_placements_outdated(const PoolState& state) {
  const auto is_misplaced = [&](const ShardListing::Row& row) {
    return is_fanned_out(row.first) &&
           state.recorded_placement(row.first) != state.to_record(row.second);
  };
  return state.has_lost_table || state.must_measure_use() || !state.move_marks.empty() ||
         std::ranges::any_of(state.catalog.updates().retired, is_fanned_out) ||
         std::ranges::any_of(state.arenas(), is_misplaced);
}

/// Whether the store can have checkpoints, and one is worth its requests.
inline bool is_checkpoint_due(const PoolState& state) {
  constexpr std::ptrdiff_t kLeastUpdates = 16;
  const Catalog& catalog = state.catalog;
  const auto is_listed = [&](const auto& item) { return catalog.is_listed(item.first); };
  // Only a checkpoint lets a record in the open page, or in one before it, be deleted.
  const bool has_open_page = catalog.listing().count_in(catalog.listing().open_page()) != 0;
  return state.config.format &&
         (std::ranges::count_if(catalog.log().updates(), is_listed) >= kLeastUpdates ||
          has_open_page || are_placements_outdated(state));
}

/// Works out the checkpoint of `epoch` from a state that has every device and every shard.
class CheckpointBuilder {
 public:
  /// Is given each table of the checkpoint, with its bytes.
  using WriteTable = std::function<void(const Checkpoint::Table&, Block)>;

  /// The caller keeps `state` alive.
  CheckpointBuilder(const PoolState& state, Epoch epoch, const SizeLimits& limits,
                    const WriteTable& write_table)
      : state_{&state}, epoch_{epoch} {
    keep_records();
    keep_facts();
    keep_arenas(limits, write_table);
    const UpdateLog& log = catalog_->log();
    for (const auto& [id, copies] : catalog_->listing().records()) {
      if (log.epoch_of(id).value_or(epoch_) >= epoch_) continue;
      (log.checkpoints().contains(id) ? old_checkpoints : old_updates).push_back(id);
    }
    note_dropped();
    measure_use();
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
    for (const auto& [id, copies] : catalog_->listing().records()) {
      if (catalog_->is_verified(id) && !log.epoch_of(id)) {
        // A configuration, say, which the rollback guard will look for.
        checkpoint.kept.try_emplace(id, Checkpoint::Kept{epoch_ - 1});
      }
    }
  }

  void keep_facts() {
    const CatalogFacts& all = catalog_->updates();
    CatalogUpdate& facts = checkpoint.facts;
    for (const auto& [id, kept] : checkpoint.kept) {
      if (all.confirmed.contains(id)) facts.confirmed.insert(id);
      if (all.suspect.contains(id)) facts.suspect.insert(id);
    }
    const auto is_tombstoned = [&](const RootId& root) { return catalog_->is_tombstoned(root); };
    facts.tombstoned = filtered(catalog_->write_offs().found, is_tombstoned);
    for (const auto& [id, kept] : checkpoint.kept)
      facts.tombstoned.merge(filtered(kept.roots, is_tombstoned));
  }

  void keep_arenas(const SizeLimits& limits, const WriteTable& write_table) {
    CatalogUpdate& facts = checkpoint.facts;
    const auto recorded = [&](const ArenaId& arena) {
      return std::pair{arena, state_->to_record(state_->arenas().of(arena))};
    };
    const auto keep = [&](const ArenaId& arena) {
      if (state_->is_committed(arena)) facts.committed.insert(arena);
      if (state_->is_retired(arena)) facts.retired.insert(arena);
      if (state_->is_unclaimed(arena)) checkpoint.unclaimed.insert(arena);
      if (is_fanned_out(arena)) facts.placed.insert(recorded(arena));
    };
    for (const auto& [arena, where] : state_->arenas()) {
      if (!state_->is_expected(arena)) keep(arena);
    }
    const ArenaList expected = state_->expected_arenas();
    std::span<const ArenaId> rest{std::ranges::find_if(expected, is_fanned_out), expected.end()};
    if (rest.size() <= limits.checkpoint_arenas) rest = {};
    std::ranges::for_each(std::span{expected}.first(expected.size() - rest.size()), keep);
    while (!rest.empty()) {
      const auto some = rest.first(std::min(rest.size(), limits.table_arenas));
      rest = rest.subspan(some.size());
      const Buffer bytes = ArenaTable::encode(transformed(some, recorded));
      checkpoint.tables.push_back({epoch_, digest_as<RecordId>(bytes), some.back(), some.size()});
      write_table(checkpoint.tables.back(), bytes);
    }
  }

  void measure_use() {
    const bool is_any_fanned_out = state_->arenas().flat_count() != state_->arenas().size();
    if (is_any_fanned_out && !state_->any_limited()) return;
    RecordedUse& use = checkpoint.use.emplace();
    for (std::size_t index = 0; is_any_fanned_out && index < state_->members.size(); ++index) {
      for (const std::uint16_t device : state_->to_record({index}))
        use[device] += fanned_out_bytes(*state_->members[index].device);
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

/// Whether every device returns an intact copy of an object that gc has just written. Throws if one
/// has it damaged. If one lacks it, another gc has replaced it.
inline bool reads_back(Pool& pool, const PoolState& state, const std::string& path,
                       const RecordId& id) {
  std::atomic<bool> is_replaced = false;
  pool.devices().on_devices(state, [&](std::size_t index, Device& device) {
    for (const std::string& copy : copy_paths(path, state.members.size())) {
      device.uncache(copy);
      if (get_record(device, copy, id)) continue;
      if (!is_gone(device, copy)) {
        throw Error{describe(state.members, index) + " cannot read back " + copy +
                    ", which gc has just written. Run scrub --repair"};
      }
      is_replaced = true;
    }
  });
  return !is_replaced;
}

/// Deletes the tables of the checkpoints before that of `epoch`.
inline void remove_old_tables(Device& device, Epoch epoch) {
  std::vector<std::string> old;
  for (const std::string& name : device.list(kTableFolder)) {
    if (epoch_of_table(name).value_or(epoch) < epoch) old.push_back(join_path(kTableFolder, name));
  }
  device.remove_many(old);
}

/// Writes a checkpoint, and deletes the records that it replaces. It gives up, harmlessly, if
/// another collector gets there first or the devices change. `refresh` returns the pool's new
/// state, and throws unless that has every device and every record. The caller holds a FullListing.
inline void write_checkpoint(Pool& pool,
                             const std::function<std::shared_ptr<const PoolState>()>& refresh) {
  ReplicatedCatalog& catalog = pool.catalog();
  const Epoch epoch = pool.state()->catalog.log().epoch() + 1;
  catalog.replicate();
  const RecordId opening = catalog.publish(CatalogUpdate{}.encode(), epoch);
  const auto before = refresh();
  if (!before->is_on_every_device(opening) || before->catalog.log().checkpointed() >= epoch) return;

  bool is_replaced = false;
  const auto write_table = [&](const Checkpoint::Table& table, Block bytes) {
    const std::vector<std::string> paths = table_paths(table, before->members.size());
    pool.devices().on_devices(*before, [&](std::size_t, Device& device) {
      for (const std::string& path : paths) device.put(path, bytes);
    });
    is_replaced = is_replaced || !reads_back(pool, *before, paths.front(), table.id);
  };
  const CheckpointBuilder built{*before, epoch, pool.limits(), write_table};
  const Buffer stored = catalog.stored_form(built.checkpoint.encode(), epoch);
  if (is_replaced || stored.size() > kMaxRecordBytes) return;
  const RecordId id = catalog.publish_stored(stored);
  const auto state = refresh();
  const auto is_unread = [&](const auto& item) {
    return item.second.epoch < epoch && !before->catalog.log().checkpoints().contains(item.first);
  };
  if (!state->is_on_every_device(id) ||
      std::ranges::any_of(state->catalog.log().checkpoints(), is_unread))
    return;
  if (!reads_back(pool, *state, record_path(id), id)) return;
  pool.devices().on_devices(*state, [&](std::size_t, Device& device) {
    if (is_gone(device, kCheckpointedName)) device.put(kCheckpointedName, as_block("\n"));
  });
  // Readers notice these deletions by the old checkpoint, and root records go before their
  // tombstones.
  catalog.remove(*state,
                 {built.old_checkpoints, state->catalog.spent_root_records(), built.old_updates});
  pool.devices().on_devices(*state, [&](std::size_t, Device& device) {
    remove_old_tables(device, epoch);
    device.remove_many(std::vector(before->move_marks.begin(), before->move_marks.end()));
  });
}

}  // namespace shardwell::detail
