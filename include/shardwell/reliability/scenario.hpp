#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/reliability/distribution.hpp"

namespace shardwell::reliability {

/// A disk, a host or a site. When it fails, its blocks are lost until it is repaired, and then it
/// is as good as new. Parts fail independently of each other, and a block may be in several.
struct Part {
  std::string kind = "disk";  ///< What to call it.
  std::vector<std::size_t> blocks{};
  Distribution failure{};

  /// The whole outage or, if the scenario has a bandwidth, the wait before the rebuild starts.
  Distribution repair{};
};

/// What can happen to one stripe of a code, each of whose blocks is the size of a disk. All parts
/// are new at the start. docs/simulation.md describes the model.
struct Scenario {
  std::vector<Part> parts{};
  double years = 1;
  double capacity_bytes = 10e12;  ///< Of each block.

  /// What all rebuilds share. Each then reads as many whole blocks as the code's repair plan does.
  /// Zero leaves the time of a rebuild to the part's `repair`.
  double bandwidth_bytes_per_second = 0;

  double sector_errors_per_year = 0;  ///< On each disk. They lie hidden until it is read.
  double scrub_hours = 0;             ///< Every sector is checked this often. Zero is never.
  double read_errors_per_bit = 0;     ///< Met by a rebuild, as on a data sheet: 1e-15.
  double sector_bytes = 4096;

  /// Whether the part of a disk that is already rebuilt is safe.
  bool critical_regions = true;

  /// Adds `count` parts like `model`, and deals the code's blocks out to them in turn. With a count
  /// of n each block has a disk. Hosts lie within sites if their count is a multiple of the sites'.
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

  [[nodiscard]] bool has_sector_errors() const noexcept {
    return sector_errors_per_year > 0 || read_errors_per_bit > 0;
  }
};

namespace detail {

/// `scenario` with each part's blocks in order, or else InvalidArgument.
inline Scenario checked(const Code& code, Scenario scenario) {
  using shardwell::detail::refuse;
  check_between(scenario.years, 1e-6, 1e9, "the years");
  check_between(scenario.capacity_bytes, 1, 1e20, "the capacity in bytes");
  check_between(scenario.sector_bytes, 1, scenario.capacity_bytes, "the sector size in bytes");
  check_between(scenario.sector_errors_per_year, 0, 1e6, "the sector errors a year");
  check_between(scenario.read_errors_per_bit, 0, 1e-6, "the read errors a bit");
  check_between(scenario.scrub_hours, 0, 1e15, "the hours between scrubs");
  if (scenario.bandwidth_bytes_per_second != 0) {
    check_between(scenario.bandwidth_bytes_per_second, 1, 1e18, "the bandwidth in bytes a second");
  }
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

inline std::string describe_parts(const std::vector<Part>& parts, bool is_wait) {
  std::string text;
  for (auto first = parts.begin(); first != parts.end();) {
    const auto end = std::find_if(first, parts.end(), [&](const Part& part) {
      return part.kind != first->kind || part.failure != first->failure ||
             part.repair != first->repair;
    });
    const auto count = static_cast<std::size_t>(end - first);
    text += shardwell::detail::join(
        {count, " ", first->kind, count == 1 ? "" : "s", " failing as ", first->failure.text()});
    if (!is_wait || first->repair != Distribution{}) {
      text += (is_wait ? ", waiting for " : ", repaired in ") + first->repair.text();
    }
    text += "; ";
    first = end;
  }
  return text;
}

}  // namespace detail

/// The model in words: all that a result rests on.
[[nodiscard]] inline std::string describe(const Scenario& scenario) {
  using detail::number_text;
  const bool is_limited = scenario.bandwidth_bytes_per_second > 0;
  std::string text = detail::describe_parts(scenario.parts, is_limited);
  text += is_limited ? "rebuilds follow the repair plan and share " +
                           number_text(scenario.bandwidth_bytes_per_second / 1e6) + " MB/s"
                     : "independent repairs";
  if (is_limited || scenario.has_sector_errors()) {
    text += "; " + number_text(scenario.capacity_bytes / 1e12) + " TB a disk";
  }
  if (scenario.sector_errors_per_year > 0) {
    text +=
        "; " + number_text(scenario.sector_errors_per_year) + " latent sector errors a disk-year";
    text += scenario.scrub_hours > 0
                ? ", scrubbed every " + number_text(scenario.scrub_hours) + " hours"
                : ", never scrubbed";
  }
  if (scenario.read_errors_per_bit > 0) {
    text += "; " + number_text(scenario.read_errors_per_bit) + " read errors a bit";
  }
  if (!scenario.has_sector_errors()) text += "; no sector errors";
  return text + (scenario.critical_regions ? "; critical regions" : "; no critical regions");
}

}  // namespace shardwell::reliability
