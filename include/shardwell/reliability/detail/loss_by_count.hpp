#pragma once

// The rate of loss of an MDS code, for which only the number of lost blocks matters.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "shardwell/reliability/failure_domain.hpp"

namespace shardwell::reliability::detail {

/// The steady-state distribution of how many of some blocks are down: 0, 1, 2 and so on, with the
/// last entry standing for the fatal count or more. Each entry also has the rate at which its
/// probability would change if repairs stopped. For the last entry, that is how often data is lost.
class DownCount {
 public:
  /// Starts with no blocks down, for certain.
  explicit DownCount(std::size_t fatal_count) : terms_(fatal_count + 1) { terms_[0].chance = 1; }

  /// Adds other blocks, which fail independently of these.
  void join(const DownCount& other) {
    std::vector<Term> sum(terms_.size());
    for (std::size_t j = 0; j < sum.size(); ++j) {
      const Term& b = other.terms_[j];
      if (b.chance == 0 && b.per_year == 0) continue;
      for (std::size_t i = 0; i < sum.size(); ++i) {
        Term& term = sum[std::min(i + j, sum.size() - 1)];
        term.chance += terms_[i].chance * b.chance;
        term.per_year += terms_[i].chance * b.per_year + terms_[i].per_year * b.chance;
      }
    }
    terms_ = std::move(sum);
  }

  /// Accounts for the failure of `domain`, which must hold all the blocks that have been joined.
  void enclose(const FailureDomain& domain) {
    const double odds = domain.afr * domain.repair_hours / kHoursPerYear;
    const double up = 1 / (1 + odds);
    for (Term& term : terms_) {
      term = {term.chance * up, (term.per_year - term.chance * domain.afr) * up};
    }
    Term& all = terms_[std::min(domain.blocks.size(), terms_.size() - 1)];
    all.chance += odds * up;
    all.per_year += domain.afr * up;
  }

  [[nodiscard]] double losses_per_year() const {
    double safe = 0;
    for (std::size_t i = 0; i + 1 < terms_.size(); ++i) safe += terms_[i].chance;
    return std::max(terms_.back().per_year, 0.0) / std::max(safe, 1e-300);
  }

 private:
  struct Term {
    double chance = 0;
    double per_year = 0;
  };
  std::vector<Term> terms_;
};

/// Returns how many times a year `fatal_count` of the n blocks come to be down at once. `domains`
/// must be sorted by size, smallest first. Returns nothing if two domains overlap and neither
/// contains the other.
inline std::optional<double> loss_rate_by_count(std::span<const FailureDomain> domains,
                                                std::size_t n, std::size_t fatal_count) {
  const std::size_t none = domains.size();
  std::vector<std::size_t> outermost(n, none);
  std::vector<std::optional<DownCount>> counts(domains.size());
  for (std::size_t d = 0; d < domains.size(); ++d) {
    DownCount count{fatal_count};
    std::size_t covered = 0;
    for (const std::size_t block : domains[d].blocks) {
      const std::size_t inner = outermost[block];
      outermost[block] = d;
      if (inner == none) {
        ++covered;
      } else if (counts[inner]) {
        covered += domains[inner].blocks.size();
        count.join(*counts[inner]);
        counts[inner].reset();
      }
    }
    if (covered != domains[d].blocks.size()) return std::nullopt;
    count.enclose(domains[d]);
    counts[d] = std::move(count);
  }
  DownCount total{fatal_count};
  for (const auto& count : counts) {
    if (count) total.join(*count);
  }
  return total.losses_per_year();
}

}  // namespace shardwell::reliability::detail
