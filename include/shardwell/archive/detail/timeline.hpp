#pragma once

// The order in which snapshots were taken, which their times do not give if a clock was wrong.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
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

inline Time taken_at(const Snapshot& snapshot) { return snapshot.taken.value_or(snapshot.time); }

/// Sorts pointers to snapshots so that the latest is last. One that the clock dated follows all
/// that were taken before it. One with a given time goes where that says, but never displaces
/// another while that time is in the future.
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

/// The `pause` of a snapshot that the clock dates `present`, after `previous` in its series. It is
/// recorded then, since the gaps that retention leaves are no pauses. A pause is handed on for
/// twice its length, unless a longer one comes.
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

/// How far a snapshot's time can be believed.
struct Dating {
  enum class Kind : std::uint8_t {
    kSound,
    kFuture,  ///< It is after the present: either the clock was wrong, or it is now.
    kBehind,  ///< It is before that of a snapshot that was taken earlier.
    kLeap,    ///< It is just after a year or more with no snapshot, as if the clock had jumped.
  };

  Kind kind = Kind::kSound;
  Time earliest;  ///< Its time or, if that is behind, the latest time before it.
};

/// `series` is in the order of `sort_by_recency`.
inline std::vector<Dating> date_series(const std::vector<const Snapshot*>& series, Time present) {
  std::vector<Dating> datings;
  const Snapshot* newest = nullptr;  // The sound one with the latest time so far.
  for (const Snapshot* snapshot : series) {
    Dating dating{Dating::Kind::kSound, snapshot->time};
    const bool by_clock = !snapshot->time_is_given && newest != nullptr;
    if (is_future(snapshot->time, present)) {
      dating.kind = Dating::Kind::kFuture;
    } else if (by_clock && snapshot->time < newest->time) {
      dating = {Dating::Kind::kBehind, newest->time};
    } else if (newest == nullptr || newest->time < snapshot->time) {
      newest = snapshot;
    }
    datings.push_back(dating);
  }
  // A clock that has kept to its new date for a month is believed.
  const std::optional<Pause> pause = newest == nullptr ? std::nullopt : newest->pause;
  if (pause && pause->seconds() > 400 * quantity::kDaySeconds &&
      newest->time.seconds < pause->to.seconds + 30 * quantity::kDaySeconds) {
    for (Dating& dating : datings) {
      if (dating.kind == Dating::Kind::kSound && dating.earliest >= pause->to)
        dating.kind = Dating::Kind::kLeap;
    }
  }
  return datings;
}

/// A sentence if the snapshot's time needs the user's attention, and otherwise nothing. A clock
/// that was behind matters only while it dated the latest of a series.
inline std::string clock_warning(const Snapshot& snapshot, const Dating& dating, bool is_latest) {
  if (dating.kind == Dating::Kind::kFuture) {
    return describe(snapshot) +
           " is dated in the future, so it displaces no other. Check the clock; if that is right, "
           "forget this snapshot by its id";
  }
  if (dating.kind == Dating::Kind::kSound || !is_latest) return "";
  return describe(snapshot) +
         (dating.kind == Dating::Kind::kBehind
              ? " is dated before one that was taken earlier, so the clock is or was wrong"
              : " is dated over a year after the ones before it, so the clock may be wrong") +
         ". It displaces no other";
}

}  // namespace shardwell::detail
