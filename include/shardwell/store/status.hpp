#pragma once

// The report of a store's size and health, and the check that turns it into warnings.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/catalog/device_spec.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/dedup/format.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/store/period.hpp"

namespace shardwell {

/// The health, space and properties of one device.
struct DeviceStatus {
  /// A damaged device is present, but has a label or shards that need `scrub` to repair them.
  enum class State : std::uint8_t { kOk, kDamaged, kMissing };

  /// Identifies the device. Its replacement inherits the number, which is otherwise never reused.
  std::size_t number = 0;
  std::string location;          ///< The path or URL where the device was last found.
  State state = State::kOk;      ///< Whether the device is present and free of known damage.
  std::string detail;            ///< What is wrong, or empty if nothing is.
  std::string disk;              ///< Identifies the disk. Devices on one disk fail together.
  std::uint64_t used_bytes = 0;  ///< The size of the store's shards on the device.
  /// The free and total space, limited by the `capacity` property. Not set if neither is known.
  std::optional<DeviceSpace> space;
  DeviceProperties properties;  ///< The properties that the user has stated.
  double read_cost = 1;         ///< The stated read cost, or else the default.
  bool leaving = false;         ///< Whether its retirement or replacement is unfinished.
};

/// The state of one series: the snapshots that share a host, a name and a set or list of paths.
struct SeriesStatus {
  std::string name;
  std::string host;
  std::vector<std::string> paths;
  std::uint64_t snapshots = 0;  ///< How many snapshots the series has.
  std::string latest;           ///< The id of its latest snapshot.
  /// The newest time among its snapshots, ignoring times in the future.
  std::optional<Time> last_backup{};
  /// Whether no more backups are expected: see `Store::end_series`. A series also ends when a later
  /// one of the same host and name covers all its paths.
  bool ended = false;
};

/// A store's size and health. It rests on the devices' listings, and on the damage that reads and
/// scrubs through this STORE folder have met. Only a scrub finds all damage.
struct Status {
  std::string id;               ///< The store's id, in hexadecimal.
  std::string code;             ///< The spec of the code that new data gets.
  std::size_t chunk_bytes = 0;  ///< The mean size of a chunk.
  int format_version = 0;       ///< 1 until `upgrade` has run, in a store of an earlier release.
  ChunkFormat format;           ///< How new content is stored.
  std::vector<DeviceStatus> devices;  ///< Every device, including those that are missing.
  std::uint64_t snapshots = 0;        ///< The number of snapshots.
  std::uint64_t puts = 0;             ///< Puts that have not been released.
  std::uint64_t private_files = 0;    ///< The private files of all users.
  std::uint64_t volumes = 0;          ///< The number of volumes.

  std::uint64_t logical_bytes = 0;       ///< The sum of the sizes of all snapshots and puts.
  std::uint64_t deduplicated_bytes = 0;  ///< The size of all stored chunks, live or not.
  std::uint64_t compressed_bytes = 0;    ///< Their size after compression.
  std::uint64_t stored_bytes = 0;  ///< Their size with parity, on the devices that are present.
  /// How many more bytes fit, after compression and before parity. Not set if no limit is known.
  std::optional<std::uint64_t> usable_bytes;

  /// How many more devices can be lost, whichever they are, without losing any data. It is -1 if
  /// some data is unreadable already.
  int survives_devices = 0;
  int survives_disks = 0;   ///< The same, counting the devices on one disk as one.
  int survives_sites = 0;   ///< The same for whole sites.
  int survives_shards = 0;  ///< The same for damaged shards of one stripe.

  /// The estimated chance of losing any data within a year, given the store's present health. For
  /// an empty store, it is the chance for data that is written now.
  double yearly_loss = 0;
  /// The assumptions behind `yearly_loss`, one sentence each.
  std::vector<std::string> loss_assumptions{};

  bool encrypted = false;  ///< Whether the store is encrypted.
  /// A sentence for each sign of a rollback (a catalog or volume that is older than this STORE
  /// folder has seen), and one if a removed key has not been erased yet.
  std::vector<std::string> security_warnings{};
  std::optional<Time> first_backup;  ///< The time of the oldest snapshot.
  std::optional<Time> last_backup;   ///< The newest `last_backup` of any series.
  std::optional<Time> last_scrub;    ///< The last scrub through this STORE folder.
  std::optional<Time> first_write;   ///< When the oldest remaining arena was written.
  /// A sentence for each snapshot, put or volume that is known to be lost, and for each reason to
  /// distrust this STORE folder's record of damage and scrubs.
  std::vector<std::string> damage_warnings{};
  std::vector<SeriesStatus> series{};  ///< Every series of snapshots.
  /// A sentence for each source that the latest snapshot of its series lacks, and for each sign of
  /// a wrong clock.
  std::vector<std::string> series_warnings{};
  /// Whether the store was opened without its password. What it holds is then unknown: the counts,
  /// the sizes before coding, the times of backups and the series are left empty.
  bool locked = false;
  /// When data was last added, or a backup or any other root through this STORE folder.
  std::optional<Time> last_write{};
};

/// The thresholds of `check_status`. An age that is not set is not checked.
struct StatusLimits {
  /// How old the last backup of each series may be, unless the series has ended. In a locked store,
  /// how old Status::last_write may be.
  std::optional<Period> max_backup_age = Period{.days = 2};
  /// How old the last scrub may be.
  std::optional<Period> max_scrub_age = Period{.days = 35};
  double min_free = 0.1;  ///< The fraction of each device that should be free.
};

/// Returns a sentence for each thing that needs attention: the warnings in `status`, devices that
/// are missing, damaged, leaving or nearly full, and overdue backups and scrubs. The result is
/// empty if all is well. It reads only `status` and the clock.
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
  if (status.locked) {
    check_age("write", status.last_write, limits.max_backup_age,
              ". Without the password, another machine's backup shows only if it added data");
  } else if (status.snapshots + status.puts + status.private_files + status.volumes == 0) {
    // A store that holds only puts, private files or volumes is not expected to have backups.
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
