#pragma once

// The chance of loss for many stripes on devices that regional events can strike.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/reliability/detail/pool_loss.hpp"

namespace shardwell::reliability::detail {

/// Returns whether the loss of `devices` alone loses data.
inline bool is_fatal_alone(PoolChecks& checks, std::span<const std::size_t> devices) {
  std::size_t down = 0;
  while (down < devices.size() && checks.freeze(devices[down])) ++down;
  for (std::size_t i = 0; i < down; ++i) checks.undo();
  return down < devices.size();
}

/// Returns `yearly_pool_loss` with the `regions` of `regional_domains` added, whose blocks are
/// indices of devices.
///
/// There can be thousands of regions, so the walk is spared most of them. Those that differ only in
/// unused devices are merged, and one that is fatal by itself just adds its rate.
[[nodiscard]] inline double yearly_regional_loss(std::span<const Stripe> stripes,
                                                 std::span<const PoolDevice> devices,
                                                 std::span<const FailureDomain> regions,
                                                 const Assumptions& assumed, double effort = 1) {
  if (regions.empty()) return yearly_pool_loss(stripes, devices, assumed, effort);
  PoolChecks checks{stripes, devices.size()};
  if (checks.is_lost()) return 1;
  std::vector<FailureDomain> all = domains_of(devices, assumed);
  all.insert(all.end(), regions.begin(), regions.end());
  std::map<std::pair<std::vector<std::size_t>, double>, double> rates;
  for (FailureDomain& domain : all) {
    std::erase_if(domain.blocks, [&](std::size_t device) { return checks.load(device) == 0; });
    if (domain.blocks.empty() || domain.afr == 0) continue;
    rates[{std::move(domain.blocks), domain.repair_hours}] += domain.afr;
  }
  double per_year = 0;
  std::vector<FailureDomain> survived;
  for (const auto& [kind, rate] : rates) {
    if (is_fatal_alone(checks, kind.first)) {
      per_year += rate;
    } else {
      survived.push_back({kind.first, rate, kind.second});
    }
  }
  if (!survived.empty()) {
    const double steps = effort * std::min(0x1p16, 0x1p20 / static_cast<double>(stripes.size()));
    PatternWalk walk{std::move(checks), survived, static_cast<std::size_t>(steps)};
    per_year += walk.losses_per_year();
  }
  return -std::expm1(-per_year);
}

}  // namespace shardwell::reliability::detail
