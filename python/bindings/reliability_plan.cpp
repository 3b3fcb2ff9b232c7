// Binds the planner, which ranks codes for a set of devices.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "reliability_regions.hpp"
#include "reliability_results.hpp"
#include "shardwell/pool/plan.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const Proposal& proposal) {
  const auto& merits = proposal.merits;
  const auto& placement = proposal.placement;
  const std::optional<double> usable = if_finite(merits.usable_bytes);
  const py::object rounded = py::module_::import("builtins").attr("round");
  py::list shares;
  for (const double share : proposal.shares) shares.append(rounded(share, 9));
  result.set(
      "Proposal",
      {SHARDWELL_MEMBERS(proposal, code, meets_goal, survives_devices, survives_site, power),
       {"survives_sites", proposal.survives_sites},
       SHARDWELL_MEMBERS(merits, yearly_loss, overhead, repair_reads),
       {"nines", merits.nines()},
       {"usable_bytes", usable ? std::optional{rounded(*usable)} : std::nullopt},
       {"shares", to_tuple(shares)},
       {"placement", placement.empty() ? std::nullopt : std::optional{to_tuple(placement)}}});
}

namespace {

using OptionalFigure = std::optional<double>;
using DeviceFigures = std::tuple<std::string, std::optional<std::uint64_t>, std::string,
                                 OptionalFigure, OptionalFigure, OptionalFigure, py::object>;

py::tuple plan_devices(const std::vector<DeviceFigures>& figures,
                       const std::array<OptionalFigure, 5>& limits,
                       std::optional<std::uint8_t> rank, const std::array<double, 4>& assumed,
                       const reliability::PowerModel& power, OptionalFigure bandwidth,
                       std::vector<std::string> codes, std::size_t count, py::handle events,
                       Callback observer) {
  std::vector<PlannedDevice> devices;
  devices.reserve(figures.size());
  for (const auto& [location, capacity_bytes, site, read_cost, rate, watts, position] : figures) {
    devices.push_back({{location, {capacity_bytes, site, read_cost, rate}}, watts});
    if (!position.is_none()) devices.back().position = to_position(position);
  }
  PlanOptions options{{limits[0], limits[1], limits[2], limits[3], limits[4]},
                      {assumed[0], assumed[1], assumed[2], assumed[3]},
                      power,
                      bandwidth,
                      std::move(codes),
                      count,
                      to_events(events)};
  if (rank) options.goal.rank = reliability::Rank{*rank};
  const Plan plan = run_watched(observer, plan_store, devices, options);
  py::list texts;
  for (const DeviceSpec& device : plan.devices) texts.append(py::bytes{device.text()});
  return py::make_tuple(texts, plan.goal.nines, static_cast<int>(plan.goal.order()),
                        to_tuple(plan.proposals), to_tuple(plan.others));
}

}  // namespace

void register_plan(py::module_ module) {
  const reliability::Assumptions usual;
  module.attr("ASSUMED") =
      py::make_tuple(usual.afr, usual.repair_hours, usual.site_afr, usual.site_repair_hours);
  module.attr("MAX_DEVICES") = kMaxPlannedDevices;
  module.def("plan", &plan_devices);
  module.def("check_device", [](std::optional<std::uint64_t> capacity_bytes, std::string site,
                                OptionalFigure read_cost, OptionalFigure rate) {
    DeviceProperties{capacity_bytes, std::move(site), read_cost, rate}.check();
  });
  register_regions(module);
  register_sensors(module);
}

}  // namespace shardwell::python
