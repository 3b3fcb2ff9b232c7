#pragma once

// The input of a simulation: the parts that can fail, and how they are repaired.

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/reliability/distribution.hpp"
#include "shardwell/reliability/regional_event.hpp"

namespace shardwell::reliability {

/// A disk, a host or a site. When it fails, its blocks are lost until it is repaired, and then it
/// is as good as new. Parts fail independently of each other, and a block may be in several.
struct Part {
  std::string kind = "disk";          ///< The name of such parts in descriptions and errors.
  std::vector<std::size_t> blocks{};  ///< The indices of the stripe's blocks that the part holds.
  Distribution failure{};             ///< The time from being new until it fails.

  /// The length of the whole outage or, if the scenario has a bandwidth, the wait before the
  /// rebuild starts.
  Distribution repair{};
};

/// What can happen to one stripe of a code, each of whose blocks is the size of a disk. All parts
/// are new at the start. docs/guides/simulation.md describes the model.
struct Scenario {
  std::vector<Part> parts{};
  double years = 1;               ///< The mission time, within which a loss counts.
  double capacity_bytes = 10e12;  ///< The size of each block.

  /// The bandwidth that all running rebuilds share. Each reads as many whole blocks as the code's
  /// repair plan does. If it is zero, a rebuild takes the part's `repair` time instead.
  double bandwidth_bytes_per_second = 0;

  double sector_errors_per_year = 0;  ///< Latent errors on each disk, unnoticed until it is read.
  double scrub_hours = 0;             ///< Every sector is checked this often. Zero is never.
  /// Unrecoverable read errors in a rebuild, as on a data sheet: 1e-15.
  double read_errors_per_bit = 0;
  double sector_bytes = 4096;

  /// Whether the range of a disk that has already been rebuilt counts as safe before the whole
  /// rebuild ends.
  bool critical_regions = true;

  /// Events that destroy every block within a radius. They need `positions`. What one destroys is
  /// repaired together, in an exponential time.
  std::vector<RegionalEvent> events{};
  std::vector<Position> positions{};  ///< Where each block is.

  /// Each part is verified this often, at times of its own, and its repair cannot start until a
  /// verification has found that it failed. If it is zero, a failure is noticed at once.
  double verify_hours = 0;

  /// Adds `count` copies of `model`, and assigns the code's blocks to them round-robin. With a
  /// count of n, each block gets its own disk. Hosts nest within sites if the number of hosts is a
  /// multiple of the number of sites. Throws InvalidArgument unless `count` is from 1 to n.
  Scenario& deal(const Code& code, std::size_t count, const Part& model) {
    if (count == 0 || count > code.n()) {
      shardwell::detail::refuse({"the number of ", model.kind, "s must be from 1 to ", code.n(),
                                 ", the blocks of ", code.spec(), ", not ", count});
    }
    for (std::size_t first = 0; first < count; ++first) {
      Part& part = parts.emplace_back(model);
      part.blocks.clear();
      for (std::size_t block = first; block < code.n(); block += count)
        part.blocks.push_back(block);
    }
    return *this;
  }

