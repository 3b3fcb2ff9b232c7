#pragma once

// Accounting for the free space of the devices.

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/arena_store.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/pool/detail/placement.hpp"
#include "shardwell/pool/detail/pool_state.hpp"

namespace shardwell::detail {

/// The space that backups leave free on a device, so that forget and gc have room to work.
inline std::uint64_t reserve_bytes(const DeviceSpace& space) {
  return std::min(space.total_bytes / 16, std::uint64_t{256} << 20U);
}

/// Returns a device's space, or nothing if asking fails. A broken device shows when it is written
/// to.
inline std::optional<DeviceSpace> space_of(const Device& device) {
  std::optional<DeviceSpace> space;
  best_effort([&] { space = device.space(); });
  return space;
}

/// Returns the bytes that a device's shards which are fanned out take. It asks for the sizes of a
/// subfolder right after listing it, since a bucket remembers those of only its latest listings.
inline std::uint64_t fanned_out_bytes(const Device& device) {
  std::uint64_t total = 0;
  for (const std::string& folder : shard_subfolders(device.list(kFanOutFolder))) {
    auto names = filtered(list_inner_folder(device, folder), shard_named);
    for (std::string& name : names) name = join_path(folder, name);
    total += total_size(device, names);
  }
  return total;
}

/// Whether some device is so full that backups stop. All devices must be present in `state`.
inline bool is_short_of_space(const PoolState& state) {
  return std::ranges::any_of(state.members, [](const Member& member) {
    const auto space = member.device->space();
    // A backup stops when the next shard would not fit, which can be well before the reserve.
    return space && space->free_bytes < 2 * reserve_bytes(*space) + (std::uint64_t{64} << 20U);
  });
}

/// How many bytes of shards can be spread evenly over the devices, using the reserve too, before
/// the first disk is full. All devices must be present in `state`.
inline double free_bytes_for_even_spread(const PoolState& state) {
  std::map<std::string, double> sharers;
  for (const Member& member : state.members) ++sharers[member.device->disk()];
  double room = std::numeric_limits<double>::max();
  for (const Member& member : state.members) {
    const auto space = member.device->space();
    if (!space) continue;
    const double share = sharers[member.device->disk()] / static_cast<double>(state.members.size());
    room = std::min(room, static_cast<double>(space->free_bytes) / share);
  }
  return room;
}

/// Places new shards so that devices stay within their capacity and keep their reserve. It allows
/// for devices that share a disk, and for writes that are still in progress. Thread-safe.
class SpaceKeeper {
 public:
  /// Space that is set aside for one write.
  struct Claim : Pinned {
    ~Claim() {
      if (keeper != nullptr) keeper->release(*this);
    }

    Placement placement;
    std::map<std::string, std::uint64_t> disks;  ///< The bytes that it takes on each disk.
    SpaceKeeper* keeper = nullptr;
  };

  /// Places the absent shards of `where`, and sets their space aside for as long as the result
  /// lives. If they do not fit, it throws IoError (ENOSPC), unless `reserve` lets them use the
  /// reserve. It may wait for other claims to end, so a thread must hold only one at a time.
  std::unique_ptr<const Claim> claim(const PoolState& state, const ArenaId& arena, const Code& code,
                                     const Placement& where, std::uint64_t shard_bytes,
                                     Reserve reserve) {
    auto claim = std::make_unique<Claim>();
    std::unique_lock lock{mutex_};
    for (;;) {
      const std::vector<double> rooms = measure(state);
      claim->placement = place(arena, code, where, state.members, rooms, shard_bytes);
      if (count_placed(claim->placement) >= limits_of(code, state.members).shards) break;
      const std::size_t fitting = count_placed(claim->placement);
      claim->placement = place(arena, code, where, state.members, rooms);
      if (reserve == Reserve::kUse || count_placed(claim->placement) <= fitting) break;
      if (claims_.empty()) throw full(state, claim->placement, rooms);
      // What another write has stored so far counts twice: in its claim, and on the disk.
      released_.wait(lock);
    }
    for (std::size_t position = 0; position < code.n(); ++position) {
      const std::size_t index = claim->placement[position];
      if (index == kNowhere || where[position] != kNowhere) continue;
      claim->disks[state.members[index].device->disk()] += shard_bytes;
      if (!used_.empty()) used_[index] += shard_bytes;
    }
    if (!used_.empty() && is_fanned_out(arena)) {
      unrecorded_[arena] = {state.to_record(claim->placement), shard_bytes};
    } else if (!used_.empty()) {
      sizes_[arena] = shard_bytes;
    }
    claims_.insert(claim.get());
    claim->keeper = this;
    return claim;
  }

  /// Returns the bytes of shards that each device can still take. Devices on one disk share its
  /// free space equally.
  std::vector<double> rooms(const PoolState& state) {
    const std::lock_guard lock{mutex_};
    return measure(state);
  }

