#pragma once

// The options and the results of `rewrite`.

#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/store/snapshot_filter.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell {

/// The options of `rewrite`.
struct RewriteOptions {
  /// What to remove. The patterns mean what they do in BackupOptions::exclude.
  std::vector<std::string> exclude{};
  std::vector<std::string> snapshots{};  ///< The snapshots to change. If empty, all.
  SnapshotFilter only{};                 ///< The other snapshots are left alone.
  bool dry_run = false;                  ///< Reports what would be removed, and changes nothing.
  bool allow_unprotected = false;        ///< As in BackupOptions.
};

/// A snapshot that `rewrite` has made in the place of another. After a dry run, its id is empty.
struct RewrittenSnapshot : Snapshot {
  std::string old_id;               ///< The id of the snapshot that it replaces.
  std::uint64_t removed_files = 0;  ///< The entries that it lacks, apart from folders.
  std::uint64_t removed_bytes = 0;  ///< The total size of those files.
};

/// What `rewrite` did.
struct RewriteReport {
  std::vector<RewrittenSnapshot> rewritten;  ///< Oldest first.
  std::uint64_t unchanged = 0;               ///< The snapshots in which nothing matched.
  /// The paths that were removed from any snapshot, sorted, without what was inside a folder. They
  /// are absolute where the snapshot knows where its files were.
  std::vector<std::string> removed;
  /// The patterns that matched nothing, and what matched but was kept.
  std::vector<Problem> problems;
};

}  // namespace shardwell
