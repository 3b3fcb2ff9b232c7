#pragma once

// The state of one simulated stripe.

#include <cstddef>
#include <vector>

namespace shardwell::reliability::detail {

/// A part that is down. It waits, and is then rebuilt from the first sector to the last.
struct Outage {
  std::size_t part = 0;
  double waits_until = 0;
  double missing = 1;        // The share that is not yet rebuilt.
  double rebuild_hours = 0;  // The time for a whole rebuild, at the present speed.
};

/// One possible life of the stripe, up to `now`, in which no data has been lost. Times are hours.
struct History {
  double now = 0;
  double weight = 1;             // The probability that this history represents.
  double checked_at = 0;         // When the stripe was last known to have no bad sector.
  std::vector<double> new_at;    // For each part, when it was last new.
  std::vector<Outage> outages;   // The oldest first.
  bool has_just_failed = false;  // The last outage began now.

  /// Moves `now` to `time`, which must not be past the end of any wait or rebuild.
  void advance_to(double time) noexcept {
    for (Outage& outage : outages) outage.missing = missing_at(outage, time);
    now = time;
  }

  [[nodiscard]] double missing_at(const Outage& outage, double time) const noexcept {
    if (outage.waits_until > now || time <= now) return outage.missing;
    const double left = outage.missing - (time - now) / outage.rebuild_hours;
    return left > 0 ? left : 0;
  }
};

}  // namespace shardwell::reliability::detail
