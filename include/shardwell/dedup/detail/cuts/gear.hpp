#pragma once

// Content-defined chunking with a gear hash.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/dedup/detail/cuts/rule.hpp"

namespace shardwell::detail {

/// The table of a gear hash: the number that each byte value adds to the hash.
using Gear = std::array<std::uint64_t, 256>;

/// The first 256 outputs of SplitMix64 from a seed of zero.
inline constexpr Gear kGear = [] {
  Gear table{};
  std::uint64_t state = 0;
  for (std::uint64_t& entry : table) {
    state += 0x9E3779B97F4A7C15U;
    entry = (state ^ (state >> 30U)) * 0xBF58476D1CE4E5B9U;
    entry = (entry ^ (entry >> 27U)) * 0x94D049BB133111EBU;
    entry ^= entry >> 31U;
  }
  return table;
}();

/// Cuts a stream wherever the rolling hash of the last 64 bytes is below a threshold, so that an
/// edit moves only the cuts near it. A chunk is from half to four times the mean size, except that
/// the last one of a stream may be shorter.
class GearRule final : public CutRule {
 public:
  GearRule(std::size_t mean_bytes, const Gear& gear) noexcept
      : CutRule{mean_bytes, 4 * mean_bytes},
        gear_{gear},
        min_bytes_{mean_bytes / 2},
        threshold_{UINT64_MAX / (mean_bytes - min_bytes_)} {
    std::ranges::transform(gear, doubled_.begin(), [](std::uint64_t term) { return 2 * term; });
  }

  [[nodiscard]] std::size_t cut(Block bytes) const override {
    const std::size_t end = std::min(bytes.size(), max_bytes());
    if (end <= min_bytes_) return end;
    const auto gear = [&](std::size_t i) { return gear_[std::to_integer<std::size_t>(bytes[i])]; };
    std::uint64_t hash = 0;
    for (std::size_t i = min_bytes_ - kWindowBytes; i < min_bytes_; ++i) hash = 2 * hash + gear(i);
    // Each hash depends on the previous one. Taking two bytes a step halves that chain.
    std::size_t i = min_bytes_;
    SHARDWELL_UNROLL(4)
    for (; i + 1 < end; i += 2) {
      if (hash < threshold_) [[unlikely]] {
        return i;
      }
      if (2 * hash + gear(i) < threshold_) [[unlikely]] {
        return i + 1;
      }
      hash = 4 * hash + (doubled_[std::to_integer<std::size_t>(bytes[i])] + gear(i + 1));
    }
    return hash < threshold_ ? i : end;
  }

 private:
  static constexpr std::size_t kWindowBytes = 64;

  Gear gear_;
  Gear doubled_{};
  std::size_t min_bytes_;
  std::uint64_t threshold_;
};

}  // namespace shardwell::detail
