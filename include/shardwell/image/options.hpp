#pragma once

// The options and results of backing up and deploying disk images.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/archive/snapshot.hpp"
#include "shardwell/image/disk.hpp"

namespace shardwell {

/// Options for `backup_image`.
struct ImageOptions {
  /// Keep every byte: free space and swap too.
  bool exact = false;
  /// The size of the blocks that the disk is cut into: a power of two from 512 bytes to 1 MiB. Zero
  /// means the parent's size, or else 4 KiB. Only images with the same block size deduplicate
  /// against each other.
  std::size_t block_bytes = 0;
  /// The snapshot of an earlier image of this disk, for an incremental backup. A block is then read
  /// only if `changed` touches it, if part of it was allocated or freed since, or if the store no
  /// longer holds it safely.
  std::string parent{};
  /// Every range that was written since the parent was taken, in any order. A write that is left
  /// out of this list may be missing from the snapshot.
  std::vector<DiskRange> changed{};
};

/// The result of `backup_image`. Its `problems` say if the disk was in use, or changed while it was
/// read.
struct ImageReport : BackupReport {
  std::size_t block_bytes = 0;
  std::uint64_t free_bytes = 0;     ///< Not stored: they restore as zeros.
  std::vector<DiskRegion> regions;  ///< Empty with `exact`, or if the disk was in use.
};

/// Options for `deploy`.
struct DeployOptions {
  /// The file to deploy, in a snapshot of a folder.
  std::string path{};
  /// Read each target, and fetch and write only what differs. Targets may hold other data.
  bool update = false;
  /// Write over a target that holds other data.
  bool overwrite = false;
};

/// What `deploy` did to one target.
struct DeployedTarget {
  std::string path;
  bool resumed = false;  ///< An earlier deployment to it had not finished.
  std::uint64_t written_bytes = 0;
  std::uint64_t unchanged_bytes = 0;  ///< Allocated bytes that did not have to be written.
};

/// The result of `deploy`.
struct DeployReport {
  std::string snapshot;  ///< The id of the snapshot.
  std::uint64_t size_bytes = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t pieces = 0;  ///< The groups of whole chunks and main bases that were fetched.
  std::uint64_t fetched_bytes = 0;  ///< The stored (compressed) size of those groups.
  std::vector<DeployedTarget> targets;
};

}  // namespace shardwell
