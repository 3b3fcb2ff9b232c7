#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "shardwell/pool/detail/device_set.hpp"

namespace shardwell::detail {

/// Says where each arena's shards are: as the last refresh listed them, or as this process has
/// written them since. Thread-safe.
class PlacementMap {
 public:
  /// The caller keeps the arguments alive.
  PlacementMap(const DeviceSet& devices, CodeCache& codes, const HealthLog& health)
      : devices_{&devices}, codes_{&codes}, health_{&health} {}

  /// Returns the arena's devices, as indices into `state.members`. Empty if no shard is known.
  [[nodiscard]] Placement of(const ArenaId& arena, const PoolState& state) const {
    const std::lock_guard lock{mutex_};
    const auto latest = catch_up();
    if (const auto found = written_.find(arena); found != written_.end()) {
      const Written& written = found->second;
      return state.translate(latest->translate(written.where, *written.state), *latest);
    }
    const auto found = latest->arenas.find(arena);
    return found == latest->arenas.end() ? Placement{} : state.translate(found->second, *latest);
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

  /// Remembers where an arena has just been written, until a refresh lists it.
  void add(const ArenaId& arena, Placement where, std::shared_ptr<const PoolState> state) {
    const std::lock_guard lock{mutex_};
    catch_up();
    written_[arena] = {std::move(where), std::move(state), devices_->refreshes_begun()};
  }

 private:
  struct Written {
    Placement where;
    std::shared_ptr<const PoolState> state;  ///< The state whose members `where` indexes.
    /// Refreshes up to this one may have missed some shards.
    std::uint64_t refreshes_before = 0;
  };

  /// Returns the latest state, and forgets the writes that its listing includes.
  std::shared_ptr<const PoolState> catch_up() const {
    auto latest = devices_->state();
    if (std::exchange(caught_up_to_, latest->refresh_number) != latest->refresh_number) {
      std::erase_if(written_, [&](const auto& item) {
        return item.second.refreshes_before < latest->refresh_number;
      });
    }
    return latest;
  }

  const DeviceSet* devices_;
  CodeCache* codes_;
  const HealthLog* health_;
  mutable std::mutex mutex_;
  mutable std::map<ArenaId, Written> written_;
  mutable std::uint64_t caught_up_to_ = 0;
};

}  // namespace shardwell::detail
