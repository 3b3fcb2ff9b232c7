#pragma once

// Living with devices at which every call is a round trip.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <future>
#include <memory>
#include <vector>

#include "shardwell/device/device.hpp"

namespace shardwell::detail {

inline constexpr std::size_t kRequestsAtOnce = 16;

/// Whether one of `holders`, each of which has a `device` that may be null, is remote.
template <class Holders>
bool any_remote(const Holders& holders) {
  return std::ranges::any_of(holders,
                             [](const auto& one) { return one.device && one.device->is_remote(); });
}

/// Runs `work(i)` for each i below `count`: in order on this thread, or if it is `remote` work,
/// several at once. After a failure no more are begun, and it is thrown.
template <class Work>
void overlap(std::size_t count, bool remote, Work work) {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; remote && i < std::min(count, kRequestsAtOnce); ++i)
    others.push_back(std::async(std::launch::async, drain));
  drain();
  for (auto& other : others) other.get();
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
