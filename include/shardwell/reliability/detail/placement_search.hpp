#pragma once

// The searches for the placement with the least exposure: greedy, exhaustive and annealing.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/reliability/detail/exposure.hpp"
#include "shardwell/reliability/detail/random.hpp"

namespace shardwell::reliability::detail {

struct Candidate {
  std::vector<std::size_t> slot_of;
  double exposure = 0;
};

/// A new exposure must be below the best times this to count as better, so that rounding errors
/// never decide between two placements.
inline constexpr double kImprovementFactor = 1 - 1e-12;

inline std::vector<std::size_t> safest_slots_first(const Exposure& exposure) {
  std::vector<double> down(exposure.blocks());
  for (std::size_t slot = 0; slot < down.size(); ++slot) down[slot] = exposure.down(slot);
  return shardwell::detail::order_by(down);
}

/// Returns the blocks in order of how many small minimal erasures contain them, the most first.
inline std::vector<std::size_t> exposed_blocks_first(const Exposure& exposure) {
  std::vector<double> safety(exposure.blocks());
  for (const auto& set : exposure.sets()) {
    const int excess = static_cast<int>(set.size() - exposure.sets().front().size());
    for (const std::size_t block : set) safety[block] -= std::ldexp(1.0, -10 * excess);
  }
  return shardwell::detail::order_by(safety);
}

inline Candidate greedy_placement(Exposure& exposure) {
  const std::vector<std::size_t> blocks = exposed_blocks_first(exposure);
  const std::vector<std::size_t> slots = safest_slots_first(exposure);
  Candidate greedy{std::vector<std::size_t>(blocks.size())};
  for (std::size_t i = 0; i < blocks.size(); ++i) greedy.slot_of[blocks[i]] = slots[i];
  greedy.exposure = exposure.of(greedy.slot_of);
  return greedy;
}

/// A branch-and-bound search of all placements, which the constructor runs. It skips placements
/// that are symmetric to another, and those whose first blocks already rule out beating the best.
class ExhaustiveSearch {
 public:
  ExhaustiveSearch(Exposure& exposure, std::uint64_t steps)
      : best{greedy_placement(exposure)},
        exposure_{&exposure},
        last_step_{exposure.steps() + steps},
        slot_of_(exposure.blocks()) {
    if (exposure.blocks() > kDeepest) return;
    sort_slots_into_kinds();
    sort_sets_into_levels();
    finished = extend(0, 0);
  }

  Candidate best;
  bool finished = false;

 private:
  static constexpr std::size_t kDeepest = 256;
  static constexpr std::size_t kNone = ~std::size_t{0};

  struct Level {
    std::size_t block = 0;
    std::vector<const std::vector<std::size_t>*> completes{};
    double least_after = 0;    // A lower bound on the exposure that the later levels add.
    std::size_t twin = kNone;  // An earlier level whose block is interchangeable with this one's.
    std::size_t kind = 0;
  };

  void sort_slots_into_kinds() {
    for (const std::size_t slot : safest_slots_first(*exposure_)) {
      std::size_t kind = 0;
      while (kind < free_.size() && !exposure_->alike(free_[kind].front(), slot)) ++kind;
      if (kind == free_.size()) free_.emplace_back();
      free_[kind].push_back(slot);
    }
  }

  void sort_sets_into_levels() {
    std::vector<std::size_t> level_of(slot_of_.size());
    for (const std::size_t block : exposed_blocks_first(*exposure_)) {
      level_of[block] = levels_.size();
      levels_.push_back({.block = block});
    }
    const std::vector<std::size_t> safest = safest_slots_first(*exposure_);
    for (const auto& set : exposure_->sets()) {
      std::size_t last = 0;
      double least = 1;
      for (std::size_t i = 0; i < set.size(); ++i) {
        last = std::max(last, level_of[set[i]]);
        least *= exposure_->down(safest[i]);
      }
      levels_[last].completes.push_back(&set);
      for (std::size_t level = 0; level < last; ++level) levels_[level].least_after += least;
      // Two blocks that are fatal together have proportional parity-check columns, so swapping them
      // changes nothing.
      if (set.size() != 2) continue;
      const std::size_t other = std::min(level_of[set[0]], level_of[set[1]]);
      if (levels_[last].twin == kNone || levels_[last].twin < other) levels_[last].twin = other;
    }
  }

  bool extend(std::size_t depth, double so_far) {
    if (depth == levels_.size()) {
      best = {slot_of_, so_far};
      return true;
    }
    Level& level = levels_[depth];
    exposure_->spend(free_.size());
    level.kind = level.twin == kNone ? 0 : levels_[level.twin].kind;
    for (; level.kind < free_.size(); ++level.kind) {
      std::vector<std::size_t>& slots = free_[level.kind];
      if (slots.empty()) continue;
      if (exposure_->steps() > last_step_) return false;
      slot_of_[level.block] = slots.back();
      double sum = so_far;
      for (const auto* set : level.completes) sum += exposure_->of(*set, slot_of_);
      if (sum + level.least_after >= best.exposure * kImprovementFactor) continue;
      slots.pop_back();
      if (!extend(depth + 1, sum)) return false;
      slots.push_back(slot_of_[level.block]);
    }
    return true;
  }

  Exposure* exposure_;
  std::uint64_t last_step_;
  std::vector<std::size_t> slot_of_;
  // The unused slots, grouped into interchangeable kinds.
  std::vector<std::vector<std::size_t>> free_;
  std::vector<Level> levels_;
};

/// Searches by simulated annealing, swapping two blocks at a time. A swap that multiplies the
/// exposure by r > 1 is kept with probability r^(-1/temperature). Each round starts from the best
/// placement so far, and cools from kHot to kFrozen.
inline Candidate anneal(Exposure& exposure, std::uint64_t steps, std::uint64_t seed) {
  constexpr double kHot = 0.2;
  constexpr double kFrozen = 1e-7;
  constexpr std::uint64_t kMaxRounds = 64;
  const std::size_t n = exposure.blocks();
  const std::uint64_t before = exposure.steps();
  Candidate best = greedy_placement(exposure);
  if (n < 2 || best.exposure == 0) return best;
  const std::uint64_t swaps = steps / (exposure.steps() - before);
  const std::uint64_t rounds = std::clamp<std::uint64_t>(swaps / (10 * n * n), 1, kMaxRounds);
  const std::uint64_t length = std::min<std::uint64_t>(swaps / rounds, 100 * n * n);
  const double cooling = std::pow(kFrozen / kHot, 1 / static_cast<double>(length + 1));
  Random random{seed, 0};
  for (std::uint64_t round = 0; round < rounds; ++round) {
    Candidate now = best;
    double temperature = kHot;
    for (std::uint64_t i = 0; i < length; ++i) {
      temperature *= cooling;
      std::size_t& a = now.slot_of[random.below(n)];
      std::size_t& b = now.slot_of[random.below(n)];
      if (exposure.alike(a, b)) continue;
      std::swap(a, b);
      const double next = exposure.of(now.slot_of);
      if (next * std::pow(random.uniform(), temperature) > now.exposure) {
        std::swap(a, b);
        continue;
      }
      now.exposure = next;
      if (next < best.exposure * kImprovementFactor) best = now;
    }
  }
  return best;
}

}  // namespace shardwell::reliability::detail
