#pragma once

// Planning a rebalance: which shards to move, so that arenas are placed as new ones would be.

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/repair/detail/mover.hpp"

namespace shardwell::detail {

/// Plans one round of moves. Every device must be present and not leaving. Space that a move frees
/// is not reused in the same plan, so a nearly full store takes several. The caller keeps the
/// arguments alive.
class Balance {
 public:
  Balance(Mover& mover, const PoolState& state)
      : state_{&state}, rooms_{mover.pool().space().rooms(state)}, excess_(rooms_.size()) {
    for (const ArenaId& arena : state.expected_arenas()) {
      const Placement listed = state.arenas().of(arena);
      const ArenaShape* shape = listed.empty() ? nullptr : mover.shape(arena);
      if (shape == nullptr || !is_readable(shape->code, listed)) {
        ++lost_;
        continue;
      }
      Placement where = listed;
      where.resize(shape->code.n(), kNowhere);
      arenas_.push_back({arena, shape, limits_of(shape->code, state.members), where, where});
    }
  }

  /// How many arenas were left out because they have too few shards to rebuild from.
  [[nodiscard]] std::size_t lost() const noexcept { return lost_; }

  /// Returns the moves, those of the least protected arenas first. Call it once.
  std::vector<Move> plan() {
    compute_excess();
    for (Arena& arena : arenas_) bring_within_limits(arena);
    for (bool moved = true; moved;) {
      moved = false;
      for (Arena& arena : arenas_) moved = level(arena) || moved;
    }
    std::multimap<int, Move> by_margin;
    for (Arena& arena : arenas_) {
      reassign(arena);
      Move move = move_of(arena);
      const Code& code = arena.shape->code;
      if (move.targets.empty()) continue;
      by_margin.emplace(margin_by_distance(code, {code, arena.listed}).devices, std::move(move));
    }
    return take_values(by_margin);
  }

 private:
  /// Devices whose loads differ by less than this fraction of the mean are left as they are.
  static constexpr double kTolerance = 0.01;

  struct Arena {
    ArenaId id;
    const ArenaShape* shape;
    Limits limits;
    Placement listed;  ///< Where the shards are.
    Placement where;   ///< Where the plan puts them.

    [[nodiscard]] double size() const { return static_cast<double>(shape->shard_bytes); }
    [[nodiscard]] std::size_t on(std::size_t index) const {
      return static_cast<std::size_t>(std::ranges::count(where, index));
    }
  };

  /// Works out by how many bytes each device is over its share.
  void compute_excess() {
    std::map<std::string, std::pair<const Code*, double>> by_code;
    double total = 0;
    for (const Arena& arena : arenas_) {
      auto& [code, size] = by_code[arena.shape->code.spec()];
      code = &arena.shape->code;
      size += arena.size();
      total += arena.size() * static_cast<double>(code->n());
      account(arena, 1);
    }
    std::vector<double> capacities = rooms_;
    for (std::size_t i = 0; i < capacities.size(); ++i) capacities[i] += excess_[i];
    for (const auto& [spec, use] : by_code) {
      const std::vector<double> shares = shares_of(*use.first, state_->members, capacities);
      for (std::size_t i = 0; i < shares.size(); ++i) excess_[i] -= shares[i] * use.second;
    }
    tolerance_ = kTolerance * total / static_cast<double>(rooms_.size());
  }

  /// Adds the arena's shards to their devices' excess or, with a `sign` of -1, takes them off.
  void account(const Arena& arena, double sign) {
    for (const std::size_t index : arena.where) {
      if (index != kNowhere) excess_[index] += sign * arena.size();
    }
  }

  [[nodiscard]] const std::string& site(std::size_t index) const {
    return state_->members[index].properties.site;
  }

  /// Counts the arena's shards at the site of the device `index`.
  [[nodiscard]] std::size_t at_site_of(const Arena& arena, std::size_t index) const {
    return static_cast<std::size_t>(std::ranges::count_if(arena.where, [&](std::size_t other) {
      return other != kNowhere && site(other) == site(index);
    }));
  }

