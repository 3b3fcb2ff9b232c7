#pragma once

// The seeded random numbers of the searches and simulations. They are not for cryptography.

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace shardwell::reliability::detail {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every library.
class Random {
 public:
  /// The streams of one seed are independent of each other.
  Random(std::uint64_t seed, std::uint64_t stream) noexcept
      : state_{mix(mix(seed + kStep) + stream * kStep)} {}

  std::uint64_t bits() noexcept { return mix(state_ += kStep); }

  /// Returns a uniform variate strictly between 0 and 1.
  double uniform() noexcept { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; }

  /// Returns an exponential variate with a mean of one.
  double exponential() noexcept { return -std::log(uniform()); }

  /// Returns an integer from 0 to `count` - 1. `count` must be far below 2^52.
  std::size_t below(std::size_t count) noexcept {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;

  static std::uint64_t mix(std::uint64_t x) noexcept {
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EB;
    return x ^ (x >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace shardwell::reliability::detail
