#pragma once

// What a plan aims for, and the figures that are held against it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

namespace shardwell::reliability {

/// What one code would come to on some devices.
struct Merits {
  double yearly_loss = 0;
  double usable_bytes = 0;  ///< Infinite if the devices have no limit.
  double overhead = 0;
  double repair_reads = 0;  ///< The bytes read for each byte rebuilt.
  double watts = 0;

  /// 1e-6 is six nines. It is at most 300.
  [[nodiscard]] double nines() const noexcept {
    return 0 - std::log10(std::max(yearly_loss, 1e-300));
  }
};

enum class Rank : std::uint8_t { kSpace, kNines, kRepair, kWatts };

/// Limits, of which any may be left out, and what to prefer within them.
struct Goal {
  std::optional<double> nines{};
  std::optional<double> usable_bytes{};
  std::optional<double> overhead{};
  std::optional<double> repair_reads{};
  std::optional<double> watts{};

  /// By default, space if the goal is in nines, and otherwise nines.
  std::optional<Rank> rank{};

  [[nodiscard]] bool has_limit() const noexcept {
    return nines || usable_bytes || overhead || repair_reads || watts;
  }
  [[nodiscard]] Rank order() const noexcept {
    return rank.value_or(nines ? Rank::kSpace : Rank::kNines);
  }

  /// Zero if `merits` are within every limit. Otherwise, the shares by which they miss, added up.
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
