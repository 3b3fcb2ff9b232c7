#pragma once

// What a catalog's updates and checkpoints add up to. docs/formats/checkpoints.md has the rules.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "shardwell/catalog/detail/checkpoint.hpp"

namespace shardwell::detail {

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

  /// The union of all that counts. It is up to date after `settle`.
  [[nodiscard]] const CatalogUpdate& merged() const noexcept { return merged_; }

  /// The highest epoch of any record, which is the one to write in.
  [[nodiscard]] Epoch epoch() const noexcept { return epoch_; }
  /// The epoch of the latest checkpoint, or 0 if there is none.
  [[nodiscard]] Epoch checkpointed() const noexcept { return checkpointed_; }

  /// These may hold records that have been deleted since they were read.
  [[nodiscard]] const auto& updates() const noexcept { return updates_; }
  [[nodiscard]] const auto& checkpoints() const noexcept { return checkpoints_; }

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
    std::erase_if(updates_, is_gone);
    std::erase_if(checkpoints_, is_gone);
    merged_ = {};
    for (const auto& [id, entry] : checkpoints_) merge(entry.record->facts, entry.epoch);
    for (const auto& [id, entry] : updates_) merge(*entry.record, entry.epoch);
    return true;
  }

 private:
  void merge(CatalogUpdate update, Epoch epoch) {
    if (epoch < checkpointed_) {
      std::erase_if(update.committed, [&](const ArenaId& arena) {
        return !any_latest([&](const Checkpoint& one) { return one.unclaimed.contains(arena); });
      });
    }
    merged_.merge(std::move(update));
  }

  std::map<RecordId, Entry<CatalogUpdate>> updates_;
  std::map<RecordId, Entry<Checkpoint>> checkpoints_;
  CatalogUpdate merged_;
  Epoch epoch_ = 0;
  Epoch checkpointed_ = 0;
  bool is_settled_ = true;
};

}  // namespace shardwell::detail
