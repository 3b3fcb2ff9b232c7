#pragma once

// The rate of loss of any code, from the sets of domains that may be down together.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/reliability/detail/random.hpp"
#include "shardwell/reliability/failure_domain.hpp"

namespace shardwell::reliability::detail {

/// Enumerates the survivable sets of one failed domain, then of two, and so on, and sums how often
/// each set is followed by a fatal failure. If there are too many sets of one size, a weighted
/// sample replaces them, so the work is bounded. `Checks` provides `blocks`, `freeze`, `can_remove`
/// and `undo`, as ParityChecks does.
template <class Checks>
class PatternWalk {
 public:
  /// No domain may hold a block that has already been removed from `checks`.
  PatternWalk(Checks checks, std::span<const FailureDomain> domains,
              std::size_t steps_per_level = std::size_t{1} << 16U)
      : domains_{domains},
        checks_{std::move(checks)},
        is_down_(checks_.blocks()),
        steps_per_level_{steps_per_level} {
    for (const FailureDomain& domain : domains) {
      keys_.push_back(random_.bits());
      all_per_year_ += domain.afr;
    }
  }

  [[nodiscard]] double losses_per_year() {
    std::vector<Outage> level(1);
    double safe = 0;
    while (!level.empty()) {
      double weight = 0;
      std::vector<Step> steps;
      for (std::size_t i = 0; i < level.size(); ++i) {
        weight += level[i].weight;
        extend(level[i], i, steps);
      }
      safe += weight;
      if (weight * all_per_year_ <= kNegligible * fatal_per_year_) break;
      merge(steps);
      level = take(steps, level);
    }
    return fatal_per_year_ / safe;
  }

 private:
  static constexpr double kNegligible = 1e-3;

  struct Outage {
    std::vector<std::size_t> domains;
    std::uint64_t key = 0;
    double weight = 1;  // The set's probability, relative to that of nothing being down.
  };
  struct Step {
    std::uint64_t key;
    double weight;
    std::size_t from;
    std::size_t domain;
    std::size_t blocks_down;
  };

  /// Marks the domain's blocks as down. Returns false if that loses data.
  bool take_down(std::size_t domain) {
    for (const std::size_t block : domains_[domain].blocks) {
      if (is_down_[block] != 0) continue;
      if (!checks_.freeze(block)) return false;
      is_down_[block] = 1;
      down_.push_back(block);
    }
    return true;
  }

  void bring_back_to(std::size_t count) {
    for (; down_.size() > count; down_.pop_back()) {
      is_down_[down_.back()] = 0;
      checks_.undo();
    }
  }

  void extend(const Outage& outage, std::size_t from, std::vector<Step>& steps) {
    for (const std::size_t domain : outage.domains) take_down(domain);
    const std::size_t base = down_.size();
    // A larger set is reached once from each of its members, so each path carries an equal part.
    const double share = outage.weight / static_cast<double>(outage.domains.size() + 1);
    for (std::size_t d = 0; d < domains_.size(); ++d) {
      if (std::ranges::count(outage.domains, d) != 0) continue;
      const FailureDomain& domain = domains_[d];
      const bool one_more = domain.blocks.size() == 1 && is_down_[domain.blocks[0]] == 0;
      if (one_more ? checks_.can_remove(domain.blocks[0]) : take_down(d)) {
        const double weight = share * domain.afr * domain.repair_hours / kHoursPerYear;
        const std::size_t blocks_down = one_more ? base + 1 : down_.size();
        if (weight > 0) steps.push_back({outage.key ^ keys_[d], weight, from, d, blocks_down});
      } else {
        fatal_per_year_ += outage.weight * domain.afr;
      }
      bring_back_to(base);
    }
    bring_back_to(0);
  }

  static void merge(std::vector<Step>& steps) {
    std::ranges::sort(steps, {}, &Step::key);
    std::size_t count = 0;
    for (const Step& step : steps) {
      if (count != 0 && steps[count - 1].key == step.key) {
        steps[count - 1].weight += step.weight;
      } else {
        steps[count++] = step;
      }
    }
    steps.resize(count);
  }

  /// Returns the sets of the next level, sampled if there are too many. Sampling is stratified by
  /// the number of blocks down, so that common disk failures do not crowd out a rare site outage.
  std::vector<Outage> take(const std::vector<Step>& steps, const std::vector<Outage>& level) {
    std::vector<double> totals(is_down_.size() + 1);
    double classes = 0;
    for (const Step& step : steps) {
      classes += totals[step.blocks_down] == 0 ? 1 : 0;
      totals[step.blocks_down] += step.weight;
    }
    const std::size_t room = std::max<std::size_t>(steps_per_level_ / domains_.size(), 64);
    std::vector<double> credit(totals.size(), 0.5);
    std::vector<Outage> next;
    for (const Step& step : steps) {
      const double share = step.weight / totals[step.blocks_down];
      const double places = std::max(static_cast<double>(room) / classes, 1.0);
      const double chance = steps.size() <= room ? 1 : std::min(share * places, 1.0);
      credit[step.blocks_down] += chance;
      if (credit[step.blocks_down] < 1) continue;
      credit[step.blocks_down] -= 1;
      next.push_back({level[step.from].domains, step.key, step.weight / chance});
      next.back().domains.push_back(step.domain);
    }
    return next;
  }

  std::span<const FailureDomain> domains_;
  Checks checks_;
  std::vector<char> is_down_;
  std::size_t steps_per_level_;
  std::vector<std::size_t> down_;
  Random random_{0, 0};
  std::vector<std::uint64_t> keys_;  // A set's hash is the XOR of its domains' random keys.
  double all_per_year_ = 0;
  double fatal_per_year_ = 0;
};

}  // namespace shardwell::reliability::detail