  /// Returns whether latent sector errors or read errors are modelled.
  [[nodiscard]] bool has_sector_errors() const noexcept {
    return sector_errors_per_year > 0 || read_errors_per_bit > 0;
  }
};

namespace detail {

/// Replaces the events of `scenario` with a part for each set of blocks that one of them can take.
inline void turn_events_into_parts(const Code& code, Scenario& scenario) {
  constexpr double kNeverHours = 1e15;
  if (scenario.events.empty()) return;
  if (scenario.positions.size() != code.n()) {
    shardwell::detail::refuse({"regional events need a position for each of the ", code.n(),
                               " blocks of ", code.spec(), ", not ", scenario.positions.size()});
  }
  for (FailureDomain& region : regional_domains(scenario.positions, scenario.events)) {
    const double hours = std::min(kHoursPerYear / region.afr, kNeverHours);
    scenario.parts.push_back({"region", std::move(region.blocks), Distribution::exponential(hours),
                              Distribution::exponential(region.repair_hours)});
  }
  scenario.events.clear();
}

/// Returns `scenario` with its events turned into parts, and each part's blocks sorted. Throws
/// InvalidArgument if it is invalid.
inline Scenario validated(const Code& code, Scenario scenario) {
  using shardwell::detail::refuse;
  // The work grows with the disks times the failures that it takes to lose data.
  if (code.m() > kMaxParityBlocks || code.k() * code.m() > kMaxCoefficients) {
    refuse({"a simulation takes at most ", kMaxParityBlocks,
            " parity blocks, and K times M at most ", kMaxCoefficients, ", so ", code.spec(),
            " is too wide. Use analyze for it"});
  }
  check_between(scenario.years, 1e-6, 1e9, "the years");
  check_between(scenario.capacity_bytes, 1, 1e20, "the capacity in bytes");
  check_between(scenario.sector_bytes, 1, scenario.capacity_bytes, "the sector size in bytes");
  check_between(scenario.sector_errors_per_year, 0, 1e6, "the sector errors a year");
  check_between(scenario.read_errors_per_bit, 0, 1e-6, "the read errors a bit");
  check_between(scenario.scrub_hours, 0, 1e15, "the hours between scrubs");
  if (scenario.bandwidth_bytes_per_second != 0) {
    check_between(scenario.bandwidth_bytes_per_second, 1, 1e18, "the bandwidth in bytes a second");
  }
  check_between(scenario.verify_hours, 0, 1e15, "the hours between verifications");
  turn_events_into_parts(code, scenario);
  if (scenario.parts.empty()) refuse({"the scenario has no parts, so nothing can fail"});
  for (Part& part : scenario.parts) {
    part.blocks = engine_of(code).distinct(part.blocks);
    if (part.blocks.empty()) refuse({"a ", part.kind, " holds no block"});
    if (part.failure.is_fixed()) {
      refuse({"a ", part.kind, " cannot fail at a fixed time: use exp:, weibull: or afr:"});
    }
  }
  return scenario;
}

/// A constant rate of failure is given as a percentage a year, which is how people know it.
inline std::string failure_text(const Distribution& failure) {
  if (!failure.is_exponential() || failure.scale_hours() <= kHoursPerYear) return failure.text();
  return "afr:" + number_text(100 * kHoursPerYear / failure.scale_hours()) + "%";
}

inline std::string describe_parts(const std::vector<Part>& parts, bool is_wait) {
  std::string text;
  for (auto first = parts.begin(); first != parts.end();) {
    const auto end = std::find_if(first, parts.end(), [&](const Part& part) {
      return part.kind != first->kind || part.failure != first->failure ||
             part.repair != first->repair;
    });
    const auto count = static_cast<std::size_t>(end - first);
    text += shardwell::detail::join({count, " ", first->kind, count == 1 ? "" : "s", " failing as ",
                                     failure_text(first->failure)});
    if (!is_wait || first->repair != Distribution{}) {
      text += (is_wait ? ", waiting for " : ", repaired in ") + first->repair.text();
    }
    text += "; ";
    first = end;
  }
  return text;
}

}  // namespace detail

/// Returns a description in words of all the assumptions in `scenario`.
[[nodiscard]] inline std::string describe(const Scenario& scenario) {
  using detail::number_text;
  const bool is_limited = scenario.bandwidth_bytes_per_second > 0;
  std::string text = detail::describe_parts(scenario.parts, is_limited);
  for (const RegionalEvent& event : scenario.events) text += describe(event) + "; ";
  if (scenario.verify_hours > 0) {
    text +=
        "failures are found by verifying every " + detail::time_text(scenario.verify_hours) + "; ";
  }
  text += is_limited ? "rebuilds follow the repair plan and share " +
                           number_text(scenario.bandwidth_bytes_per_second / 1e6) + " MB/s"
                     : "independent repairs";
  if (is_limited || scenario.has_sector_errors()) {
    text += "; " + number_text(scenario.capacity_bytes / 1e12) + " TB a disk";
  }
  if (scenario.sector_errors_per_year > 0) {
    text +=
        "; " + number_text(scenario.sector_errors_per_year) + " latent sector errors a disk-year";
    text += scenario.scrub_hours > 0 ? ", scrubbed every " + detail::time_text(scenario.scrub_hours)
                                     : ", never scrubbed";
  }
  if (scenario.read_errors_per_bit > 0) {
    text += "; " + number_text(scenario.read_errors_per_bit) + " read errors a bit";
  }
  if (!scenario.has_sector_errors()) text += "; no sector errors";
  return text + (scenario.critical_regions ? "; critical regions" : "; no critical regions");
}

}  // namespace shardwell::reliability
