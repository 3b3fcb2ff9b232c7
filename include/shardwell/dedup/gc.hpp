#pragma once

// The options and the result of collecting garbage.

#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell {

/// The options of `Store::gc` and `ChunkStore::gc`.
struct GcOptions {
  /// Sparse arenas are repacked until at most this fraction of the store is unused. From 0 to 1.
  double max_unused = 0.05;
  /// An arena that no finished write has claimed may belong to a running backup. If any such arena
  /// is younger than this, gc spares them all, unless a device is short of space. This only saves
  /// the backup from redoing its work; safety does not depend on it.
  std::int64_t grace_seconds = 3600;
  bool dry_run = false;  ///< Reports what gc would do, and changes nothing.
  /// In a Store, leaves no unused chunk at all, as the gc after a `rewrite` does. Use it after
  /// forgetting a snapshot that held a secret.
  bool purge = false;
};

/// What gc did. After a dry run, the byte counts are estimates.
struct GcReport {
  std::uint64_t arenas_deleted = 0;       ///< Arenas that held no live chunk.
  std::uint64_t arenas_repacked = 0;      ///< Arenas whose live chunks were moved to new ones.
  std::uint64_t deleted_bytes = 0;        ///< Removed from devices.
  std::uint64_t written_bytes = 0;        ///< Added to devices by repacking.
  std::uint64_t arenas_spared = 0;        ///< Kept because a backup may be running.
  std::uint64_t arenas_without_room = 0;  ///< Not repacked, because a device is too full.
  std::uint64_t retained_bytes = 0;       ///< Deleted, but kept by a device as old versions.
  std::uint64_t versions_dropped = 0;     ///< Expired versions of volumes. Zero in a dry run.
  /// Whether this was a purge, which leaves no unused chunk, whatever `max_unused`.
  bool purged = false;
  /// A sentence for each place where something that `rewrite` removed is, or may be, left.
  std::vector<std::string> remains{};
  /// A sentence for each root that an earlier purge named, and that still shares removed data.
  std::vector<std::string> reminders{};

  /// The net space that the devices gained. It can be negative if they retain deleted objects.
  [[nodiscard]] std::int64_t freed_bytes() const {
    return static_cast<std::int64_t>(deleted_bytes - retained_bytes) -
           static_cast<std::int64_t>(written_bytes);
  }
};

}  // namespace shardwell
