#pragma once

// The options and results of gc, recode and copy.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/repair/scrub_report.hpp"
#include "shardwell/shard/info.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell {

struct GcOptions {
  /// Sparse arenas are repacked until at most this fraction of the store is unused.
  double max_unused = 0.05;
  /// While unclaimed arenas this young exist, a backup may be running, and all unclaimed ones are
  /// spared unless a device is short of space. This saves its work; safety does not depend on it.
  std::int64_t grace_seconds = 3600;
  bool dry_run = false;
};

/// In a dry run, the bytes are estimates.
struct GcReport {
  std::uint64_t arenas_deleted = 0;
  std::uint64_t arenas_repacked = 0;
  std::uint64_t deleted_bytes = 0;        ///< Removed from devices.
  std::uint64_t written_bytes = 0;        ///< Added to devices by repacking.
  std::uint64_t arenas_spared = 0;        ///< Because a backup may be running.
  std::uint64_t arenas_without_room = 0;  ///< Not repacked, because a device is too full.
  std::uint64_t retained_bytes = 0;       ///< Deleted, but kept by a device as old versions.
  std::uint64_t versions_dropped = 0;     ///< Of volumes. A dry run does not count them.

  /// How much less the devices hold. It is negative if they kept what was repacked.
  [[nodiscard]] std::int64_t freed_bytes() const {
    return static_cast<std::int64_t>(deleted_bytes - retained_bytes) -
           static_cast<std::int64_t>(written_bytes);
  }
};

/// What is left out stays as it is.
struct RecodeOptions {
  /// Empty for the default, which follows the number of devices.
  std::optional<std::string> code{};
  /// For the trees of files and folders, and the most shared chunks. Empty for none.
  std::optional<std::string> strong_code{};
  std::optional<InnerParity> inner_parity{};
  /// The most shared chunks make up at most this fraction of the deduplicated data.
  double shared = 0.01;
  /// Go on even if the store, or its trees, would then survive less.
  bool allow_weaker = false;
};

struct RecodeReport {
  std::string code;
  std::string strong_code;
  InnerParity inner_parity;
  std::uint64_t arenas_recoded = 0;
  std::uint64_t shared_bytes = 0;   ///< Of the most shared chunks, before compression.
  std::uint64_t deleted_bytes = 0;  ///< Removed from devices.
  std::uint64_t written_bytes = 0;  ///< Added to devices.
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
