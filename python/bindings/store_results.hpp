#pragma once

// The store's results as plain dicts, from which the package builds its dataclasses.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "store_device.hpp"
#include "support.hpp"

namespace shardwell::python::results {

using namespace py::literals;

inline py::object convert(const std::string& text) { return to_text(text); }

/// Nanoseconds, which may be more than 64 bits.
inline py::object convert(const Time& time) {
  return py::int_{time.seconds} * py::int_{1'000'000'000} + py::int_{time.nanoseconds};
}

inline py::object convert(const std::optional<Time>& time) {
  return time ? convert(*time) : py::none{};
}

template <class Item>
py::list convert(const std::vector<Item>& items);

inline py::dict convert(const Problem& problem) {
  return py::dict{"path"_a = convert(problem.path), "message"_a = convert(problem.message)};
}

inline py::dict convert(const Snapshot& snapshot) {
  const py::dict tags;
  for (const auto& [key, value] : snapshot.tags) tags[convert(key)] = convert(value);
  return py::dict{"id"_a = snapshot.id,
                  "name"_a = convert(snapshot.name),
                  "time"_a = convert(snapshot.time),
                  "host"_a = convert(snapshot.host),
                  "paths"_a = convert(snapshot.paths),
                  "tags"_a = tags,
                  "files"_a = snapshot.files,
                  "size_bytes"_a = snapshot.size_bytes};
}

inline py::dict convert(const BackupReport& report) {
  return py::dict{**convert(static_cast<const Snapshot&>(report)),
                  "files_unchanged"_a = report.files_unchanged,
                  "read_bytes"_a = report.read_bytes,
                  "new_bytes"_a = report.new_bytes,
                  "stored_bytes"_a = report.stored_bytes,
                  "problems"_a = convert(report.problems),
                  "missing_devices"_a = convert(report.missing_devices)};
}

inline py::dict convert(const BackupPreview& preview) {
  return py::dict{"files"_a = preview.files, "size_bytes"_a = preview.size_bytes,
                  "to_read"_a = convert(preview.to_read), "read_bytes"_a = preview.read_bytes,
                  "problems"_a = convert(preview.problems)};
}

inline py::dict convert(const RestoreReport& report) {
  return py::dict{"snapshot"_a = report.snapshot, "files"_a = report.files,
                  "size_bytes"_a = report.size_bytes, "problems"_a = convert(report.problems)};
}

inline py::dict convert(const CopyReport& report) {
  return py::dict{"copied"_a = convert(report.copied),
                  "puts"_a = report.puts,
                  "skipped"_a = report.skipped,
                  "new_bytes"_a = report.new_bytes,
                  "stored_bytes"_a = report.stored_bytes,
                  "volumes_left_out"_a = convert(report.volumes_left_out),
                  "volumes"_a = convert(report.volumes)};
}

inline py::dict convert(const Entry& entry) {
  static constexpr std::array kTypes{"file",   "folder",      "symlink",     "fifo",
                                     "socket", "char-device", "block-device"};
  const py::dict attributes;
  for (const auto& [key, value] : entry.attributes) attributes[convert(key)] = py::bytes{value};
  return py::dict{"path"_a = convert(entry.path),
                  "type"_a = kTypes.at(static_cast<std::size_t>(entry.type)),
                  "size_bytes"_a = entry.size_bytes,
                  "mode"_a = entry.mode,
                  "uid"_a = entry.uid,
                  "gid"_a = entry.gid,
                  "mtime_ns"_a = convert(entry.modified),
                  "link_target"_a = convert(entry.link_target),
                  "device_major"_a = entry.device_major,
                  "device_minor"_a = entry.device_minor,
                  "link_group"_a = entry.link_group,
                  "attributes"_a = attributes};
}

inline py::dict convert(const Change& change) {
  static constexpr std::array kKinds{"added", "removed", "content", "metadata"};
  return py::dict{"kind"_a = kKinds.at(static_cast<std::size_t>(change.kind)),
                  "entry"_a = convert(change.entry)};
}

inline py::dict convert(const Match& match) {
  return py::dict{"snapshot"_a = match.snapshot, "entry"_a = convert(match.entry)};
}

inline py::dict convert(const Verdict& verdict) {
  return py::dict{"snapshot"_a = convert(verdict.snapshot), "reasons"_a = convert(verdict.reasons),
                  "warnings"_a = convert(verdict.warnings)};
}

inline py::dict convert(const GcReport& report) {
  return py::dict{"arenas_deleted"_a = report.arenas_deleted,
                  "arenas_repacked"_a = report.arenas_repacked,
                  "arenas_spared"_a = report.arenas_spared,
                  "arenas_without_room"_a = report.arenas_without_room,
                  "deleted_bytes"_a = report.deleted_bytes,
                  "written_bytes"_a = report.written_bytes,
                  "retained_bytes"_a = report.retained_bytes,
                  "freed_bytes"_a = report.freed_bytes()};
}

inline py::dict convert(const DeviceStatus& device) {
  static constexpr std::array kStates{"ok", "damaged", "missing"};
  const auto of_space = [&](std::uint64_t DeviceSpace::* field) -> py::object {
    return device.space ? py::cast((*device.space).*field) : py::none{};
  };
  return py::dict{"number"_a = device.number,
                  "location"_a = convert(device.location),
                  "state"_a = kStates.at(static_cast<std::size_t>(device.state)),
                  "detail"_a = convert(device.detail),
                  "disk"_a = convert(device.disk),
                  "used_bytes"_a = device.used_bytes,
                  "free_bytes"_a = of_space(&DeviceSpace::free_bytes),
                  "total_bytes"_a = of_space(&DeviceSpace::total_bytes),
                  "capacity_bytes"_a = device.properties.capacity_bytes,
                  "site"_a = convert(device.properties.site),
                  "read_cost"_a = device.read_cost,
                  "afr"_a = device.properties.afr,
                  "leaving"_a = device.leaving};
}

inline py::dict convert(const SeriesStatus& series) {
  return py::dict{"name"_a = convert(series.name),   "host"_a = convert(series.host),
                  "paths"_a = convert(series.paths), "snapshots"_a = series.snapshots,
                  "latest"_a = series.latest,        "last_backup"_a = convert(series.last_backup),
                  "ended"_a = series.ended};
}

inline py::dict convert(const Status& status) {
  return py::dict{"id"_a = status.id,
                  "code"_a = status.code,
                  "chunk_bytes"_a = status.chunk_bytes,
                  "devices"_a = convert(status.devices),
                  "snapshots"_a = status.snapshots,
                  "puts"_a = status.puts,
                  "private_files"_a = status.private_files,
                  "volumes"_a = status.volumes,
                  "logical_bytes"_a = status.logical_bytes,
                  "deduplicated_bytes"_a = status.deduplicated_bytes,
                  "compressed_bytes"_a = status.compressed_bytes,
                  "stored_bytes"_a = status.stored_bytes,
                  "usable_bytes"_a = status.usable_bytes,
                  "survives_sites"_a = status.survives_sites,
                  "survives_devices"_a = status.survives_devices,
                  "survives_disks"_a = status.survives_disks,
                  "survives_shards"_a = status.survives_shards,
                  "yearly_loss"_a = status.yearly_loss,
                  "loss_assumptions"_a = convert(status.loss_assumptions),
                  "encrypted"_a = status.encrypted,
                  "series"_a = convert(status.series),
                  "first_backup"_a = convert(status.first_backup),
                  "last_backup"_a = convert(status.last_backup),
                  "last_scrub"_a = convert(status.last_scrub)};
}

template <class Item>
py::list convert(const std::vector<Item>& items) {
  py::list converted;
  for (const Item& item : items) converted.append(convert(item));
  return converted;
}

/// A function that gives the cursor's next few items, and an empty list after the last.
template <class Open>
py::cpp_function batches(Open open) {
  return py::cpp_function{[next = destroyed_without_gil(without_gil(open))] {
    constexpr std::size_t kBatchItems = 256;
    return convert(without_gil([&] {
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

}  // namespace shardwell::python::results
