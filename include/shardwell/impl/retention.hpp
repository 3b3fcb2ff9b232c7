#pragma once

// The definition of the function in archive/retention.hpp.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/filter_text.hpp"
#include "shardwell/archive/detail/retention.hpp"
#include "shardwell/archive/retention.hpp"

namespace shardwell {

SHARDWELL_INLINE std::vector<Verdict> apply_retention(const std::vector<Snapshot>& snapshots,
                                                      const Retention& retention) {
  detail::reload_time_zone();
  for (const std::string& tag : retention.tags) detail::check_tag(snapshots, tag);
  std::vector<Verdict> verdicts;
  verdicts.reserve(snapshots.size());
  std::map<detail::SeriesKey, std::vector<Verdict*>> all;
  for (const Snapshot& snapshot : snapshots) {
    if (!retention.only.matches(snapshot)) continue;
    const auto [host, name, paths] = detail::series_key(snapshot);
    all[{retention.by_host ? host : "", retention.by_name ? name : "",
         retention.by_paths ? paths : std::vector<std::string>{}}]
        .push_back(&verdicts.emplace_back(Verdict{snapshot, {}}));
    for (const std::string& tag : retention.tags) {
      if (has_tag(snapshot, tag)) verdicts.back().reasons.push_back("tag " + tag);
    }
  }
  if (verdicts.empty() && !retention.only.empty())
    throw detail::no_match(retention.only, snapshots);
  for (auto& [key, series] : all) detail::judge_series(std::move(series), retention);
  return verdicts;
}

}  // namespace shardwell
