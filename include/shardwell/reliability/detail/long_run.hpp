#pragma once

// The steady state of a stripe: long after the start, when its parts have been replaced at
// different times and so have random ages.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "shardwell/reliability/detail/random.hpp"
#include "shardwell/reliability/scenario.hpp"

namespace shardwell::reliability::detail {

/// A gamma variate of unit scale and a `shape` of one or more, after Marsaglia and Tsang.
inline double gamma_variate(double shape, Random& random) noexcept {
  const double d = shape - 1.0 / 3;
  while (true) {
    const double radius = std::sqrt(2 * random.exponential());
    const double normal = radius * std::cos(2 * std::numbers::pi * random.uniform());
    const double v = std::pow(1 + normal / std::sqrt(9 * d), 3);
    if (v > 0 && -random.exponential() < normal * normal / 2 + d * (1 - v + std::log(v))) {
      return d * v;
    }
  }
}

/// Samples the age of a part in the steady state. That is a uniformly random point in a lifetime,
/// where lifetimes are drawn in proportion to their length.
inline double long_run_age(const Distribution& life, Random& random) noexcept {
  if (life.is_exponential()) return life.hours_at(random.exponential());
  const bool by_location = random.uniform() * life.mean_hours() < life.location_hours();
  const double wear =
      by_location ? random.exponential() : gamma_variate(1 + 1 / life.shape(), random);
  return life.hours_at(wear) * random.uniform();
}

/// Returns a time that is longer than nearly every outage. After it, a stripe that started with
/// nothing down is close to its steady state.
inline double settling_hours(const Code& code, const Scenario& scenario) noexcept {
  double hours = 1e-3;
  for (const Part& part : scenario.parts) hours = std::max(hours, part.repair.hours_at(8));
  hours += scenario.verify_hours;
  if (scenario.bandwidth_bytes_per_second == 0) return hours;
  // Rebuilds that share the bandwidth slow each other down.
  return hours + static_cast<double>(4 * code.m() * code.k()) * scenario.capacity_bytes /
                     (scenario.bandwidth_bytes_per_second * 3600);
}

}  // namespace shardwell::reliability::detail
