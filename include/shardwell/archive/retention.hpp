#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/shrinkage.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/store/period.hpp"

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
  /// Each is "key" or "key=value", and some snapshot must have it.
  std::vector<std::string> tags{};
  /// The rules apply apart to each series: the snapshots that agree in these things.
  bool by_host = true;
  bool by_name = true;
  bool by_paths = true;
  /// If set, only the snapshots of this name are judged.
  std::optional<std::string> name{};
};

struct Verdict {
  Snapshot snapshot;
  std::vector<std::string> reasons;  ///< The rules that keep it. With none, it is to be forgotten.
  /// For the user: what it has the last whole copy of, and what is wrong with its time.
  std::vector<std::string> warnings{};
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
  const std::tm local = local_calendar(snapshot.time);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

struct Dated {
  Verdict* verdict;
  Dating dating;

  [[nodiscard]] const Snapshot& snapshot() const noexcept { return verdict->snapshot; }
};

/// Where a `within` rule ends. If the clock has jumped ahead by much of the period, counting from
/// the newest snapshot would drop most of the history at once. The period then counts from before
/// the jump, until the newer snapshots fill a period of their own.
inline Time start_of(const Period& period, const Snapshot& newest) {
  const Time start = period.before(newest.time);
  const auto& pause = newest.pause;
  const bool is_jump =
      pause && pause->to > start && 2 * pause->seconds() > newest.time.seconds - start.seconds;
  return is_jump ? period.before(pause->from) : start;
}

/// Applies a rule to snapshots that are newest first, and returns the time before which it has no
/// room left. A rule with room to spare keeps the oldest snapshot as well. None is kept that is
/// known to be older than `floor`.
inline Time apply_rule(const std::vector<Dated>& lane, const CalendarRule& kind,
                       const KeepRule& rule, Time floor = {INT64_MIN, 0}) {
  constexpr Time kNever{INT64_MAX, 0};
  if (lane.empty()) return {INT64_MIN, 0};
  const Time start = rule.within ? start_of(*rule.within, lane.front().snapshot()) : kNever;
  Time reach = kNever;
  std::uint64_t left = rule.count;
  std::optional<std::string> last_bucket;
  for (const Dated& one : lane) {
    const std::string bucket = bucket_of(one.snapshot(), kind.bucket_format);
    if (std::exchange(last_bucket, bucket) == bucket && &one != &lane.back()) continue;
    if (one.dating.earliest < floor) continue;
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

/// The snapshots whose times are in doubt are thinned among themselves, by the same rules, so they
/// take no place from the others. Those from a clock that was behind go when their neighbours do.
inline void judge_series(std::vector<Verdict*> series, const Retention& retention) {
  sort_by_recency(series, [](const Verdict* verdict) -> auto& { return verdict->snapshot; });
  std::vector<const Snapshot*> snapshots;
  for (const Verdict* verdict : series) snapshots.push_back(&verdict->snapshot);
  const std::vector<Dating> datings = date_series(snapshots, now());
  std::map<Dating::Kind, std::vector<Dated>> lanes;
  for (std::size_t i = series.size(); i-- > 0;)
    lanes[datings[i].kind].push_back({series[i], datings[i]});
  std::ranges::stable_sort(lanes[Dating::Kind::kSound], std::greater{},
                           [](const Dated& one) { return one.snapshot().time; });
  for (const CalendarRule& kind : kCalendarRules) {
    const KeepRule& rule = retention.*kind.rule;
    const Time reach = apply_rule(lanes[Dating::Kind::kSound], kind, rule);
    apply_rule(lanes[Dating::Kind::kBehind], kind, rule, reach);
    apply_rule(lanes[Dating::Kind::kFuture], kind, rule);
    apply_rule(lanes[Dating::Kind::kLeap], kind, rule);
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
    std::string warning = clock_warning(verdict.snapshot, datings[i], i + 1 == series.size());
    if (!warning.empty() && !verdict.reasons.empty())
      verdict.warnings.push_back(std::move(warning));
  }
}

inline bool has_tag(const Snapshot& snapshot, const std::string& tag) {
  const std::size_t equals = tag.find('=');
  const auto found = snapshot.tags.find(tag.substr(0, equals));
  return found != snapshot.tags.end() &&
         (equals == std::string::npos || found->second == tag.substr(equals + 1));
}

/// A tag that nothing has is most likely a slip, and the snapshots that were meant would go.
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

}  // namespace detail

/// A verdict for each snapshot that is judged, in the same order. It forgets nothing itself. Give
/// it what `Store::snapshots` returns: one with `holds` is always kept, and one that a wrong clock
/// dated displaces no other. Throws InvalidArgument for rules that would leave nothing of some
/// series, and for a tag that no snapshot has; NotFound for such a name.
inline std::vector<Verdict> apply_retention(const std::vector<Snapshot>& snapshots,
                                            const Retention& retention) {
  detail::reload_time_zone();
  for (const std::string& tag : retention.tags) detail::check_tag(snapshots, tag);
  std::vector<Verdict> verdicts;
  verdicts.reserve(snapshots.size());
  std::map<std::tuple<std::string, std::string, std::vector<std::string>>, std::vector<Verdict*>>
      all;
  for (const Snapshot& snapshot : snapshots) {
    if (retention.name && snapshot.name != retention.name) continue;
    all[{retention.by_host ? snapshot.host : "", retention.by_name ? snapshot.name : "",
         retention.by_paths ? snapshot.paths : std::vector<std::string>{}}]
        .push_back(&verdicts.emplace_back(Verdict{snapshot, {}}));
    for (const std::string& tag : retention.tags) {
      if (detail::has_tag(snapshot, tag)) verdicts.back().reasons.push_back("tag " + tag);
    }
  }
  if (retention.name && verdicts.empty()) {
    throw NotFound{"no snapshot is named '" + *retention.name + "'"};
  }
  for (auto& [key, series] : all) detail::judge_series(std::move(series), retention);
  return verdicts;
}

}  // namespace shardwell
