#pragma once

// Snapshots, and the options and results of making and restoring them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/time.hpp"

namespace shardwell {

/// Something that was skipped or is not as it should be, while the rest of the work was done.
struct Problem {
  std::string path;
  std::string message;  ///< Complete in itself.
};

/// A time in which a series had no snapshot, by the clock.
struct Pause {
  Time from;
  Time to;

  [[nodiscard]] std::int64_t seconds() const noexcept { return to.seconds - from.seconds; }
};

/// How much a backup found at one of its sources.
struct SourceSize {
  std::uint64_t files = 0;
  std::uint64_t size_bytes = 0;
  std::string mount_point{};  ///< Of the file system that it was on. Empty if that is not known.
};

struct Snapshot {
  std::string id;  ///< 32 hexadecimal digits.
  std::string name;
  Time time;
  std::string host;
  std::vector<std::string> paths;  ///< What was backed up: absolute, or "-" for a stream.
  std::map<std::string, std::string> tags;
  std::uint64_t files = 0;  ///< Everything but folders.
  std::uint64_t size_bytes = 0;
  /// When it was taken, moved on as far as needed to follow every snapshot that the store had then.
  /// Unlike `time`, it gives their order whatever the clock said. Without it, `time` is used.
  std::optional<Time> taken{};
  bool time_is_given = true;  ///< Whether `time` was chosen, and not read from the clock.
  /// A recent pause of over a week in its series, which may have been a jump of the clock.
  std::optional<Pause> pause{};
  /// Only `Store::snapshots` fills in the last two. The sources are by their absolute paths.
  std::map<std::string, SourceSize> sources{};
  /// What it has the last whole copy of, in its series. Retention keeps a snapshot that has any.
  /// A message is empty if there is no need to tell the user, as when the series has ended.
  std::vector<Problem> holds{};
};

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

struct CopyOptions {
  /// Allow a destination that is not encrypted, though the source is.
  bool decrypt = false;
};

struct CopyReport {
  std::vector<Snapshot> copied;  ///< With their ids in the destination.
  std::uint64_t puts = 0;        ///< Copied as well.
  std::uint64_t skipped = 0;     ///< Snapshots and puts that it had already.
  std::uint64_t new_bytes = 0;
  std::uint64_t stored_bytes = 0;
  /// The store's volumes, if only some snapshots were asked for.
  std::vector<std::string> volumes_left_out{};
  std::vector<std::string> volumes{};  ///< Those that were copied, or brought up to date.
};

}  // namespace shardwell
