#pragma once

// How reports and listings describe a snapshot.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/core/time.hpp"

namespace shardwell {

/// Something that was skipped or is not as it should be, while the rest of the work was done.
struct Problem {
  std::string path;
  std::string message;  ///< Complete in itself.
};

/// A time in which a series had no snapshot, by the clock.
struct Pause {
  Time from;
  Time to;

  [[nodiscard]] std::int64_t seconds() const noexcept { return to.seconds - from.seconds; }
};

/// How much a backup found at one of its sources.
struct SourceSize {
  std::uint64_t files = 0;
  std::uint64_t size_bytes = 0;
  std::string mount_point{};  ///< Of the file system that it was on. Empty if that is not known.
};

struct Snapshot {
  std::string id;  ///< 32 hexadecimal digits.
  std::string name;
  Time time;
  std::string host;
  std::vector<std::string> paths;  ///< What was backed up: absolute, or "-" for a stream.
  std::map<std::string, std::string> tags;
  std::uint64_t files = 0;  ///< Everything but folders.
  std::uint64_t size_bytes = 0;
  /// When it was taken, moved on as far as needed to follow every snapshot that the store had then.
  /// Unlike `time`, it gives their order whatever the clock said. Without it, `time` is used.
  std::optional<Time> taken{};
  bool time_is_given = true;  ///< Whether `time` was chosen, and not read from the clock.
  /// A recent pause of over a week in its series, which may have been a jump of the clock.
  std::optional<Pause> pause{};
  /// Only `Store::snapshots` fills in the last two. The sources are by their absolute paths.
  std::map<std::string, SourceSize> sources{};
  /// What it has the last whole copy of, in its series. Retention keeps a snapshot that has any.
  /// A message is empty if there is no need to tell the user, as when the series has ended.
  std::vector<Problem> holds{};
};

}  // namespace shardwell
