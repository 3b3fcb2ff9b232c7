#pragma once

// The options and results of gc and scrub.

#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/pool/ids.hpp"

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
  std::uint64_t deleted_bytes = 0;  ///< Removed from devices.
  std::uint64_t written_bytes = 0;  ///< Added to devices by repacking.
  std::uint64_t arenas_spared = 0;  ///< Because a backup may be running.
};

struct ScrubOptions {
  /// Rewrite whatever is damaged or absent on the devices that are present.
  bool repair = false;
};

/// One damaged or absent thing.
struct Damage {
  std::string location;  ///< Of the device; empty if it concerns several.
  std::string object;    ///< Empty if it is the whole device.
  std::string cause;
  bool repaired = false;
};

struct ScrubReport {
  std::uint64_t arenas = 0;
  std::uint64_t checked_bytes = 0;  ///< Of stored data, without parity.
  std::vector<Damage> damage;
  /// The snapshots and puts that can no longer be read whole.
  std::vector<RootId> broken;
  /// Catalog records of which no copy is readable. A snapshot may be missing from the list.
  std::uint64_t records_lost = 0;

  [[nodiscard]] bool data_lost() const noexcept { return !broken.empty() || records_lost != 0; }
};

}  // namespace shardwell
