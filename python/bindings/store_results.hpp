#pragma once

// The results that more than one of the store's bindings return. results.hpp has the mechanism.

#include <array>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "results.hpp"
#include "shardwell/archive/store.hpp"
#include "store_device.hpp"
#include "support.hpp"

namespace shardwell::python {

inline void describe(PythonResult& result, const Problem& problem) {
  result.set("Problem", {{"path", problem.path}, {"message", problem.message}});
}

inline void describe(PythonResult& result, const Snapshot& snapshot) {
  result.set("Snapshot", {{"id", snapshot.id},
                          {"name", snapshot.name},
                          {"time", snapshot.time},
                          {"host", snapshot.host},
                          {"paths", snapshot.paths},
                          {"tags", snapshot.tags},
                          {"files", snapshot.files},
                          {"size_bytes", snapshot.size_bytes}});
}

inline void describe(PythonResult& result, const BackupReport& report) {
  describe(result, static_cast<const Snapshot&>(report));
  result.set("BackupReport", {{"files_unchanged", report.files_unchanged},
                              {"read_bytes", report.read_bytes},
                              {"new_bytes", report.new_bytes},
                              {"stored_bytes", report.stored_bytes},
                              {"problems", report.problems},
                              {"missing_devices", report.missing_devices}});
}

inline void describe(PythonResult& result, const RestoreReport& report) {
  result.set("RestoreReport", {{"snapshot", report.snapshot},
                               {"files", report.files},
                               {"size_bytes", report.size_bytes},
                               {"problems", report.problems}});
}

inline void describe(PythonResult& result, const Entry& entry) {
  static constexpr std::array kTypes{"file",   "folder",      "symlink",     "fifo",
                                     "socket", "char-device", "block-device"};
  // Python does this arithmetic, because the result may need more than 64 bits.
  const py::object mtime_ns = py::int_{entry.modified.seconds} * py::int_{1'000'000'000} +
                              py::int_{entry.modified.nanoseconds};
  const py::dict attributes;
  for (const auto& [key, value] : entry.attributes) attributes[to_text(key)] = py::bytes{value};
  result.set("Entry", {{"path", entry.path},
                       {"type", kTypes.at(static_cast<std::size_t>(entry.type))},
                       {"size_bytes", entry.size_bytes},
                       {"mode", entry.mode},
                       {"uid", entry.uid},
                       {"gid", entry.gid},
                       {"mtime_ns", mtime_ns},
                       {"link_target", entry.link_target},
                       {"device_major", entry.device_major},
                       {"device_minor", entry.device_minor},
                       {"link_group", entry.link_group},
                       {"attributes", attributes}});
}

inline void describe(PythonResult& result, const Change& change) {
  static constexpr std::array kKinds{"added", "removed", "content", "metadata"};
  result.set("Change",
             {{"kind", kKinds.at(static_cast<std::size_t>(change.kind))}, {"entry", change.entry}});
}

inline void describe(PythonResult& result, const DeviceStatus& device) {
  static constexpr std::array kStates{"ok", "damaged", "missing"};
  const std::optional<DeviceSpace>& space = device.space;
  result.set("DeviceStatus",
             {{"number", device.number},
              {"location", device.location},
              {"state", kStates.at(static_cast<std::size_t>(device.state))},
              {"detail", device.detail},
              {"disk", device.disk},
              {"used_bytes", device.used_bytes},
              {"free_bytes", space ? std::optional{space->free_bytes} : std::nullopt},
              {"total_bytes", space ? std::optional{space->total_bytes} : std::nullopt},
              {"capacity_bytes", device.properties.capacity_bytes},
              {"site", device.properties.site},
              {"read_cost", device.read_cost},
              {"afr", device.properties.afr},
              {"leaving", device.leaving}});
}

/// Wraps the cursor that `open()` returns in a Python function. Each call returns a list of the
/// next few items, so that the GIL is not released for each one. The list is empty at the end.
template <class Open>
py::cpp_function batches(Open open) {
  return py::cpp_function{[next = destroyed_without_gil(without_gil(open))] {
    constexpr std::size_t kBatchItems = 256;
    return to_python(without_gil([&] {
      std::vector<typename decltype((*next)())::value_type> items;
      while (items.size() < kBatchItems) {
        auto item = (*next)();
        if (!item) break;
        items.push_back(std::move(*item));
      }
      return items;
    }));
  }};
}

}  // namespace shardwell::python
