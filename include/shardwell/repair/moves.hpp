#pragma once

// The options and the result of what moves shards between devices.

#include <cstdint>

namespace shardwell {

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

struct MoveReport {
  std::uint64_t shards = 0;  ///< Rebuilt or moved.
  std::uint64_t read_bytes = 0;
  std::uint64_t written_bytes = 0;
  /// Those with too few good shards to rebuild from. A scrub names the snapshots that need them.
  std::uint64_t arenas_lost = 0;
  std::uint64_t arenas_recoded = 0;  ///< Given the code that the store has now.
  /// Those that still have an older code. To recode them takes the password, and every device.
  std::uint64_t arenas_to_recode = 0;
  /// Those that a rebalance left where they are, since they would otherwise survive less.
  std::uint64_t arenas_held = 0;
};

}  // namespace shardwell
