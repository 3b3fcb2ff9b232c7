#pragma once

// The autotuner: measures the field backends, kernel variants and algorithms on this CPU, and picks
// those that are reliably faster than the defaults.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/tune/detail/cases.hpp"
#include "shardwell/tune/detail/selection.hpp"
#include "shardwell/tune/options.hpp"
#include "shardwell/tune/profile.hpp"
#include "shardwell/tune/report.hpp"

namespace shardwell::tune {

/// Measures each case on the calling thread, and chooses the fastest contender that gives the same
/// results as the default. The default is kept unless, in two fresh runs on fresh buffers, another
/// is clearly faster on the case and no slower anywhere else that it would be used. Nothing is
/// installed or saved. `progress` counts cases.
///
/// Throws InvalidArgument for a bad option, before it measures anything.
inline Report run(const Options& options = {}, Progress* progress = nullptr) {
  if (!(options.seconds >= 0) || std::isinf(options.seconds)) {
    detail::refuse({"the time to tune for must be a number of seconds, zero or more"});
  }
  const detail::Cases cases = detail::list_cases(options);
  Report report{.profile = {cpu_model(), simd::active_isa()}, .notes = cases.notes};
  const std::vector<Comparison> comparisons = detail::select(
      cases.all, options.seconds, {shardwell::detail::steady_seconds, detail::finest_clock()},
      detail::or_no_progress(progress));
  for (std::size_t i = 0; i < comparisons.size(); ++i) {
    const Comparison& comparison = comparisons[i];
    const auto megabytes = [&](std::size_t contender) {
      const double speed = comparison.measurements[contender].bytes_per_second;
      return static_cast<std::uint64_t>(std::ceil(speed / 1e6));
    };
    cases.all[i].record(report.profile, comparison.chosen,
                        {megabytes(comparison.chosen), megabytes(0)});
    auto& of_codes = i < cases.first_crossover ? report.kernels : report.crossovers;
    (i < cases.first_kernel ? report.backends : of_codes).push_back(comparison);
  }
  return report;
}

}  // namespace shardwell::tune
