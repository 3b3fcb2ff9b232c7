#pragma once

// Lists the alternative sets of blocks from which one block can be rebuilt.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"

namespace shardwell {

/// Options for `recovery_equations`.
struct EquationOptions {
  /// Blocks that no equation may read.
  std::vector<std::size_t> unavailable{};
  /// The most equations to return. Their number can grow exponentially with m.
  std::size_t limit = 1000;
  /// The bound on the search, in the unit of kDefaultSearchSteps.
  std::uint64_t search_steps = kDefaultSearchSteps;
};

/// The different ways to rebuild one block.
struct RecoveryEquations {
  /// Each entry is a minimal set of blocks from which the block can be rebuilt, in ascending order.
  /// In a flat XOR code, the block is their XOR. The shortest sets come first, and there is at
  /// least one.
  std::vector<std::vector<std::size_t>> reads;
  /// False if the limit or the search's bound may have left some out.
  bool is_complete = false;
};

namespace detail {

/// `what` is a plural.
inline void check_reads_whole_blocks(const Code& code, const char* what) {
  if (engine_of(code).sub_blocks() == 1) return;
  refuse({what, " are of whole blocks, and ", quote(code.spec()),
          " repairs from parts of blocks. Use plan_repair, whose plan names the ranges"});
}

/// In an MDS code, every choice of k available blocks is an equation.
inline RecoveryEquations mds_equations(const Code& code, std::size_t block,
                                       const EquationOptions& options) {
  std::vector<std::size_t> available = engine_of(code).all_except(options.unavailable);
  std::erase(available, block);
  RecoveryEquations result;
  std::vector<std::size_t> chosen = first_combination(code.k());
  // The bound counts the bytes of the result, which only a wide code makes large.
  const std::uint64_t affordable =
      std::max(options.search_steps, kDefaultSearchSteps) / (code.k() * sizeof(std::size_t));
  const std::uint64_t limit = std::min<std::uint64_t>(options.limit, affordable);
  while (!result.is_complete && result.reads.size() < limit) {
    for (std::size_t& read : result.reads.emplace_back(chosen)) read = available[read];
    result.is_complete = !next_combination(chosen, available.size());
  }
  return result;
}

inline RecoveryEquations searched_equations(const Code& code, std::size_t block,
                                            const RepairOptions& repair, std::size_t limit,
                                            std::size_t shortest) {
  const std::vector<std::size_t> lost{block};
  ParityChecks checks = Planner{engine_of(code), lost, repair}.solved_checks();
  RepairSearch search{checks, lost, {}, repair.search_steps, engine_of(code).is_xor()};
  RecoveryEquations result;
  for (std::size_t size = shortest; size <= code.k() && !search.gave_up(); ++size) {
    std::vector<std::vector<std::size_t>> sets = search.all_of_size(size);
    // On a big-endian CPU, the `<` of libstdc++ 12.2 compares only the first bytes of two vectors.
    std::stable_sort(sets.begin(), sets.end(), std::ranges::lexicographical_compare);
    for (std::vector<std::size_t>& set : sets) {
      const auto is_part = [&](const std::vector<std::size_t>& known) {
        return std::includes(set.begin(), set.end(), known.begin(), known.end());
      };
      if (std::any_of(result.reads.begin(), result.reads.end(), is_part)) continue;
      if (result.reads.size() == limit) return result;
      result.reads.push_back(std::move(set));
    }
  }
  result.is_complete = !search.gave_up();
  return result;
}

}  // namespace detail

/// Enumerates the recovery equations of `block`. Throws Unrecoverable if it has none, and
/// InvalidArgument for a code with sub-blocks, whose repairs are not sets of whole blocks.
inline RecoveryEquations recovery_equations(const Code& code, std::size_t block,
                                            const EquationOptions& options = {}) {
  detail::check_reads_whole_blocks(code, "recovery equations");
  if (options.limit == 0) detail::refuse({"the limit on equations must be at least 1"});
  const RepairOptions repair{.unavailable = options.unavailable,
                             .search_steps = options.search_steps};
  const RepairPlan best = code.plan_repair({block}, repair);
  if (engine_of(code).is_mds()) return detail::mds_equations(code, block, options);
  RecoveryEquations result;
  if (best.is_minimal()) {
    result = detail::searched_equations(code, block, repair, options.limit, best.reads().size());
  }
  if (result.reads.empty()) result.reads.emplace_back(best.reads().begin(), best.reads().end());
  return result;
}

}  // namespace shardwell
