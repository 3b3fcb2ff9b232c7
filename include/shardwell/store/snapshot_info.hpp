#pragma once

// How reports and listings describe a snapshot.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/core/time.hpp"

namespace shardwell {

/// A warning about one path, from an operation that did the rest of its work.
struct Problem {
  std::string path;     ///< The file or folder concerned.
  std::string message;  ///< A complete message, which can be shown without `path`.
};

/// A gap between the times of two consecutive snapshots of a series.
struct Pause {
  Time from;  ///< The time of the last snapshot before the gap.
  Time to;    ///< The time of the first snapshot after it.

  /// The length of the gap.
  [[nodiscard]] std::int64_t seconds() const noexcept { return to.seconds - from.seconds; }
};

/// How much a backup found at one of its sources.
struct SourceSize {
  std::uint64_t files = 0;       ///< The number of entries, apart from folders.
  std::uint64_t size_bytes = 0;  ///< The total size of the files.
  /// The mount point of the file system that held the source, or empty if that is not known.
  std::string mount_point{};
};

/// The description of a snapshot. Snapshots with the same host, name and paths form a series.
struct Snapshot {
  std::string id;    ///< 32 hexadecimal digits.
  std::string name;  ///< See BackupOptions::name. Several snapshots may share it.
  Time time;         ///< When the backup started, or BackupOptions::time.
  std::string host;  ///< The machine that made the backup, or BackupOptions::host.
  /// The absolute paths that were backed up, or "-" for a stream.
  std::vector<std::string> paths;
  std::map<std::string, std::string> tags;  ///< See BackupOptions::tags.
  std::uint64_t files = 0;                  ///< The number of entries, apart from folders.
  std::uint64_t size_bytes = 0;             ///< The total size of the files, before deduplication.
  /// A logical time that orders the snapshots even if a clock was wrong: the clock's time at the
  /// backup or, if that was not later, a moment after every snapshot that the store had. If it is
  /// not set, `time` gives the order.
  std::optional<Time> taken{};
  /// Whether the caller chose `time`. If not, it was read from the clock.
  bool time_is_given = true;
  /// A recent gap of over a week in the series. Retention allows for its being a jump of the clock.
  std::optional<Pause> pause{};
  /// The size of each source, by absolute path. Only `Store::snapshots` fills this in.
  std::map<std::string, SourceSize> sources{};
  /// The paths of which this snapshot has the last whole copy in its series. Retention keeps a
  /// snapshot that has any. A message is empty if the user need not be told, as when the series has
  /// ended. Only `Store::snapshots` fills this in.
  std::vector<Problem> holds{};
};

}  // namespace shardwell
