#pragma once

// The rules that `apply_retention` takes, and the verdicts that it returns.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/store/period.hpp"
#include "shardwell/store/snapshot_filter.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell {

/// One retention rule, for a unit such as the hour or the day. It keeps the newest snapshot of each
/// unit that has a snapshot, as far back as `count` or `within` reaches.
struct KeepRule {
  static constexpr std::uint64_t kUnlimited = UINT64_MAX;  ///< A `count` that never runs out.

  /// How many of the most recent units to keep. If there are fewer, the oldest snapshot is kept
  /// too.
  std::uint64_t count = 0;
  /// If set, also keeps every unit within this period before the newest snapshot.
  std::optional<Period> within{};
};

/// Which snapshots to keep, by the same rules as restic's. A snapshot stays if any rule wants it.
struct Retention {
  KeepRule last{};    ///< Treats each snapshot as a unit of its own.
  KeepRule hourly{};  ///< This and the following units are in the local time zone.
  KeepRule daily{};
  KeepRule weekly{};  ///< By ISO weeks, which start on Monday.
  KeepRule monthly{};
  KeepRule yearly{};
  /// Keeps every snapshot with one of these tags, each "key" or "key=value". Each must be on some
  /// snapshot.
  std::vector<std::string> tags{};
  /// The rules apply separately to each group of snapshots that agree in host, name and paths.
  /// The backups of one list (BackupOptions::is_list) count as having the same paths.
  /// Clear one of these three flags to ignore that property in grouping.
  bool by_host = true;
  bool by_name = true;
  bool by_paths = true;
  SnapshotFilter only{};  ///< The other snapshots are not judged.
};

/// What retention decided for one snapshot.
struct Verdict {
  Snapshot snapshot;
  std::vector<std::string> reasons;  ///< The rules that keep it. If empty, forget it.
  /// Sentences for the user, if the snapshot has the last whole copy of something or a doubtful
  /// time.
  std::vector<std::string> warnings{};
};

}  // namespace shardwell
