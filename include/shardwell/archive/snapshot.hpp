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
#include "shardwell/core/stream.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/os/file_type.hpp"
#include "shardwell/store/snapshot_filter.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell {

/// The options of `Store::backup` and its variants.
struct BackupOptions {
  /// The snapshot's name, by default the last part of the path. Snapshots may share a name, which
  /// then means the latest of them.
  std::string name{};
  /// Keys and values to record in the snapshot. Retention can keep snapshots by tag.
  std::map<std::string, std::string> tags{};
  /// What to leave out, as the lines of a gitignore file in each of the paths. A pattern may also
  /// name a path as seen from the working folder, the root, or another folder above that path.
  std::vector<std::string> exclude{};
  /// Keeps a folder on which another file system is mounted, but not what is in it.
  bool one_file_system = false;
  /// Reads every file, and compares each duplicate chunk with the stored one byte by byte. A stored
  /// chunk that is lost is stored again, which also heals the older snapshots that need it.
  bool compare_by_value = false;
  /// Backs up even if so many devices are missing that new data would not survive one more loss.
  bool allow_unprotected = false;
  /// Walks the source a second time, in parallel, to give the Progress a total.
  bool estimate_total = false;
  /// The snapshot's time; by default when the backup starts.
  std::optional<Time> time{};
  /// The machine that the snapshot is said to be of; by default this one's host name. Give it where
  /// that name changes, as in a container, so that the backups stay one series.
  std::string host{};
  /// Leaves out what is in each folder that has an entry of one of these names, but for that entry.
  /// As in restic, "NAME:TEXT" asks for a file that starts with TEXT.
  std::vector<std::string> exclude_if_present{};
  /// The same for the folders that a valid CACHEDIR.TAG marks as caches.
  bool exclude_caches = false;
  /// Leaves out the files that are larger than this, but for those among the paths.
  std::optional<std::uint64_t> exclude_larger_than_bytes{};
  /// A symlink among the paths is followed, unless it is listed here too, with the same spelling.
  std::vector<std::string> keep_as_links{};
  /// Says that the paths come from a list which may change. Retention then thins this snapshot
  /// together with the earlier ones of the list, provided that the paths which have left it are
  /// deleted. The tag "shardwell-list" links them.
  bool is_list = false;
};

/// The snapshot that a backup made, and what it took to make it.
struct BackupReport : Snapshot {
  /// Files that were not read, since their times and inodes were unchanged.
  std::uint64_t files_unchanged = 0;
  std::uint64_t read_bytes = 0;    ///< Read from the source.
  std::uint64_t new_bytes = 0;     ///< What was left after deduplication.
  std::uint64_t stored_bytes = 0;  ///< What that took on the devices, compressed and with parity.
  std::vector<Problem> problems;   ///< What could not be read, and other warnings.
  /// The locations of the devices that were missing.
  std::vector<std::string> missing_devices;
};

/// What a backup would do, from `Store::preview_backup`.
struct BackupPreview {
  std::uint64_t files = 0;           ///< The entries that it would hold, apart from folders.
  std::uint64_t size_bytes = 0;      ///< The total size of the files.
  std::vector<std::string> to_read;  ///< The files that are new or changed.
  std::uint64_t read_bytes = 0;      ///< The total size of `to_read`.
  std::vector<Problem> problems;     ///< The warnings from walking the source.
};

/// The options of `Store::find`.
struct FindOptions {
  SnapshotFilter only{};        ///< The other snapshots are not searched.
  std::optional<Time> newer{};  ///< Finds only what was modified at this time or later.
  std::optional<Time> older{};  ///< Finds only what was modified before this time.
};

/// The options of `Store::restore`.
struct RestoreOptions {
  /// If not empty, only this file or folder of the snapshot is restored.
  std::string path{};
  /// Replaces what is in the way, except a folder that is not empty. A file that already has
  /// the right content is not written, and gets only its metadata, so an interrupted restore
  /// resumes. Other files are left alone.
  bool overwrite = false;
  /// More parts to restore, besides `path`. If there are several in all, the target stands for the
  /// top of the snapshot, and each part goes to its own place below it.
  std::vector<std::string> paths{};
  /// With `overwrite`, deletes what the snapshot lacks from the folders that are restored. That is
  /// done last, and not at all if something could not be restored. It follows no symlink, and
  /// spares other mounts, the store's own folders, locked files, and what the backup could not
  /// read.
  bool delete_extra = false;
  /// Changes nothing, and lists in the report's `actions` what would be done. Failures that can be
  /// foreseen go to its `problems`.
  bool dry_run = false;
};

/// One change that a restore would make to its target.
struct RestoreAction {
  /// kWrite makes a new name, kReplace takes the place of something else, and kFix sets only
  /// metadata.
  enum class Kind : std::uint8_t { kWrite, kReplace, kFix, kDelete };

  Kind kind = Kind::kWrite;
  std::string path;  ///< Begins with the target, or with its folder if the target is a file.
  FileType type = FileType::kFile;
  std::uint64_t size_bytes = 0;  ///< Zero unless it is a regular file.
};

/// What `Store::restore` did or, in a dry run, would do.
struct RestoreReport {
  std::string snapshot;          ///< The id of the snapshot that was restored.
  std::uint64_t files = 0;       ///< The entries restored, apart from folders.
  std::uint64_t size_bytes = 0;  ///< The total size of the files.
  /// The attributes and special files that this user or this file system could not restore.
  std::vector<Problem> problems;
  std::uint64_t written = 0;    ///< Of `files`, those that were not there.
  std::uint64_t replaced = 0;   ///< Those that took the place of something else.
  std::uint64_t fixed = 0;      ///< Those that needed only their metadata.
  std::uint64_t unchanged = 0;  ///< Those that were right already.
  /// The files and folders that were deleted, with the leftovers of an interrupted restore.
  std::uint64_t deleted = 0;
  std::vector<Problem> spared{};         ///< What `delete_extra` left alone, and why.
  std::vector<RestoreAction> actions{};  ///< Filled in only by a dry run.
  /// Each source among those restored that is nearly empty in this snapshot, or was not mounted.
  /// The message names the older snapshot that has it.
  std::vector<Problem> emptied_sources{};
};

}  // namespace shardwell
