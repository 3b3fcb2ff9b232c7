#pragma once

// Searches for the cheapest set of blocks from which lost ones can be rebuilt.

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/codes/detail/parity_checks.hpp"

namespace shardwell::detail {

/// What a set of reads costs. Of two with one cost, the smaller set is cheaper.
struct PlanCost {
  double cost = 0;
  std::size_t reads = 0;

  void add(double read_cost) noexcept {
    cost += read_cost;
    ++reads;
  }
  friend std::partial_ordering operator<=>(const PlanCost&, const PlanCost&) = default;
};

/// Sorts blocks by falling cost, and then by falling index, so that data is read before parity.
inline void sort_costliest_first(std::span<std::size_t> blocks, std::span<const double> costs) {
  const auto costlier = [costs](std::size_t a, std::size_t b) {
    return costs.empty() || costs[a] == costs[b] ? a > b : costs[a] > costs[b];
  };
  // A heap sort compiles to a fraction of the code of std::sort.
  std::partial_sort(blocks.begin(), blocks.end(), blocks.end(), costlier);
}

/// A branch-and-bound search over the ways to rebuild some blocks, in any field.
///
/// The current solutions in `checks` read some set of blocks. For each of those blocks the search
/// tries two branches: keep reading it, or eliminate it with an unused equation, which brings in
/// other blocks. For any set that suffices, the branches that agree with it end at that set or at a
/// subset of it, so the search misses none.
class RepairSearch {
 public:
  /// `checks` is solved for the `rebuilds`. `costs` is empty or has one entry for each block.
  RepairSearch(ParityChecks& checks, std::span<const std::size_t> rebuilds,
               std::span<const double> costs, std::uint64_t max_steps, bool is_binary)
      : checks_{&checks},
        costs_{costs},
        states_(checks.blocks(), State::kOpen),
        first_step_{checks.steps()},
        max_steps_{max_steps},
        reads_fix_coefficients_{is_binary && rebuilds.size() == 1} {
    for (const std::size_t block : rebuilds) states_[block] = State::kRebuilt;
  }

  /// The blocks that the solutions now read, in ascending order.
  [[nodiscard]] std::vector<std::size_t> reads() const {
    std::vector<std::size_t> blocks;
    for (std::size_t block = 0; block < states_.size(); ++block) {
      if (states_[block] != State::kRebuilt && checks_->in_a_solution(block)) {
        blocks.push_back(block);
      }
    }
    return blocks;
  }

  /// Whether some part of a search was skipped for lack of steps.
  [[nodiscard]] bool gave_up() const noexcept { return gave_up_; }

  /// The cheapest sufficient set of reads, or the cheapest met before the search gave up.
  std::vector<std::size_t> cheapest() {
    found_ = {reads()};
    bound_ = cost_of(found_[0]);
    if (max_steps_ != 0 && !costs_.empty()) try_greedy();
    // Good sets are mostly few removals away, so a search that gives up has looked there first.
    too_deep_ = true;
    for (std::size_t depth = 1; too_deep_ && !gave_up_; depth *= 2) {
      too_deep_ = false;
      explore({}, depth);
    }
    return found_.back();
  }

  /// Returns sets of exactly `size` reads that suffice. They include every minimal one, and may
  /// include repeats and sets that are not minimal. The search must have been given no costs.
  std::vector<std::vector<std::size_t>> all_of_size(std::size_t size) {
    found_.clear();
    wanted_size_ = size;
    bound_ = {static_cast<double>(size + 1), 0};
    explore({}, checks_->unused_count());
    return found_;
  }

 private:
  enum class State : std::uint8_t { kOpen, kRead, kRebuilt };

  [[nodiscard]] double cost(std::size_t block) const noexcept {
    return costs_.empty() ? 1 : costs_[block];
  }

  [[nodiscard]] PlanCost cost_of(const std::vector<std::size_t>& blocks) const noexcept {
    PlanCost total;
    for (const std::size_t block : blocks) total.add(cost(block));
    return total;
  }

  void consider(const std::vector<std::size_t>& blocks) {
    if (wanted_size_ != 0) {
      if (blocks.size() == wanted_size_) found_.push_back(blocks);
    } else if (const PlanCost total = cost_of(blocks); total < bound_) {
      bound_ = total;
      found_[0] = blocks;
    }
  }

  /// Tries the set that results from eliminating blocks greedily, costliest first. A search that
  /// runs out of steps might not get deep enough to find it.
  void try_greedy() {
    std::vector<std::size_t> blocks = first_combination(states_.size());
    sort_costliest_first(blocks, costs_);
    std::size_t removed = 0;
    for (const std::size_t block : blocks) {
      if (checks_->remove(block)) ++removed;
    }
    consider(reads());
    for (; removed > 0; --removed) checks_->undo();
    first_step_ = checks_->steps();
  }

  void explore(PlanCost committed, std::size_t depth_left) {
    const std::vector<std::size_t> blocks = reads();
    consider(blocks);
    PlanCost unavoidable = committed;
    std::vector<std::size_t> open;
    for (const std::size_t block : blocks) {
      if (states_[block] == State::kRead) continue;
      if (checks_->can_remove(block)) {
        open.push_back(block);
      } else {
        unavoidable.add(cost(block));
      }
    }
    sort_costliest_first(open, costs_);
    std::size_t frozen = 0;
    for (const std::size_t block : open) {
      if (!(unavoidable < bound_)) break;
      gave_up_ = gave_up_ || checks_->steps() - first_step_ >= max_steps_;
      too_deep_ = too_deep_ || depth_left == 0;
      if (gave_up_ || depth_left == 0) break;
      if (checks_->remove(block)) {
        explore(committed, depth_left - 1);
        checks_->undo();
      }
      states_[block] = State::kRead;
      if (reads_fix_coefficients_ && checks_->freeze(block)) ++frozen;
      committed.add(cost(block));
      unavoidable.add(cost(block));
    }
    for (const std::size_t block : open) states_[block] = State::kOpen;
    for (; frozen > 0; --frozen) checks_->undo();
  }

  ParityChecks* checks_;
  std::span<const double> costs_;
  std::vector<State> states_;
  std::uint64_t first_step_;
  std::uint64_t max_steps_;
  // When one block of an XOR code is rebuilt, every block that is read has the coefficient 1.
  // Keeping a block can then use up an equation just as eliminating it does, which limits the
  // search to 2^(m-1) leaves.
  bool reads_fix_coefficients_;
  PlanCost bound_;  // Only sets cheaper than this are of interest.
  std::size_t wanted_size_ = 0;
  std::vector<std::vector<std::size_t>> found_;
  bool too_deep_ = false;
  bool gave_up_ = false;
};

}  // namespace shardwell::detail
