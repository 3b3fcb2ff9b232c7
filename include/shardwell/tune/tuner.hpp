#pragma once

// The autotuner: measures the field backends and kernel variants on this CPU, and picks the
// fastest.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/tune/detail/backend_cases.hpp"
#include "shardwell/tune/detail/kernel_cases.hpp"
#include "shardwell/tune/detail/race.hpp"
#include "shardwell/tune/profile.hpp"

namespace shardwell::tune {

/// What `run` measures, and for how long.
struct Options {
  /// The symbol widths, in bits, whose backends are compared on every Workload.
  std::vector<unsigned> widths{4, 8, 16, 32};

  /// The codes whose kernel variants are compared: on encoding, and if the code is MDS, on
  /// rebuilding one block.
  std::vector<std::string> codes{"rs:4+2",  "rs:6+3",   "rs:10+4",
                                 "rs:17+3", "rs:20+10", "rs:10+4,w=16"};

  /// The block lengths to tune for, each a multiple of 256. A choice applies to blocks from a
  /// quarter to four times its length. The default is 4 KiB, 64 KiB, 256 KiB, 1 MiB and 8 MiB,
  /// without those at which a stripe would exceed 256 MiB.
  std::vector<std::size_t> block_bytes{};

  /// The total time to aim for. Every case runs at least three rounds, however short this is.
  double seconds = 40;
};

/// The measured speed of one backend or kernel variant.
struct Measurement {
  std::string name;
  double bytes_per_second = 0;
  bool eligible = true;  ///< False for composite backends, which would change results.
};

/// The measurements of one case, such as "w=8 uniform" or "rs:10+4 encode 64 KiB".
struct Comparison {
  std::string label;
  std::vector<Measurement> measurements;  ///< The default comes first.
  std::size_t chosen = 0;                 ///< An index of `measurements`.
};

/// The result of `run`: the choices, and the measurements behind them.
struct Report {
  Profile profile;
  std::vector<Comparison> backends;
  std::vector<Comparison> kernels;
};

namespace detail {

inline std::vector<std::size_t> block_lengths(const Options& options, const Code& code) {
  constexpr std::size_t kUsualStripeBytes = std::size_t{256} << 20U;
  constexpr std::size_t kMaxStripeBytes = std::size_t{2} << 30U;
  for (const std::size_t bytes : options.block_bytes) {
    if (bytes == 0 || bytes % 256 != 0 || bytes > kMaxStripeBytes / code.n()) {
      refuse({"cannot tune ", quote(code.spec()), " on blocks of ", bytes,
              " bytes. Give a multiple of 256, at which a stripe takes 2 GiB or less"});
    }
  }
  if (!options.block_bytes.empty()) return options.block_bytes;
  std::vector<std::size_t> lengths{4U << 10U, 64U << 10U, 256U << 10U, 1U << 20U, 8U << 20U};
  std::erase_if(lengths, [&](std::size_t bytes) { return bytes > kUsualStripeBytes / code.n(); });
  return lengths;
}

inline std::vector<TuningCase> backend_cases(const Options& options) {
  std::vector<TuningCase> cases;
  for (auto width = options.widths.begin(); width != options.widths.end(); ++width) {
    if (std::find(options.widths.begin(), width, *width) != width) continue;
    for (const Workload workload : kWorkloads) cases.push_back(backend_case(*width, workload));
  }
  return cases;
}

/// Returns a case for each distinct shape. A profile holds one choice per shape, so if two codes
/// have the same shape, only the first is measured.
inline std::vector<TuningCase> kernel_cases(const Options& options) {
  std::vector<TuningCase> cases;
  std::vector<simd::Shape> shapes;
  for (const std::string& spec : options.codes) {
    const Code code{spec};
    const auto enter = [&](const char* action, const gf::RegionMap& map) {
      for (const std::size_t bytes : block_lengths(options, code)) {
        if (std::find(shapes.begin(), shapes.end(), map.shape(bytes)) != shapes.end()) continue;
        shapes.push_back(map.shape(bytes));
        cases.push_back(kernel_case(code.spec() + action, map, bytes));
      }
    };
    const auto& engine = engine_of(code);
    enter(" encode", engine.encoder());
    if (!engine.is_mds() || code.m() == 0) continue;
    gf::Matrix first_row(1, code.k());
    std::ranges::copy(code.parity_matrix().row(0), first_row.row(0).begin());
    enter(" repair", engine.arithmetic().compile(first_row));
  }
  return cases;
}

/// Returns the weight of a case in the time budget. Longer trials need more time for as many
/// rounds.
inline double share_of(const TuningCase& tuning_case) {
  return std::sqrt(std::max(static_cast<double>(tuning_case.bytes) / 4e6, 1.0));
}

inline Comparison decide(const TuningCase& tuning_case, double deadline, Profile& profile,
                         Progress& progress) {
  Race race{tuning_case.contenders, tuning_case.prepare(), finest_clock()};
  race.run([deadline] { return wall_seconds() >= deadline; }, progress);
  Comparison comparison{tuning_case.label, {}, race.winner()};
  for (std::size_t i = 0; i < tuning_case.contenders.size(); ++i) {
    const double speed = race.trials_per_second(i) * static_cast<double>(tuning_case.bytes);
    comparison.measurements.push_back(
        {tuning_case.contenders[i].name, speed, tuning_case.contenders[i].eligible});
  }
  const auto megabytes = [&](std::size_t i) {
    return static_cast<std::uint64_t>(std::ceil(comparison.measurements[i].bytes_per_second / 1e6));
  };
  tuning_case.record(profile, comparison.chosen, {megabytes(comparison.chosen), megabytes(0)});
  return comparison;
}

}  // namespace detail

/// Measures each case on the calling thread, and chooses the fastest contender that gives the same
/// results as the default. The default is kept unless another beats it by more than noise. Nothing
/// is installed or saved. `progress` counts cases.
///
/// Throws InvalidArgument for a bad option, before it measures anything.
inline Report run(const Options& options = {}, Progress* progress = nullptr) {
  if (!(options.seconds >= 0) || std::isinf(options.seconds)) {
    detail::refuse({"the time to tune for must be a number of seconds, zero or more"});
  }
  const double end = detail::wall_seconds() + options.seconds;
  std::vector<detail::TuningCase> cases = detail::backend_cases(options);
  const std::size_t backend_count = cases.size();
  for (const auto& tuning_case : detail::kernel_cases(options)) cases.push_back(tuning_case);

  Progress& watched = detail::or_no_progress(progress);
  watched.expect(cases.size());
  double shares_left = 0;
  for (const auto& tuning_case : cases) shares_left += detail::share_of(tuning_case);

  Report report{{cpu_model(), simd::active_isa()}, {}, {}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const double now = detail::wall_seconds();
    const double share = detail::share_of(cases[i]);
    const double deadline = now + (end - now) * share / shares_left;
    (i < backend_count ? report.backends : report.kernels)
        .push_back(detail::decide(cases[i], deadline, report.profile, watched));
    shares_left -= share;
    watched.advance(1);
  }
  return report;
}

}  // namespace shardwell::tune
