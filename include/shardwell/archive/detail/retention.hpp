#pragma once

// Applying retention rules to one series of snapshots.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/shrinkage.hpp"
#include "shardwell/archive/retention_rules.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// One of the rules in Retention, with the name that a Verdict gives as its reason.
struct CalendarRule {
  const char* name;
  KeepRule Retention::* rule;
  const char* bucket_format;  ///< For strftime. Null if each snapshot is its own bucket.
};

inline constexpr std::array<CalendarRule, 6> kCalendarRules{{
    {"last", &Retention::last, nullptr},
    {"hourly", &Retention::hourly, "%Y %j %H"},
    {"daily", &Retention::daily, "%Y %j"},
    {"weekly", &Retention::weekly, "%G %V"},
    {"monthly", &Retention::monthly, "%Y %m"},
    {"yearly", &Retention::yearly, "%Y"},
}};

/// Returns a key that is equal for the snapshots of one hour, day or other unit.
inline std::string bucket_of(const Snapshot& snapshot, const char* format) {
  if (format == nullptr) return snapshot.id;
  const std::tm local = local_calendar(snapshot.time);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

/// A snapshot that is being judged, and how far its time is trusted.
struct JudgedSnapshot {
  Verdict* verdict;
  TimeCheck time_check;

  [[nodiscard]] const Snapshot& snapshot() const noexcept { return verdict->snapshot; }
};

/// Returns the time back to which a `within` rule keeps snapshots. If the clock has jumped ahead by
/// over half the period, counting from the newest snapshot would drop most of the history at once.
/// The period then counts from before the jump, until the newer snapshots fill a period of their
/// own.
inline Time start_of(const Period& period, const Snapshot& newest) {
  const Time start = period.before(newest.time);
  const auto& pause = newest.pause;
  const bool is_jump =
      pause && pause->to > start && 2 * pause->seconds() > newest.time.seconds - start.seconds;
  return is_jump ? period.before(pause->from) : start;
}

/// Applies one rule to `group`, which is newest first, by adding reasons to its verdicts. A rule
/// with count to spare also keeps the oldest snapshot. A snapshot that is known to be older than
/// `floor` is not kept. Returns the time before which the rule would keep nothing more.
inline Time apply_rule(const std::vector<JudgedSnapshot>& group, const CalendarRule& kind,
                       const KeepRule& rule, Time floor = {INT64_MIN, 0}) {
  constexpr Time kNever{INT64_MAX, 0};
  if (group.empty()) return {INT64_MIN, 0};
  const Time start = rule.within ? start_of(*rule.within, group.front().snapshot()) : kNever;
  Time reach = kNever;
  std::uint64_t left = rule.count;
  std::optional<std::string> last_bucket;
  for (const JudgedSnapshot& one : group) {
    const std::string bucket = bucket_of(one.snapshot(), kind.bucket_format);
    if (std::exchange(last_bucket, bucket) == bucket && &one != &group.back()) continue;
    if (one.time_check.earliest < floor) continue;
    if (left > 0) {
      reach = --left == 0 ? one.snapshot().time : Time{INT64_MIN, 0};
      one.verdict->reasons.emplace_back(kind.name);
    }
    if (one.snapshot().time > start) {
      one.verdict->reasons.push_back(
          kind.bucket_format == nullptr ? "within" : std::string{kind.name} + " within");
    }
  }
  return std::min(reach, start);
}

/// Fills in the verdicts of one series. Snapshots with doubtful times are thinned in groups of
/// their own, by the same rules, so that they never displace a trusted one. One from a clock that
/// was behind expires with the trusted snapshots that were taken around it.
inline void judge_series(std::vector<Verdict*> series, const Retention& retention) {
  sort_by_recency(series, [](const Verdict* verdict) -> auto& { return verdict->snapshot; });
  const auto snapshots = transformed(series, [](const Verdict* one) { return &one->snapshot; });
  const std::vector<TimeCheck> time_checks = check_times(snapshots, now());
  std::map<TimeCheck::Kind, std::vector<JudgedSnapshot>> groups;
  for (std::size_t i = series.size(); i-- > 0;)
    groups[time_checks[i].kind].push_back({series[i], time_checks[i]});
  std::ranges::stable_sort(groups[TimeCheck::Kind::kTrusted], std::greater{},
                           [](const JudgedSnapshot& one) { return one.snapshot().time; });
  for (const CalendarRule& kind : kCalendarRules) {
    const KeepRule& rule = retention.*kind.rule;
    const Time reach = apply_rule(groups[TimeCheck::Kind::kTrusted], kind, rule);
    apply_rule(groups[TimeCheck::Kind::kBehind], kind, rule, reach);
    apply_rule(groups[TimeCheck::Kind::kFuture], kind, rule);
    apply_rule(groups[TimeCheck::Kind::kJump], kind, rule);
  }
  if (std::ranges::all_of(series,
                          [](const Verdict* verdict) { return verdict->reasons.empty(); })) {
    throw InvalidArgument{"these rules would keep no snapshot named '" +
                          series.back()->snapshot.name +
                          "'. Add a rule, or forget those snapshots by their ids"};
  }
  for (std::size_t i = 0; i < series.size(); ++i) {
    Verdict& verdict = *series[i];
    std::vector<Problem> holds = verdict.snapshot.holds;
    if (holds.empty()) {
      auto hold = hold_across_series(verdict.snapshot, std::span{snapshots}.subspan(i + 1));
      if (hold) holds.push_back(std::move(*hold));
    }
    for (const Problem& hold : holds) {
      verdict.reasons.push_back("last whole copy of " + hold.path);
      if (!hold.message.empty()) verdict.warnings.push_back(hold.message);
    }
    std::string warning = clock_warning(verdict.snapshot, time_checks[i], i + 1 == series.size());
    if (!warning.empty() && !verdict.reasons.empty())
      verdict.warnings.push_back(std::move(warning));
  }
}

/// Throws InvalidArgument if no snapshot has `tag`. It is most likely a typing error, and the
/// snapshots that it was meant to keep would be forgotten.
inline void check_tag(const std::vector<Snapshot>& snapshots, const std::string& tag) {
  std::set<std::string> known;
  for (const Snapshot& snapshot : snapshots) {
    if (has_tag(snapshot, tag)) return;
    for (const auto& [key, value] : snapshot.tags) {
      if (known.size() < 10) known.insert(value.empty() ? key : key + "=" + value);
    }
  }
  std::string message = "no snapshot has the tag '" + tag +
                        "', so that rule would keep no snapshot. Nothing was forgotten";
  for (const std::string& one : known)
    message += (one == *known.begin() ? ". There are: " : ", ") + one;
  throw InvalidArgument{message};
}

}  // namespace shardwell::detail
