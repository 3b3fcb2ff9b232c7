#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include "shardwell/reliability/sensor_plan.hpp"
#include "shardwell/reliability/simulator.hpp"

// The comparisons with the paper and with exact enumeration are in tests/python/reliability.

namespace shardwell::reliability {
namespace {

/// Nodes 10 m apart on a line, each of which hears only its neighbours.
SensorNetwork row_of_nodes(std::size_t count) {
  std::vector<StorageNode> nodes(count);
  for (std::size_t i = 0; i < count; ++i) {
    nodes[i].position = Position::on_map(10 * static_cast<double>(i), 0);
  }
  return {nodes, 10};
}

TEST(RegionalEvent, TakesTwoSitesAsOftenAsTheirDiscsOverlap) {
  // Discs that pass through each other's centres share 2/3 - sqrt(3)/(2 pi) of their area.
  const double both = 2.0 / 3 - std::numbers::sqrt3 / (2 * std::numbers::pi);
  const Code code{"mirror:2"};
  Scenario scenario;
  scenario.positions = {Position::on_map(0, 0), Position::on_map(3000, 4000)};
  scenario.events = {{.radius_meters = 5000, .per_year = 0.01, .repair_hours = 1e-3}};
  EXPECT_NEAR(solve_markov(code, scenario).value().loss_probability, -std::expm1(-0.01 * both),
              1e-9);
  scenario.positions.pop_back();
  EXPECT_THROW((void)simulate(code, scenario), InvalidArgument);
}

TEST(SensorNetwork, ChoosesNearOrFarNodes) {
  using Group = std::vector<std::size_t>;
  const SensorNetwork network = row_of_nodes(9);
  EXPECT_EQ(network.hops(1, 7), 6U);
  EXPECT_EQ(network.choose_group(0, 3), (Group{0, 1, 2}));
  EXPECT_EQ(network.choose_group(0, 3, {.spacing_meters = 20}), (Group{0, 3, 6}));
  EXPECT_EQ(network.choose_group(0, 3, {.spacing_meters = 20, .near_nodes = 1}), (Group{0, 1, 4}));
  EXPECT_EQ(network.choose_group(0, 3, {.spacing_meters = 500}), (Group{0, 8, 4}));
  EXPECT_THROW((void)network.choose_group(0, 10), InvalidArgument);
  EXPECT_THROW((void)network.choose_group(9, 2), InvalidArgument);
}

TEST(PlanSensors, KeepsAMirrorBeyondTheReachOfOneEvent) {
  const SensorModel model{.data_bytes_per_year = 1e6,
                          .events = {{.radius_meters = 12, .per_year = 0.1}}};
  const SensorPlan plan = plan_sensors(row_of_nodes(7), model, {.codes = {"mirror:2"}});
  EXPECT_EQ(plan.proposals[0].groups[0], (std::vector<std::size_t>{0, 3}));
}

}  // namespace
}  // namespace shardwell::reliability