  /// Completes `where`: each absent shard gets a device, if one may take it. No space is set aside.
  Placement fill(const PoolState& state, const ArenaId& arena, const Code& code, Placement where) {
    if (count_placed(where) >= code.n()) return where;
    return place(arena, code, std::move(where), state.members, rooms(state));
  }

 private:
  void release(const Claim& claim) {
    const std::lock_guard lock{mutex_};
    claims_.erase(&claim);
    released_.notify_all();
  }

  static IoError full(const PoolState& state, const Placement& wanted,
                      const std::vector<double>& rooms) {
    const std::size_t fullest = std::ranges::min(wanted, {}, [&](std::size_t index) {
      return index == kNowhere ? 2 * kUnlimitedBytes : rooms[index];
    });
    return {describe(state.members, fullest) +
                " is full, apart from a reserve that lets forget and gc run. Free some space with "
                "those, replace it with a larger one, or add a device",
            ENOSPC};
  }

  std::vector<double> measure(const PoolState& state) {
    std::map<std::string, double> taken;
    for (const Claim* claim : claims_) {
      for (const auto& [disk, size_bytes] : claim->disks)
        taken[disk] += static_cast<double>(size_bytes);
    }
    std::map<std::string, double> sharers;
    std::vector<std::string> disks(state.members.size());
    for (std::size_t i = 0; i < disks.size(); ++i) {
      if (state.members[i].takes_shards()) ++sharers[disks[i] = state.members[i].device->disk()];
    }
    count_used(state);
    std::vector<double> rooms(disks.size());
    for (std::size_t i = 0; i < rooms.size(); ++i) {
      const Member& member = state.members[i];
      if (!member.takes_shards()) continue;
      double room = kUnlimitedBytes;
      if (const auto space = space_of(*member.device)) {
        room = (above_reserve(*space) - taken[disks[i]]) / sharers[disks[i]];
      }
      if (const auto& capacity = member.properties.capacity_bytes) {
        room =
            std::min(room, above_reserve({*capacity, *capacity}) - static_cast<double>(used_[i]));
      }
      rooms[i] = std::max(room, 0.0);
    }
    return rooms;
  }

  static double above_reserve(const DeviceSpace& space) {
    return static_cast<double>(space.free_bytes) - static_cast<double>(reserve_bytes(space));
  }

  /// Adds up the bytes of shards on each device, if some device has a stated capacity. That takes a
  /// request for each arena that is listed. For the others, the catalog has the sums.
  void count_used(const PoolState& state) {
    if (std::exchange(counted_, state.serial) == state.serial) return;
    used_.clear();
    if (!state.any_limited()) return;
    used_.resize(state.members.size());
    for (const auto& [arena, where] : state.shards) {
      for (const auto& [position, index] : state.copies(arena))
        used_[index] += size_of(state, arena);
    }
    const CatalogFacts& facts = state.catalog.updates();
    const Epoch checkpointed = state.catalog.log().checkpointed();
    const bool has_new_checkpoint = std::exchange(checkpointed_, checkpointed) != checkpointed;
    std::erase_if(unrecorded_, [&](const auto& item) {
      return has_new_checkpoint || facts.placed.contains(item.first);
    });
    if (state.lists_all) return;
    RecordedUse use = facts.use.value_or(RecordedUse{});
    for (const auto& [arena, written] : unrecorded_) {
      for (const std::uint16_t device : written.first) use[device] += written.second;
    }
    for (const auto& [device, size_bytes] : use) {
      for (const std::size_t index : state.from_record({device})) used_[index] += size_bytes;
    }
  }

  /// Returns the size of each shard of a listed arena, or zero if no device can tell.
  std::uint64_t size_of(const PoolState& state, const ArenaId& arena) {
    if (const auto found = sizes_.find(arena); found != sizes_.end()) return found->second;
    auto copies = state.copies(arena);
    std::ranges::stable_sort(
        copies, {}, [&](const auto& copy) { return state.members[copy.second].read_cost(); });
    for (const auto& [position, index] : copies) {
      const Device& device = *state.members[index].device;
      const std::string name = shard_path(arena, position);
      std::uint64_t size = 0;
      if (best_effort([&] { size = device.size_bytes(name); })) return sizes_[arena] = size;
    }
    return 0;
  }

  std::mutex mutex_;
  std::condition_variable released_;
  std::set<const Claim*> claims_;
  std::map<ArenaId, std::uint64_t> sizes_;
  std::uint64_t counted_ = 0;  // The serial of the PoolState that used_ starts from.
  std::vector<std::uint64_t> used_;
  // The places and the shard sizes of this process's arenas that the catalog does not count yet.
  std::map<ArenaId, std::pair<RecordedPlacement, std::uint64_t>> unrecorded_;
  Epoch checkpointed_ = 0;
};

}  // namespace shardwell::detail
