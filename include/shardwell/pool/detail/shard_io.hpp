#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/round_trips.hpp"
#include "shardwell/core/detail/lru.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/pool/detail/check_log.hpp"
#include "shardwell/pool/detail/placement_map.hpp"
#include "shardwell/pool/detail/pool_state.hpp"
#include "shardwell/pool/detail/space.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// Writes, reads and removes the shards of arenas, and logs the damage that it finds. Thread-safe.
class ShardIo {
 public:
  /// Causes of damage, for the health log.
  static constexpr const char* kNoLabel = "its labels cannot be read";
  static constexpr const char* kUnreadableArena = "its arena cannot be read whole";

  struct Removed {
    std::uint64_t size_bytes = 0;
    std::uint64_t retained_bytes = 0;  ///< The part that devices keep as old versions.
  };

  /// The caller keeps the arguments alive.
  ShardIo(DeviceSet& devices, PlacementMap& placements, SpaceKeeper& space, HealthLog& health,
          const CheckLog& checks, CodeFactory codes)
      : devices_{&devices},
        placements_{&placements},
        space_{&space},
        health_{&health},
        checks_{&checks},
        codes_{std::move(codes)} {}

  /// Encodes an arena and stores its shards durably. Returns the bytes written to devices. The
  /// shards of a device that fails go to another, or are left out if there is none.
  std::uint64_t write(const ArenaId& arena, const Code& code, Block bytes, Reserve reserve,
                      BufferPool& buffers) {
    EncodedArena shards{code, bytes, shard_options(arena, devices_->state()->config), buffers};
    const std::uint64_t shard_bytes = shards[0].size();
    auto state = devices_->state();
    Placement where(code.n(), kNowhere);
    for (bool whole = false; !whole;) {
      const auto claim = space_->claim(*state, arena, code, where, shard_bytes, reserve);
      Placement stored = where;
      whole = devices_->on_working_devices(*state, [&](std::size_t index, Device& device) {
        std::vector<std::size_t> own;
        for (std::size_t position = 0; position < where.size(); ++position) {
          if (claim->placement[position] == index && where[position] == kNowhere)
            own.push_back(position);
        }
        ask_each(device, own.size(), [&](std::size_t i) {
          device.put(shard_path(arena, own[i]), shards[own[i]]);
          stored[own[i]] = index;
        });
      });
      const auto latest = devices_->state();
      where = latest->translate(stored, *state);
      state = latest;
    }
    buffers.give_back(std::move(shards).release());
    checks_->note(arena, Check::Kind::kWritten);
    placements_->add(arena, where, std::move(state));
    close(arena);
    return shard_bytes * count_placed(where);
  }

