#include <cstdint>
#include <optional>
#include <string>

#include "shardwell/archive/devices.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace membership_bindings {

using namespace py::literals;
using results::convert;

template <class Work>
py::dict moved(const py::object& observer, Work work) {
  const MoveReport report = run_watched(observer, work);
  return py::dict{"shards"_a = report.shards,
                  "read_bytes"_a = report.read_bytes,
                  "written_bytes"_a = report.written_bytes,
                  "arenas_lost"_a = report.arenas_lost,
                  "arenas_recoded"_a = report.arenas_recoded,
                  "arenas_to_recode"_a = report.arenas_to_recode,
                  "arenas_held"_a = report.arenas_held};
}

void bind_specs(py::module_& module) {
  module.def("parse_spec", [](const std::string& text) {
    const DeviceSpec spec = DeviceSpec::parse(text);
    const DeviceProperties& said = spec.properties;
    return py::dict{"location"_a = convert(spec.location), "capacity_bytes"_a = said.capacity_bytes,
                    "site"_a = convert(said.site), "read_cost"_a = said.read_cost,
                    "afr"_a = said.afr};
  });
  module.def("spec_text", [](const std::string& location, std::optional<std::uint64_t> capacity,
                             const std::string& site, std::optional<double> read_cost,
                             std::optional<double> afr) {
    const DeviceSpec spec{location, {capacity, site, read_cost, afr}};
    spec.properties.check();
    return convert(spec.text());
  });
}

}  // namespace membership_bindings

void register_membership(py::module_ module) {
  using namespace membership_bindings;
  using Text = const std::string&;
  using Callback = const py::object&;
  bind_specs(module);
  py::class_<MoveOptions>{module, "MoveOptions"}.def(py::init<bool, bool, bool, bool>());
  module.def("list_devices", [](const Store& store) {
    return convert(without_gil([&] { return list_devices(store); }));
  });
  module.def("add", [](Store& store, Text device, const std::optional<std::string>& code,
                       bool allow_weaker) {
    return without_gil(
        [&] { return add_device(store, DeviceSpec::parse(device), {code, allow_weaker}); });
  });
  module.def("update", [](Store& store, Text device, Text changes, bool allow_weaker) {
    const py::gil_scoped_release release;
    set_device(store, device, changes, {allow_weaker});
  });
  module.def("replace", [](Store& store, Text old_device, Text new_device,
                           const MoveOptions& options, Callback observer) {
    return moved(observer, [&](Progress& progress) {
      return replace_device(store, old_device, DeviceSpec::parse(new_device), options, &progress);
    });
  });
  module.def("retire",
             [](Store& store, Text device, const MoveOptions& options, Callback observer) {
               return moved(observer, [&](Progress& progress) {
                 return retire_device(store, device, options, &progress);
               });
             });
  module.def("rebalance", [](Store& store, const MoveOptions& options, Callback observer) {
    return moved(observer,
                 [&](Progress& progress) { return rebalance(store, options, &progress); });
  });
}

}  // namespace shardwell::python
