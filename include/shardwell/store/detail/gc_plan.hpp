#pragma once

// Choosing which arenas gc retires. A bad choice costs time or space, never data.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "shardwell/dedup/detail/liveness.hpp"
#include "shardwell/pool/detail/space.hpp"
#include "shardwell/store/reports.hpp"

namespace shardwell::detail {

/// What one gc intends to do.
struct GcPlan {
  std::set<ArenaId> dead;        ///< Arenas with no live chunk, which are deleted.
  std::vector<ArenaUse> repack;  ///< Arenas to repack, the sparsest first.
  std::size_t spared = 0;        ///< Unclaimed arenas that a running backup may be writing.
};

/// Fills in `plan.dead` and `plan.spared`.
inline void choose_dead(GcPlan& plan, const PoolState& state, const Usage& usage,
                        const GcOptions& options) {
  std::set<ArenaId> unclaimed;
  for (const auto& [arena, placement] : state.arenas()) {
    if (usage.contains(arena)) continue;
    (state.is_unclaimed(arena) ? unclaimed : plan.dead).insert(arena);
  }
  for (const ArenaId& arena : state.expected_arenas()) {
    if (!usage.contains(arena)) plan.dead.insert(arena);
  }
  const bool may_be_running =
      !unclaimed.empty() && options.grace_seconds > 0 &&
      now().seconds - birth_seconds(*unclaimed.rbegin()) < options.grace_seconds;
  if (may_be_running && !is_short_of_space(state)) {
    plan.spared = unclaimed.size();
  } else {
    plan.dead.merge(unclaimed);
  }
}

/// Fills in `plan.repack` with the sparsest arenas until `max_unused` is met, with small arenas if
/// there are enough to merge, and with any that an interrupted gc has already retired.
inline void choose_repacks(GcPlan& plan, const PoolState& state, const Usage& usage,
                           const GcOptions& options) {
  constexpr double kSmallBytes = 2 << 20;
  constexpr std::size_t kSmallChunks = 8192;
  constexpr std::size_t kSmallArenasWorthJoining = 8;
  std::pmr::vector<ArenaUse> uses{usage.get_allocator()};
  uses.reserve(usage.size());
  double stored_bytes = 0;
  double unused_bytes = 0;
  std::map<ChunkKind, std::size_t> small;
  for (const auto& [arena, use] : usage) {
    uses.push_back(use);
    stored_bytes += use.stored_bytes;
    unused_bytes += use.unused_bytes();
  }
  // An arena with many chunks is not small, since the limit on chunks would stop it from growing.
  const auto is_small = [](const ArenaUse& use) {
    return use.stored_bytes < kSmallBytes && use.chunks < kSmallChunks;
  };
  for (const ArenaUse& use : uses) small[use.kind] += is_small(use) ? 1U : 0U;
  std::ranges::sort(uses, {}, &ArenaUse::used_share);
  for (const ArenaUse& use : uses) {
    const bool is_sparse = use.has_unused() && unused_bytes >= options.max_unused * stored_bytes;
    const bool is_joined = is_small(use) && small[use.kind] >= kSmallArenasWorthJoining;
    if (!is_sparse && !is_joined && !state.is_retired(use.id)) continue;
    plan.repack.push_back(use);
    stored_bytes -= use.unused_bytes();
    unused_bytes = std::max(0.0, unused_bytes - use.unused_bytes());
  }
}

}  // namespace shardwell::detail
