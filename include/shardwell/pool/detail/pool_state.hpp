#pragma once

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/pool/detail/margin.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// Returns the name on a device of one shard of an arena.
inline std::string shard_path(const ArenaId& arena, std::size_t position) {
  return join_path(kArenaFolder, arena.hex() + "." + std::to_string(position));
}

/// Adapts one shard's file on a device to the ShardSource interface.
class DeviceShard final : public ShardSource {
 public:
  /// `cost` is asked each time, because a device may turn slow. Without it, the read cost is 1.
  DeviceShard(std::shared_ptr<Device> device, std::string name, std::function<double()> cost = {})
      : device_{std::move(device)}, name_{std::move(name)}, cost_{std::move(cost)} {}

  [[nodiscard]] double read_cost() const override { return cost_ ? cost_() : 1; }
  /// The store's own workers read several arenas at once, which is enough for local devices.
  [[nodiscard]] bool is_concurrent() const override { return device_->is_remote(); }
  [[nodiscard]] std::uint64_t size_bytes() const override { return device_->size_bytes(name_); }
  void read(std::uint64_t offset, MutableBlock out) const override {
    device_->get(name_, offset, out);
  }

 private:
  std::shared_ptr<Device> device_;
  std::string name_;
  std::function<double()> cost_;
};

/// What one refresh found: the devices, the catalog, and where the shards are. A Placement holds
/// indices into its `members`. It never changes once it is shared, so any thread may read it.
struct PoolState : CatalogState {
  std::map<ArenaId, Placement> arenas;  ///< Each arena of which some shard was listed.
  /// The second copies of shards, which exist during a move, as pairs of a position and a device.
  std::multimap<ArenaId, std::pair<std::size_t, std::size_t>> spares{};
  /// Identifies this state within the process, so that results computed from it can be cached.
  std::uint64_t serial = next_serial();

  /// Which of its pool's refreshes made this state, counting from 1.
  std::uint64_t refresh_number = 0;

  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> last{0};
    return ++last;
  }

  /// For an arena that was committed in an earlier state: whether gc has retired it since. Unlike
  /// `is_retired`, this stays true once a checkpoint has dropped the retirement.
  [[nodiscard]] bool was_collected(const ArenaId& arena) const {
    return is_retired(arena) ||
           (catalog.log().checkpointed() != 0 && !is_committed(arena) && !arenas.contains(arena));
  }

  /// Converts a placement that indexes the members of `other` into one that indexes this state's.
  /// Shards on devices that are missing here become absent.
  [[nodiscard]] Placement translate(Placement where, const PoolState& other) const {
    if (&other == this) return where;
    for (std::size_t& index : where) {
      if (index != kNowhere) index = index_of(other.members[index].id);
      if (index != kNowhere && !members[index].device) index = kNowhere;
    }
    return where;
  }

  /// Returns `where` with the shards on leaving devices marked as absent.
  [[nodiscard]] Placement without_leaving(Placement where) const {
    std::ranges::replace_if(where, [&](std::size_t index) { return is_leaving(index); }, kNowhere);
    return where;
  }

  /// Marks a device as missing, and its shards as absent.
  void lose(std::size_t index, std::string cause) {
    members[index].lose(std::move(cause));
    std::erase_if(spares, [&](const auto& spare) { return spare.second.second == index; });
    for (auto& [arena, where] : arenas) std::ranges::replace(where, index, kNowhere);
  }

  /// Calls `visit(device, name, size)` for each listed copy of the arena's shards that still
  /// exists.
  template <class Visit>
  void for_each_shard(const ArenaId& arena, Visit visit) const {
    for (const auto& [position, index] : copies(arena)) {
      const std::string name = shard_path(arena, position);
      std::uint64_t size_bytes = 0;
      try {
        size_bytes = members[index].device->size_bytes(name);
      } catch (const NotFound&) {
        continue;
      } catch (const IoError&) {
        size_bytes = 0;  // It can still be removed.
      }
      visit(index, name, size_bytes);
    }
  }

  /// Returns the position and device of each listed shard of the arena, and then of each spare.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> copies(
      const ArenaId& arena) const {
    std::vector<std::pair<std::size_t, std::size_t>> all;
    const auto found = arenas.find(arena);
    for (std::size_t i = 0; found != arenas.end() && i < found->second.size(); ++i) {
      if (found->second[i] != kNowhere) all.emplace_back(i, found->second[i]);
    }
    for (auto [spare, end] = spares.equal_range(arena); spare != end; ++spare) {
      all.push_back(spare->second);
    }
    return all;
  }

  /// Adds the shards that the device `index` lists. Names that are not a shard's are ignored.
  void add_shards(std::size_t index, const std::vector<std::string>& names) {
    constexpr std::size_t kIdDigits = 2 * sizeof(ArenaId);
    for (const std::string& name : names) {
      const auto arena = ArenaId::from_hex(std::string_view{name}.substr(0, kIdDigits));
      if (!arena || name.size() <= kIdDigits + 1) continue;
      std::uint16_t position = 0;
      std::from_chars(name.data() + kIdDigits + 1, name.data() + name.size(), position);
      if (join_path(kArenaFolder, name) != shard_path(*arena, position)) continue;
      Placement& placement = arenas[*arena];
      if (placement.size() <= position) placement.resize(std::size_t{position} + 1, kNowhere);
      std::size_t other = std::exchange(placement[position], index);
      if (other == kNowhere) continue;
      // Of two copies, prefer the one on a device that stays, and then the one on the device with
      // fewer of this arena's shards. The other becomes a spare.
      if (!members[other].leaving &&
          (members[index].leaving ||
           std::ranges::count(placement, index) > std::ranges::count(placement, other))) {
        std::swap(other, placement[position]);
      }
      spares.insert({*arena, {position, other}});
    }
  }
};

}  // namespace shardwell::detail
