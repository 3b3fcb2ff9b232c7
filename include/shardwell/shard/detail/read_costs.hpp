#pragma once

// The read costs that make an operation prefer some shards to others.

#include <cstddef>
#include <limits>
#include <set>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/shard/detail/shard_map.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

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
