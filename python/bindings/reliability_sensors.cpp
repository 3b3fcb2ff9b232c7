// Binds regional events, and the energy and the plans of sensor networks.

#include <array>
#include <bit>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reliability_regions.hpp"
#include "reliability_results.hpp"
#include "shardwell/reliability/sensor_plan.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const reliability::EnergyUse& use) {
  result.set("EnergyUse", {{"joules", use.joules()},
                           SHARDWELL_MEMBERS(use, encode_joules, send_joules, store_joules,
                                             verify_joules, repair_joules)});
}

void describe(PythonResult& result, const reliability::SensorProposal& proposal) {
  py::list groups;
  for (const std::vector<std::size_t>& group : proposal.groups) groups.append(to_tuple(group));
  result.set(
      "SensorProposal",
      {SHARDWELL_MEMBERS(proposal, code, verify_hours, meets_goal, yearly_loss, weakest_node),
       SHARDWELL_MEMBERS(proposal, mean_yearly_loss, joules_per_year, busiest_node),
       SHARDWELL_MEMBERS(proposal, mean_energy, overhead),
       {"spacing_meters", proposal.spread.spacing_meters},
       {"near_nodes", proposal.spread.near_nodes},
       {"nines", reliability::Merits{proposal.yearly_loss}.nines()},
       {"usable_bytes", if_finite(proposal.usable_bytes)},
       {"groups", to_tuple(groups)}});
}

namespace {

/// The fields of an EnergyModel, in order.
using EnergyFigures = std::array<double, sizeof(reliability::EnergyModel) / sizeof(double)>;

/// A network and its model, read from a `shardwell._reliability.sensors._Network`.
struct SensorJob {
  explicit SensorJob(py::handle job)
      : network{nodes_of(job.attr("nodes")), figure_of(job, "range_meters")},
        model{figure_of(job, "data_bytes_per_year"), figure_of(job, "afr"),
              to_events(job.attr("events")),
              std::bit_cast<reliability::EnergyModel>(job.attr("energy").cast<EnergyFigures>())} {}

  static std::vector<reliability::StorageNode> nodes_of(const py::object& given) {
    std::vector<reliability::StorageNode> nodes;
    for (const py::handle node : given) {
      nodes.push_back({py::repr(node.attr("name")).cast<std::string>(),
                       to_position(node.attr("position")),
                       node.attr("afr").cast<std::optional<double>>(),
                       node.attr("capacity_bytes").cast<std::optional<double>>()});
    }
    return nodes;
  }

  reliability::SensorNetwork network;
  reliability::SensorModel model;
};

py::tuple plan_network(py::handle given, const std::array<std::optional<double>, 3>& limits,
                       double repair_hours, Texts codes, std::vector<double> spacings,
                       std::vector<double> intervals, std::size_t count, Callback observer) {
  const SensorJob job{given};
  const reliability::SensorPlanOptions options{limits[0],
                                               limits[1],
                                               limits[2],
                                               repair_hours,
                                               std::move(codes),
                                               std::move(spacings),
                                               std::move(intervals),
                                               count};
  const reliability::SensorPlan plan =
      run_watched(observer, reliability::plan_sensors, job.network, job.model, options);
  return py::make_tuple(to_tuple(plan.proposals), to_tuple(plan.others));
}

reliability::EnergyUse group_energy(py::handle given, Text name,
                                    const std::vector<std::size_t>& group, double verify_hours) {
  const SensorJob job{given};
  const reliability::GroupCode code = reliability::group_code(name);
  return without_gil(
      [&] { return reliability::energy_use(code, job.network, group, job.model, verify_hours); });
}

}  // namespace

void register_regions(py::module_& module) {
  module.def("distance_meters", [](py::handle a, py::handle b) {
    return reliability::distance_meters(to_position(a), to_position(b));
  });
  module.def("describe_event",
             [](py::handle event) { return reliability::describe(to_event(event)); });
  module.def("regional_domains", [](py::handle positions, py::handle events) {
    py::list rows;
    for (const auto& domain :
         reliability::regional_domains(to_positions(positions), to_events(events))) {
      rows.append(py::make_tuple(to_tuple(domain.blocks), domain.afr, domain.repair_hours));
    }
    return rows;
  });
}

void register_sensors(py::module_& module) {
  module.attr("ENERGY") = to_tuple(std::bit_cast<EnergyFigures>(reliability::EnergyModel{}));
  module.def("group_code", [](Text name) {
    const reliability::GroupCode code = reliability::group_code(name);
    return py::make_tuple(code.name, code.code.spec(), code.size);
  });
  module.def("energy_use", &group_energy);
  module.def("plan_sensors", &plan_network);
}

}  // namespace shardwell::python
