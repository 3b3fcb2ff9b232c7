#pragma once

// The options and results of recode, upgrade and copy.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/dedup/format.hpp"
#include "shardwell/dedup/gc.hpp"
#include "shardwell/repair/scrub_report.hpp"
#include "shardwell/shard/info.hpp"
#include "shardwell/store/snapshot_filter.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell {

/// The options of `recode`. A code or parity that is not set keeps its current value.
struct RecodeOptions {
  /// The spec of the new code. An empty string selects the default, which follows the number of
  /// devices.
  std::optional<std::string> code{};
  /// The spec of the code for the trees of files and folders and for the most shared chunks. An
  /// empty string selects none.
  std::optional<std::string> strong_code{};
  std::optional<InnerParity> inner_parity{};  ///< The new parity inside each shard.
  /// The most shared chunks get the strong code, up to this fraction of the deduplicated data.
  double shared = 0.01;
  /// Allows codes with which the store, or its trees, would survive fewer losses than now.
  bool allow_weaker = false;
  /// Checks the codes and estimates the work, but changes nothing.
  bool dry_run = false;
};

/// What `recode` did, and the codes that the store now has. After a dry run, what it would.
struct RecodeReport {
  std::string code;                  ///< The spec of the store's code.
  std::string strong_code;           ///< The spec of its strong code, or empty if it has none.
  InnerParity inner_parity;          ///< The parity inside each shard.
  std::uint64_t arenas_recoded = 0;  ///< Arenas that were rewritten.
  std::uint64_t shared_bytes = 0;    ///< The size of the most shared chunks, uncompressed.
  std::uint64_t deleted_bytes = 0;   ///< Removed from devices.
  std::uint64_t written_bytes = 0;   ///< Added to devices.
};

/// The options of `upgrade`, which are the fields of ChunkFormat. One that is not set keeps its
/// current value or, in a store of format 1, gets the default.
struct UpgradeOptions {
  std::optional<ChunkAlgorithm> chunker{};
  std::optional<int> compression{};
  std::optional<bool> deltas{};

  /// Returns `format` with the fields that are set here.
  [[nodiscard]] ChunkFormat applied_to(const ChunkFormat& format) const {
    return {chunker.value_or(format.chunker), compression.value_or(format.compression),
            deltas.value_or(format.deltas)};
  }
};

/// What `upgrade` did.
struct UpgradeReport {
  ChunkFormat format;                  ///< How new content is stored from now on.
  std::uint64_t arenas_rewritten = 0;  ///< Arenas of format 1 whose chunks were stored afresh.
  std::uint64_t deleted_bytes = 0;     ///< Removed from devices.
  std::uint64_t written_bytes = 0;     ///< Added to devices.
};

/// The options of `Store::copy_to`.
struct CopyOptions {
  /// Allows a copy from an encrypted store to one that is not encrypted.
  bool decrypt = false;
  /// Unless it is empty, the snapshots that do not match are left out, and so is all else.
  SnapshotFilter only{};
};

/// What `Store::copy_to` did.
struct CopyReport {
  std::vector<Snapshot> copied;    ///< The new snapshots, with their ids in the destination.
  std::uint64_t puts = 0;          ///< The number of puts that were copied.
  std::uint64_t skipped = 0;       ///< Snapshots and puts that the destination already had.
  std::uint64_t new_bytes = 0;     ///< The size of the chunks that the destination lacked.
  std::uint64_t stored_bytes = 0;  ///< Their size on its devices, compressed and with parity.
  /// The volumes that were not copied because the caller asked only for some snapshots.
  std::vector<std::string> volumes_left_out{};
  std::vector<std::string> volumes{};  ///< The volumes that were copied or updated.
};

}  // namespace shardwell
