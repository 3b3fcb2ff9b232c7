#pragma once

// What a catalog's updates and checkpoints add up to. docs/formats/checkpoints.md has the rules.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/checkpoint.hpp"
#include "shardwell/core/detail/cow_map.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// The union of some CatalogUpdates, which has the meaning of each field. It is cheap to copy.
struct CatalogFacts {
  CowSet<RecordId> confirmed;
  CowSet<RecordId> suspect;
  CowSet<RootId> tombstoned;
  ArenaIds committed;
  ArenaIds retired;
  /// A committed arena that is fanned out is here even if no update has its placement.
  CowMap<ArenaId, RecordedPlacement> placed;
  /// What the latest checkpoint measured, if it did, and the arenas that have been placed since.
  std::optional<RecordedUse> use{std::in_place};
};

/// Merges updates and checkpoints, in any order. A tombstone or a retirement counts whatever its
/// epoch. A root record or a commitment that a checkpoint has left behind does not, which is why
/// checkpoints may drop the tombstones and retirements of things that are gone.
class UpdateLog {
 public:
  template <class Record>
  struct Entry {
    Epoch epoch = 0;
    std::shared_ptr<const Record> record;
  };

  /// The union of all that counts, but for the tables. It is up to date after `settle`.
  [[nodiscard]] const CatalogFacts& merged() const noexcept { return merged_; }

  /// The highest epoch of any record, which is the one to write in.
  [[nodiscard]] Epoch epoch() const noexcept { return epoch_; }
  /// The epoch of the latest checkpoint, or 0 if there is none.
  [[nodiscard]] Epoch checkpointed() const noexcept { return checkpointed_; }

  /// These may hold records that have been deleted since they were read.
  [[nodiscard]] const auto& updates() const noexcept { return updates_; }
  [[nodiscard]] const auto& checkpoints() const noexcept { return checkpoints_; }

  /// The tables of the latest checkpoint, or of each if two collectors have written one at once.
  [[nodiscard]] std::vector<std::span<const Checkpoint::Table>> table_lists() const {
    std::vector<std::span<const Checkpoint::Table>> lists;
    for (const auto& [id, entry] : checkpoints_) {
      if (entry.epoch == checkpointed_ && !entry.record->tables.empty())
        lists.emplace_back(entry.record->tables);
    }
    return lists;
  }

  /// All those tables in one list.
  [[nodiscard]] std::vector<Checkpoint::Table> tables() const {
    std::vector<Checkpoint::Table> all;
    for (const auto& list : table_lists()) all.insert(all.end(), list.begin(), list.end());
    return all;
  }

  /// Returns nothing unless the record is an update or a checkpoint.
  [[nodiscard]] std::optional<Epoch> epoch_of(const RecordId& id) const {
    if (const auto found = updates_.find(id); found != updates_.end()) return found->second.epoch;
    const auto found = checkpoints_.find(id);
    return found == checkpoints_.end() ? std::nullopt : std::optional{found->second.epoch};
  }

  /// Whether the record is an update or a checkpoint from before the latest checkpoint.
  [[nodiscard]] bool is_superseded(const RecordId& id) const {
    return epoch_of(id).value_or(checkpointed_) < checkpointed_;
  }

  /// Whether a checkpoint has left behind the root record `id`. One that is confirmed, and of which
  /// the checkpoint can show that it was never forgotten, still counts: it was hidden from gc.
  [[nodiscard]] bool closes(const RecordId& id, const Checkpoint::Kept& record) const {
    return std::ranges::any_of(checkpoints_, [&](const auto& item) {
      const Checkpoint& checkpoint = *item.second.record;
      if (record.epoch >= item.second.epoch || checkpoint.kept.contains(id)) return false;
      return !merged_.confirmed.contains(id) || checkpoint.dropped_since > record.epoch + 1 ||
             std::ranges::any_of(record.roots,
                                 [&](const RootId& root) { return checkpoint.has_dropped(root); });
    });
  }

