#pragma once

// Dropping the versions that have left a volume's window, without trusting the clock.
//
// A single reading of the clock cannot distinguish a jump from time that has really passed. So a
// version's age is the sum of the steps in a series of readings, less the longest step if that is
// over an hour. The times in the log are one such series. An idle volume adds nothing to its log,
// so gc records a second series of its own.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/volume/detail/replica.hpp"

namespace shardwell::detail {

/// A step of the clock up to this long is never taken for a jump.
inline constexpr double kMaxTrustedStepSeconds = 3600;

/// Records that `newest` was the newest version at `time`, so all earlier ones had been replaced.
struct ClockReading {
  Time time;
  Version newest = 0;
};

inline double seconds_between(const Time& from, const Time& to) {
  return (static_cast<double>(to.seconds) - static_cast<double>(from.seconds)) +
         (static_cast<double>(to.nanoseconds) - static_cast<double>(from.nanoseconds)) / 1e9;
}

/// Returns the oldest version that must be kept at `time` according to `series`, which is in order
/// from the oldest reading. Returns zero if every version must be kept.
inline Version oldest_to_keep(const std::vector<ClockReading>& series, Time time,
                              std::uint64_t window_seconds) {
  double age_seconds = 0;
  double jump_seconds = 0;
  for (auto reading = series.rbegin(); reading != series.rend(); ++reading) {
    const double step_seconds = std::max(seconds_between(reading->time, time), 0.0);
    time = std::min(time, reading->time);
    age_seconds += step_seconds;
    if (step_seconds > kMaxTrustedStepSeconds) jump_seconds = std::max(jump_seconds, step_seconds);
    if (age_seconds - jump_seconds >= static_cast<double>(window_seconds)) return reading->newest;
  }
  return 0;
}

/// The body of the root in which gc records its readings for one volume, oldest first.
struct ClockReadings {
  RootId id;
  std::string name;
  std::uint64_t generation = 0;
  std::vector<ClockReading> series{};

  [[nodiscard]] Buffer encode() const {
    NodeWriter node{kClockReadingsNode};
    WireWriter out = node.fields();
    out.text(name);
    out.varint(generation);
    for (const ClockReading& reading : series) {
      write_time(out, reading.time);
      out.varint(reading.newest);
    }
    return node.node().encode();
  }

  /// Decodes `root`, or returns nothing if it is of another kind.
  static std::optional<ClockReadings> of(const Root& root) {
    const Node body = Node::decode(root.body);
    if (!body.is(kClockReadingsNode)) return std::nullopt;
    NodeReader in{body, kClockReadingsNode, "readings of a volume"};
    ClockReadings found{root.id, std::string{in.text()}, in.varint()};
    while (!in.done()) found.series.push_back({read_time(in), in.varint()});
    return found;
  }
};

/// Expires the versions of one volume in one run of gc. Call `drop`, and then `record_reading`.
class Expiry {
 public:
  /// If `trusted_time` is given, it is taken as the current time, and the times in the log are
  /// trusted too. The caller keeps `replica` alive.
  Expiry(Replica& replica, std::optional<Time> trusted_time)
      : replica_{&replica}, trusted_time_{trusted_time} {
    const auto state = replica.session().pool().state();
    for (ClockReadings& found : state->roots_of_kind<ClockReadings>()) {
      if (found.name != replica.name()) continue;
      roots_.push_back(found.id);
      if (found.generation == replica.generation() && found.series.size() > series_.size())
        series_ = std::move(found.series);
    }
    has_hold_ = std::ranges::any_of(
        state->roots_of_kind<VolumeHold>(),
        [&](const VolumeHold& hold) { return hold.name == replica.name() && !hold.is_tree; });
  }

  /// Commits a new oldest version, if any have expired. Returns how many versions that drops.
  std::uint64_t drop() {
    std::uint64_t dropped = 0;
    const auto expire = [&](Edit& edit) {
      History& history = edit.history();
      VolumeSettings settings = history.settings();
      dropped = 0;
      new_reading_.reset();
      // An unchanged copy drops versions only when its source does. A commit here would make it
      // diverge, so that `copy` could no longer update it.
      if (replica_->copied_from()) return;
      const Version before = settings.oldest;
      if (settings.exists) settings.oldest = find_oldest(history, settings);
      oldest_ = settings.oldest;
      dropped = settings.oldest - before;
      // Writing the settings also ends any holds that interrupted writers have left.
      if (dropped == 0 && !has_hold_) return;
      edit.set(settings);
      edit.describe(VersionInfo::Action::kExpire, "", settings.oldest);
    };
    replica_->commit(expire, Reserve::kUse, Edit::Timestamp::kAfterParent);
    return dropped;
  }