  /// The arena's shards by position, with nulls for those that are absent.
  [[nodiscard]] ShardSources sources(const ArenaId& arena) const {
    const auto state = devices_->state();
    const Placement where = placements_->of(arena, *state);
    ShardSources sources(where.size());
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] == kNowhere || !state->members[where[position]].device) continue;
      const Member* member = &state->members[where[position]];
      const auto read_cost = [state, member] {
        return member->read_cost() * lag_penalty(*member->device, state->members);
      };
      sources[position] =
          std::make_shared<DeviceShard>(member->device, shard_path(arena, position), read_cost);
    }
    return sources;
  }

  /// Opens `sources` as the arena's shards, to be decoded with the store's backends. Reads the
  /// label of position `first`, if that is set. Throws Unrecoverable if no shard has a good label.
  [[nodiscard]] ShardSet open_sources(const ArenaId& arena, ShardSources sources,
                                      std::optional<std::size_t> first = {}) const {
    return {ObjectId{arena.bytes}, std::move(sources), first, codes_};
  }

  /// Opens the arena for a check: without the cache of readers, and with the default backend, so
  /// that a user's backend never vouches for its own work. Throws as `open_sources` does.
  [[nodiscard]] std::shared_ptr<ShardSet> open_afresh(const ArenaId& arena) const {
    return std::make_shared<ShardSet>(ObjectId{arena.bytes}, sources(arena));
  }

  /// Opens the arena for reading. Callers share one reader until the pool's state changes.
  std::shared_ptr<ShardSet> open(const ArenaId& arena) {
    std::unique_lock lock{mutex_};
    const auto state = devices_->state();
    if (std::exchange(opened_in_, state) != state) open_.clear();
    if (auto shards = open_.find(arena)) return shards;
    lock.unlock();
    std::shared_ptr<ShardSet> shards;
    try {
      shards = std::make_shared<ShardSet>(open_sources(arena, sources(arena)));
    } catch (const Unrecoverable&) {
      mark_all_damaged(arena, kNoLabel);
      throw;
    }
    lock.lock();
    if (opened_in_ == state) open_.insert(arena, shards, 1);
    return shards;
  }

  /// Reads and verifies a range, decoding from parity where needed, and logs the damaged shards.
  /// Throws Unrecoverable if too few are good.
  void read(const ArenaId& arena, std::uint64_t offset, MutableBlock out) {
    const auto shards = open(arena);
    try {
      shards->read(offset, out);
    } catch (const Unrecoverable&) {
      health_->load();  // A scrub may have cleared faults that this process takes to be logged.
      for (const ShardFault& fault : shards->faults()) log_fault(arena, fault);
      throw;
    }
    for (const ShardFault& fault : shards->faults()) log_fault(arena, fault);
  }

  /// Makes the next read of the arena come from the media, and not from any cache.
  void uncache(const ArenaId& arena) {
    const auto state = devices_->state();
    const Placement where = placements_->of(arena, *state);
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] != kNowhere && state->members[where[position]].device)
        state->members[where[position]].device->uncache(shard_path(arena, position));
    }
    close(arena);
  }

  /// Logs a shard as damaged, unless it has only been moved or its device is out of reach.
  void log_fault(const ArenaId& arena, const ShardFault& fault) {
    const auto state = devices_->state();
    const Placement where = placements_->of(arena, *state);
    if (fault.position >= where.size() || where[fault.position] == kNowhere) return;
    if (health_->faults(arena).contains(fault.position)) return;
    const Device& device = *state->members[where[fault.position]].device;
    // A shard that was moved is not damaged, and one that is lost shows in the next listing.
    if (!is_out_of_reach(device) && is_gone(device, shard_path(arena, fault.position))) return;
    if (is_out_of_reach(device)) return close(arena);  // So that the next read tries it again.
    health_->add(arena, fault.position, fault.reason);
    checks_->note(arena, Check::Kind::kDamaged);
  }

  /// Logs every shard as damaged, for an arena that is wrong with no one shard to blame.
  void mark_all_damaged(const ArenaId& arena, const char* cause = kUnreadableArena) {
    const std::size_t positions = placements_->of(arena).size();
    for (std::size_t position = 0; position < positions; ++position)
      log_fault(arena, {position, cause});
  }

  /// Deletes every shard of `arenas` that `state` lists. All devices must be present in `state`. It
  /// calls `before_each` before each batch of arenas. In a dry run it only adds up the sizes.
  Removed remove(const PoolState& state, const std::set<ArenaId>& arenas, bool dry_run,
                 Progress& progress, const std::function<void()>& before_each) const {
    constexpr std::size_t kBatchArenas = 256;
    std::vector<bool> keeps_removed(state.members.size());
    for (std::size_t i = 0; i < keeps_removed.size(); ++i)
      keeps_removed[i] = state.members[i].device->keeps_removed();
    Removed removed;
    for (auto arena = arenas.begin(); arena != arenas.end();) {
      std::vector<std::vector<std::string>> names(state.members.size());
      for (std::size_t count = 0; count < kBatchArenas && arena != arenas.end(); ++count) {
        state.for_each_shard(*arena++,
                             [&](std::size_t index, const std::string& name, std::uint64_t size) {
                               progress.advance();
                               names[index].push_back(name);
                               removed.size_bytes += size;
                               if (keeps_removed[index]) removed.retained_bytes += size;
                             });
      }
      if (dry_run) continue;
      before_each();
      devices_->on_devices(
          state, [&](std::size_t index, Device& device) { device.remove_many(names[index]); });
    }
    return removed;
  }

  /// Removes the temporary files that killed writers left on the devices.
  void sweep(const PoolState& state) {
    devices_->on_devices(state, [](std::size_t, Device& device) {
      for (const char* folder : {"", kArenaFolder, kCatalogFolder}) device.sweep(folder);
    });
  }

 private:
  static constexpr std::size_t kOpenArenas = 256;

  void close(const ArenaId& arena) {
    const std::lock_guard lock{mutex_};
    open_.erase(arena);
  }

  DeviceSet* devices_;
  PlacementMap* placements_;
  SpaceKeeper* space_;
  HealthLog* health_;
  const CheckLog* checks_;
  CodeFactory codes_;
  std::mutex mutex_;  // Guards what follows.
  Lru<ArenaId, ShardSet> open_{kOpenArenas};
  std::shared_ptr<const PoolState> opened_in_;
};

}  // namespace shardwell::detail
