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
#include "shardwell/reliability/regional_event.hpp"

namespace shardwell {

inline constexpr std::size_t kMaxPlannedDevices = 128;
inline constexpr std::size_t kMaxPlannedBlocks = 64;

/// A device to plan for. Each counts as a separate disk, and one without a capacity has no limit.
struct PlannedDevice {
  DeviceSpec spec;

  /// Its power while awake. The default is the power model's figure, or none for a device at a URL.
  std::optional<double> watts{};

  /// Where it is, which only regional events need. The default is the position of the other devices
  /// of its site, if they agree.
  std::optional<reliability::Position> position{};
};

/// The goal and the assumptions of `plan_store`.
struct PlanOptions {
  reliability::Goal goal{};
  reliability::Assumptions assumptions{};
  reliability::PowerModel power{};

  /// If given, a repair also takes the time to read, at this rate, all that rebuilds a full device.
  std::optional<double> bandwidth_bytes_per_second{};

  /// The specs to choose among, in place of the usual candidates. Each is evaluated in full.
  std::vector<std::string> codes{};
  std::size_t count = 5;  ///< The most proposals to return.

  /// Floods, earthquakes and the like. They count in the chance of loss, and need every device's
  /// position. A store spreads its blocks by site alone, so they do not change a placement.
  std::vector<reliability::RegionalEvent> events{};
};

/// A code, and what a store on the devices would be like with it once it is full.
struct Proposal {
  std::string code;  ///< Its spec.
  reliability::Merits merits{};
  bool meets_goal = false;
  int survives_devices = 0;    ///< It survives the loss of any this many devices at once.
  bool survives_site = false;  ///< There are several sites, and it survives losing any one.
  reliability::PowerUse power{};

  /// For each device, how many blocks of a stripe it holds on average.
  std::vector<double> shares{};

  /// For each block, the index of its device. Empty if that differs from stripe to stripe.
  std::vector<std::size_t> placement{};

  int survives_sites = 0;  ///< It survives the loss of any this many sites at once.
};

}  // namespace shardwell
