#pragma once

// Telling whether the damage that has been met costs any data. It is worked out anew each time, so
// the answer follows healing, forgetting and devices that come back.

#include <algorithm>
#include <cstddef>
#include <set>
#include <vector>

#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// The arenas whose damage matters: those that should be whole, and any retired one that an
/// unfinished gc has not yet copied the live chunks out of.
inline std::vector<ArenaId> needed_arenas(ChunkStore& store, const PoolState& state,
                                          Progress& progress) {
  std::vector<ArenaId> expected = state.expected_arenas();
  if (std::ranges::none_of(state.arenas,
                           [&](const auto& item) { return state.is_retired(item.first); })) {
    return expected;
  }
  std::set<ArenaId> needed{expected.begin(), expected.end()};
  Walk walk{store, progress, [&](const Place& place) {
              if (state.is_retired(place.arena->id)) needed.insert(place.arena->id);
              return true;
            }};
  for (const Root* root : state.catalog.live_roots()) walk.visit_root(*root);
  return {needed.begin(), needed.end()};
}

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
inline KnownLoss find_known_loss(Session& session, const std::vector<ArenaId>& arenas,
                                 const std::vector<const Root*>& roots) {
  Pool& pool = session.pool();
  ChunkStore& store = session.chunks();
  std::set<ArenaId> suspects;
  for (const ArenaId& arena : arenas) {
    const ArenaFacts* facts = store.index().facts(arena);
    if (facts == nullptr || pool.placements().may_be_lost(arena, facts->code))
      suspects.insert(arena);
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
