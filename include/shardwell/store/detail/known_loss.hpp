#pragma once

// Telling whether the damage that has been met costs any data. It is worked out anew each time, so
// the answer follows healing, forgetting and devices that come back.

#include <algorithm>
#include <cstddef>
#include <set>
#include <vector>

#include "shardwell/dedup/detail/walk.hpp"

namespace shardwell::detail {

struct KnownLoss {
  /// The search stops at this many broken roots.
  static constexpr std::size_t kMostRoots = 10;

  /// Live roots that cannot be read whole. They last as long as the survey.
  std::vector<const Root*> broken;
  /// The arenas that may be beyond repair, and in which no live chunk has its best copy.
  std::set<ArenaId> unused;
};

/// Reads nothing unless one of `arenas` has more bad shards than its code allows, or a read has
/// failed. Then it follows `roots`, and reads its chunks in those arenas.
inline KnownLoss find_known_loss(ChunkStore& store, const std::vector<ArenaId>& arenas,
                                 const std::vector<const Root*>& roots) {
  Pool& pool = store.pool();
  std::set<ArenaId> suspects;
  for (const ArenaId& arena : arenas) {
    const ArenaFacts* facts = store.index().facts(arena);
    if (facts == nullptr || pool.may_be_lost(arena, facts->code)) suspects.insert(arena);
  }
  if (suspects.empty() && !pool.health().has(HealthLog::Doubt::kTrees)) return {};
  KnownLoss loss{{}, suspects};
  store.forget_reads();
  Walk walk{store, unwatched(), [&](const Place& place) {
              loss.unused.erase(place.arena->id);
              return !suspects.contains(place.arena->id) || walk.can_read(place.chunk().id);
            }};
  for (const Root* root : roots) {
    if (loss.broken.size() == KnownLoss::kMostRoots) break;
    // What was forgotten meanwhile is not lost.
    if (!walk.visit_root(*root) && !pool.state()->catalog.facts().tombstoned.contains(root->id))
      loss.broken.push_back(root);
  }
  return loss;
}

}  // namespace shardwell::detail
