#pragma once

// Times one trial, on a machine that may be doing other things.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

#include "shardwell/os/detail/clock.hpp"
#include "shardwell/tune/detail/tuning_case.hpp"

namespace shardwell::tune::detail {

/// The least speed, over the default's, that is worth leaving the default for. Smaller gains often
/// come from where one process happens to have its code and tables, and are gone in the next.
inline constexpr double kLeastGain = 1.04;

/// Returns the seconds since some fixed moment. Tests supply a simulated clock.
using Clock = std::function<double()>;

/// Returns the thread's CPU clock, which does not count other programs, or the wall clock if the
/// CPU clock advances only in coarse ticks.
inline Clock finest_clock() {
  const double first = thread_cpu_seconds();
  return thread_cpu_seconds() > first ? thread_cpu_seconds : shardwell::detail::steady_seconds;
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Returns the seconds that `trial` takes once it has settled.
///
/// A trial inherits the caches from the one before, and may need several runs to recover: after
/// streaming stores, for one, ordinary stores look slow. So samples are taken until they stop
/// getting faster.
inline double time_trial(const Trial& trial, const Clock& clock) {
  constexpr double kSampleSeconds = 0.0002;
  constexpr double kLongSeconds = 0.005;  // Such a trial gains little from any cache.
  constexpr double kMaxRepeats = 1e5;
  constexpr std::size_t kMaxSamples = 6;
  double best = std::numeric_limits<double>::infinity();
  double repeats = 1;
  for (std::size_t samples = 0; samples < kMaxSamples;) {
    const double start = clock();
    for (auto left = static_cast<std::size_t>(repeats); left != 0; --left) trial();
    const double elapsed = std::max(clock() - start, 1e-9);
    if (elapsed < kSampleSeconds / 2 && repeats < kMaxRepeats) {
      repeats = std::min(std::ceil(repeats * kSampleSeconds / elapsed), kMaxRepeats);
      continue;
    }
    const double seconds = elapsed / repeats;
    if (seconds > kLongSeconds || seconds > 0.97 * best) return std::min(seconds, best);
    best = seconds;
    ++samples;
  }
  return best;
}

}  // namespace shardwell::tune::detail
