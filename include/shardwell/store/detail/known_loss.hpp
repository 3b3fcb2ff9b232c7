#pragma once

// Working out whether the damage met so far has cost any data. The answer is never stored, so it
// changes when data is healed or forgotten, or when a device comes back.

#include <algorithm>
#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Returns the arenas whose damage matters: the committed ones that are not retired, and any
/// retired one whose live chunks an unfinished gc has not copied out yet.
inline ArenaList needed_arenas(ChunkStore& store, const PoolState& state, Progress& progress) {
  ArenaList expected = state.expected_arenas();
  if (std::ranges::none_of(state.arenas(),
                           [&](const auto& item) { return state.is_retired(item.first); })) {
    return expected;
  }
  std::set<ArenaId> needed;
  Walk walk{store, progress, [&](const ChunkLocation& place) {
              if (state.is_retired(place.arena->id)) needed.insert(place.arena->id);
              return true;
            }};
  for (const Root* root : state.catalog.live_roots()) walk.visit_root(*root);
  expected.insert(expected.end(), needed.begin(), needed.end());
  std::ranges::sort(expected);
  return expected;
}

/// The result of `find_known_loss`.
struct KnownLoss {
  /// The search stops at this many broken roots.
  static constexpr std::size_t kMostRoots = 10;

  /// The live roots that have lost chunks. These are pointers from the `roots` that were passed in.
  std::vector<const Root*> broken;
  /// The arenas that may be beyond repair, but in which the search met no live chunk's best copy.
  std::set<ArenaId> unused;
};

/// Finds which of `roots` have lost data. It reads nothing unless one of `arenas` has more bad
/// shards than its code tolerates, or a read has failed before. It then walks `roots`, and tries to
/// read those of their chunks that are in such arenas.
inline KnownLoss find_known_loss(Session& session, std::span<const ArenaId> arenas,
                                 const std::vector<const Root*>& roots) {
  Pool& pool = session.pool();
  ChunkStore& store = session.chunks();
  std::set<ArenaId> suspects;
  for (const ArenaId& arena : arenas) {
    const auto facts = store.index().facts(arena);
    if (!facts || pool.placements().may_be_lost(arena, facts->code)) suspects.insert(arena);
  }
  if (suspects.empty() && !pool.health().has(HealthLog::Flag::kTrees)) return {};
  KnownLoss loss{{}, suspects};
  store.forget_reads();
  Walk walk{store, no_progress(), [&](const ChunkLocation& place) {
              loss.unused.erase(place.arena->id);
              return !suspects.contains(place.arena->id) || walk.can_read(place.chunk().id);
            }};
  for (const Root* root : roots) {
    if (loss.broken.size() == KnownLoss::kMostRoots) break;
    // A root that was forgotten meanwhile does not count as lost.
    if (!walk.visit_root(*root) && !pool.state()->catalog.was_removed(root->id))
      loss.broken.push_back(root);
  }
  return loss;
}

}  // namespace shardwell::detail
