#pragma once

// Draining the devices that are leaving: their shards are copied or rebuilt elsewhere.
//
// One refresh after a device was marked as leaving finds every shard that matters. A writer
// refreshes after it has written, so either its shards were there to be listed, or it sees the mark
// and does not rely on the shards that it put on that device.

#include <algorithm>
#include <cstddef>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/repair/detail/mover.hpp"

namespace shardwell::detail {

/// The moves of a drain, and the arenas that have each kind of problem.
struct DrainPlan {
  std::vector<Move> moves;
  std::set<ArenaId> lost;           ///< They are needed, but have too few shards to rebuild from.
  std::set<ArenaId> short_of_room;  ///< The other devices lack room for some of their shards.
  std::set<ArenaId> would_be_lost;  ///< So few of their shards fit that they would be unreadable.
  std::set<ArenaId> failed;         ///< Their moves could not be made.
  std::set<ArenaId> stuck;  ///< A leaving device has a shard that could not be read from it.
};

/// Plans and runs one attempt at a drain. The caller keeps the arguments alive.
class Drain {
 public:
  /// `replacement` is the device that gets the shards wherever it can, or kNowhere.
  Drain(Mover& mover, const PoolState& state, std::size_t replacement)
      : mover_{&mover},
        state_{&state},
        replacement_{replacement},
        rooms_{mover.pool().space().rooms(state)} {}

  /// Plans the moves. Uncommitted and retired arenas move too, as one may hold a chunk's only copy.
  DrainPlan plan() {
    for (const auto& [arena, listed] : state_->arenas()) plan_arena(arena, listed);
    for (const ArenaId& arena : state_->expected_arenas()) {
      if (!state_->arenas().contains(arena)) plan_.lost.insert(arena);
    }
    return plan_;
  }

  /// Plans and makes the moves, and returns the plan with the failures added. A failure may only
  /// mean that gc or a rebalance got there first, so shards that cannot be rebuilt are copied
  /// verbatim only on the `last` attempt.
  DrainPlan run(bool last) {
    plan();
    mover_->expect(plan_.moves);
    plan_.failed = mover_->write(plan_.moves, *state_);
    for (const Move& move : plan_.moves) {
      if (!plan_.failed.contains(move.arena)) continue;
      note_lost(move.arena);
      if (last) salvage(move);
    }
    return plan_;
  }

 private:
  void note_lost(const ArenaId& arena) {
    if (state_->is_expected(arena)) plan_.lost.insert(arena);
  }

  void plan_arena(const ArenaId& arena, Placement listed) {
    const ArenaShape* shape = mover_->shape(arena);
    if (shape == nullptr) return plan_unreadable(arena, listed);
    const Code& code = shape->code;
    listed.resize(code.n(), kNowhere);
    const Placement staying = state_->without_leaving(listed);
    Placement where = place_favouring_replacement(arena, *shape, staying);
    if (count_placed(where) < limits_of(code, state_->members).shards)
      plan_.short_of_room.insert(arena);
    prefer_copies(listed, where);
    const bool is_lost = !is_readable(code, listed);
    if (is_lost) note_lost(arena);
    if (!is_lost && !is_readable(code, where)) plan_.would_be_lost.insert(arena);
    Move move{arena, shape->shard_bytes};
    for (std::size_t position = 0; position < code.n(); ++position) {
      if (where[position] == kNowhere) {
        if (listed[position] != kNowhere) plan_.short_of_room.insert(arena);
      } else if (staying[position] == kNowhere && (!is_lost || listed[position] != kNowhere)) {
        move.targets[position] = where[position];
      }
    }
    if (!move.targets.empty()) plan_.moves.push_back(std::move(move));
  }

  /// Plans for an arena with no readable label: the shards on leaving devices are still preserved.
  void plan_unreadable(const ArenaId& arena, const Placement& listed) {
    note_lost(arena);
    const auto roomiest =
        static_cast<std::size_t>(std::ranges::max_element(rooms_) - rooms_.begin());
    const std::size_t target = replacement_ != kNowhere ? replacement_ : roomiest;
    Move move{arena};
    for (std::size_t position = 0; position < listed.size(); ++position) {
      if (state_->is_leaving(listed[position])) move.targets[position] = target;
    }
    if (move.targets.empty()) return;
    if (state_->members[target].takes_shards()) {
      plan_.moves.push_back(std::move(move));
    } else {
      plan_.short_of_room.insert(arena);
    }
  }

  /// Places the shards that `staying` lacks, on the replacement as far as its room and limits
  /// allow.
  Placement place_favouring_replacement(const ArenaId& arena, const ArenaShape& shape,
                                        const Placement& staying) {
    if (count_placed(staying) == staying.size()) return staying;
    const auto size = static_cast<double>(shape.shard_bytes);
    const auto most = static_cast<double>(limits_of(shape.code, state_->members).most);
    if (replacement_ == kNowhere || rooms_[replacement_] < most * size) {
      return place_within(arena, shape, staying, state_->members, rooms_);
    }
    const double room = std::exchange(rooms_[replacement_], kGreatestWeight);
    Placement where = place_within(arena, shape, staying, state_->members, rooms_);
    const auto added =
        std::ranges::count(where, replacement_) - std::ranges::count(staying, replacement_);
    rooms_[replacement_] = room - static_cast<double>(added) * size;
    return where;
  }

  /// If not every shard has a place, those on leaving devices take the places of absent ones.
  void prefer_copies(const Placement& listed, Placement& where) const {
    for (std::size_t wanted = 0; wanted < where.size(); ++wanted) {
      if (!state_->is_leaving(listed[wanted])) continue;
      for (std::size_t other = 0; other < where.size() && where[wanted] == kNowhere; ++other) {
        if (listed[other] == kNowhere) std::swap(where[wanted], where[other]);
      }
    }
  }

  /// Copies the shards of a failed move verbatim, and notes the arena as stuck if one cannot be
  /// read.
  void salvage(const Move& move) {
    const Placement listed = state_->arenas().of(move.arena);
    for (const auto& [position, target] : move.targets) {
      if (position >= listed.size() || listed[position] == kNowhere) continue;
      if (!mover_->copy_verbatim(shard_path(move.arena, position),
                                 *state_->members[listed[position]].device,
                                 *state_->members[target].device)) {
        plan_.stuck.insert(move.arena);
      }
    }
  }

  Mover* mover_;
  const PoolState* state_;
  std::size_t replacement_;
  std::vector<double> rooms_;
  DrainPlan plan_;
};

}  // namespace shardwell::detail
