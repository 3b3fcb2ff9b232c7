#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/update_log.hpp"
#include "shardwell/core/detail/cow_map.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// A catalog's root records, sorted by what its updates and checkpoints say of them. It is cheap to
/// copy and, while records are only added, keeping it up to date costs only what has changed.
class RootSet {
 public:
  using Records = CowMap<RecordId, std::shared_ptr<const RootRecord>>;
  using Roots = CowMap<RootId, std::shared_ptr<const Root>>;

  // These are up to date after `settle`.

  /// The records that count, and those that a checkpoint has left behind.
  [[nodiscard]] const Records& records() const noexcept { return records_; }
  [[nodiscard]] const Records& closed() const noexcept { return closed_; }
  /// Those of `records` that have no confirmation.
  [[nodiscard]] const CowSet<RecordId>& unconfirmed() const noexcept { return unconfirmed_; }
  /// The roots that are confirmed and not tombstoned.
  [[nodiscard]] const Roots& live() const noexcept { return live_; }
  /// The epoch and the root ids of each record, closed or not.
  [[nodiscard]] const auto& outlines() const noexcept { return outlines_; }

  /// Adds a record, or replaces it by the same one decrypted.
  void add(const RecordId& id, Epoch epoch, RootRecord record) {
    erase(id);
    outlines_[id] = std::make_shared<const Checkpoint::Kept>(Checkpoint::Kept::of(record, epoch));
    records_[id] = std::make_shared<const RootRecord>(std::move(record));
    added_.push_back(id);
  }

  void erase(const RecordId& id) {
    if (!outlines_.erase(id)) return;
    records_.erase(id);
    closed_.erase(id);
    is_stale_ = true;
  }

  /// Call this after changing this set or `log`. Pass `afresh` if `log` has a new checkpoint.
  void settle(const UpdateLog& log, bool afresh) {
    const CatalogFacts& facts = log.merged();
    std::vector<RecordId> changed = std::exchange(added_, {});
    if (std::exchange(is_stale_, false) || afresh) {
      live_ = {};
      unconfirmed_ = {};
      changed = keys_in(outlines_);
    } else {
      facts.confirmed.for_each_added(confirmed_, [&](const RecordId& id) {
        if (outlines_.contains(id)) changed.push_back(id);
      });
      facts.tombstoned.for_each_added(tombstoned_, [&](const RootId& id) { live_.erase(id); });
    }
    for (const RecordId& id : changed) sort(id, log);
    confirmed_ = facts.confirmed;
    tombstoned_ = facts.tombstoned;
  }

 private:
  void sort(const RecordId& id, const UpdateLog& log) {
    const bool is_closed = log.closes(id, *outlines_.at(id));
    Records& from = is_closed ? records_ : closed_;
    if (from.contains(id)) {
      (is_closed ? closed_ : records_)[id] = from.at(id);
      from.erase(id);
    }
    if (is_closed) return;
    if (!log.merged().confirmed.contains(id)) return unconfirmed_.insert(id);
    unconfirmed_.erase(id);
    const std::shared_ptr<const RootRecord>& record = records_.at(id);
    for (const Root& root : record->roots) {
      if (!log.merged().tombstoned.contains(root.id)) live_[root.id] = {record, &root};
    }
  }

  Records records_;
  Records closed_;
  CowMap<RecordId, std::shared_ptr<const Checkpoint::Kept>> outlines_;
  CowSet<RecordId> unconfirmed_;
  Roots live_;

  // What has changed since the last `settle`, and what that one knew.
  std::vector<RecordId> added_;
  bool is_stale_ = false;
  CowSet<RecordId> confirmed_;
  CowSet<RootId> tombstoned_;
};

}  // namespace shardwell::detail
