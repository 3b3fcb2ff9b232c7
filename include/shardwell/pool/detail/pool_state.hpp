#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/pool/detail/shard_listing.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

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
  ShardListing shards{};  ///< Of the arenas for which `covers` holds.
  /// Whether the arenas that are fanned out were listed too. See FullListing.
  bool lists_all = false;
  bool has_lost_table = false;         ///< Known only if it `lists_all`.
  std::set<std::string> move_marks{};  ///< See kMoveMarkPrefix.
  /// Identifies this state within the process, so that results computed from it can be cached.
  std::uint64_t serial = next_serial();

  /// Which of its pool's refreshes made this state, counting from 1.
  std::uint64_t refresh_number = 0;

  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> last{0};
    return ++last;
  }

  /// Whether writers need to know how full the devices are, and the catalog cannot tell them.
  [[nodiscard]] bool must_measure_use() const {
    return any_limited() && (!catalog.updates().use || !move_marks.empty());
  }

  /// Whether `shards` has the arena's shards, if it has any.
  [[nodiscard]] bool covers(const ArenaId& arena) const {
    return lists_all || !is_fanned_out(arena);
  }

  /// Every arena of which some shard exists. The caller holds a FullListing.
  [[nodiscard]] const ShardListing& arenas() const {
    if (!lists_all) throw std::logic_error{"this operation needs a listing of every shard"};
    return shards;
  }

  /// The arenas for which `is_expected` holds, in order. The caller holds a FullListing, and
  /// keeps this state or its pool alive.
  [[nodiscard]] ArenaList expected_arenas() const {
    if (!tabled) throw std::logic_error{"this operation needs every table of arenas"};
    ArenaList all{tabled->get_allocator()};
    all.reserve(tabled->size() + catalog.updates().committed.size());
    std::ranges::set_union(*tabled, catalog.updates().committed, std::back_inserter(all));
    std::erase_if(all, [&](const ArenaId& arena) { return is_retired(arena); });
    return all;
  }

  /// Converts a record into indices. The result is empty if no device that it names is present.
  [[nodiscard]] Placement from_record(const RecordedPlacement& recorded) const {
    Placement where = transformed(recorded, [&](std::uint16_t number) {
      return index_if([&](const Member& one) { return one.device && one.number + 1 == number; });
    });
    while (!where.empty() && where.back() == kNowhere) where.pop_back();
    return where;
  }

  [[nodiscard]] RecordedPlacement to_record(const Placement& where) const {
    RecordedPlacement recorded = transformed(where, [&](std::size_t index) {
      const bool fits = index != kNowhere && members[index].number < UINT16_MAX;
      return static_cast<std::uint16_t>(fits ? members[index].number + 1 : 0);
    });
    while (!recorded.empty() && recorded.back() == 0) recorded.pop_back();
    return recorded;
  }

  /// For an arena that was committed in an earlier state: whether gc has retired it since. Unlike
  /// `is_retired`, this stays true once a checkpoint has dropped the retirement.
  [[nodiscard]] bool was_collected(const ArenaId& arena) const {
    return is_retired(arena) ||
           (catalog.log().checkpointed() != 0 && !is_committed(arena) && !arenas().contains(arena));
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
    shards = shards.without(index);
  }

  /// Returns the position and device of each listed shard of the arena, and then of each spare.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> copies(
      const ArenaId& arena) const {
    std::vector<std::pair<std::size_t, std::size_t>> all;
    const Placement where = (covers(arena) ? shards : arenas()).of(arena);
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] != kNowhere) all.emplace_back(position, where[position]);
    }
    for (auto [spare, end] = shards.spares().equal_range(arena); spare != end; ++spare) {
      all.push_back(spare->second);
    }
    return all;
  }
};

}  // namespace shardwell::detail
