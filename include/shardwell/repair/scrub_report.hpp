#pragma once

// The options and results of scrub.

#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/pool/scrub_part.hpp"

namespace shardwell {

/// How much of each arena a scrub reads. Labels and the catalog are always checked.
enum class ScrubDepth : std::uint8_t {
  kEverything,
  /// Only the end of each shard. That shows whether all are there and were encoded together, but
  /// does not find bit rot.
  kSignatures,
  /// No data. It finds only the shards that are absent.
  kListing,
};

/// What a scrub checks, and whether it repairs.
struct ScrubOptions {
  /// Rewrite whatever is found damaged or absent on the devices that are present.
  bool repair = false;
  ScrubDepth depth = ScrubDepth::kEverything;
  /// A repair also takes the arenas of other parts that are known to be damaged.
  ScrubPart part{};
  /// Skip the arenas that an interrupted scrub of the same part, through this STORE, found whole.
  bool resume = false;
  /// With kListing: rebuild one arena at a time, and from one device after another.
  bool one_device_at_a_time = false;
};

/// One object or device that a scrub found damaged or absent.
struct Damage {
  std::string location;  ///< Of the device; empty if it concerns several.
  std::string object;    ///< Empty if it is the whole device.
  std::string cause;
  bool repaired = false;
};

/// A file that cannot be restored, or a folder that cannot be listed whole.
struct Loss {
  std::string path;  ///< Within the snapshots. Empty for their top folder.
  bool is_folder = false;
  std::vector<std::string> snapshots;  ///< Their ids.
};

/// What a scrub checked, found and repaired.
struct ScrubReport {
  std::uint64_t arenas = 0;         ///< How many were checked.
  std::uint64_t checked_bytes = 0;  ///< Of stored data that was read, without parity.
  std::vector<Damage> damage;
  /// How many arenas have some part that is beyond repair. It may be that no snapshot needs that
  /// part.
  std::uint64_t arenas_lost = 0;
  /// Whether every snapshot and put was followed to its chunks. That needs an encrypted store's
  /// key. A scrub that does not read everything does it only if an arena is lost or an earlier read
  /// lost a chunk.
  bool trees_checked = false;
  /// The ids of the snapshots, puts and volumes that can no longer be read whole.
  std::vector<std::string> broken;
  std::vector<std::string> broken_names;  ///< A description of each of `broken`.
  /// What those snapshots lack, by path.
  std::vector<Loss> losses;
  /// Catalog records and commits to volumes that cannot be read. A snapshot may be missing.
  std::uint64_t records_lost = 0;
  std::uint64_t commits_lost = 0;          ///< How many of `records_lost` are commits to volumes.
  std::vector<std::string> broken_puts{};  ///< Those of `broken` that are puts.

  /// Whether any data is lost, or may be because a lost arena was not traced to its snapshots.
  [[nodiscard]] bool data_lost() const noexcept {
    return !broken.empty() || records_lost != 0 || (arenas_lost != 0 && !trees_checked);
  }
};

}  // namespace shardwell
