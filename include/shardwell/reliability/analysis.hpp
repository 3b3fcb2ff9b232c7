#pragma once

// Analyses a code on its own, independent of any devices: its costs, and the losses that it
// survives.

#include <algorithm>
#include <cstddef>

#include "shardwell/codes/code.hpp"
#include "shardwell/codes/detail/repair_search.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/reliability/analysis_options.hpp"
#include "shardwell/reliability/detail/erasure_tallies.hpp"
#include "shardwell/reliability/detail/random.hpp"

namespace shardwell::reliability {

namespace detail {

/// Returns the mean that is read to rebuild one lost block, in whole blocks' worth. Throws
/// Cancelled.
[[nodiscard]] inline RecoverySize recovery_size(const Code& code,
                                                const AnalysisOptions& options = {},
                                                Progress* progress = nullptr) {
  const shardwell::detail::Engine& engine = engine_of(code);
  const std::size_t n = code.n();
  if (engine.sub_blocks() > 1) {
    double total = 0;
    for (std::size_t block = 0; block < n; ++block) total += code.plan_repair({block}).read_size();
    return {total / static_cast<double>(n)};
  }
  if (engine.is_mds()) return {static_cast<double>(code.k())};
  const std::size_t count = std::clamp<std::size_t>(options.steps / (4 * n * code.m()), 1, n);
  RecoverySize size{.is_exact = count == n};
  Random random{options.seed, 1};
  double rebuilt = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (progress != nullptr) progress->advance();
    // Take one block from each of `count` equal ranges, so that data and parity are both sampled.
    const std::size_t first = i * n / count;
    const std::size_t block = first + random.below((i + 1) * n / count - first);
    shardwell::detail::ParityChecks checks = engine.checks();
    if (!checks.solve_for(block)) continue;
    shardwell::detail::RepairSearch search{
        checks, {&block, 1}, {}, options.steps / count, engine.is_xor()};
    size.blocks += static_cast<double>(search.cheapest().size());
    size.is_exact = size.is_exact && !search.gave_up();
    ++rebuilt;
  }
  size.blocks /= std::max(rebuilt, 1.0);
  return size;
}

/// Returns the mean number of parity blocks that depend on a data block.
[[nodiscard]] inline double small_write_cost(const Code& code) {
  if (engine_of(code).is_mds()) return static_cast<double>(code.m());
  double total = 0;
  for (std::size_t r = 0; r < code.m(); ++r) {
    for (std::size_t j = 0; j < code.k(); ++j) total += engine_of(code).covers(r, j) ? 1 : 0;
  }
  return total / static_cast<double>(code.k());
}

}  // namespace detail

/// Returns the fault tolerance of `code` and its storage, write and repair costs. Figures are exact
/// if `options.steps` allows, and are otherwise estimated from samples and marked as inexact. The
/// same arguments always give the same answer. Throws Cancelled if `progress` is cancelled.
[[nodiscard]] inline Analysis analyze(const Code& code, const AnalysisOptions& options = {},
                                      Progress* progress = nullptr) {
  const auto k = static_cast<double>(code.k());
  const auto n = static_cast<double>(code.n());
  Analysis analysis{.distance = code.distance(),
                    .distance_is_exact = code.distance_is_exact(),
                    .overhead = n / k,
                    .recovery_size = detail::recovery_size(code, options, progress),
                    .erasures = detail::tally_erasures(code, options, progress)};
  analysis.read_load = analysis.recovery_size.blocks / (n - 1);
  analysis.small_write_cost = detail::small_write_cost(code);
  // The tallies may determine a distance for which the code's own short search found only a bound.
  while (!analysis.distance_is_exact) {
    const ErasureTally& tally = analysis.erasures[analysis.distance - 1];
    analysis.distance_is_exact = tally.fatal_share > 0;
    if (analysis.distance_is_exact || !tally.is_exact) break;
    ++analysis.distance;
  }
  return analysis;
}

}  // namespace shardwell::reliability
