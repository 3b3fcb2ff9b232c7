#pragma once

// The roots of a ChunkStore. A *record* lists the puts of one batch, and an empty object marks each
// put that has been released. Neither ever changes or moves, so a listing cannot miss a live put.

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/backed/objects.hpp"
#include "shardwell/dedup/detail/put.hpp"

namespace shardwell::detail {

using PutRecordId = Id<struct PutRecordTag, 16>;

/// The puts of one batch.
struct PutRecord {
  static constexpr std::string_view kMagic = "SWPR";

  PutRecordId id;
  std::vector<std::pair<RootId, Put>> puts;

  /// Makes a record with new ids. Each of `bodies` is an encoded Put.
  static PutRecord of(const std::vector<Buffer>& bodies) {
    PutRecord record{random_id<PutRecordId>(), {}};
    for (const Buffer& body : bodies) {
      const Root root{random_id<RootId>(), body};
      record.puts.emplace_back(root.id, Put::of(root).value());
    }
    return record;
  }

  [[nodiscard]] Buffer encode() const {
    return make_checked_record(kMagic, [&](WireWriter& out) {
      out.raw(id.bytes);
      for (const auto& [root, put] : puts) {
        out.raw(root.bytes);
        out.text(as_text(put.encode()));
      }
    });
  }

  static PutRecord decode(Block bytes) {
    WireReader in = open_checked_record(bytes, kMagic, "a record of puts");
    PutRecord record{in.id<PutRecordId>(), {}};
    while (!in.done()) {
      const Root root{in.id<RootId>(), to_buffer(as_block(in.text()))};
      const std::optional<Put> put = Put::of(root);
      if (!put) in.fail("it has another kind of root");
      record.puts.emplace_back(root.id, *put);
    }
    return record;
  }
};

/// Says which puts a Backing keeps, as of the last refresh and of our own changes since.
/// Thread-safe.
class PutLedger {
 public:
  /// The caller keeps `backing` alive.
  explicit PutLedger(Backing& backing)
      : record_objects_{backing, "puts"}, release_objects_{backing, "releases"} {}

  /// Reads the records that are new. The marks of a record's releases are removed after the record,
  /// so listing them first never makes a released put seem live.
  void refresh() {
    const std::lock_guard lock{mutex_};
    std::set<RootId> released = release_objects_.list();
    const std::set<PutRecordId> listed = record_objects_.list();
    std::vector<PutRecord> added;
    std::string damaged;
    for (const PutRecordId& id : listed) {
      const auto bytes = records_.contains(id) ? std::nullopt : record_objects_.read(id);
      if (!bytes) continue;
      if (auto record = unless_damaged(*bytes, PutRecord::decode); record && record->id == id) {
        added.push_back(std::move(*record));
      } else {
        damaged = record_objects_.name_of(id);
      }
    }
    damaged_ = std::move(damaged);
    const auto is_gone = [&](const auto& item) { return !listed.contains(item.first); };
    if (std::erase_if(records_, is_gone) != 0 || released != released_) {
      released_ = std::move(released);
      live_.clear();
      by_name_.clear();
      for (const auto& [id, record] : records_) index(record);
    }
    for (const PutRecord& record : added) remember(record);
  }

  /// Writes a record, durably.
  void add(const PutRecord& record) {
    record_objects_.put(record.id, record.encode());
    const std::lock_guard lock{mutex_};
    remember(record);
  }

  /// Takes back a record whose puts have not been reported as durable.
  void withdraw(const PutRecordId& record) {
    record_objects_.remove(record);
    refresh();
  }

  /// Marks a put as released, durably.
  void release(const RootId& root) {
    release_objects_.put(root, {});
    const std::lock_guard lock{mutex_};
    released_.insert(root);
    if (const auto found = live_.find(root); found != live_.end()) {
      by_name_.erase({found->second.put.name, root});
      live_.erase(found);
    }
  }

  /// Returns one of the live puts that have this name.
  [[nodiscard]] std::optional<std::pair<RootId, Put>> find(const ChunkId& name) const {
    const std::lock_guard lock{mutex_};
    const auto found = by_name_.lower_bound({name, RootId{}});
    if (found == by_name_.end() || found->first != name) return std::nullopt;
    return std::pair{found->second, live_.at(found->second).put};
  }

  /// Every live put.
  [[nodiscard]] std::vector<std::pair<RootId, Put>> live() const {
    const std::lock_guard lock{mutex_};
    std::vector<std::pair<RootId, Put>> puts;
    // In the order of each record, which is the order in which their chunks were stored.
    for (const auto& [id, record] : records_) {
      std::ranges::copy_if(record.puts, std::back_inserter(puts),
                           [&](const auto& put) { return live_.contains(put.first); });
    }
    return puts;
  }

  /// Asks the backing itself whether a put that was live still is.
  [[nodiscard]] bool is_still_live(const RootId& root) const {
    std::unique_lock lock{mutex_};
    const auto found = live_.find(root);
    if (found == live_.end()) return false;
    const PutRecordId record = found->second.record;
    lock.unlock();
    return !release_objects_.has(root) && record_objects_.has(record);
  }

  /// Throws Unrecoverable if a record is damaged. `consequence` starts the message.
  void require_whole(const std::string& consequence) const {
    const std::lock_guard lock{mutex_};
    if (damaged_.empty()) return;
    throw Unrecoverable{consequence + " because the record " + damaged_ +
                        " is damaged. Restore that object, or delete it to give up its puts"};
  }

  /// Removes the records whose puts have all been released, and then the marks that no record
  /// needs.
  void remove_garbage() {
    refresh();
    require_whole("gc cannot go on");
    const std::lock_guard lock{mutex_};
    std::set<RootId> unneeded = released_;
    for (const auto& [id, record] : records_) {
      const auto is_live = [&](const auto& put) { return live_.contains(put.first); };
      if (std::ranges::none_of(record.puts, is_live)) {
        record_objects_.remove(id);
      } else {
        for (const auto& [root, put] : record.puts) unneeded.erase(root);
      }
    }
    for (const RootId& root : unneeded) release_objects_.remove(root);
    record_objects_.sweep();
    release_objects_.sweep();
  }

 private:
  struct Live {
    PutRecordId record;
    Put put;
  };

  void remember(const PutRecord& record) {
    if (records_.emplace(record.id, record).second) index(record);
  }

  void index(const PutRecord& record) {
    for (const auto& [root, put] : record.puts) {
      if (released_.contains(root)) continue;
      live_[root] = {record.id, put};
      by_name_.emplace(put.name, root);
    }
  }

  ObjectFolder<PutRecordId> record_objects_;
  ObjectFolder<RootId> release_objects_;
  mutable std::mutex mutex_;
  std::map<PutRecordId, PutRecord> records_;
  std::set<RootId> released_;
  std::map<RootId, Live> live_;
  std::set<std::pair<ChunkId, RootId>> by_name_;
  std::string damaged_;  // The name of a record that is damaged, if any is.
};

}  // namespace shardwell::detail
