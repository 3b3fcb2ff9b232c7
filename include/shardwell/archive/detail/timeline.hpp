#pragma once

// Ordering snapshots, and detecting the times that a wrong clock gave them.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/archive/snapshot.hpp"
#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell::detail {

/// Machines that share a store may differ by this much without either clock counting as wrong.
inline constexpr std::int64_t kClockSlackSeconds = 600;

inline bool is_future(Time time, Time present) {
  return time.seconds > present.seconds + kClockSlackSeconds;
}

/// For a message: "snapshot 4f2a01bc (work)".
inline std::string describe(const Snapshot& snapshot) {
  return "snapshot " + snapshot.id.substr(0, 8) + " (" + snapshot.name + ")";
}

/// The logical time that orders a snapshot among the others: see Snapshot::taken.
inline Time taken_at(const Snapshot& snapshot) { return snapshot.taken.value_or(snapshot.time); }

/// Sorts `items` so that the latest snapshot is last. `info(item)` returns an item's Snapshot.
///
/// Snapshots that the clock dated are in the order in which they were taken, whatever their times.
/// One whose time the user gave is moved back before those with later times. If that time is in the
/// future, it is moved before all that are not, so that it does not become the latest.
template <class Pointer, class Info>
void sort_by_recency(std::vector<Pointer>& items, Info info) {
  std::ranges::sort(items, [&](Pointer a, Pointer b) {
    return std::tuple{taken_at(info(a)), info(a).id} < std::tuple{taken_at(info(b)), info(b).id};
  });
  const auto rank = [&, present = now()](Pointer item) {
    return std::pair{!is_future(info(item).time, present), info(item).time};
  };
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (!info(*item).time_is_given) continue;
    auto place = item;
    while (place != items.begin() && rank(*(place - 1)) > rank(*item)) --place;
    std::rotate(place, item, item + 1);
  }
}

/// Returns Snapshot::pause for a backup at `present` that follows `previous` in its series. A pause
/// is recorded at backup time because, later, it could not be told from a gap that retention left.
/// Later snapshots inherit it for twice its length, unless a longer one occurs.
inline std::optional<Pause> pause_after(const Snapshot& previous, Time present) {
  if (previous.time_is_given || previous.time.seconds < 0) return std::nullopt;
  const Pause own{previous.time, present};
  if (const auto& older = previous.pause;
      older && older->seconds() > own.seconds() &&
      present.seconds < older->to.seconds + 2 * older->seconds()) {
    return older;
  }
  return own.seconds() > 7 * quantity::kDaySeconds ? std::optional{own} : std::nullopt;
}

/// Whether a snapshot's time can be trusted.
struct TimeCheck {
  enum class Kind : std::uint8_t {
    kTrusted,
    kFuture,  ///< The time is in the future, so the clock was wrong or is wrong now.
    kBehind,  ///< The time is before that of a snapshot that was taken earlier.
    kJump,    ///< The time is soon after a gap of over 400 days, as if the clock jumped.
  };

  Kind kind = Kind::kTrusted;
  /// The earliest that the snapshot can really have been taken: its own time or, for `kBehind`, the
  /// latest trusted time before it.
  Time earliest;
};

/// Checks the time of each snapshot in `series`, which is in the order of `sort_by_recency`.
inline std::vector<TimeCheck> check_times(const std::vector<const Snapshot*>& series,
                                          Time present) {
  std::vector<TimeCheck> time_checks;
  const Snapshot* newest = nullptr;  // The trusted snapshot with the latest time so far.
  for (const Snapshot* snapshot : series) {
    TimeCheck time_check{TimeCheck::Kind::kTrusted, snapshot->time};
    const bool by_clock = !snapshot->time_is_given && newest != nullptr;
    if (is_future(snapshot->time, present)) {
      time_check.kind = TimeCheck::Kind::kFuture;
    } else if (by_clock && snapshot->time < newest->time) {
      time_check = {TimeCheck::Kind::kBehind, newest->time};
    } else if (newest == nullptr || newest->time < snapshot->time) {
      newest = snapshot;
    }
    time_checks.push_back(time_check);
  }
  // After a jump, the new times are trusted once backups have continued for a month.
  const std::optional<Pause> pause = newest == nullptr ? std::nullopt : newest->pause;
  if (pause && pause->seconds() > 400 * quantity::kDaySeconds &&
      newest->time.seconds < pause->to.seconds + 30 * quantity::kDaySeconds) {
    for (TimeCheck& time_check : time_checks) {
      if (time_check.kind == TimeCheck::Kind::kTrusted && time_check.earliest >= pause->to)
        time_check.kind = TimeCheck::Kind::kJump;
    }
  }
  return time_checks;
}

/// Returns a warning if the snapshot's time needs the user's attention, or else an empty string. A
/// time that is behind, or after a jump, matters only for the latest snapshot of a series.
inline std::string clock_warning(const Snapshot& snapshot, const TimeCheck& time_check,
                                 bool is_latest) {
  if (time_check.kind == TimeCheck::Kind::kFuture) {
    return describe(snapshot) +
           " is dated in the future, so it displaces no other. Check the clock; if that is right, "
           "forget this snapshot by its id";
  }
  if (time_check.kind == TimeCheck::Kind::kTrusted || !is_latest) return "";
  return describe(snapshot) +
         (time_check.kind == TimeCheck::Kind::kBehind
              ? " is dated before one that was taken earlier, so the clock is or was wrong"
              : " is dated over a year after the ones before it, so the clock may be wrong") +
         ". It displaces no other";
}

}  // namespace shardwell::detail
