#pragma once

// Living with devices at which every call is a round trip.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <vector>

#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// Whether one of `holders`, each of which has a `device` that may be null, is remote.
template <class Holders>
bool any_remote(const Holders& holders) {
  return std::ranges::any_of(holders,
                             [](const auto& one) { return one.device && one.device->is_remote(); });
}

/// The threads for making one request to each of `holders`: local devices are asked one by one.
template <class Holders>
std::size_t threads_to_ask(const Holders& holders) {
  return any_remote(holders) ? kRequestsAtOnce : 1;
}

inline bool is_out_of_reach(const Device& device) { return std::isinf(device.lag_seconds()); }

/// What a device's read cost is multiplied by, given how it compares with the others of `holders`.
/// It moves in large steps, because the slightest difference in cost decides which shards are read.
template <class Holders>
double lag_penalty(const Device& device, const Holders& holders) {
  constexpr double kNoticeableSeconds = 0.25;
  constexpr double kTimesSlower = 10;
  const double lag = device.lag_seconds();
  if (lag < kNoticeableSeconds) return 1;
  if (std::isinf(lag)) return 1e9;
  std::size_t others = 0;
  std::size_t far_quicker = 0;
  for (const auto& one : holders) {
    if (!one.device || one.device.get() == &device) continue;
    ++others;
    if (one.device->lag_seconds() * kTimesSlower < lag) ++far_quicker;
  }
  return 2 * far_quicker >= others ? 100 : 1;
}

}  // namespace shardwell::detail