  /// Whether `holds(checkpoint)` for one of the latest epoch. Two collectors may each write one.
  template <class Holds>
  [[nodiscard]] bool any_latest(Holds holds) const {
    return std::ranges::any_of(checkpoints_, [&](const auto& item) {
      return item.second.epoch == checkpointed_ && holds(*item.second.record);
    });
  }

  /// Whether the latest checkpoint names the root, or the record, among those that it keeps.
  [[nodiscard]] bool keeps(const RootId& root) const {
    return any_latest([&](const Checkpoint& checkpoint) {
      return std::ranges::any_of(
          checkpoint.kept, [&](const auto& item) { return item.second.roots.contains(root); });
    });
  }
  [[nodiscard]] bool keeps(const RecordId& id) const {
    return any_latest([&](const Checkpoint& checkpoint) { return checkpoint.kept.contains(id); });
  }

  void note_epoch(Epoch epoch) noexcept { epoch_ = std::max(epoch_, epoch); }

  void add(const RecordId& id, Epoch epoch, CatalogUpdate update) {
    note_epoch(epoch);
    merge(update, epoch);
    updates_[id] = {epoch, std::make_shared<const CatalogUpdate>(std::move(update))};
  }

  void add(const RecordId& id, Epoch epoch, Checkpoint checkpoint) {
    note_epoch(epoch);
    checkpointed_ = std::max(checkpointed_, epoch);
    checkpoints_[id] = {epoch, std::make_shared<const Checkpoint>(std::move(checkpoint))};
    is_settled_ = false;
  }

  /// Call this after adding. If there is a new checkpoint, it forgets the earlier records for which
  /// `is_listed(id)` is false, merges the rest afresh, and returns true.
  template <class IsListed>
  bool settle(IsListed is_listed) {
    if (std::exchange(is_settled_, true)) return false;
    const auto is_gone = [&](const auto& item) {
      return item.second.epoch < checkpointed_ && !is_listed(item.first);
    };
    erase_if(updates_, is_gone);
    std::erase_if(checkpoints_, is_gone);
    merged_ = {};
    counted_ = {};
    for (const auto& [id, entry] : checkpoints_) {
      merge(entry.record->facts, entry.epoch);
      counted_.insert_all(keys_in(entry.record->facts.placed));
      if (entry.epoch == checkpointed_) merged_.use = entry.record->use;
    }
    for (const auto& [id, entry] : updates_) merge(*entry.record, entry.epoch);
    return true;
  }

 private:
  void merge(const CatalogUpdate& update, Epoch epoch) {
    const auto counts = [&](const ArenaId& arena) {
      return epoch >= checkpointed_ ||
             any_latest([&](const Checkpoint& one) { return one.unclaimed.contains(arena); });
    };
    const auto shards_in = [](const RecordedPlacement& where) {
      return std::ssize(where) - std::ranges::count(where, 0);
    };
    merged_.confirmed.insert_all(update.confirmed);
    merged_.suspect.insert_all(update.suspect);
    merged_.tombstoned.insert_all(update.tombstoned);
    merged_.retired.insert_all(update.retired);
    for (const ArenaId& arena : update.committed) {
      if (!counts(arena)) continue;
      merged_.committed.insert(arena);
      if (is_fanned_out(arena)) merged_.placed[arena];
    }
    for (const auto& [arena, where] : update.placed) {
      if (!counts(arena)) continue;
      RecordedPlacement& known = merged_.placed[arena];
      if (merged_.use && update.shard_bytes.contains(arena) && !counted_.contains(arena)) {
        counted_.insert(arena);
        for (const std::uint16_t device : where)
          (*merged_.use)[device] += update.shard_bytes.at(arena);
      }
      if (shards_in(where) > shards_in(known)) known = where;
    }
  }

  CowMap<RecordId, Entry<CatalogUpdate>> updates_;
  std::map<RecordId, Entry<Checkpoint>> checkpoints_;
  CatalogFacts merged_;
  ArenaIds counted_;  // The arenas of `merged_.placed` that are in `merged_.use`.
  Epoch epoch_ = 0;
  Epoch checkpointed_ = 0;
  bool is_settled_ = true;
};

}  // namespace shardwell::detail
