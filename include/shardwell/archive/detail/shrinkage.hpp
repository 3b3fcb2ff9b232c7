#pragma once

// Detecting that a backup's source has lost most of its content, so that retention keeps the last
// snapshot from before.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "shardwell/archive/detail/timeline.hpp"

namespace shardwell::detail {

/// The key of the tag that links the backups of one list of paths.
inline constexpr const char* kListTag = "shardwell-list";

/// The id of the list of paths that `snapshot` is a backup of, or an empty string.
inline std::string list_of(const Snapshot& snapshot) {
  const auto found = snapshot.tags.find(kListTag);
  return found == snapshot.tags.end() ? "" : found->second;
}

/// What the snapshots of one series share: host, name, and either their paths or their list's id.
using SeriesKey = std::tuple<std::string, std::string, std::vector<std::string>>;

inline SeriesKey series_key(const Snapshot& snapshot) {
  const std::string list = list_of(snapshot);
  return {snapshot.host, snapshot.name, list.empty() ? snapshot.paths : std::vector{list}};
}

/// A source is nearly empty when its number of files, or its size, has shrunk by this factor.
inline constexpr std::uint64_t kShrinkage = 10;

inline bool is_nearly_empty(const SourceSize& after, const SourceSize& before) {
  return before.files != 0 &&
         (after.files <= before.files / kShrinkage ||
          (before.size_bytes != 0 && after.size_bytes <= before.size_bytes / kShrinkage));
}

/// Returns a hold on `snapshot` if one of its sources, or its whole content, is nearly empty in all
/// the `later` snapshots. This is for retention that groups several series together, such as dumps
/// with the date in their names. Within one series, Series::holds does the job, so this returns
/// nothing.
inline std::optional<Problem> hold_across_series(const Snapshot& snapshot,
                                                 std::span<const Snapshot* const> later) {
  const auto is_other = [&](const Snapshot* one) {
    return series_key(*one) != series_key(snapshot);
  };
  const auto hold = [&](const std::string& what) -> std::optional<Problem> {
    if (std::ranges::none_of(later, is_other)) return std::nullopt;
    return Problem{what, describe(snapshot) + " is kept, since beside its " + what +
                             " that of each later one is empty or nearly so. If that is right, "
                             "forget it by its id"};
  };
  for (const auto& source : snapshot.sources) {
    const auto lacks_it = [&](const Snapshot* one) {
      const auto after = one->sources.find(source.first);
      return after != one->sources.end() && is_nearly_empty(after->second, source.second);
    };
    if (std::ranges::all_of(later, lacks_it)) return hold(source.first);
  }
  const auto lacks_all = [&](const Snapshot* one) {
    return is_nearly_empty({one->files, one->size_bytes}, {snapshot.files, snapshot.size_bytes});
  };
  return std::ranges::all_of(later, lacks_all) ? hold("content") : std::nullopt;
}

}  // namespace shardwell::detail
