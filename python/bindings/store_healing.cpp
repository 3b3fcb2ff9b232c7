// Binds scrub and recode.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/archive/recode.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const Damage& damage) {
  result.set("Damage", {{"location", damage.location},
                        {"object", damage.object},
                        {"cause", damage.cause},
                        {"repaired", damage.repaired}});
}

void describe(PythonResult& result, const Loss& loss) {
  result.set("Loss",
             {{"path", loss.path}, {"is_folder", loss.is_folder}, {"snapshots", loss.snapshots}});
}

void describe(PythonResult& result, const ScrubReport& report) {
  result.set("ScrubReport", {{"arenas", report.arenas},
                             {"checked_bytes", report.checked_bytes},
                             {"damage", report.damage},
                             {"arenas_lost", report.arenas_lost},
                             {"trees_checked", report.trees_checked},
                             {"broken", report.broken},
                             {"broken_names", report.broken_names},
                             {"losses", report.losses},
                             {"records_lost", report.records_lost},
                             {"data_lost", report.data_lost()}});
}

void describe(PythonResult& result, const RecodeReport& report) {
  result.set("RecodeReport",
             {{"code", report.code},
              {"strong_code", report.strong_code.empty() ? "none" : report.strong_code},
              {"inner_parity", report.inner_parity.text()},
              {"arenas_recoded", report.arenas_recoded},
              {"shared_bytes", report.shared_bytes},
              {"deleted_bytes", report.deleted_bytes},
              {"written_bytes", report.written_bytes}});
}

namespace healing_bindings {

using Setting = std::optional<std::string>;

py::object scrub_store(Store& store, bool repair, bool quick, bool missing,
                       const std::pair<std::size_t, std::size_t>& part, bool resume,
                       bool one_device_at_a_time, const py::object& observer) {
  if (quick && missing) throw InvalidArgument{"a scrub is either quick or for missing shards"};
  const ScrubDepth depth = missing ? ScrubDepth::kListing
                           : quick ? ScrubDepth::kSignatures
                                   : ScrubDepth::kEverything;
  const ScrubOptions options{
      repair, depth, {part.first, part.second}, resume, one_device_at_a_time};
  return to_python(
      run_watched(observer, [&](Progress& progress) { return store.scrub(options, &progress); }));
}

py::object recode_store(Store& store, const Setting& code, const Setting& strong_code,
                        const Setting& inner_parity, double shared, bool allow_weaker,
                        const py::object& observer) {
  RecodeOptions options{code, strong_code, std::nullopt, shared, allow_weaker};
  if (inner_parity) options.inner_parity = InnerParity::parse(*inner_parity);
  return to_python(
      run_watched(observer, [&](Progress& progress) { return recode(store, options, &progress); }));
}

}  // namespace healing_bindings

void register_healing(py::module_ module) {
  module.def("scrub", healing_bindings::scrub_store);
  module.def("recode", healing_bindings::recode_store);
}

}  // namespace shardwell::python
