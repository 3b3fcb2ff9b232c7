#pragma once

// The default failure rates and repair times of plans and loss estimates.

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::reliability {

/// The figures that are used for a device or a site that gives none of its own.
struct Assumptions {
  double afr = 0.02;             ///< The annual failure rate of a device: 0.02 is 2%.
  double repair_hours = 7 * 24;  ///< From a device's failure until it is replaced and rebuilt.

  /// The annual rate at which a site is lost with all its devices. It is ignored if there is only
  /// one site.
  double site_afr = 0.002;
  double site_repair_hours = 30 * 24;
};

}  // namespace shardwell::reliability
