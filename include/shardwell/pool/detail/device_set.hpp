#pragma once

// Membership: which of a store's devices are present and working, and what they were last seen to
// hold.

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/replicated_catalog.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/pool/detail/catalog_guard.hpp"
#include "shardwell/pool/detail/coding.hpp"
#include "shardwell/pool/detail/health_log.hpp"
#include "shardwell/pool/detail/refresh.hpp"

namespace shardwell::detail {

/// How to reach a store's devices, and where this machine keeps its own notes on them.
struct PoolSettings {
  StoreId store;
  /// Called at each refresh, since a device may be added at any time.
  std::function<std::vector<std::string>()> locations;
  DeviceOpener open;
  std::string health_path;          ///< For the HealthLog.
  bool parallel = true;             ///< Write to all devices at once, each from its own thread.
  std::string seen_path{};          ///< For the rollback guard of an encrypted store's catalog.
  std::string records_folder{};     ///< For the RecordCache.
  std::string seen_volumes_path{};  ///< For the rollback guard of the journals.
  CodeFactory make_code = [](const std::string& spec) { return Code{spec}; };
  std::size_t scratch_bytes = SIZE_MAX;  ///< The heap that listings may take.

  /// The STORE's cache, for the CheckLog and for what exceeds `scratch_bytes`.
  [[nodiscard]] std::string cache_folder() const { return parent_path(records_folder); }
};

/// Keeps the latest PoolState, and runs work on the devices in it. Thread-safe.
class DeviceSet final : public CatalogDevices {
 public:
  /// Reads the devices for the first time. The caller keeps the arguments alive.
  DeviceSet(const PoolSettings& settings, CodeCache& codes, HealthLog& health)
      : settings_{&settings}, codes_{&codes}, health_{&health} {
    refresh_to(Depth::kChanges);
  }

  /// What the last refresh found, less the devices that have failed since.
  [[nodiscard]] std::shared_ptr<const PoolState> state() const {
    const std::lock_guard lock{mutex_};
    return state_;
  }

  [[nodiscard]] std::shared_ptr<const CatalogState> catalog_state() const override {
    return state();
  }

  /// For listings, and for other tables that may have an entry for each arena.
  [[nodiscard]] const std::shared_ptr<ScratchMemory>& scratch() const noexcept { return scratch_; }

  /// Changes whenever `state` has other shards than before, or has them in other places.
  [[nodiscard]] std::uint64_t shard_revision() const noexcept { return shard_revision_; }

  /// A state whose `refresh_number` is greater than this lists all that has been written so far.
  [[nodiscard]] std::uint64_t refreshes_begun() const noexcept { return refreshes_begun_; }

  /// Starts an operation: gives the devices that failed earlier another try, and refreshes.
  void begin() {
    {
      const std::lock_guard lock{mutex_};
      set_aside_.clear();
      excused_.reset();
    }
    refresh();
  }

  bool refresh() override { return refresh_to(Depth::kChanges); }

  /// Refreshes once as if there were a FullListing.
  void list_all() { refresh_to(Depth::kListings); }

  /// Like `list_all`, but also reads the records that earlier refreshes have read.
  void reread_records() { refresh_to(Depth::kRecords); }

  /// Until the next operation, ignores failed writes to a device that is about to leave. So one
  /// that is full or read-only goes without new records, and can still be read.
  void excuse(const DeviceId& id) {
    const std::lock_guard lock{mutex_};
    excused_ = id;
  }

  /// Gives the catalog an encrypted store's keys, so that it can read roots and sign records.
  void unlock(std::shared_ptr<const Keyring> keyring) {
    const std::lock_guard one_at_a_time{refresh_mutex_};
    auto unlocked = std::make_shared<PoolState>(*state());
    unlocked->catalog.unlock(std::move(keyring));
    const std::lock_guard lock{mutex_};
    state_ = std::move(unlocked);
  }

  /// A warning if the last refresh found an older catalog than this STORE has seen, or else empty.
  [[nodiscard]] std::string rollback() const {
    const std::lock_guard lock{mutex_};
    return rollback_;
  }

  void on_devices(const CatalogState& state, const Work& work) const override {
    std::vector<std::size_t> present;
    for (std::size_t index = 0; index < state.members.size(); ++index) {
      if (state.members[index].device) present.push_back(index);
    }
    parallel_for(present.size(), settings_->parallel ? present.size() : 1,
                 [&](std::size_t i) { work(present[i], *state.members[present[i]].device); });
  }

  bool on_working_devices(const CatalogState& state, const Work& work) override {
    std::vector<std::exception_ptr> failures(state.members.size());
    std::vector<std::string> causes(state.members.size());
    on_devices(state, [&](std::size_t index, Device& device) {
      try {
        work(index, device);
      } catch (const Error& error) {
        if (is_excused(state, index)) return;
        if (!is_device_failure(error)) throw;
        failures[index] = std::current_exception();
        causes[index] = std::string{"it failed while in use: "} + error.what();
      }
    });
    const auto first = std::ranges::find_if(failures, [](const auto& one) { return !!one; });
    if (first == failures.end()) return true;
    const Code code = codes_->get(state.config.code);
    const std::lock_guard one_at_a_time{refresh_mutex_};
    auto rest = std::make_shared<PoolState>(*this->state());
    SetAside failed;
    for (std::size_t i = 0; i < failures.size(); ++i) {
      if (!failures[i]) continue;
      failed[state.members[i].location] = causes[i];
      const std::size_t index = rest->index_of(state.members[i].id);
      if (index != kNowhere) rest->lose(index, causes[i]);
    }
    if (margin_of_new_data(code, rest->members).shards < 0) std::rethrow_exception(*first);
    const std::lock_guard lock{mutex_};
    set_aside_.merge(failed);
    const bool loses_shards = rest->has_fanned_out() || rest->shards != state_->shards;
    state_ = std::move(rest);
    if (loses_shards) ++shard_revision_;
    return false;
  }

