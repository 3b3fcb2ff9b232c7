// Binds the reliability simulator.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reliability_regions.hpp"
#include "reliability_results.hpp"
#include "shardwell/reliability/simulator.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const reliability::MarkovAnswer& answer) {
  result.set("MarkovAnswer", {SHARDWELL_MEMBERS(answer, loss_probability, states),
                              {"mttdl_hours", if_finite(answer.mttdl_hours)}});
}

namespace {

using reliability::MissionBatch;
/// A MissionBatch as plain numbers, which Python can pickle to send between processes.
using BatchNumbers = std::array<double, sizeof(MissionBatch) / sizeof(double)>;

/// The arguments of a simulation, read from a `shardwell._reliability.simulate._Job`.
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
    scenario.events = to_events(job.attr("events"));
    scenario.positions = to_positions(job.attr("positions"));
    scenario.verify_hours = job.attr("verify_hours").cast<double>();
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

py::tuple interval_of(const reliability::Estimate& estimate) {
  return py::make_tuple(estimate.low, estimate.high);
}

/// The points of the loss curve, from the first step at which a loss was seen.
py::list loss_curve(const reliability::Simulation& found, double years) {
  py::list curve;
  const auto steps = static_cast<double>(found.curve.size());
  for (std::size_t i = 0; i < found.curve.size(); ++i) {
    const reliability::Estimate& point = found.curve.at(i);
    if (point.value <= 0) continue;
    const auto exact = found.markov ? std::optional{found.markov->curve.at(i)} : std::nullopt;
    curve.append(make_result("LossPoint", {{"years", years * static_cast<double>(i + 1) / steps},
                                           {"loss_probability", point.value},
                                           {"interval", interval_of(point)},
                                           {"markov", exact}}));
  }
  return curve;
}

py::object simulation_result(const SimulationJob& job, const reliability::Simulation& found) {
  const auto& mttdl = found.mttdl_hours;
  return make_result(
      "Simulation", {{"years", job.scenario.years},
                     SHARDWELL_MEMBERS(found, is_upper_bound, markov, method, missions, is_precise),
                     {"seed", job.options.seed},
                     {"code", job.code.spec()},
                     {"loss_probability", found.loss_probability.value},
                     {"interval", interval_of(found.loss_probability)},
                     {"nines", std::abs(std::log10(found.loss_probability.value))},
                     {"nomdl_bytes_per_tb", found.nomdl_bytes_per_tb.value},
                     {"nomdl_interval", interval_of(found.nomdl_bytes_per_tb)},
                     {"mttdl_hours", mttdl ? std::optional{mttdl->value} : std::nullopt},
                     {"mttdl_interval", mttdl ? std::optional{interval_of(*mttdl)} : std::nullopt},
                     {"model", py::str{found.model}},
                     {"curve", loss_curve(found, job.scenario.years)}});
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

  module.def("mean_hours", [](Text text) { return reliability::Distribution{text}.mean_hours(); });
  module.def("simulate", [](const py::object& given, Callback observer) {
    const SimulationJob job{given};
    return simulation_result(
        job, run_watched(observer, reliability::simulate, job.code, job.scenario, job.options));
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
      .def("report", [](const Simulator& self, const py::object& job, const Rows& done) {
        return simulation_result(SimulationJob{job},
                                 without_gil([&] { return self.report(batches_of(done)); }));
      });
}

}  // namespace shardwell::python
