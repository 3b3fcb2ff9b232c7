#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/reliability/simulator.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace {

using reliability::MissionBatch;
using BatchNumbers = std::array<double, sizeof(MissionBatch) / sizeof(double)>;

/// A `shardwell._reliability.simulate._Job`.
struct SimulationJob {
  explicit SimulationJob(const py::object& job) : code{job.attr("spec").cast<std::string>()} {
    for (const py::handle row : job.attr("parts")) {
      reliability::Part part{
          .kind = row.attr("kind").cast<std::string>(),
          .blocks = row.attr("blocks").cast<std::vector<std::size_t>>(),
          .failure = reliability::Distribution{row.attr("failure").cast<std::string>()},
          .repair = reliability::Distribution{row.attr("repair").cast<std::string>()}};
      if (row.attr("deal").is_none()) {
        scenario.parts.push_back(std::move(part));
      } else {
        scenario.deal(code, row.attr("deal").cast<std::size_t>(), part);
      }
    }
    scenario.years = job.attr("years").cast<double>();
    scenario.capacity_bytes = job.attr("capacity_bytes").cast<double>();
    scenario.bandwidth_bytes_per_second = job.attr("bandwidth_bytes_per_second").cast<double>();
    scenario.sector_errors_per_year = job.attr("sector_errors_per_year").cast<double>();
    scenario.scrub_hours = job.attr("scrub_hours").cast<double>();
    scenario.read_errors_per_bit = job.attr("read_errors_per_bit").cast<double>();
    scenario.sector_bytes = job.attr("sector_bytes").cast<double>();
    scenario.critical_regions = job.attr("critical_regions").cast<bool>();
    options = {.seed = job.attr("seed").cast<std::uint64_t>(),
               .precision = job.attr("precision").cast<double>(),
               .max_missions = job.attr("max_missions").cast<std::uint64_t>(),
               .rare_events = job.attr("rare_events").cast<bool>(),
               .threads = job.attr("threads").cast<std::size_t>()};
  }

  Code code;
  reliability::Scenario scenario;
  reliability::SimulationOptions options;
};

py::tuple estimate_as_tuple(const reliability::Estimate& estimate) {
  return py::make_tuple(estimate.value, estimate.low, estimate.high);
}

py::dict simulation_as_dict(const reliability::Simulation& result) {
  py::list curve;
  for (const reliability::Estimate& point : result.curve) curve.append(estimate_as_tuple(point));
  py::dict fields;
  fields["model"] = result.model;
  fields["method"] = result.method;
  fields["loss"] = estimate_as_tuple(result.loss_probability);
  fields["is_upper_bound"] = result.is_upper_bound;
  fields["nomdl"] = estimate_as_tuple(result.nomdl_bytes_per_tb);
  if (result.mttdl_hours) fields["mttdl"] = estimate_as_tuple(*result.mttdl_hours);
  fields["curve"] = curve;
  fields["missions"] = result.missions;
  fields["is_precise"] = result.is_precise;
  if (const auto& exact = result.markov) {
    fields["markov"] =
        py::make_tuple(exact->loss_probability, exact->mttdl_hours, exact->states, exact->curve);
  }
  return fields;
}

std::vector<MissionBatch> batches_of(const std::vector<BatchNumbers>& rows) {
  std::vector<MissionBatch> batches;
  for (const BatchNumbers& row : rows) batches.push_back(std::bit_cast<MissionBatch>(row));
  return batches;
}

}  // namespace

void register_simulate(py::module_ module) {
  using reliability::Simulator;
  using Rows = std::vector<BatchNumbers>;
  module.attr("DEFAULT_CAPACITY") = reliability::Scenario{}.capacity_bytes;
  module.attr("DEFAULT_PRECISION") = reliability::SimulationOptions{}.precision;
  module.attr("DEFAULT_MAX_MISSIONS") = reliability::SimulationOptions{}.max_missions;

  module.def("simulate", [](const py::object& given, const py::object& observer) {
    const SimulationJob job{given};
    return simulation_as_dict(run_watched(observer, [&](Progress& progress) {
      return reliability::simulate(job.code, job.scenario, job.options, &progress);
    }));
  });

  py::class_<Simulator>{module, "Simulator"}
      .def(py::init([](const py::object& given) {
        const SimulationJob job{given};
        return without_gil(
            [&] { return std::make_unique<Simulator>(job.code, job.scenario, job.options); });
      }))
      .def(
          "run_batch",
          [](const Simulator& self, std::uint64_t number) {
            return std::bit_cast<BatchNumbers>(without_gil([&] { return self.run_batch(number); }));
          })
      .def("batches_wanted", [](const Simulator& self,
                                const Rows& done) { return self.batches_wanted(batches_of(done)); })
      .def("report", [](const Simulator& self, const Rows& done) {
        return simulation_as_dict(without_gil([&] { return self.report(batches_of(done)); }));
      });
}

}  // namespace shardwell::python
