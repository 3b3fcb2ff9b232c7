#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/device_set.hpp"

namespace shardwell::detail {

/// Says where each arena's shards are. The best source wins: what this process has written or found
/// since the last listing, then that listing, and then, for an arena that it did not cover, the
/// catalog's record. A record may be out of date, so call `confirm` before relying on one. Once a
/// record has been found wrong, it is not used again.
///
/// Thread-safe. Any method may read a device, and holds no lock meanwhile.
class PlacementMap {
 public:
  /// The caller keeps the arguments alive.
  PlacementMap(const DeviceSet& devices, CodeCache& codes, const HealthLog& health)
      : devices_{&devices}, codes_{&codes}, health_{&health} {}

  /// Returns the arena's devices, as indices into `state.members`. Empty if no shard is known.
  [[nodiscard]] Placement of(const ArenaId& arena, const PoolState& state) const {
    return look_up(arena, state, true);
  }

  /// Like the above, for the latest state. The caller does not hold that state, so the indices tell
  /// it only which shards exist and which of them share a device.
  [[nodiscard]] Placement of(const ArenaId& arena) const { return of(arena, *devices_->state()); }

  /// Like `of`, without the shards that cannot be counted on: those known to be damaged, and those
  /// of an uncommitted arena on a leaving device, which may have come too late to be moved off it.
  [[nodiscard]] Placement intact(const ArenaId& arena, const PoolState& state) const {
    Placement where = of(arena, state);
    for (const auto& [position, cause] : health_->faults(arena)) {
      if (position < where.size()) where[position] = kNowhere;
    }
    for (std::size_t& index : where) {
      if (state.is_leaving(index) && !state.is_committed(arena)) index = kNowhere;
    }
    return where;
  }

  [[nodiscard]] Placement intact(const ArenaId& arena) const {
    return intact(arena, *devices_->state());
  }

  /// Whether more of the arena's shards are absent or damaged than its code, `spec`, allows. Bad
  /// blocks in different shards need not be in one stripe, so only reading tells if data is lost.
  [[nodiscard]] bool may_be_lost(const ArenaId& arena, const std::string& spec) const {
    return !is_readable(codes_->get(spec), intact(arena));
  }

  /// Remembers where an arena has just been written. `where` indexes the members of `state`.
  void add(const ArenaId& arena, const Placement& where, const PoolState& state,
           std::uint64_t shard_bytes) {
    const std::lock_guard lock{mutex_};
    catch_up();
    found_[arena] = Found::of(where, state, devices_->refreshes_begun());
    found_[arena].shard_bytes = shard_bytes;
  }

  /// Adds to `update` where the arena is, unless every refresh lists that anyway.
  void record(const ArenaId& arena, CatalogUpdate& update) const {
    if (!is_fanned_out(arena)) return;
    const auto state = devices_->state();
    const Placement where = of(arena, *state);
    update.placed[arena] = state->to_record(where);
    std::unique_lock lock{mutex_};
    std::uint64_t& size = update.shard_bytes[arena];
    if (const auto found = found_.find(arena); found != found_.end())
      size = found->second.shard_bytes;
    lock.unlock();
    if (state->catalog.updates().placed.contains(arena)) return;  // Its size counts only once.
    for (std::size_t position = 0; size == 0 && position < where.size(); ++position) {
      if (where[position] != kNowhere && state->members[where[position]].device)
        size = total_size(*state->members[where[position]].device, {shard_path(arena, position)});
    }
  }

  /// Adds to `update` the commitment of an arena that is whole, unless it is committed already.
  void commit(const ArenaId& arena, CatalogUpdate& update) const {
    if (devices_->state()->is_committed(arena)) return;
    update.committed.insert(arena);
    record(arena, update);
  }

  /// Makes sure that `of` names no shard of `arenas` that was absent at the last refresh, whatever
  /// other threads refresh later. It asks for each shard, or lists a folder where that takes fewer
  /// requests or a shard is not found.
  void confirm(const std::set<ArenaId>& arenas) const {
    const auto state = devices_->state();
    const std::set<ArenaId> wanted = filtered(arenas, is_fanned_out);
    if (state->lists_all)
      return note_found(wanted, state->shards, *state, state->refresh_number - 1);
    std::array<std::size_t, kShardFolders> in_folder{};
    for (const ArenaId& arena : wanted) ++in_folder.at(folder_number(arena));
    const std::size_t most_asked = most_arenas_to_ask_for(*state);
    std::set<ArenaId> unconfirmed;
    std::vector<std::tuple<ArenaId, std::size_t, std::size_t>> asked;
    for (const ArenaId& arena : wanted) {
      const bool is_asked_for = in_folder.at(folder_number(arena)) <= most_asked;
      const Placement where = is_asked_for ? look_up(arena, *state, false) : Placement{};
      if (where.empty()) unconfirmed.insert(arena);
      for (std::size_t position = 0; position < where.size(); ++position) {
        if (where[position] != kNowhere) asked.emplace_back(arena, position, where[position]);
      }
    }
    std::mutex mutex;
    parallel_for(asked.size(), threads_to_ask(state->members), [&](std::size_t i) {
      const auto& [arena, position, index] = asked[i];
      const auto& device = state->members[index].device;
      if (device && can_read_start(*device, shard_path(arena, position))) return;
      const std::lock_guard lock{mutex};
      unconfirmed.insert(arena);
    });
    search(unconfirmed);
  }

