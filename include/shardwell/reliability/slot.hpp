#pragma once

// The input of `place_blocks`: the places that a stripe's blocks can go.

#include <cstddef>
#include <optional>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::reliability {

/// A place on a device for one block of a stripe.
struct Slot {
  /// The fraction of the time for which the slot's device is down: its repair time divided by its
  /// time to failure. If all repairs take equally long, any fixed multiple of the failure rate
  /// ranks placements much the same.
  double unavailability = 0;

  /// Slots with the same number here are on one device, and fail together.
  std::optional<std::size_t> device{};

  /// Slots with the same number here are also lost together when their site is.
  std::optional<std::size_t> site{};
};

}  // namespace shardwell::reliability
