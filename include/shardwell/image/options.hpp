#pragma once

// The options and results of backing up and deploying disk images.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/archive/snapshot.hpp"
#include "shardwell/image/disk.hpp"

namespace shardwell {

struct ImageOptions {
  /// Keep every byte: free space and swap too.
  bool exact = false;
  /// A power of two from 512 bytes to 1 MiB. Zero means the parent's, or else 4 KiB. Images share
  /// blocks only if they have the same.
  std::size_t block_bytes = 0;
  /// An earlier image of this disk. If one is given, a block is read only if `changed` touches it,
  /// if part of it was allocated or freed since, or if the store no longer holds it safely.
  std::string parent{};
  /// Everything that was written since the parent was taken, in any order.
  std::vector<DiskRange> changed{};
};

/// Its problems say that the disk was in use, or changed while it was read.
struct ImageReport : BackupReport {
  std::size_t block_bytes = 0;
  std::uint64_t free_bytes = 0;     ///< Not stored: they restore as zeros.
  std::vector<DiskRegion> regions;  ///< None if the disk was not looked into.
};

struct DeployOptions {
  /// The file to deploy, in a snapshot of a folder.
  std::string path{};
  /// Read each target, and fetch and write only what differs. Targets may hold other data.
  bool update = false;
  /// Write over a target that holds other data.
  bool overwrite = false;
};

struct DeployedTarget {
  std::string path;
  bool resumed = false;  ///< An earlier deployment to it had not finished.
  std::uint64_t written_bytes = 0;
  std::uint64_t unchanged_bytes = 0;  ///< Allocated, and right already.
};

struct DeployReport {
  std::string snapshot;  ///< Its id.
  std::uint64_t size_bytes = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t pieces = 0;
  std::uint64_t fetched_bytes = 0;  ///< Of the pieces, as they are stored.
  std::vector<DeployedTarget> targets;
};

}  // namespace shardwell
