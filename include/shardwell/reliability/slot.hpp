#pragma once

#include <cstddef>
#include <optional>

namespace shardwell::reliability {

/// Room for one block of a stripe.
struct Slot {
  /// The share of the time for which its device is dead: the time to repair over the time to fail.
  /// Where all repairs take equally long, any fixed multiple of the failure rate orders placements
  /// much the same.
  double unavailability = 0;

  /// Slots with the same number here are on one device, and fail together.
  std::optional<std::size_t> device{};

  /// Slots with the same number here are also lost together when their site is.
  std::optional<std::size_t> site{};
};

}  // namespace shardwell::reliability
