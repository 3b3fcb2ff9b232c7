// Binds scrub, recode and upgrade.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/archive/recode.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(Damage, location, object, cause, repaired);
SHARDWELL_RESULT(UpgradeReport, format, arenas_rewritten, deleted_bytes, written_bytes);
SHARDWELL_RESULT(Loss, path, is_folder, snapshots);

void describe(PythonResult& result, const ScrubReport& report) {
  result.set("ScrubReport", {SHARDWELL_MEMBERS(report, arenas, checked_bytes, damage, arenas_lost,
                                               trees_checked, broken, broken_names, losses,
                                               records_lost, commits_lost, broken_puts),
                             {"data_lost", report.data_lost()}});
}

void describe(PythonResult& result, const RecodeReport& report) {
  result.set(
      "RecodeReport",
      {SHARDWELL_MEMBERS(report, code, arenas_recoded, shared_bytes, deleted_bytes, written_bytes),
       {"strong_code", report.strong_code.empty() ? "none" : report.strong_code},
       {"inner_parity", report.inner_parity.text()}});
}

namespace healing_bindings {

using Setting = std::optional<std::string>;

ScrubReport scrub_store(Store& store, bool repair, bool quick, bool missing,
                        const std::pair<std::size_t, std::size_t>& part, bool resume,
                        bool one_device_at_a_time, Callback observer) {
  if (quick && missing) throw InvalidArgument{"a scrub is either quick or for missing shards"};
  const ScrubDepth depth = missing ? ScrubDepth::kListing
                           : quick ? ScrubDepth::kSignatures
                                   : ScrubDepth::kEverything;
  const ScrubOptions options{
      repair, depth, {part.first, part.second}, resume, one_device_at_a_time};
  return run_watched(observer, &Store::scrub, store, options);
}

RecodeReport recode_store(Store& store, const Setting& code, const Setting& strong_code,
                          const Setting& inner_parity, double shared, bool allow_weaker,
                          bool dry_run, Callback observer) {
  RecodeOptions options{code, strong_code, std::nullopt, shared, allow_weaker, dry_run};
  if (inner_parity) options.inner_parity = InnerParity::parse(*inner_parity);
  return run_watched(observer, recode, store, options);
}

}  // namespace healing_bindings

void register_healing(py::module_ module) {
  module.def("scrub", healing_bindings::scrub_store);
  module.def("recode", healing_bindings::recode_store);
  module.def("upgrade", [](Store& store, const GivenFormat& format, Callback observer) {
    return run_watched(observer, upgrade, store, to_options(format));
  });
}

}  // namespace shardwell::python
