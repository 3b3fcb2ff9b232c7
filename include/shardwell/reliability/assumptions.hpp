#pragma once

namespace shardwell::reliability {

/// What is taken for true where the devices do not say.
struct Assumptions {
  double afr = 0.02;
  double repair_hours = 7 * 24;  ///< From a device's failure until it is replaced and rebuilt.

  /// A site is lost with all its devices. This counts only where there are two sites or more.
  double site_afr = 0.002;
  double site_repair_hours = 30 * 24;
};

}  // namespace shardwell::reliability
