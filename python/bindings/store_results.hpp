#pragma once

// The results that more than one of the store's bindings return. results.hpp has the mechanism.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "results.hpp"
#include "shardwell/archive/store.hpp"
#include "shardwell/image/options.hpp"
#include "store_device.hpp"
#include "support.hpp"

namespace shardwell::python {

/// A time as Python passes it: seconds and nanoseconds.
using Moment = std::pair<std::int64_t, std::uint32_t>;
using GivenTime = std::optional<Moment>;

inline std::optional<Time> time_of(const GivenTime& time) {
  return time ? std::optional{Time{time->first, time->second}} : std::nullopt;
}

SHARDWELL_RESULT(DeployedTarget, path, resumed, written_bytes, unchanged_bytes);
SHARDWELL_RESULT(Problem, path, message);
SHARDWELL_RESULT(Snapshot, id, name, time, host, paths, tags, files, size_bytes);

inline void describe(PythonResult& result, const BackupReport& report) {
  describe(result, static_cast<const Snapshot&>(report));
  result.set("BackupReport", {SHARDWELL_MEMBERS(report, files_unchanged, read_bytes, new_bytes,
                                                stored_bytes, problems, missing_devices)});
}

inline void describe(PythonResult& result, const GcReport& report) {
  result.set("GcReport",
             {SHARDWELL_MEMBERS(report, arenas_deleted, arenas_repacked, arenas_spared,
                                arenas_without_room, versions_dropped, deleted_bytes, written_bytes,
                                retained_bytes, purged, remains, reminders),
              {"freed_bytes", report.freed_bytes()}});
}

inline void describe(PythonResult& result, const ChunkFormat& format) {
  static constexpr std::array kChunkers{"gear", "fixed", "minimum"};
  result.set("ChunkFormat", {SHARDWELL_MEMBERS(format, compression, deltas),
                             {"chunker", kChunkers.at(static_cast<std::size_t>(format.chunker))}});
}

/// The fields of a ChunkFormat that the caller has given.
using GivenFormat =
    std::tuple<std::optional<std::uint8_t>, std::optional<int>, std::optional<bool>>;

inline UpgradeOptions to_options(const GivenFormat& given) {
  const auto& [chunker, compression, deltas] = given;
  return {chunker ? std::optional{ChunkAlgorithm{*chunker}} : std::nullopt, compression, deltas};
}

inline const char* name_of(FileType type) {
  static constexpr std::array kTypes{"file",   "folder",      "symlink",     "fifo",
                                     "socket", "char-device", "block-device"};
  return kTypes.at(static_cast<std::size_t>(type));
}

inline void describe(PythonResult& result, const RestoreAction& action) {
  static constexpr std::array kKinds{"write", "replace", "fix", "delete"};
  result.set("RestoreAction", {{"kind", kKinds.at(static_cast<std::size_t>(action.kind))},
                               {"type", name_of(action.type)},
                               SHARDWELL_MEMBERS(action, path, size_bytes)});
}

SHARDWELL_RESULT(RestoreReport, snapshot, files, size_bytes, problems, written, replaced, fixed,
                 unchanged, deleted, spared, actions, emptied_sources);

inline void describe(PythonResult& result, const Entry& entry) {
  // Python does this arithmetic, because the result may need more than 64 bits.
  const py::object mtime_ns = py::int_{entry.modified.seconds} * py::int_{1'000'000'000} +
                              py::int_{entry.modified.nanoseconds};
  const py::dict attributes;
  for (const auto& [key, value] : entry.attributes) attributes[to_text(key)] = py::bytes{value};
  result.set("Entry", {SHARDWELL_MEMBERS(entry, path, size_bytes, mode, uid, gid, link_target,
                                         device_major, device_minor, link_group),
                       {"type", name_of(entry.type)},
                       {"mtime_ns", mtime_ns},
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
  result.set(
      "DeviceStatus",
      {SHARDWELL_MEMBERS(device, number, location, detail, disk, used_bytes, read_cost, leaving),
       SHARDWELL_MEMBERS(device.properties, capacity_bytes, site, afr),
       {"state", kStates.at(static_cast<std::size_t>(device.state))},
       {"free_bytes", space ? std::optional{space->free_bytes} : std::nullopt},
       {"total_bytes", space ? std::optional{space->total_bytes} : std::nullopt}});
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

/// Wraps the Python function `read(size)`, which the caller keeps alive. Call it without the GIL.
inline StreamReader stream_reader(Callback read) {
  return [&read](MutableBlock out) {
    const py::gil_scoped_acquire acquire;
    const Borrowed piece{read(out.size()), "what the stream gives"};
    if (piece.bytes().size() <= out.size()) detail::copy_bytes(piece.bytes(), out);
    return std::optional{piece.bytes().size()};
  };
}

/// Runs `read(sink, progress)` without the GIL, with a sink that calls `write` and `observer`.
/// `counts_after` says that `read` adds a block to its progress once the sink has returned.
template <class Read>
auto read_to(Callback write, Callback observer, Read read, bool counts_after = true) {
  const py::gil_scoped_release release;
  Progress progress;
  const auto sink = [&](Block bytes) {
    const py::gil_scoped_acquire acquire;
    write(py::bytes{as_text(bytes)});
    if (!observer.is_none())
      observer(progress.done() + (counts_after ? bytes.size() : 0), progress.total());
  };
  return read(sink, &progress);
}

/// Binds what FileReader and ContentReader have in common.
template <class Reader>
py::class_<Reader> bind_reader(const py::module_& module, const char* name) {
  py::class_<Reader> type{module, name, DestroyedWithoutGil{}};
  type.def("size_bytes", &Reader::size_bytes);
  type.def("read", [](const Reader& file, std::uint64_t offset, std::uint64_t size_bytes) {
    const NewBytes out{
        std::min(size_bytes, file.size_bytes() - std::min(offset, file.size_bytes()))};
    without_gil([&] { return file.read(offset, out.contents); });
    return out.object;
  });
  type.def("read_into", [](const Reader& file, std::uint64_t offset, const py::object& out) {
    const Borrowed borrowed{out, "the destination", Borrowed::Access::kWrite};
    return without_gil([&] { return file.read(offset, borrowed.bytes()); });
  });
  return type;
}

}  // namespace shardwell::python
