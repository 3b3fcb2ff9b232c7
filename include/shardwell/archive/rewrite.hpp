#pragma once

// Taking files out of snapshots that have already been made.

#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/archive/store.hpp"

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

/// Replaces each snapshot in which a pattern matches by one without those paths, which has a new id
/// and the same time, host, name, paths and tags. It reads folders, and no file's content.
///
/// The next `Store::gc` removes the bytes from the devices, and names whatever else still holds
/// them. There is no undo. If it is interrupted, nothing is lost, but a snapshot may be there in
/// both forms until the same call is made again.
///
/// Throws InvalidArgument, and changes nothing, if a pattern matches in two ways. If some snapshots
/// are damaged in what would be kept, it rewrites the others, and then throws Unrecoverable.
RewriteReport rewrite(Store& store, const RewriteOptions& options, Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/rewrite.hpp"
#endif
