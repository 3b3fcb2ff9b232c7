#pragma once

// Which codes, spreads and intervals a plan for sensors considers.

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/reliability/group_code.hpp"
#include "shardwell/reliability/sensor_plan_options.hpp"

namespace shardwell::reliability::detail {

/// Returns the codes that were asked for, or else the usual ones that fit on that many nodes.
inline std::vector<GroupCode> candidate_codes(const SensorPlanOptions& options, std::size_t nodes) {
  std::vector<GroupCode> codes;
  for (const std::string& name : options.codes) {
    const GroupCode& code = codes.emplace_back(group_code(name));
    if (code.size > nodes) {
      shardwell::detail::refuse({code.name, " needs ", code.size, " nodes, and there are ", nodes});
    }
  }
  if (!codes.empty()) return codes;
  // The last eight are the shapes that Bhatnagar and others measured, up to 12 nodes.
  for (const char* name : {"mirror:2", "mirror:3", "mirror:4", "mirror:5", "xor1", "xor2", "rs:2+1",
                           "rs:2+2", "rs:3+2", "rs:2+3", "rs:3+3", "rs:5+3", "rs:6+2", "rs:9+3",
                           "rs:10+2", "xor:5,parity=7/11/29", "xor:6,parity=15/51",
                           "xor:9,parity=31/227/365", "xor:10,parity=127/911"}) {
    if (GroupCode code = group_code(name); code.size <= nodes) codes.push_back(std::move(code));
  }
  return codes;
}

/// Returns the spreads for the spacings that were asked for, or else for those that the events
/// suggest. No event takes two nodes that are more than twice its radius apart. Each spacing is
/// also tried with one member close by, which is cheap and guards against lone failures.
inline std::vector<Spread> candidate_spreads(const SensorPlanOptions& options,
                                             const SensorModel& model) {
  std::vector<double> spacings = options.spacings_meters;
  for (const double spacing : spacings) check_between(spacing, 0, 1e10, "a spacing, in metres,");
  if (spacings.empty()) {
    spacings.push_back(0);
    for (const RegionalEvent& event : model.events) {
      for (const double radii : {0.5, 1.0, 1.5, 2.0})
        spacings.push_back(radii * event.radius_meters);
    }
  }
  std::ranges::sort(spacings);
  std::vector<Spread> spreads;
  for (const double spacing : spacings) {
    spreads.push_back({spacing, 0});
    if (spacing > 0) spreads.push_back({spacing, 1});
  }
  return spreads;
}

/// Returns the times between verifications that were asked for, or else the usual ones.
inline std::vector<double> candidate_intervals(const SensorPlanOptions& options) {
  for (const double hours : options.verify_hours) {
    check_between(hours, 1e-3, kHoursPerYear, "the hours between verifications");
  }
  if (!options.verify_hours.empty()) return options.verify_hours;
  return {1, 6, 24, 3 * 24, 7 * 24, 30 * 24, 90 * 24};
}

}  // namespace shardwell::reliability::detail
