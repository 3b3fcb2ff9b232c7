#pragma once

// What `plan_sensors` takes, and what it proposes.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/reliability/assumptions.hpp"
#include "shardwell/reliability/energy.hpp"
#include "shardwell/reliability/sensor_network.hpp"

namespace shardwell::reliability {

/// The goal of `plan_sensors`, and what it may choose among. With `nines`, the proposal that meets
/// the goal with the least energy comes first. Otherwise the safest does.
struct SensorPlanOptions {
  std::optional<double> joules_per_year{};  ///< The most that any one node may spend.
  std::optional<double> nines{};            ///< The least durability of any one node's data.
  std::optional<double> overhead{};         ///< The most bytes stored for each byte of data.

  /// From when a check finds that a node has failed until its blocks are rebuilt.
  double repair_hours = Assumptions{}.repair_hours;

  /// Names for `group_code`. The default is mirrors, XOR codes and Reed-Solomon, up to 12 nodes.
  std::vector<std::string> codes{};

  /// See Spread. The default is zero, and from a half to twice the radius of each event.
  std::vector<double> spacings_meters{};

  /// The times between verifications. The default is seven, from an hour to 90 days.
  std::vector<double> verify_hours{};

  std::size_t count = 5;  ///< The most proposals to return.
};

/// One way for every node to keep its data, and what that costs and risks.
struct SensorProposal {
  std::string code{};  ///< Its name, for `group_code`.
  Spread spread{};
  double verify_hours = 0;
  bool meets_goal = false;  ///< It is within the limits, and the capacity of every node.

  double yearly_loss = 0;        ///< The chance that `weakest_node` loses data within a year.
  std::size_t weakest_node = 0;  ///< The node whose data is most at risk.
  double mean_yearly_loss = 0;   ///< The same chance, as a mean over the nodes.

  double joules_per_year = 0;  ///< What `busiest_node` spends, for its own data and for others.
  std::size_t busiest_node = 0;
  EnergyUse mean_energy{};  ///< What a node spends on average.

  double overhead = 0;  ///< The bytes stored for each byte of data.

  /// The most data that each node could gather before one of them is full. It may be infinite.
  double usable_bytes = 0;

  /// For each node, the members of its group in the order of their blocks. Empty in `others`.
  std::vector<std::vector<std::size_t>> groups{};
};

/// The result of `plan_sensors`.
struct SensorPlan {
  /// The best first; never empty. If the first misses the goal, all do, and they are the nearest.
  std::vector<SensorProposal> proposals{};
  std::vector<SensorProposal> others{};  ///< Everything else that was considered.
};

}  // namespace shardwell::reliability
