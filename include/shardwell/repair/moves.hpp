#pragma once

// The options and the result of the operations that move shards between devices.

#include <cstdint>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell {

/// Options for adding, replacing and retiring devices, and for rebalancing.
struct MoveOptions {
  /// Work on one arena at a time, and take all that it needs from one device before the next.
  bool one_device_at_a_time = false;
  /// Drop the old device even if that weakens the store, or gives up what cannot be rebuilt.
  bool force = false;
  /// Check and count, and change nothing.
  bool dry_run = false;
  /// Go on even if the store would then survive less. Unlike `force`, it gives up no data.
  bool allow_weaker = false;
};

/// What an operation moved or, in a dry run, would move.
struct MoveReport {
  std::uint64_t shards = 0;  ///< Rebuilt or moved.
  std::uint64_t read_bytes = 0;
  std::uint64_t written_bytes = 0;
  /// Arenas with too few good shards to rebuild from. A scrub names the snapshots that need them.
  std::uint64_t arenas_lost = 0;
  std::uint64_t arenas_recoded = 0;  ///< Arenas that were given the store's present code.
  /// Arenas that still have an older code. Recoding them needs the password and every device.
  std::uint64_t arenas_to_recode = 0;
  /// Arenas that a rebalance left in place, because they would survive less after the move.
  std::uint64_t arenas_held = 0;
};

}  // namespace shardwell
