#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/catalog/device_spec.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/store/period.hpp"

namespace shardwell {

struct DeviceStatus {
  enum class State : std::uint8_t { kOk, kDamaged, kMissing };

  std::size_t number = 0;  ///< A replacement gets the same, and no other device ever does.
  std::string location;
  State state = State::kOk;
  std::string detail;  ///< What is wrong, if anything is.
  std::string disk;    ///< Devices on one disk fail together.
  std::uint64_t used_bytes = 0;
  std::optional<DeviceSpace> space;  ///< Within its capacity, if it has one.
  DeviceProperties properties;
  double read_cost = 1;  ///< As stated, or by default.
  bool leaving = false;  ///< Its retirement or replacement is not finished.
};

/// The snapshots of one host, name and set of paths.
struct SeriesStatus {
  std::string name;
  std::string host;
  std::vector<std::string> paths;
  std::uint64_t snapshots = 0;
  std::string latest;                 ///< That snapshot's id.
  std::optional<Time> last_backup{};  ///< A time in the future does not count.
  /// No more backups are expected: see `Store::end_series`. A series also ends when a later one of
  /// the same host and name takes in all its paths.
  bool ended = false;
};

/// A store's size and health, from listings and from the damage that reads and scrubs through this
/// STORE have met. Only a scrub reads everything.
struct Status {
  std::string id;
  std::string code;
  std::size_t chunk_bytes = 0;
  std::vector<DeviceStatus> devices;
  std::uint64_t snapshots = 0;
  std::uint64_t puts = 0;
  std::uint64_t private_files = 0;  ///< Of all users.
  std::uint64_t volumes = 0;

  std::uint64_t logical_bytes = 0;       ///< All snapshots and puts, added up.
  std::uint64_t deduplicated_bytes = 0;  ///< Each chunk once, until gc removes it.
  std::uint64_t compressed_bytes = 0;
  std::uint64_t stored_bytes = 0;  ///< With parity, on the devices that are present.
  /// How many more bytes fit, after compression and before parity. Nothing if no limit is known.
  std::optional<std::uint64_t> usable_bytes;

  /// How many more devices may be lost, whichever they are, before the weakest object is. -1 if
  /// one is unreadable already.
  int survives_devices = 0;
  int survives_disks = 0;   ///< The same, counting the devices on one disk as one.
  int survives_sites = 0;   ///< The same for whole sites.
  int survives_shards = 0;  ///< How many more damaged copies of one stripe it survives.

  /// The estimated chance of losing any data within a year, from the store's present health. For an
  /// empty store, that of data written now.
  double yearly_loss = 0;
  std::vector<std::string> loss_assumptions{};  ///< What that rests on, in words.

  bool encrypted = false;
  /// Of a catalog or volume that is older than this STORE has seen, or a removed key not yet
  /// erased.
  std::vector<std::string> security_warnings{};
  std::optional<Time> first_backup;  ///< Of the snapshots that are left.
  std::optional<Time> last_backup;
  std::optional<Time> last_scrub;   ///< Through this STORE.
  std::optional<Time> first_write;  ///< When the oldest arena that is still there was written.
  /// A sentence for each snapshot, put or volume that is known to be lost, and for each reason not
  /// to trust what this STORE remembers of damage and scrubs.
  std::vector<std::string> damage_warnings{};
  std::vector<SeriesStatus> series{};
  /// A sentence for each source that its latest snapshot lacks, and each sign of a wrong clock.
  std::vector<std::string> series_warnings{};
};

struct StatusLimits {
  std::optional<Period> max_backup_age = Period{.days = 2};
  std::optional<Period> max_scrub_age = Period{.days = 35};
  double min_free = 0.1;  ///< The fraction of each device that should be free.
};

/// A sentence for each thing that needs attention; none if all is well.
inline std::vector<std::string> check_status(const Status& status,
                                             const StatusLimits& limits = {}) {
  std::vector<std::string> findings = status.security_warnings;
  for (const auto* more : {&status.damage_warnings, &status.series_warnings}) {
    findings.insert(findings.end(), more->begin(), more->end());
  }
  if (status.survives_devices < 0) findings.emplace_back("some data cannot be read");
  for (const DeviceStatus& device : status.devices) {
    const std::string name =
        "device " + std::to_string(device.number) + " (" + device.location + ")";
    if (device.state != DeviceStatus::State::kOk) {
      const bool missing = device.state == DeviceStatus::State::kMissing;
      findings.push_back(name + (missing ? " is missing: " : " is damaged: ") + device.detail);
    }
    if (device.leaving) {
      findings.push_back(name + " is still leaving. Run device replace or device retire again");
    } else if (device.space &&
               static_cast<double>(device.space->free_bytes) <
                   limits.min_free * static_cast<double>(device.space->total_bytes)) {
      findings.push_back(name + " is low on space");
    }
  }
  const auto check_age = [&](const std::string& what, const std::optional<Time>& last,
                             const std::optional<Period>& limit, const std::string& advice = "") {
    if (!limit) return;
    if (!last) return findings.push_back("there has been no " + what + advice);
    if (*last >= limit->before(detail::now())) return;
    const std::int64_t hours = (detail::now().seconds - last->seconds) / 3600;
    findings.push_back(
        "the last " + what + " was " +
        (hours < 48 ? std::to_string(hours) + " hours" : std::to_string(hours / 24) + " days") +
        " ago" + advice);
  };
  // A store that holds only other things is not one for backups.
  if (status.snapshots + status.puts + status.private_files + status.volumes == 0) {
    check_age("backup", std::nullopt, limits.max_backup_age);
  }
  for (const SeriesStatus& series : status.series) {
    if (series.ended || !series.last_backup) continue;
    if (status.series.size() == 1) {
      check_age("backup", series.last_backup, limits.max_backup_age);
    } else {
      check_age(
          "backup of " + series.name + " on " + series.host, series.last_backup,
          limits.max_backup_age,
          ". If no more are due, run: shardwell end-series STORE " + series.latest.substr(0, 8));
    }
  }
  // A store that is younger than the limit is not overdue for its first scrub.
  const Time oldest = std::min(status.first_backup.value_or(detail::now()),
                               status.first_write.value_or(detail::now()));
  if (limits.max_scrub_age &&
      (status.last_scrub || oldest < limits.max_scrub_age->before(detail::now()))) {
    check_age("scrub", status.last_scrub, limits.max_scrub_age);
  }
  return findings;
}

}  // namespace shardwell
