// Binds the analysis of codes: erasure counts, block placement, power use and failure rates.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "reliability_results.hpp"
#include "shardwell/reliability/analysis.hpp"
#include "shardwell/reliability/drive_log.hpp"
#include "shardwell/reliability/placement.hpp"
#include "shardwell/reliability/power.hpp"
#include "shardwell/reliability/yearly_loss.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const reliability::BlockPlacement& placement) {
  result.set("BlockPlacement", {SHARDWELL_MEMBERS(placement, rme, is_optimal),
                                {"devices", to_tuple(placement.slot_of)}});
}

void describe(PythonResult& result, const reliability::FailureRate& rate) {
  result.set("FailureRate", {{"afr", rate.afr}, {"interval", py::make_tuple(rate.low, rate.high)}});
}

namespace {

using BlockList = std::vector<std::size_t>;

py::object analyze_code(const Code& code, std::uint64_t steps, std::uint64_t seed) {
  const reliability::Analysis found = run_watched(py::none(), reliability::analyze, code,
                                                  reliability::AnalysisOptions{steps, seed});
  // Entry i of `erasures` is for i + 1 lost blocks, and there are m + 1 entries.
  std::size_t exact_to = 0;
  while (exact_to < code.m() && found.erasures.at(exact_to).is_exact) ++exact_to;
  const bool is_exact = exact_to == code.m();
  py::list mev;
  py::list ftv;
  py::list intervals;
  for (const auto& [share, minimal, is_counted, low, high] : found.erasures) {
    if (mev.size() < exact_to) {
      mev.append(py::int_{py::float_{minimal}});
    } else if (mev.size() < code.m()) {
      mev.append(if_finite(minimal));
    }
    ftv.append(share);
    intervals.append(py::make_tuple(low, high));
  }
  std::vector<std::string> estimated;
  if (!found.distance_is_exact) estimated.emplace_back("distance");
  if (!found.recovery_size.is_exact)
    estimated.insert(estimated.end(), {"recovery_size", "read_load"});
  if (!is_exact) estimated.insert(estimated.end(), {"mev", "ftv"});
  return make_result("Analysis",
                     {SHARDWELL_MEMBERS(found, distance, overhead, small_write_cost, read_load),
                      {"code", code.spec()},
                      {"k", code.k()},
                      {"m", code.m()},
                      {"recovery_size", found.recovery_size.blocks},
                      {"mev", to_tuple(mev)},
                      {"ftv", to_tuple(ftv)},
                      {"ftv_intervals", to_tuple(intervals)},
                      {"exact_to", is_exact ? exact_to + 1 : exact_to},
                      {"estimated", to_tuple(estimated)}});
}

/// For each slot: its unavailability, and the numbers of its disk and its site.
using SlotRows =
    std::vector<std::tuple<double, std::optional<std::size_t>, std::optional<std::size_t>>>;

std::vector<reliability::Slot> slots_with(const SlotRows& rows) {
  std::vector<reliability::Slot> slots;
  slots.reserve(rows.size());
  for (const auto& [share, device, site] : rows) slots.push_back({share, device, site});
  return slots;
}

double yearly_stripe_loss(const Code& code,
                          const std::vector<std::tuple<BlockList, double, double>>& rows,
                          const BlockList& lost) {
  std::vector<reliability::FailureDomain> domains;
  domains.reserve(rows.size());
  for (const auto& [blocks, afr, repair_hours] : rows)
    domains.push_back({blocks, afr, repair_hours});
  return without_gil([&] { return reliability::yearly_loss(code, domains, lost); });
}

/// Lists the minimal erasures on which a placement's reliability is computed. Throws
/// InvalidArgument if none can be listed, since any figure would then be meaningless.
reliability::MinimalErasures erasures_to_weigh(const Code& code) {
  auto erasures = reliability::minimal_erasures(code, {.max_sets = 20000, .steps = 1U << 27U});
  if (erasures.sets.empty()) {
    detail::refuse({code.spec(), " has too many minimal erasures to list, or they are too large",
                    engine_of(code).is_mds() ? ". It is MDS, so all placements are alike" : ""});
  }
  return erasures;
}

void define_placement(py::module_& module) {
  module.def(
      "minimal_erasures",
      [](const Code& code, std::size_t max_size) {
        auto list = reliability::minimal_erasures(code, {max_size, 1000000, 1U << 29U});
        return std::pair{std::move(list.sets), list.complete_to};
      },
      WithoutGil{});
  module.def(
      "relative_mttdl",
      [](const Code& code, const SlotRows& rows, double site_unavailability) {
        return reliability::relative_mttdl(erasures_to_weigh(code), slots_with(rows),
                                           {.site_unavailability = site_unavailability});
      },
      WithoutGil{});
  module.def("place_blocks", [](const Code& code, const SlotRows& rows, double site_unavailability,
                                std::uint8_t search, std::uint64_t steps, std::uint64_t seed) {
    return without_gil([&] {
      return reliability::place_blocks(erasures_to_weigh(code), slots_with(rows),
                                       {.search = reliability::PlacementSearch{search},
                                        .site_unavailability = site_unavailability,
                                        .steps = steps,
                                        .seed = seed});
    });
  });
}

void define_power(py::module_& module) {
  using reliability::PowerModel;
  py::class_<PowerModel>{module, "PowerModel"}
      .def(py::init([](double reading, double awake, double asleep, double spin_up, double seconds,
                       double speed, double latency, double controller, double enclosure,
                       std::size_t disks, double read_bytes, double reads) {
        const PowerModel model{reading, awake,      asleep,    spin_up, seconds,    speed,
                               latency, controller, enclosure, disks,   read_bytes, reads};
        model.check();
        return model;
      }))
      .def("disk_watts", &PowerModel::disk_watts)
      .def("housing_watts", &PowerModel::housing_watts)
      .def("joules_by_waking", &PowerModel::joules_by_waking)
      .def("joules_by_rebuilding", &PowerModel::joules_by_rebuilding);
  const PowerModel usual;
  module.attr("POWER_DEFAULTS") = py::make_tuple(
      usual.reading_watts, usual.awake_watts, usual.asleep_watts, usual.spin_up_watts,
      usual.spin_up_seconds, usual.bytes_per_second, usual.latency_seconds, usual.controller_watts,
      usual.enclosure_watts, usual.disks_per_enclosure, usual.read_bytes, usual.reads_per_hour);
  module.def("write_group", &reliability::write_group);
  module.def("blocks_to_wake",
             [](const Code& code, const BlockList& awake, const BlockList& wanted) {
               return without_gil([&] { return reliability::blocks_to_wake(code, awake, wanted); });
             });
  module.def("power_use", &reliability::power_use, WithoutGil{});
}

void define_drive_log(py::module_& module) {
  using reliability::DriveLog;
  py::class_<DriveLog>{module, "DriveLog"}
      .def(py::init())
      .def("add",
           [](DriveLog& log, std::string model, std::string serial, bool failed,
              std::uint64_t capacity_bytes, std::int32_t day) {
             log.add({std::move(model), std::move(serial), day, failed, capacity_bytes});
           })
      .def("totals", [](const DriveLog& log) {
        py::list rows;
        for (const auto& [model, capacity_bytes, drives, days, failures] : log.totals()) {
          rows.append(py::make_tuple(model, capacity_bytes, drives, days, failures));
        }
        return rows;
      });
  module.def("fit_failure_rate", [](std::uint32_t failures, std::uint64_t days) {
    return reliability::fit_failure_rate(failures, days);
  });
}

}  // namespace

void register_analysis(py::module_ module) {
  module.attr("DEFAULT_STEPS") = reliability::AnalysisOptions{}.steps;
  module.def("analyze", &analyze_code);
  module.def("yearly_loss", &yearly_stripe_loss);
  module.attr("SITE_UNAVAILABILITY") = reliability::PlacementOptions{}.site_unavailability;
  define_placement(module);
  define_power(module);
  define_drive_log(module);
}

}  // namespace shardwell::python