 private:
  friend class FullListing;

  enum class Depth : std::uint8_t { kChanges, kListings, kRecords };

  /// Whether a shard may have come, gone or moved between two states.
  static bool have_shards_changed(const PoolState& before, const PoolState& after) {
    if (before.shards != after.shards) return true;
    if (after.lists_all || !(before.has_fanned_out() || after.has_fanned_out())) return false;
    return before.catalog.updates().placed != after.catalog.updates().placed ||
           before.catalog.log().checkpointed() != after.catalog.log().checkpointed() ||
           before.missing_locations() != after.missing_locations();
  }

  /// Returns whether the shards differ from those of the state before.
  bool refresh_to(Depth depth) {
    const std::lock_guard one_at_a_time{refresh_mutex_};
    const std::uint64_t number = ++refreshes_begun_;
    std::unique_lock lock{mutex_};
    const auto before = state_;
    const SetAside set_aside = set_aside_;
    std::string rollback = rollback_;
    lock.unlock();
    const auto probe = [&] {
      return probe_devices(settings_->store, settings_->locations(), settings_->open, set_aside);
    };
    // Only signed records can be told from forged ones, so a plain store is not guarded.
    const CatalogGuard guard{is_encrypted(settings_->store) ? settings_->seen_path : "",
                             settings_->store};
    const bool lists_all = depth != Depth::kChanges || full_listings_ != 0;
    std::optional<PoolState> after;
    if (before && !lists_all && can_extend(before->catalog))
      after = extend_pool_state(probe(), *before, {false, scratch_});
    if (after) {
      guard.remember_new(*before, *after);
    } else {
      Catalog catalog = before ? before->catalog : Catalog{settings_->store};
      if (depth == Depth::kRecords) catalog.restart();
      const SeenRecords expected = guard.load();  // Before the devices, so that it is not newer.
      catalog.trust(expected.records);
      catalog.use_cache(RecordCache{settings_->records_folder});
      after = read_pool_state(probe(), std::move(catalog), {lists_all, scratch_});
      if (before && !lists_all) after->tables = before->tables;
      after->tables->forget_failures();
      rollback = guard.check(expected, *after);
    }
    after->refresh_number = number;
    health_->load();
    const bool has_changed = !before || have_shards_changed(*before, *after);
    auto shared = std::make_shared<const PoolState>(std::move(*after));
    lock.lock();
    state_ = std::move(shared);
    rollback_ = std::move(rollback);
    if (has_changed) ++shard_revision_;
    return has_changed;
  }

  /// A device that is leaving may fail to take a write, unless no other is there to take it.
  [[nodiscard]] bool is_excused(const CatalogState& state, std::size_t index) const {
    const std::lock_guard lock{mutex_};
    const auto is_going = [&](const Member& one) { return one.leaving || one.id == excused_; };
    const auto stays = [&](const Member& one) { return one.device && !is_going(one); };
    return is_going(state.members[index]) && std::ranges::any_of(state.members, stays);
  }

  /// A full device and a cancelled operation are no reason to set a device aside.
  static bool is_device_failure(const Error& error) {
    const auto* refusal = dynamic_cast<const IoError*>(&error);
    if (refusal == nullptr) return dynamic_cast<const Cancelled*>(&error) == nullptr;
    return refusal->number() != ENOSPC && refusal->number() != EDQUOT;
  }

  const PoolSettings* settings_;
  CodeCache* codes_;
  HealthLog* health_;
  std::shared_ptr<ScratchMemory> scratch_ =
      std::make_shared<ScratchMemory>(settings_->cache_folder(), settings_->scratch_bytes);
  std::atomic<std::uint64_t> refreshes_begun_ = 0;
  std::atomic<std::uint64_t> shard_revision_ = 0;
  std::atomic<int> full_listings_ = 0;
  std::mutex refresh_mutex_;  // Held by whoever is making the next state.
  mutable std::mutex mutex_;  // Guards what follows.
  std::shared_ptr<const PoolState> state_;
  SetAside set_aside_;
  std::optional<DeviceId> excused_;
  std::string rollback_;
};

/// While one exists, each refresh lists every record and every shard. An operation that needs them
/// all holds one from before its first refresh, since another thread may refresh at any time.
class FullListing : Pinned {
 public:
  explicit FullListing(DeviceSet& devices) : devices_{&devices} { ++devices.full_listings_; }
  ~FullListing() { --devices_->full_listings_; }

 private:
  DeviceSet* devices_;
};

}  // namespace shardwell::detail
