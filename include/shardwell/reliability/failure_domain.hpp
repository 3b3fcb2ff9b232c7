#pragma once

// The input of `yearly_loss`: groups of blocks that fail together.

#include <cstddef>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::reliability {

/// A year of 365.25 days.
inline constexpr double kHoursPerYear = 8766;

/// Something that fails as one and takes its blocks of a stripe with it: a disk, a host, a site.
/// Domains fail independently of each other, and a block may be in several.
struct FailureDomain {
  std::vector<std::size_t> blocks;  ///< The indices of the stripe's blocks that are lost with it.
  double afr = 0;                   ///< Failures a year, while it is working: 0.015 is 1.5%.
  double repair_hours = 0;          ///< The mean time from a failure until its blocks are rebuilt.
};

}  // namespace shardwell::reliability
