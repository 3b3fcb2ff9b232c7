#pragma once

// How many of a code's erasures of each size lose data.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/reliability/analysis_options.hpp"
#include "shardwell/reliability/detail/erasure_oracle.hpp"
#include "shardwell/reliability/detail/erasure_walk.hpp"
#include "shardwell/reliability/detail/random.hpp"

namespace shardwell::reliability::detail {

/// Returns Wilson's 95% confidence interval for a proportion, given `hits` out of `trials`.
inline std::pair<double, double> share_interval(double hits, double trials) noexcept {
  if (trials == 0) return {0, 1};
  constexpr double kSquare = 1.96 * 1.96;
  const double middle = (hits + kSquare / 2) / (trials + kSquare);
  const double half =
      std::sqrt(kSquare * (hits * (trials - hits) / trials + kSquare / 4)) / (trials + kSquare);
  return {hits == 0 ? 0 : middle - half, hits == trials ? 1 : middle + half};
}

/// Appends exact tallies for as many further sizes as the steps allow.
inline void count_erasures(ErasureOracle& oracle, std::uint64_t steps,
                           std::vector<ErasureTally>& tallies, Progress* progress) {
  for (std::size_t size = tallies.size() + 1; size <= oracle.code().m() + 1; ++size) {
    const double patterns = binomial(oracle.code().n(), size);
    const double visited = patterns * (tallies.empty() ? 1 : 1 - tallies.back().fatal_share);
    const auto least_steps = visited * static_cast<double>(size + 2);
    if (!(least_steps + static_cast<double>(oracle.steps()) <= static_cast<double>(steps))) return;
    const ErasureWalk walk{oracle, size, steps, 0, progress};
    if (!walk.finished) return;
    const double share = (patterns - static_cast<double>(walk.survived)) / patterns;
    tallies.push_back({share, static_cast<double>(walk.minimal), true, share, share});
  }
}

/// Repeatedly loses blocks in a random order until data is lost, which samples every size at once.
struct ErasureSample {
  ErasureSample(ErasureOracle& oracle, const AnalysisOptions& options, Progress* progress)
      : ended(oracle.code().m() + 2), minimal(ended.size()) {
    std::vector<std::size_t> order = shardwell::detail::first_combination(oracle.code().n());
    Random random{options.seed, 0};
    const std::uint64_t last_step = oracle.steps() + options.steps / 4;
    do {
      if (progress != nullptr) progress->advance();
      oracle.clear();
      std::size_t size = 0;
      do {
        std::swap(order[size], order[size + random.below(order.size() - size)]);
      } while (oracle.lose(order[size++]));
      ++ended[size];
      if (oracle.was_minimal()) ++minimal[size];
    } while (oracle.steps() < last_step);
  }

  std::vector<double> ended;    // For each size, the trials that first lost data at that size.
  std::vector<double> minimal;  // How many of those trials ended in a minimal erasure.
};

/// Appends estimates for the sizes that were not counted. Only the trials that survived the counted
/// sizes are used, so an estimate never falls below the last exact tally.
inline void estimate_erasures(const Code& code, const ErasureSample& sample,
                              std::vector<ErasureTally>& tallies) {
  const double known = tallies.empty() ? 0 : tallies.back().fatal_share;
  const auto overall = [known](double share) { return known + (1 - known) * share; };
  double trials = 0;
  for (std::size_t size = tallies.size() + 1; size <= code.m() + 1; ++size) {
    trials += sample.ended[size];
  }
  const double each = 1 / std::max(trials, 1.0);
  double hits = 0;
  for (std::size_t size = tallies.size() + 1; size <= code.m() + 1; ++size) {
    hits += sample.ended[size];
    const auto [low, high] = share_interval(hits, trials);
    const double minimal = (1 - known) * sample.minimal[size] * each;
    ErasureTally tally{overall(hits * each), minimal == 0 ? 0 : minimal * binomial(code.n(), size),
                       false, overall(low), overall(high)};
    // An exact distance proves that one fatal erasure exists. That gives a lower bound even if the
    // sample never met it.
    if (code.distance_is_exact()) {
      const double least = binomial(size, code.distance()) / binomial(code.n(), code.distance());
      tally.fatal_share = std::max(tally.fatal_share, least);
      tally.low = std::max(tally.low, least);
      if (size == code.distance()) tally.minimal = std::max(tally.minimal, 1.0);
    }
    if (size > code.m()) tally.fatal_share = tally.low = tally.high = 1;
    tallies.push_back(tally);
  }
}

/// Returns a tally for each size from 1 to m + 1, at which every erasure is fatal. The smaller
/// sizes are counted exactly while the steps last, and the rest are sampled. Throws Cancelled.
[[nodiscard]] inline std::vector<ErasureTally> tally_erasures(const Code& code,
                                                              const AnalysisOptions& options = {},
                                                              Progress* progress = nullptr) {
  std::vector<ErasureTally> tallies(code.distance() - 1);
  if (tallies.size() == code.m()) {
    tallies.push_back({1, binomial(code.n(), code.m() + 1), true, 1, 1});
    return tallies;
  }
  ErasureOracle oracle{code};
  count_erasures(oracle, options.steps, tallies, progress);
  if (tallies.size() <= code.m()) {
    estimate_erasures(code, ErasureSample{oracle, options, progress}, tallies);
  }
  return tallies;
}

}  // namespace shardwell::reliability::detail
