#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "shardwell/archive/period.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell {

/// Keeps the newest snapshot of each hour, day, ... that has one: of the last `count` such, and of
/// all those `within` a period of the newest snapshot.
struct KeepRule {
  static constexpr std::uint64_t kUnlimited = UINT64_MAX;

  std::uint64_t count = 0;
  std::optional<Period> within{};
};

/// Which snapshots to keep, by the same rules as restic's. A snapshot stays if any rule wants it.
struct Retention {
  KeepRule last{};  ///< For this rule, each snapshot counts.
  KeepRule hourly{};
  KeepRule daily{};
  KeepRule weekly{};
  KeepRule monthly{};
  KeepRule yearly{};
  /// Each is "key" or "key=value".
  std::vector<std::string> tags{};
  /// The rules apply apart to each series: the snapshots that agree in these things.
  bool by_host = true;
  bool by_name = true;
  bool by_paths = true;
};

struct Verdict {
  Snapshot snapshot;
  std::vector<std::string> reasons;  ///< The rules that keep it. With none, it is to be forgotten.
};

namespace detail {

struct CalendarRule {
  const char* name;
  KeepRule Retention::* rule;
  const char* bucket_format;
};

inline constexpr std::array<CalendarRule, 6> kCalendarRules{{
    {"last", &Retention::last, nullptr},
    {"hourly", &Retention::hourly, "%Y %j %H"},
    {"daily", &Retention::daily, "%Y %j"},
    {"weekly", &Retention::weekly, "%G %V"},
    {"monthly", &Retention::monthly, "%Y %m"},
    {"yearly", &Retention::yearly, "%Y"},
}};

inline std::string bucket_of(const Snapshot& snapshot, const char* format) {
  if (format == nullptr) return snapshot.id;
  std::tm local{};
  const std::time_t seconds = snapshot.time.seconds;
  ::localtime_r(&seconds, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

/// `series` is newest first. A rule with room to spare keeps the oldest snapshot as well.
inline void apply_rule(const std::vector<Verdict*>& series, const CalendarRule& kind,
                       const KeepRule& rule) {
  // A snapshot from a clock that ran ahead must not push the others out of the period.
  const auto newest = std::ranges::find_if(series, [present = now()](const Verdict* verdict) {
    return verdict->snapshot.time <= present;
  });
  const Time start = rule.within && newest != series.end()
                         ? rule.within->before((*newest)->snapshot.time)
                         : Time{INT64_MIN, 0};
  std::uint64_t left = rule.count;
  std::optional<std::string> last_bucket;
  for (Verdict* verdict : series) {
    const std::string bucket = bucket_of(verdict->snapshot, kind.bucket_format);
    if (std::exchange(last_bucket, bucket) == bucket && verdict != series.back()) continue;
    if (left > 0) {
      --left;
      verdict->reasons.emplace_back(kind.name);
    }
    if (rule.within && verdict->snapshot.time > start) {
      verdict->reasons.push_back(
          kind.bucket_format == nullptr ? "within" : std::string{kind.name} + " within");
    }
  }
}

inline bool has_tag(const Snapshot& snapshot, const std::string& tag) {
  const std::size_t equals = tag.find('=');
  const auto found = snapshot.tags.find(tag.substr(0, equals));
  return found != snapshot.tags.end() &&
         (equals == std::string::npos || found->second == tag.substr(equals + 1));
}

}  // namespace detail

/// A verdict for each snapshot, in the same order. It forgets nothing itself. Rules that would
/// leave nothing of some series are refused.
inline std::vector<Verdict> apply_retention(const std::vector<Snapshot>& snapshots,
                                            const Retention& retention) {
  ::tzset();
  std::vector<Verdict> verdicts;
  verdicts.reserve(snapshots.size());
  std::map<std::tuple<std::string, std::string, std::vector<std::string>>, std::vector<Verdict*>>
      all;
  for (const Snapshot& snapshot : snapshots) {
    all[{retention.by_host ? snapshot.host : "", retention.by_name ? snapshot.name : "",
         retention.by_paths ? snapshot.paths : std::vector<std::string>{}}]
        .push_back(&verdicts.emplace_back(Verdict{snapshot, {}}));
    for (const std::string& tag : retention.tags) {
      if (detail::has_tag(snapshot, tag)) verdicts.back().reasons.push_back("tag " + tag);
    }
  }
  for (auto& [key, series] : all) {
    std::ranges::sort(series, [](const Verdict* a, const Verdict* b) {
      return std::tie(a->snapshot.time, a->snapshot.id) >
             std::tie(b->snapshot.time, b->snapshot.id);
    });
    for (const auto& kind : detail::kCalendarRules)
      detail::apply_rule(series, kind, retention.*kind.rule);
    if (std::ranges::all_of(series,
                            [](const Verdict* verdict) { return verdict->reasons.empty(); })) {
      throw InvalidArgument{"these rules would keep no snapshot named '" +
                            series.front()->snapshot.name +
                            "'. Add a rule, or forget those snapshots by their ids"};
    }
  }
  return verdicts;
}

}  // namespace shardwell