  /// Takes shards from the devices and sites that have too many, and places what is absent.
  void bring_within_limits(Arena& arena) {
    const Limits& limits = arena.limits;
    const auto is_owed = [&] {
      std::size_t owed = 0;
      for (std::size_t i = 0; i < rooms_.size(); ++i) owed += std::max(limits.least, arena.on(i));
      return owed > arena.where.size();
    };
    account(arena, -1);
    for (std::size_t position = arena.where.size(); position-- > 0;) {
      std::size_t& index = arena.where[position];
      if (index == kNowhere || arena.on(index) <= limits.least) continue;
      if (arena.on(index) > limits.most || is_owed()) index = kNowhere;
    }
    for (std::size_t position = arena.where.size(); position-- > 0;) {
      std::size_t& index = arena.where[position];
      if (index == kNowhere || arena.on(index) <= limits.least) continue;
      if (at_site_of(arena, index) > limits.per_site) index = kNowhere;
    }
    const Placement kept = arena.where;
    arena.where =
        place(arena.id, arena.shape->code, kept, state_->members, rooms_, arena.shape->shard_bytes);
    for (std::size_t position = 0; position < kept.size(); ++position) {
      std::size_t& index = arena.where[position];
      if (index == kNowhere) index = arena.listed[position];
      if (index != arena.listed[position]) rooms_[index] -= arena.size();
    }
    account(arena, 1);
  }

  /// Makes the one move within the limits that does most to even out the devices, if any does.
  bool level(Arena& arena) {
    double best = arena.size() + tolerance_;
    std::size_t best_position = kNowhere;
    std::size_t best_target = kNowhere;
    for (std::size_t to = 0; to < rooms_.size(); ++to) {
      if (excess_[to] >= 0 || rooms_[to] < arena.size() || arena.on(to) >= arena.limits.most)
        continue;
      const bool site_has_room = at_site_of(arena, to) < arena.limits.per_site;
      for (std::size_t position = 0; position < arena.where.size(); ++position) {
        const std::size_t from = arena.where[position];
        if (from == kNowhere || excess_[from] - excess_[to] <= best) continue;
        if (arena.on(from) <= arena.limits.least || !(site_has_room || site(from) == site(to)))
          continue;
        best = excess_[from] - excess_[to];
        best_position = position;
        best_target = to;
      }
    }
    if (best_position == kNowhere) return false;
    const std::size_t from = std::exchange(arena.where[best_position], best_target);
    excess_[from] -= arena.size();
    excess_[best_target] += arena.size();
    rooms_[best_target] -= arena.size();
    if (from != arena.listed[best_position]) rooms_[from] += arena.size();
    return true;
  }

  /// Permutes the arena's positions among its devices into the safest order or, if there is none,
  /// so that data is on those cheapest to read. It changes nothing if the moves would not fit.
  void reassign(Arena& arena) {
    if (count_placed(arena.where) < arena.where.size()) return;
    const Code& code = arena.shape->code;
    Placement order = arena.where;
    if (auto safest = safest_order(code, order, state_->members)) {
      order = std::move(*safest);
    } else {
      const auto cost = [&](std::size_t index) { return state_->members[index].read_cost(); };
      const auto parity = order.begin() + static_cast<std::ptrdiff_t>(code.k());
      while (parity != order.end()) {
        const auto dearest = std::ranges::max_element(order.begin(), parity, {}, cost);
        const auto cheapest = std::ranges::min_element(parity, order.end(), {}, cost);
        if (cost(*dearest) <= cost(*cheapest)) break;
        std::iter_swap(dearest, cheapest);
      }
    }
    if (order == arena.where) return;
    std::vector<double> rooms = rooms_;
    for (std::size_t position = 0; position < order.size(); ++position) {
      if (arena.where[position] != arena.listed[position])
        rooms[arena.where[position]] += arena.size();
      if (order[position] != arena.listed[position]) rooms[order[position]] -= arena.size();
    }
    if (std::ranges::any_of(order, [&](std::size_t index) { return rooms[index] < 0; })) return;
    rooms_ = std::move(rooms);
    arena.where = std::move(order);
  }

  /// Returns the writes that the plan needs for an arena. A shard that has a second copy is
  /// rewritten too, so that the copy that stays is known to be good.
  [[nodiscard]] Move move_of(const Arena& arena) const {
    Move move{arena.id, arena.shape->shard_bytes};
    for (std::size_t position = 0; position < arena.where.size(); ++position) {
      if (arena.where[position] != arena.listed[position])
        move.targets[position] = arena.where[position];
    }
    for (auto [spare, end] = state_->arenas().spares().equal_range(arena.id); spare != end;
         ++spare) {
      const std::size_t position = spare->second.first;
      if (position < arena.where.size()) move.targets[position] = arena.where[position];
    }
    return move;
  }

  const PoolState* state_;
  std::vector<double> rooms_;
  std::vector<double> excess_;
  std::vector<Arena> arenas_;
  double tolerance_ = 0;
  std::size_t lost_ = 0;
};

}  // namespace shardwell::detail
