#pragma once

// Helpers for remote devices, where each request is a network round trip. `Holders` is any range of
// objects, such as Member or DeviceProbe, that have a `device` pointer, which may be null.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>

#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// Whether any of the devices is remote.
template <class Holders>
bool any_remote(const Holders& holders) {
  return std::ranges::any_of(holders,
                             [](const auto& one) { return one.device && one.device->is_remote(); });
}

/// How many threads to use for one request to each device. If all are local, one is enough.
template <class Holders>
std::size_t threads_to_ask(const Holders& holders) {
  return any_remote(holders) ? kRequestsAtOnce : 1;
}

/// Runs `ask(i)` for each i below `count`: side by side if `device` is remote, and else in order.
inline void ask_each(const Device& device, std::size_t count,
                     const std::function<void(std::size_t)>& ask) {
  parallel_for(count, device.is_remote() ? kRequestsAtOnce : 1, ask);
}

/// Whether the device reports that it cannot be reached at present.
inline bool is_out_of_reach(const Device& device) { return std::isinf(device.lag_seconds()); }

/// The factor by which to multiply a device's read cost if it is unreachable, or much slower than
/// at least half of the others. The factor has only three values, because the slightest difference
/// in cost changes which shards are read.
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
