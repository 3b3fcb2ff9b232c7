#pragma once

// The definition of the function in store/prometheus.hpp.

#include <cstddef>
#include <optional>
#include <string>

#include "shardwell/hash/detail/xxh3.hpp"
#include "shardwell/store/detail/gauges.hpp"
#include "shardwell/store/prometheus.hpp"

namespace shardwell {
namespace detail {

inline void add_device_gauges(Gauges& gauges, const DeviceStatus& device) {
  using State = DeviceStatus::State;
  const std::string labels = metric_label("device", std::to_string(device.number)) + "," +
                             metric_label("location", device.location);
  gauges.add("device_present", "Whether the device can be reached.",
             device.state != State::kMissing, labels);
  gauges.add("device_damaged", "Whether the device needs scrub --repair.",
             device.state == State::kDamaged, labels);
  if (device.state == State::kMissing) return;
  gauges.add("device_used_bytes", "The store's shards on the device.", device.used_bytes, labels);
  if (!device.space) return;
  gauges.add("device_free_bytes", "The device's free space.", device.space->free_bytes, labels);
  gauges.add("device_size_bytes", "The device's size.", device.space->total_bytes, labels);
}

inline void add_series_gauges(Gauges& gauges, const SeriesStatus& series) {
  constexpr std::size_t kMostPathsBytes = 256;
  std::string paths;
  for (const std::string& path : series.paths) paths += (paths.empty() ? "" : " ") + path;
  // The labels must still tell this series from every other.
  if (paths.size() > kMostPathsBytes && series.paths.size() > 1)
    paths = series.paths.front() + " and others " + std::to_string(xxh3(as_block(paths)));
  const std::string labels = metric_label("host", series.host) + "," +
                             metric_label("name", series.name) + "," + metric_label("paths", paths);
  gauges.add("series_snapshots", "The snapshots in the series.", series.snapshots, labels);
  gauges.add("series_ended", "Whether no more backups are due.", series.ended, labels);
  if (!series.last_backup) return;
  gauges.add("series_last_backup_timestamp_seconds", "The time of the series' last backup.",
             series.last_backup->seconds, labels);
}

inline void add_content_gauges(Gauges& gauges, const Status& status) {
  gauges.add("snapshots", "The number of snapshots.", status.snapshots);
  gauges.add("puts", "The number of puts.", status.puts);
  gauges.add("private_files", "The number of private files.", status.private_files);
  gauges.add("volumes", "The number of volumes.", status.volumes);
  gauges.add("logical_bytes", "The size of all snapshots and puts.", status.logical_bytes);
  gauges.add("deduplicated_bytes", "The size after deduplication.", status.deduplicated_bytes);
  gauges.add("compressed_bytes", "The size after compression.", status.compressed_bytes);
  for (const SeriesStatus& series : status.series) add_series_gauges(gauges, series);
}

}  // namespace detail

SHARDWELL_INLINE std::string prometheus_text(const Status& status, const StatusLimits& limits) {
  using detail::metric_label;
  detail::Gauges gauges{"shardwell_", metric_label("store", status.id)};
  const auto add_time = [&](const char* name, const char* help, const std::optional<Time>& time) {
    if (time) gauges.add(name, help, time->seconds);
  };
  const auto add_margin = [&](const char* unit, int losses) {
    gauges.add("survives", "The further losses that all data survives, or -1 if some is lost.",
               losses, metric_label("of", unit));
  };
  gauges.add("info", "The code that new data gets.", 1, metric_label("code", status.code));
  gauges.add("findings", "How many things need attention.", check_status(status, limits).size());
  gauges.add("encrypted", "Whether the store is encrypted.", status.encrypted);
  gauges.add("locked", "Whether these were taken without the password.", status.locked);
  gauges.add("stored_bytes", "The size on the devices, with parity.", status.stored_bytes);
  if (status.usable_bytes)
    gauges.add("usable_bytes", "How much more compressed data fits.", *status.usable_bytes);
  gauges.add("yearly_loss_ratio", "The chance of losing data within a year.", status.yearly_loss);
  add_margin("devices", status.survives_devices);
  add_margin("disks", status.survives_disks);
  add_margin("sites", status.survives_sites);
  add_margin("shards", status.survives_shards);
  add_time("last_backup_timestamp_seconds", "The time of the last backup.", status.last_backup);
  add_time("last_write_timestamp_seconds", "The time of the last write.", status.last_write);
  add_time("last_scrub_timestamp_seconds", "The time of the last scrub.", status.last_scrub);
  for (const DeviceStatus& device : status.devices) detail::add_device_gauges(gauges, device);
  if (!status.locked) detail::add_content_gauges(gauges, status);
  return gauges.text();
}

}  // namespace shardwell
