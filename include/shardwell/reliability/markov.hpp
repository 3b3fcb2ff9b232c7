#pragma once

// Solves a scenario exactly as a Markov chain, where its model allows that.

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "shardwell/reliability/detail/absorption.hpp"
#include "shardwell/reliability/detail/blocks_down.hpp"
#include "shardwell/reliability/scenario.hpp"
#include "shardwell/reliability/simulation.hpp"

namespace shardwell::reliability {
namespace detail {

/// Groups the parts that are interchangeable, so that a state only needs to count the failed parts
/// of each group. Under an MDS code, those are the disks that have the same distributions and
/// belong to the same hosts and sites.
inline std::vector<std::vector<const Part*>> interchangeable(const Code& code,
                                                             const std::vector<Part>& parts) {
  std::vector<std::vector<const Part*>> holders(code.n());
  for (const Part& part : parts) {
    for (const std::size_t block : part.blocks) holders[block].push_back(&part);
  }
  const auto others = [&](const Part& disk) {
    std::vector<const Part*> found = holders[disk.blocks[0]];
    std::erase(found, &disk);
    return found;
  };
  std::vector<std::vector<const Part*>> groups;
  for (const Part& part : parts) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<const Part*>& members) {
      const Part& first = *members[0];
      return engine_of(code).is_mds() && first.blocks.size() == 1 && part.blocks.size() == 1 &&
             first.failure == part.failure && first.repair == part.repair &&
             others(first) == others(part);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&part);
  }
  return groups;
}

/// Builds a chain with a state for each survivable set of failed parts. Returns nothing if there
/// are too many states.
inline std::optional<MarkovChain> chain_of(const Code& code, const std::vector<Part>& parts) {
  constexpr std::size_t kMaxMoves = 1U << 18U;
  using State = std::vector<std::size_t>;  // The group of each failed part, in order.
  const auto groups = interchangeable(code, parts);
  std::vector<State> states(1);
  std::map<State, std::size_t> numbers{{State{}, 0}};
  BlocksDown down{code};
  MarkovChain chain;
  for (std::size_t from = 0; from < states.size(); ++from) {
    if (states.size() * groups.size() > kMaxMoves) return std::nullopt;
    std::vector<std::size_t> failed(groups.size());
    down.keep_first(0);
    for (const std::size_t g : states[from]) down.add(groups[g][failed[g]++]->blocks);
    chain.loss_rates.push_back(0);
    for (std::size_t g = 0; g < groups.size(); ++g) {
      if (failed[g] == groups[g].size()) continue;
      const Part& part = *groups[g][failed[g]];
      const double rate =
          static_cast<double>(groups[g].size() - failed[g]) / part.failure.mean_hours();
      if (down.is_fatal(part.blocks)) {
        chain.loss_rates[from] += rate;
        continue;
      }
      State next = states[from];
      next.insert(std::ranges::upper_bound(next, g), g);
      const auto [place, is_new] = numbers.try_emplace(next, states.size());
      if (is_new) states.push_back(std::move(next));
      chain.moves.push_back({from, place->second, rate});
      chain.moves.push_back(
          {place->second, from, static_cast<double>(failed[g] + 1) / part.repair.mean_hours()});
    }
  }
  return chain;
}

}  // namespace detail

/// Returns the exact probability of loss and MTTDL (mean time to data loss) of `scenario`. Returns
/// nothing unless the scenario is a Markov chain, which needs exponential times, no bandwidth
/// limit, no sector errors and no wait for a verification, or if the chain cannot be solved in
/// about a second. Throws InvalidArgument if the scenario is invalid.
[[nodiscard]] inline std::optional<MarkovAnswer> solve_markov(const Code& code,
                                                              const Scenario& scenario) {
  const std::vector<Part> parts = detail::validated(code, scenario).parts;
  if (scenario.bandwidth_bytes_per_second > 0 || scenario.has_sector_errors()) return std::nullopt;
  if (scenario.verify_hours > 0) return std::nullopt;
  for (const Part& part : parts) {
    if (!part.failure.is_exponential() || !part.repair.is_exponential()) return std::nullopt;
  }
  const auto chain = detail::chain_of(code, parts);
  if (!chain) return std::nullopt;
  const detail::Absorption absorption{*chain};
  if (!absorption.is_solved()) return std::nullopt;
  MarkovAnswer answer{.mttdl_hours = absorption.mean_hours(),
                      .states = chain->loss_rates.size() + 1};
  for (std::size_t step = 0; step < kCurvePoints; ++step) {
    const double years = scenario.years * static_cast<double>(step + 1) / kCurvePoints;
    answer.curve[step] = absorption.chance_by(years * kHoursPerYear);
  }
  answer.loss_probability = answer.curve.back();
  return answer;
}

}  // namespace shardwell::reliability
