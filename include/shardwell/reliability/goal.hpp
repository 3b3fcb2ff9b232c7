#pragma once

// The goal of a plan, and the figures by which a candidate code is judged against it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::reliability {

/// The figures of one code on a given set of devices.
struct Merits {
  double yearly_loss = 0;   ///< The probability of losing data within a year.
  double usable_bytes = 0;  ///< Infinite if the devices have no limit.
  double overhead = 0;      ///< The bytes stored for each byte of data.
  double repair_reads = 0;  ///< The bytes read for each byte rebuilt.
  double watts = 0;         ///< The mean power use.

  /// Returns `yearly_loss` as nines of durability: 1e-6 is six nines. The result is at most 300.
  [[nodiscard]] double nines() const noexcept {
    return 0 - std::log10(std::max(yearly_loss, 1e-300));
  }
};

/// What a plan optimises: the most usable space, the most nines, the fewest repair reads, or the
/// least power.
enum class Rank : std::uint8_t { kSpace, kNines, kRepair, kWatts };

/// The limits that a plan must meet, each of them optional, and what to optimise within them.
/// `nines` and `usable_bytes` are minimums, and the other limits are maximums. See Merits.
struct Goal {
  std::optional<double> nines{};
  std::optional<double> usable_bytes{};
  std::optional<double> overhead{};
  std::optional<double> repair_reads{};
  std::optional<double> watts{};

  /// What to optimise. The default is space if `nines` is set, and otherwise nines.
  std::optional<Rank> rank{};

  /// Returns whether any limit is set.
  [[nodiscard]] bool has_limit() const noexcept {
    return nines || usable_bytes || overhead || repair_reads || watts;
  }
  /// Returns `rank`, or its default.
  [[nodiscard]] Rank order() const noexcept {
    return rank.value_or(nines ? Rank::kSpace : Rank::kNines);
  }

  /// Returns zero if `merits` meet every limit, and otherwise the sum of the fractions by which
  /// they miss each.
  [[nodiscard]] double shortfall(const Merits& merits) const noexcept {
    const auto excess = [](double value, double limit) {
      return value > limit * (1 + 1e-9) ? 1 - limit / value : 0;
    };
    return excess(nines.value_or(0), merits.nines()) +
           excess(usable_bytes.value_or(0), merits.usable_bytes) +
           excess(merits.overhead, overhead.value_or(merits.overhead)) +
           excess(merits.repair_reads, repair_reads.value_or(merits.repair_reads)) +
           excess(merits.watts, watts.value_or(merits.watts));
  }
};

}  // namespace shardwell::reliability