  /// Adds the reading that `drop` took to gc's series, at most once an hour. If no version is
  /// waiting to expire, it removes the series instead.
  void record_reading() {
    if (trusted_time_) return;
    std::erase_if(series_, [&](const ClockReading& one) { return one.newest <= oldest_; });
    if (new_reading_) {
      const double step_seconds = series_.empty()
                                      ? kMaxTrustedStepSeconds
                                      : seconds_between(series_.back().time, new_reading_->time);
      // The clock has gone back, and nothing shows which of its readings were wrong.
      if (step_seconds < -kMaxTrustedStepSeconds) series_.clear();
      if (!series_.empty() && step_seconds < kMaxTrustedStepSeconds) return;
      series_.push_back(*new_reading_);
      ChunkWriter writer{replica_->session().chunks(), {.reserve = Reserve::kUse}};
      publish_root(replica_->session().pool(), writer,
                   ClockReadings{{}, replica_->name(), replica_->generation(), series_}.encode());
    }
    if (!roots_.empty()) replica_->session().catalog().tombstone(roots_);
  }

 private:
  static constexpr Version kMaxLinesRead = 4096;

  /// Returns the oldest version to keep, and sets `new_reading_` if a later gc could drop more.
  Version find_oldest(History& history, const VolumeSettings& settings) {
    const ClockReading present{now(), history.newest()};
    Version oldest = 0;
    if (trusted_time_) {
      Time window_start = *trusted_time_;
      window_start.seconds -= static_cast<std::int64_t>(settings.window_seconds);
      oldest = history.version_at(window_start).value_or(0);
    } else {
      oldest = std::max(oldest_to_keep(log_series(history), present.time, settings.window_seconds),
                        oldest_to_keep(series_, present.time, settings.window_seconds));
    }
    // An expiry is itself a version. It does not count as replacing the one before it, or each gc
    // would give the next one something to drop.
    const auto without_expiries = [&](Version version) {
      version = std::clamp(version, settings.oldest, history.newest());
      while (version > settings.oldest &&
             history.line(version).info.action == VersionInfo::Action::kExpire)
        --version;
      return version;
    };
    oldest = without_expiries(oldest);
    if (without_expiries(present.newest) > oldest) new_reading_ = present;
    return oldest;
  }

  /// Returns evenly spaced lines of the log as readings. Skipping lines is safe, since it can only
  /// make versions seem younger.
  static std::vector<ClockReading> log_series(History& history) {
    const Version oldest = history.settings().oldest;
    const Version stride = (history.newest() - oldest) / kMaxLinesRead + 1;
    std::vector<ClockReading> series;
    for (Version version = oldest + (history.newest() - oldest) % stride;
         version <= history.newest(); version += stride) {
      series.push_back({history.line(version).info.time, version});
    }
    return series;
  }

  Replica* replica_;
  std::optional<Time> trusted_time_;
  std::vector<RootId> roots_;  // The roots that hold the earlier series.
  std::vector<ClockReading> series_;
  bool has_hold_ = false;
  Version oldest_ = 0;
  std::optional<ClockReading> new_reading_;  // Set if replaced versions are still kept.
};

/// Drops the expired versions of every volume and packs its journal. Returns how many it dropped.
/// The caller has refreshed the pool.
inline std::uint64_t expire_volumes(Session& session, std::optional<Time> time) {
  std::uint64_t total = 0;
  for (const auto& [name, root] : best_volume_roots(*session.catalog().state())) {
    if (session.catalog().state()->any_missing()) break;  // gc will report this.
    Replica replica{session, name};
    Expiry expiry{replica, time};
    // Neither a damaged volume nor a full store may keep gc from freeing what it can.
    try {
      total += expiry.drop();
      replica.pack();
      expiry.record_reading();
    } catch (const VolumeReplaced&) {
      continue;
    } catch (const CommitExpired&) {
      continue;
    } catch (const Unrecoverable&) {
      continue;
    } catch (const IoError& error) {
      if (error.number() != ENOSPC && error.number() != EDQUOT) throw;
    }
  }
  return total;
}

}  // namespace shardwell::detail
