#pragma once

// Moving shards between the devices that stay: write the new copy, refresh, and remove the old one.

#include <algorithm>
#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "shardwell/pool/detail/survival.hpp"
#include "shardwell/repair/detail/balance.hpp"

namespace shardwell::detail {

/// Removes the old copies of the shards that `move` wrote. `latest` must come from a refresh after
/// the write: if it does not show a target as leaving, any later drain of that device will find the
/// shard.
inline void remove_old_copies(Mover& mover, const Move& move, const PoolState& planned,
                              const PoolState& latest) {
  const Placement listed = latest.arenas().of(move.arena);
  if (listed.empty() || latest.is_retired(move.arena)) return;
  // Two concurrent rebalances may each remove the copy that the other keeps. The later one notices
  // and rebuilds the shard, so the arena must be able to spare one shard meanwhile.
  const Code& code = mover.shape(move.arena)->code;
  if (margin_of(code, listed).shards < 1 && code.distance() > 1) return;
  for (const auto& [position, index] : latest.copies(move.arena)) {
    const auto target = move.targets.find(position);
    if (target == move.targets.end()) continue;
    const std::size_t keeper = latest.index_of(planned.members[target->second].id);
    if (keeper == index || keeper == kNowhere || !latest.members[keeper].takes_shards()) continue;
    const std::string name = shard_path(move.arena, position);
    const Device& kept = *latest.members[keeper].device;
    if (is_gone(kept, name)) continue;
    latest.members[index].device->remove(name);
    if (!is_gone(kept, name)) continue;
    mover.pool().refresh();
    const Move again{move.arena, move.shard_bytes, {{position, keeper}}};
    mover.expect({&again, 1});
    mover.write({&again, 1}, latest);
    return;
  }
}

/// Throws unless every device is present, none is leaving, and the catalog is readable.
inline void require_stable_membership(const PoolState& state) {
  if (const std::string missing = describe_missing(state.members); !missing.empty()) {
    throw Error{"a rebalance needs every device" + missing};
  }
  for (std::size_t i = 0; i < state.members.size(); ++i) {
    if (!state.members[i].leaving) continue;
    throw Error{describe(state.members, i) +
                " is still leaving. First run device replace or device retire again"};
  }
  state.catalog.require_readable();
}

/// Drops the moves after which an arena would survive less. Only arenas with `code` or the strong
/// code are counted in the report, since the others are to be recoded anyway.
inline void drop_weakening_moves(Mover& mover, const PoolState& state, const std::string& code,
                                 std::vector<Move>& moves) {
  FailureDomains domains{state.members};
  mover.report().arenas_held = 0;
  std::erase_if(moves, [&](const Move& move) {
    const Code& own = mover.shape(move.arena)->code;
    const Placement listed = state.arenas().of(move.arena);
    if (!weakening(domains.survival(own, listed), domains.survival(own, move.applied_to(listed))))
      return false;
    if (own.spec() == code || own.spec() == state.config.strong_code) ++mover.report().arenas_held;
    return true;
  });
}

/// Plans and moves until the pool is balanced, starting from its latest state. `code` is the one
/// that old data is to get. The outcome is in the mover's report.
inline void rebalance(Mover& mover, const std::string& code) {
  constexpr int kMostPlans = 32;
  constexpr std::size_t kBatchArenas = 128;
  Pool& pool = mover.pool();
  std::set<ArenaId> failed;
  std::size_t unplanned = 0;
  for (int plans = 0; plans < kMostPlans; ++plans) {
    const auto state = pool.state();
    require_stable_membership(*state);
    Balance balance{mover, *state};
    std::vector<Move> moves = balance.plan();
    unplanned = balance.lost();
    std::erase_if(moves, [&](const Move& move) { return failed.contains(move.arena); });
    if (!mover.options().allow_weaker) drop_weakening_moves(mover, *state, code, moves);
    mover.expect(moves);
    if (moves.empty() || mover.options().dry_run) break;
    for (std::span<const Move> rest = moves; !rest.empty();) {
      const auto batch = rest.first(std::min(rest.size(), kBatchArenas));
      rest = rest.subspan(batch.size());
      failed.merge(mover.write(batch, *state));
      pool.refresh();
      const auto latest = pool.state();
      require_stable_membership(*latest);
      for (const Move& move : batch) {
        if (!failed.contains(move.arena)) remove_old_copies(mover, move, *state, *latest);
      }
    }
    pool.refresh();
  }
  const auto state = pool.state();
  std::erase_if(failed, [&](const ArenaId& arena) { return state->was_collected(arena); });
  mover.report().arenas_lost = unplanned + failed.size();
}

}  // namespace shardwell::detail
