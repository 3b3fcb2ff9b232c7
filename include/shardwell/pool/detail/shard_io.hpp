#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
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

/// Writes and reads the shards of arenas, and logs the damage that it finds. Thread-safe.
class ShardIo {
 public:
  /// Causes of damage, for the health log.
  static constexpr const char* kNoLabel = "its labels cannot be read";
  static constexpr const char* kUnreadableArena = "its arena cannot be read whole";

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
    placements_->add(arena, where, *state, shard_bytes);
    close(arena);
    return shard_bytes * count_placed(where);
  }

  /// The arena's shards by position, with nulls for those that are absent.
  [[nodiscard]] ShardSources sources(const ArenaId& arena) const { return locate(arena).sources(); }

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
    const auto reader = open_reader(arena);
    return {reader, &reader->shards};
  }

  /// Reads and verifies a range, decoding from parity where needed, and logs the damaged shards.
  /// Throws Unrecoverable if too few are good.
  void read(const ArenaId& arena, std::uint64_t offset, MutableBlock out) {
    for (bool may_retry = true;; may_retry = false) {
      const auto reader = open_reader(arena);
      try {
        reader->shards.read(offset, out);
      } catch (const Unrecoverable&) {
        health_->load();  // A scrub may have cleared faults that this process takes to be logged.
        log_faults(reader->found, reader->shards.faults());
        if (may_retry && has_moved(reader->found)) continue;
        throw;
      }
      if (log_faults(reader->found, reader->shards.faults())) has_moved(reader->found);
      return;
    }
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
    log_faults(locate(arena), {fault});
  }

  /// Logs every shard as damaged, for an arena that is wrong with no one shard to blame.
  void mark_all_damaged(const ArenaId& arena) { mark_all_damaged(locate(arena), kUnreadableArena); }

  /// Says on each device that will take it that shards which are fanned out are being moved. See
  /// kMoveMarkPrefix.
  void mark_moves() const {
    const std::string name = std::string{kMoveMarkPrefix} + random_id<ArenaId>().hex();
    devices_->on_devices(*devices_->state(), [&](std::size_t, Device& device) {
      failure_of([&] { device.put(join_path(kArenaFolder, name), {}); });
    });
  }

 private:
  static constexpr std::size_t kOpenArenas = 256;

  /// Where an arena's shards were thought to be at some moment.
  struct Located {
    ArenaId arena;
    std::shared_ptr<const PoolState> state;
    Placement where;

    /// Null if the shard is absent.
    [[nodiscard]] const Member* holder(std::size_t position) const {
      if (position >= where.size() || where[position] == kNowhere) return nullptr;
      return state->members[where[position]].device ? &state->members[where[position]] : nullptr;
    }

    [[nodiscard]] ShardSources sources() const {
      ShardSources sources(where.size());
      for (std::size_t position = 0; position < where.size(); ++position) {
        const Member* member = holder(position);
        if (member == nullptr) continue;
        const auto read_cost = [all = state, member] {
          return member->read_cost() * lag_penalty(*member->device, all->members);
        };
        sources[position] =
            std::make_shared<DeviceShard>(member->device, shard_path(arena, position), read_cost);
      }
      return sources;
    }
  };

  struct Reader {
    Located found;
    ShardSet shards;
  };

  [[nodiscard]] Located locate(const ArenaId& arena) const {
    const auto state = devices_->state();
    return {arena, state, placements_->of(arena, *state)};
  }

  /// If no listing covers the arena, looks for its shards. Returns whether they are elsewhere than
  /// `found` says, in which case the next read uses the new places.
  bool has_moved(const Located& found) {
    if (found.state->covers(found.arena)) return false;
    if (placements_->of(found.arena, *found.state) == found.where)
      placements_->search({found.arena});
    if (placements_->of(found.arena, *found.state) == found.where) return false;
    close(found.arena);
    return true;
  }

  std::shared_ptr<Reader> open_reader(const ArenaId& arena) {
    std::unique_lock lock{mutex_};
    close_outdated();
    std::shared_ptr<Reader> reader = open_.find(arena);
    if (reader) return reader;
    lock.unlock();
    for (bool may_retry = true; !reader; may_retry = false) {
      const Located found = locate(arena);
      try {
        reader = std::make_shared<Reader>(Reader{found, open_sources(arena, found.sources())});
      } catch (const Unrecoverable&) {
        if (may_retry && has_moved(found)) continue;
        mark_all_damaged(found, kNoLabel);
        throw;
      }
    }
    lock.lock();
    if (opened_in_ == reader->found.state) open_.insert(arena, reader, 1);
    return reader;
  }

  /// Returns whether any of the shards is gone from its place. That is no damage if it was moved,
  /// and if it is lost, the next listing shows it.
  bool log_faults(const Located& found, const std::vector<ShardFault>& faults) {
    const ArenaId& arena = found.arena;
    bool is_any_gone = false;
    for (const ShardFault& fault : faults) {
      const Member* member = found.holder(fault.position);
      if (member == nullptr || health_->faults(arena).contains(fault.position)) continue;
      const Device& device = *member->device;
      if (!is_out_of_reach(device) && is_gone(device, shard_path(arena, fault.position))) {
        is_any_gone = true;
      } else if (is_out_of_reach(device)) {
        close(arena);  // So that the next read tries it again.
      } else {
        health_->add(arena, fault.position, fault.reason);
        checks_->note(arena, Check::Kind::kDamaged);
      }
    }
    return is_any_gone;
  }

  void mark_all_damaged(const Located& found, const char* cause) {
    for (std::size_t position = 0; position < found.where.size(); ++position)
      log_faults(found, {{position, cause}});
  }

  void close(const ArenaId& arena) {
    const std::lock_guard lock{mutex_};
    close_outdated();
    open_.erase(arena);
  }

  /// Lets go of the readers of an earlier state, and so of that state. The caller holds `mutex_`.
  void close_outdated() {
    if (const auto state = devices_->state(); std::exchange(opened_in_, state) != state)
      open_.clear();
  }

  DeviceSet* devices_;
  PlacementMap* placements_;
  SpaceKeeper* space_;
  HealthLog* health_;
  const CheckLog* checks_;
  CodeFactory codes_;
  std::mutex mutex_;  // Guards what follows.
  Lru<ArenaId, Reader> open_{kOpenArenas};
  std::shared_ptr<const PoolState> opened_in_;
};

}  // namespace shardwell::detail
