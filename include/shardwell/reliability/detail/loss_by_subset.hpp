#pragma once

// The rate of loss of a small group of nodes, from the chance of each subset of them being down.
// The model is that of `yearly_loss`. Where that walks over sets of domains, of which regional
// events make very many, this has a state for each set of nodes, and so needs no sampling.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/reliability/failure_domain.hpp"
#include "shardwell/reliability/group_code.hpp"

namespace shardwell::reliability::detail {

/// A set of a group's members, with a bit for each.
using Members = std::uint32_t;

/// A FailureDomain that holds whole members.
struct GroupDomain {
  Members members = 0;
  double afr = 0;
  double repair_hours = 0;
};

/// The sets of members whose loss a code survives. Safe to use from many threads.
class SurvivedSets {
 public:
  static constexpr std::size_t kMaxMembers = 20;
  static constexpr std::size_t kMaxSets = std::size_t{1} << 13U;

  /// Throws InvalidArgument if the group has too many members, or survives too many sets of them.
  explicit SurvivedSets(const GroupCode& code) {
    const auto refuse = [&] {
      shardwell::detail::refuse(
          {code.name, " is too wide to plan for sensors. A group has at most ", kMaxMembers,
           " nodes, and survives at most ", kMaxSets, " patterns of loss. Use simulate for it"});
    };
    if (code.size > kMaxMembers) refuse();
    index_.assign(std::size_t{1} << code.size, kFatal);
    for (Members set = 0; set < index_.size(); ++set) {
      if (set != 0 && is_fatal(set & (set - 1))) continue;
      std::vector<std::size_t> lost;
      for (std::size_t block = 0; block < code.code.n(); ++block) {
        if (((set >> (block % code.size)) & 1U) != 0) lost.push_back(block);
      }
      if (!code.code.can_recover(lost)) continue;
      if (sets_.size() == kMaxSets) refuse();
      index_[set] = static_cast<std::uint16_t>(sets_.size());
      sets_.push_back(set);
    }
  }

  [[nodiscard]] bool is_fatal(Members set) const noexcept { return index_[set] == kFatal; }

  /// Returns how many times a year a survived set of failures is followed by a fatal one, in the
  /// steady state. Each repair begins `wait_hours` late, on average.
  [[nodiscard]] double losses_per_year(std::span<const GroupDomain> domains,
                                       double wait_hours) const {
    std::vector<double> chances(sets_.size());
    std::vector<double> fatal_rates(sets_.size());
    chances[0] = 1;
    double at_once = 0;
    for (const GroupDomain& domain : domains) {
      if (is_fatal(domain.members)) {
        at_once += domain.afr;
        continue;
      }
      const double odds = domain.afr * (domain.repair_hours + wait_hours) / kHoursPerYear;
      const double up = 1 / (1 + odds);
      // A failure only moves chance to a later set, so going backwards moves none twice.
      for (std::size_t from = sets_.size(); from-- > 0;) {
        const std::size_t to = index_[sets_[from] | domain.members];
        if (to == from) continue;
        chances[from] *= up;
        if (to == kFatal) {
          fatal_rates[from] += domain.afr;
        } else {
          chances[to] += chances[from] * odds;
        }
      }
    }
    double safe = 0;
    double fatal = 0;
    for (std::size_t i = 0; i < sets_.size(); ++i) {
      safe += chances[i];
      fatal += chances[i] * fatal_rates[i];
    }
    // If no survived set has any chance left, data is as good as lost.
    return safe > 0 ? at_once + fatal / safe : kHoursPerYear;
  }

 private:
  static constexpr std::uint16_t kFatal = 0xFFFF;

  std::vector<Members> sets_;         // In ascending order.
  std::vector<std::uint16_t> index_;  // For every set, its place in `sets_`.
};

}  // namespace shardwell::reliability::detail
