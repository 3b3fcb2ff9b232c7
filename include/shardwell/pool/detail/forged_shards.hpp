#pragma once

// Finding shards that were changed on purpose, and so pass their checksums. The arena is read
// without each device in turn, until the result proves authentic.

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/core/detail/failure.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

inline constexpr const char* kForgedShard = "it passes its checksums, but is not what was written";

/// An arena's shards, without those of the devices that are suspected of forging theirs.
struct AuthenticShards {
  std::shared_ptr<ShardSet> shards;
  std::vector<std::size_t> left_out;  ///< The positions of the suspect shards.
};

/// Leaves out each device and then, if they are few, each pair, until `is_authentic(shards)`
/// returns true. An Error from it counts as false. Returns nothing if no choice passes.
template <class Test>
std::optional<AuthenticShards> find_authentic_shards(const Pool& pool, const ArenaId& arena,
                                                     Test is_authentic) {
  constexpr std::size_t kMostDevicesForPairs = 20;
  const Placement where = pool.placements().of(arena);
  std::set<std::size_t> devices{where.begin(), where.end()};
  devices.erase(kNowhere);
  const auto without = [&](std::size_t first,
                           std::size_t second) -> std::optional<AuthenticShards> {
    AuthenticShards rest;
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] == first || where[position] == second) rest.left_out.push_back(position);
    }
    bool passes = false;
    failure_of([&] {
      ShardSources sources = pool.shards().sources(arena);
      sources.resize(where.size());
      for (const std::size_t position : rest.left_out) sources[position].reset();
      rest.shards = std::make_shared<ShardSet>(ObjectId{arena.bytes}, std::move(sources));
      passes = is_authentic(rest.shards);
    });
    return passes ? std::optional{rest} : std::nullopt;
  };
  for (const std::size_t device : devices) {
    if (auto found = without(device, device)) return found;
  }
  if (devices.size() > kMostDevicesForPairs) return std::nullopt;
  for (const std::size_t first : devices) {
    for (auto second = devices.upper_bound(first); second != devices.end(); ++second) {
      if (auto found = without(first, *second)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace shardwell::detail
