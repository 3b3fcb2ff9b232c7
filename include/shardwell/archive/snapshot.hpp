#pragma once

// The options and results of making and restoring snapshots.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell {

struct BackupOptions {
  /// By default the last part of the path. Snapshots may share a name, and it then means the
  /// newest.
  std::string name{};
  std::map<std::string, std::string> tags{};
  /// Lines of a gitignore file that would sit in each of the paths. One may also spell the way to a
  /// path: from the working folder, the root, or another folder above it.
  std::vector<std::string> exclude{};
  /// Keep a folder on which another file system is mounted, but not what is in it.
  bool one_file_system = false;
  /// Read every file, and compare each duplicate chunk with the stored one byte by byte. A stored
  /// chunk that is lost is stored again, which also heals the older snapshots that need it.
  bool compare_by_value = false;
  /// Go on even if so many devices are missing that new data would not survive one more loss.
  bool allow_unprotected = false;
  /// Go through the source a second time, meanwhile, to give the Progress a total.
  bool estimate_total = false;
  /// The snapshot's time; by default when the backup starts.
  std::optional<Time> time{};
};

struct BackupReport : Snapshot {
  std::uint64_t files_unchanged = 0;  ///< Known by their times and inodes, and not read.
  std::uint64_t read_bytes = 0;
  std::uint64_t new_bytes = 0;     ///< What was left after deduplication.
  std::uint64_t stored_bytes = 0;  ///< What that took on the devices, compressed and with parity.
  std::vector<Problem> problems;
  std::vector<std::string> missing_devices;  ///< Their locations.
};

/// What a backup would do.
struct BackupPreview {
  std::uint64_t files = 0;
  std::uint64_t size_bytes = 0;
  std::vector<std::string> to_read;  ///< The files that are new or changed.
  std::uint64_t read_bytes = 0;
  std::vector<Problem> problems;
};

/// Fills the start of its argument and returns how much: zero at the end, or nothing if there is
/// none yet and it should be asked again. If it throws, no snapshot is made.
using StreamReader = std::function<std::optional<std::size_t>(MutableBlock)>;

struct RestoreOptions {
  /// Restore only this part of the snapshot.
  std::string path{};
  /// Replace what is in the way, except a folder that is not empty. Other files are left alone.
  bool overwrite = false;
  /// More parts. With several in all, the target stands for the top of the snapshot, and each part
  /// goes to its place below that.
  std::vector<std::string> paths{};
};

struct RestoreReport {
  std::string snapshot;  ///< Its id.
  std::uint64_t files = 0;
  std::uint64_t size_bytes = 0;
  /// Attributes and special files that this user or this file system cannot have.
  std::vector<Problem> problems;
};

}  // namespace shardwell
