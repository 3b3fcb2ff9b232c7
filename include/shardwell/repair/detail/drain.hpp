#pragma once

// Making the devices that are leaving unnecessary: their shards are copied or rebuilt elsewhere.
//
// One look after the device was marked as leaving finds all that matters. A writer looks after it
// has written, so either its shards were there to be found, or it saw the mark and does not count
// those on that device.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/repair/detail/mover.hpp"

namespace shardwell::detail {

struct DrainPlan {
  std::vector<Move> moves;
  std::set<ArenaId> lost;     ///< They should be whole, and have too few shards to rebuild from.
  std::set<ArenaId> cramped;  ///< The other devices lack the room for their shards.
  std::set<ArenaId> starved;  ///< So much so that they could no longer be read.
  std::set<ArenaId> failed;   ///< Their moves could not be made.
  std::set<ArenaId> stuck;    ///< A leaving device has a shard that could not be read from it.
};

class Drain {
 public:
  /// `heir` is the device that gets the shards wherever it can, or kNowhere.
  Drain(Mover& mover, const PoolState& state, std::size_t heir)
      : mover_{&mover}, state_{&state}, heir_{heir}, rooms_{mover.pool().space().rooms(state)} {}

  /// Arenas that are unfinished or retired count too: one may hold the only copy of a chunk.
  DrainPlan plan() {
    for (const auto& [arena, listed] : state_->arenas) plan_arena(arena, listed);
    for (const ArenaId& arena : state_->expected_arenas()) {
      if (!state_->arenas.contains(arena)) plan_.lost.insert(arena);
    }
    return plan_;
  }

  /// Returns the plan, with what went wrong added. A failure may only mean that gc or a rebalance
  /// was there first, so what cannot be made good is copied as it is only at the `last` attempt.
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
  [[nodiscard]] bool is_leaving(std::size_t index) const {
    return index != kNowhere && state_->members[index].leaving;
  }

  void note_lost(const ArenaId& arena) {
    if (state_->is_committed(arena) && !state_->is_retired(arena)) plan_.lost.insert(arena);
  }

  void plan_arena(const ArenaId& arena, Placement listed) {
    const ArenaShape* shape = mover_->shape(arena);
    if (shape == nullptr) return plan_unreadable(arena, listed);
    const Code& code = shape->code;
    listed.resize(code.n(), kNowhere);
    Placement staying = listed;
    std::ranges::replace_if(
        staying, [&](std::size_t index) { return is_leaving(index); }, kNowhere);
    Placement where = place_favouring_heir(arena, *shape, staying);
    if (count_placed(where) < limits_of(code, state_->members).shards) plan_.cramped.insert(arena);
    prefer_copies(listed, where);
    const bool is_lost = margin_by_distance(code, {code, listed}).shards < 0;
    if (is_lost) note_lost(arena);
    if (!is_lost && margin_by_distance(code, {code, where}).shards < 0) plan_.starved.insert(arena);
    Move move{arena, shape->shard_bytes};
    for (std::size_t position = 0; position < code.n(); ++position) {
      if (where[position] == kNowhere) {
        if (listed[position] != kNowhere) plan_.cramped.insert(arena);
      } else if (staying[position] == kNowhere && (!is_lost || listed[position] != kNowhere)) {
        move.targets[position] = where[position];
      }
    }
    if (!move.targets.empty()) plan_.moves.push_back(std::move(move));
  }

  /// With no label to go by, what a leaving device has of it is still kept.
  void plan_unreadable(const ArenaId& arena, const Placement& listed) {
    note_lost(arena);
    const auto roomiest =
        static_cast<std::size_t>(std::ranges::max_element(rooms_) - rooms_.begin());
    const std::size_t target = heir_ != kNowhere ? heir_ : roomiest;
    Move move{arena};
    for (std::size_t position = 0; position < listed.size(); ++position) {
      if (is_leaving(listed[position])) move.targets[position] = target;
    }
    if (move.targets.empty()) return;
    if (state_->members[target].takes_shards()) {
      plan_.moves.push_back(std::move(move));
    } else {
      plan_.cramped.insert(arena);
    }
  }

  Placement place_favouring_heir(const ArenaId& arena, const ArenaShape& shape,
                                 const Placement& staying) {
    if (count_placed(staying) == staying.size()) return staying;
    const auto size = static_cast<double>(shape.shard_bytes);
    const auto most = static_cast<double>(limits_of(shape.code, state_->members).most);
    if (heir_ == kNowhere || rooms_[heir_] < most * size) {
      return place_within(arena, shape, staying, state_->members, rooms_);
    }
    const double room = std::exchange(rooms_[heir_], kGreatestWeight);
    Placement where = place_within(arena, shape, staying, state_->members, rooms_);
    const auto added = std::ranges::count(where, heir_) - std::ranges::count(staying, heir_);
    rooms_[heir_] = room - static_cast<double>(added) * size;
    return where;
  }

  /// Where not every shard has a place, one that is about to go comes before one that is absent.
  void prefer_copies(const Placement& listed, Placement& where) const {
    for (std::size_t wanted = 0; wanted < where.size(); ++wanted) {
      if (!is_leaving(listed[wanted])) continue;
      for (std::size_t other = 0; other < where.size() && where[wanted] == kNowhere; ++other) {
        if (listed[other] == kNowhere) std::swap(where[wanted], where[other]);
      }
    }
  }

  void salvage(const Move& move) {
    const Placement& listed = state_->arenas.at(move.arena);
    for (const auto& [position, target] : move.targets) {
      if (position >= listed.size() || listed[position] == kNowhere) continue;
      if (!mover_->copy_as_it_is(shard_path(move.arena, position),
                                 *state_->members[listed[position]].device,
                                 *state_->members[target].device)) {
        plan_.stuck.insert(move.arena);
      }
    }
  }

  Mover* mover_;
  const PoolState* state_;
  std::size_t heir_;
  std::vector<double> rooms_;
  DrainPlan plan_;
};

}  // namespace shardwell::detail
