#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/archive/recode.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace healing_bindings {

using namespace py::literals;
using results::convert;
using Setting = std::optional<std::string>;

py::dict fields_of(const ScrubReport& report) {
  py::list damage;
  for (const Damage& one : report.damage) {
    damage.append(py::dict{"location"_a = convert(one.location), "object"_a = one.object,
                           "cause"_a = convert(one.cause), "repaired"_a = one.repaired});
  }
  py::list losses;
  for (const Loss& one : report.losses) {
    losses.append(py::dict{"path"_a = convert(one.path), "is_folder"_a = one.is_folder,
                           "snapshots"_a = convert(one.snapshots)});
  }
  return py::dict{"arenas"_a = report.arenas,
                  "checked_bytes"_a = report.checked_bytes,
                  "damage"_a = damage,
                  "arenas_lost"_a = report.arenas_lost,
                  "trees_checked"_a = report.trees_checked,
                  "broken"_a = convert(report.broken),
                  "broken_names"_a = convert(report.broken_names),
                  "losses"_a = losses,
                  "records_lost"_a = report.records_lost,
                  "data_lost"_a = report.data_lost()};
}

py::dict scrub_store(Store& store, bool repair, bool quick, bool missing,
                     const std::pair<std::size_t, std::size_t>& part, bool resume,
                     bool one_device_at_a_time, const py::object& observer) {
  if (quick && missing) throw InvalidArgument{"a scrub is either quick or for missing shards"};
  const ScrubDepth depth = missing ? ScrubDepth::kListing
                           : quick ? ScrubDepth::kSignatures
                                   : ScrubDepth::kEverything;
  const ScrubOptions options{
      repair, depth, {part.first, part.second}, resume, one_device_at_a_time};
  return fields_of(
      run_watched(observer, [&](Progress& progress) { return store.scrub(options, &progress); }));
}

py::dict recode_store(Store& store, const Setting& code, const Setting& strong_code,
                      const Setting& inner_parity, double shared, bool allow_weaker,
                      const py::object& observer) {
  RecodeOptions options{code, strong_code, std::nullopt, shared, allow_weaker};
  if (inner_parity) options.inner_parity = InnerParity::parse(*inner_parity);
  const RecodeReport report =
      run_watched(observer, [&](Progress& progress) { return recode(store, options, &progress); });
  return py::dict{"code"_a = report.code,
                  "strong_code"_a = report.strong_code.empty() ? "none" : report.strong_code,
                  "inner_parity"_a = report.inner_parity.text(),
                  "arenas_recoded"_a = report.arenas_recoded,
                  "shared_bytes"_a = report.shared_bytes,
                  "deleted_bytes"_a = report.deleted_bytes,
                  "written_bytes"_a = report.written_bytes};
}

}  // namespace healing_bindings

void register_healing(py::module_ module) {
  module.def("scrub", healing_bindings::scrub_store);
  module.def("recode", healing_bindings::recode_store);
}

}  // namespace shardwell::python