  /// Looks on every device for the shards of `arenas`, which are fanned out.
  void search(const std::set<ArenaId>& arenas) const {
    if (arenas.empty()) return;
    const std::uint64_t refreshes = devices_->refreshes_begun();
    const auto state = devices_->state();
    std::set<std::string> folders;
    for (const ArenaId& arena : arenas) folders.insert(shard_folder(arena));
    ShardListing::Builder builder{state->members, devices_->scratch()};
    builder.list({folders.begin(), folders.end()});
    note_found(arenas, std::move(builder).finish(), *state, refreshes);
  }

  /// The arenas of which this process knows more than the last refresh and the catalog do.
  [[nodiscard]] std::vector<ArenaId> found() const {
    const std::lock_guard lock{mutex_};
    catch_up();
    return keys_in(found_);
  }

 private:
  /// Where this process has written or found an arena's shards.
  struct Found {
    static Found of(const Placement& where, const PoolState& state, std::uint64_t refreshes) {
      const auto id_of = [&](std::size_t index) {
        return index == kNowhere ? DeviceId{} : state.members[index].id;
      };
      return {transformed(where, id_of), refreshes};
    }

    /// Shards on devices that are missing in `state` become absent.
    [[nodiscard]] Placement in(const PoolState& state) const {
      return transformed(devices, [&](const DeviceId& id) {
        return state.index_if([&](const Member& one) { return one.device && one.id == id; });
      });
    }

    std::vector<DeviceId> devices;       ///< By position. Zeros stand for an absent shard.
    std::uint64_t refreshes_before = 0;  ///< Refreshes up to this one may know less.
    std::uint64_t shard_bytes = 0;       ///< Zero if it is not known.
    bool overrules_record = false;
  };

  /// About how many arenas can be asked for in the time that listing their subfolder takes.
  static std::size_t most_arenas_to_ask_for(const PoolState& state) {
    constexpr std::size_t kListedForOneAsked = 100;
    return 2 + state.recorded_arenas() / kShardFolders / kListedForOneAsked;
  }

  /// Implements `of`. Unless it `uses_listing`, it answers as it would after an ordinary refresh.
  [[nodiscard]] Placement look_up(const ArenaId& arena, const PoolState& state,
                                  bool uses_listing) const {
    for (bool may_search = true;; may_search = false) {
      std::unique_lock lock{mutex_};
      const auto latest = catch_up();
      if (const auto found = found_.find(arena); found != found_.end())
        return state.translate(found->second.in(*latest), *latest);
      lock.unlock();
      if (uses_listing && latest->covers(arena))
        return state.translate(latest->shards.of(arena), *latest);
      const auto recorded = latest->recorded_placement(arena);
      if (!recorded) return {};
      if (!recorded->empty() || !may_search)
        return state.translate(latest->from_record(*recorded), *latest);
      search({arena});
    }
  }

  /// Remembers what `listing` says of `arenas`, where the catalog says something else. It was begun
  /// after the refresh numbered `refreshes` was.
  void note_found(const std::set<ArenaId>& arenas, const ShardListing& listing,
                  const PoolState& state, std::uint64_t refreshes) const {
    for (const ArenaId& arena : arenas) {
      const Placement where = listing.of(arena);
      const auto recorded = state.recorded_placement(arena);
      const bool has_record = recorded && !recorded->empty();
      const std::lock_guard lock{mutex_};
      if (const auto known = found_.find(arena); known != found_.end()) {
        if (known->second.refreshes_before > refreshes) continue;
        found_.erase(known);
      }
      if (has_record && !where.empty() && state.from_record(*recorded) == where) continue;
      (found_[arena] = Found::of(where, state, refreshes)).overrules_record = has_record;
    }
  }

  /// Returns the latest state, and forgets the findings that it makes needless. The caller holds
  /// `mutex_`.
  std::shared_ptr<const PoolState> catch_up() const {
    auto latest = devices_->state();
    if (std::exchange(caught_up_to_, latest->refresh_number) == latest->refresh_number)
      return latest;
    for (auto item = found_.begin(); item != found_.end();) {
      const bool stays = item->second.refreshes_before >= latest->refresh_number ||
                         update(item->first, item->second, *latest);
      item = stays ? std::next(item) : found_.erase(item);
    }
    return latest;
  }

  /// Brings a finding up to a later refresh, and returns whether it is still needed.
  static bool update(const ArenaId& arena, Found& found, const PoolState& state) {
    const auto& placed = state.catalog.updates().placed;
    if (state.is_retired(arena)) return false;
    if (state.covers(arena)) {
      if (!found.overrules_record) return false;
      found.devices = Found::of(state.shards.of(arena), state, 0).devices;
      return placed.contains(arena) || state.is_committed(arena);
    }
    if (found.devices.empty()) return found.overrules_record;
    return !placed.contains(arena) || placed.at(arena) != state.to_record(found.in(state));
  }

  const DeviceSet* devices_;
  CodeCache* codes_;
  const HealthLog* health_;
  mutable std::mutex mutex_;
  mutable std::map<ArenaId, Found> found_;
  mutable std::uint64_t caught_up_to_ = 0;
};

}  // namespace shardwell::detail
