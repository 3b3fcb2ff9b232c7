#pragma once

// The state behind a ShardSet, and what its shards cost to read.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/codes/detail/message.hpp"
#include "shardwell/codes/detail/plan_cache.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/shard/detail/fault_log.hpp"
#include "shardwell/shard/detail/layout.hpp"
#include "shardwell/shard/detail/shard_map.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// The positions to rebuild, and the others that cannot be read. Both lists ascend.
struct Erasures {
  std::vector<std::size_t> lost;
  std::vector<std::size_t> unavailable;

  friend bool operator==(const Erasures&, const Erasures&) = default;
};

inline std::string list_positions(std::span<const std::size_t> positions) {
  return name_indices("position", positions, 24);
}

/// The state that all the copies of a ShardSet share. Only the fault log and the plan cache change
/// after construction, and both are safe from many threads.
struct OpenObject {
  OpenObject(ShardMap found, ShardSources given, std::shared_ptr<FaultLog> faults,
             const std::optional<Code>& known)
      : map{std::move(found)},
        sources{std::move(given)},
        log{std::move(faults)},
        code{known ? *known : code_named(map.object.code)},
        layout{map.object} {
    if (code.k() != object().k || code.n() != object().n ||
        code.word_bytes() != object().word_bytes) {
      throw FormatError{"bad shard label: its shape is not that of " + object().code};
    }
    for (std::size_t position = 0; position < object().n; ++position) {
      label_checksums.push_back(label_checksum(write_label(object(), position)));
    }
  }

  static Code code_named(const std::string& spec) {
    try {
      return Code{spec};
    } catch (const InvalidArgument& error) {
      throw FormatError{"the shards use a code that this release does not know: " +
                        std::string{error.what()}};
    }
  }

  [[nodiscard]] const ObjectInfo& object() const { return map.object; }

  /// Returns the object's id and code, for error messages.
  [[nodiscard]] std::string name() const {
    return join({"object ", object().id.hex(), " (", object().code, ")"});
  }

  /// Returns the positions for which no source was given, in ascending order.
  [[nodiscard]] std::vector<std::size_t> missing() const {
    std::vector<std::size_t> positions;
    const auto absent = [&](std::size_t index) { return !sources[index]; };
    for (std::size_t position = 0; position < object().n; ++position) {
      if (std::ranges::all_of(map.holders[position], absent)) positions.push_back(position);
    }
    return positions;
  }

  /// Returns a plan that repairs `erasures`, or nothing if there is none. `costs` is empty or has
  /// an entry for each position. A cached plan is reused even if the costs have changed since.
  std::optional<RepairPlan> plan_repair(const Erasures& erasures,
                                        const std::vector<double>& costs) const {
    const std::lock_guard lock{plans_mutex_};
    const PlanKey key{erasures.lost, erasures.unavailable, kSearchSteps};
    if (const auto* known = plans_.find(key)) return *known;
    std::optional<RepairPlan> plan;
    try {
      plan = code.plan_repair(
          erasures.lost,
          {.unavailable = erasures.unavailable, .costs = costs, .search_steps = kSearchSteps});
    } catch (const Unrecoverable&) {
      plan.reset();
    }
    if (plans_.is_full()) plans_.clear();
    plans_.insert(key, plan);
    return plan;
  }

  ShardMap map;
  ShardSources sources;
  std::shared_ptr<FaultLog> log;
  Code code;
  ShardLayout layout;
  std::vector<std::uint64_t> label_checksums;

 private:
  /// Bounds a search to a millisecond or two, because a read waits for it and scattered damage
  /// needs many plans.
  static constexpr std::uint64_t kSearchSteps = kDefaultSearchSteps / 16;

  mutable std::mutex plans_mutex_;
  mutable PlanCache plans_{64};
};

/// A snapshot of what each position costs to read. An operation first tries to get by with the
/// shards whose cost is at most the lowest ceiling, and raises the ceiling only if that fails.
struct ReadCosts {
  ReadCosts(const ShardMap& map, const ShardSources& sources) : of(map.holders.size()) {
    for (std::size_t position = 0; position < of.size(); ++position) {
      const std::vector<std::size_t>& holders = map.holders[position];
      if (holders.empty() || !sources[holders.front()]) continue;
      const double cost = sources[holders.front()]->read_cost();
      if (!(cost >= 0 && cost <= std::numeric_limits<double>::max())) {
        throw InvalidArgument{"the read cost of a shard must be finite and not negative"};
      }
      ceilings.insert(of[position] = cost);
    }
    if (ceilings.size() > 1) return;
    of.clear();
    ceilings = {0};
  }

  [[nodiscard]] bool is_above(double ceiling, std::size_t position) const {
    return !of.empty() && of[position] > ceiling;
  }

  std::vector<double> of;     ///< The cost of each position. Empty if all sources cost the same.
  std::set<double> ceilings;  ///< The distinct costs. The highest admits every shard.
};

}  // namespace shardwell::detail
