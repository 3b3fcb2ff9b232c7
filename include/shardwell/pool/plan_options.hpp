#pragma once

// What `plan_store` takes, and what it proposes.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/catalog/device_spec.hpp"
#include "shardwell/reliability/assumptions.hpp"
#include "shardwell/reliability/goal.hpp"
#include "shardwell/reliability/power.hpp"

namespace shardwell {

inline constexpr std::size_t kMaxPlannedDevices = 128;
inline constexpr std::size_t kMaxPlannedBlocks = 64;

/// Each is taken for a disk of its own. One without a capacity has no limit.
struct PlannedDevice {
  DeviceSpec spec;

  /// While it is awake. Otherwise the power model's figure, or nothing for a URL.
  std::optional<double> watts{};
};

struct PlanOptions {
  reliability::Goal goal{};
  reliability::Assumptions assumptions{};
  reliability::PowerModel power{};

  /// If given, each repair also takes the time to read, at this rate, what rebuilds a full device.
  std::optional<double> bandwidth_bytes_per_second{};

  /// The specs to choose among, in place of the usual candidates.
  std::vector<std::string> codes{};
  std::size_t count = 5;  ///< The most proposals.
};

/// A code, and what a store on the devices would be like with it once it is full.
struct Proposal {
  std::string code;  ///< Its spec.
  reliability::Merits merits{};
  bool meets_goal = false;
  int survives_devices = 0;    ///< The loss of any this many at once.
  bool survives_site = false;  ///< The loss of any one site, of two or more.
  reliability::PowerUse power{};

  /// For each device, how many blocks of a stripe it holds on average.
  std::vector<double> shares{};

  /// For each block, the index of its device. Empty if that differs from stripe to stripe.
  std::vector<std::size_t> placement{};
};

}  // namespace shardwell
