#pragma once

// The polynomial evaluation and interpolation behind Shamir's secret sharing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "shardwell/codes/detail/secret_arithmetic.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/gf/shift_add.hpp"

namespace shardwell::detail {

inline void check_sharing(std::size_t threshold, std::size_t count) {
  if (threshold >= 2 && threshold <= count && count <= 255) return;
  throw InvalidArgument{"cannot split into " + std::to_string(count) + " shares with threshold " +
                        std::to_string(threshold) + ": need 2 <= threshold <= count <= 255"};
}

/// Gives each byte of `secret` a polynomial with that constant term and `threshold - 1` more
/// coefficients from `fill`, and writes its value at x = i + 1 to `shares[i]`. The field is
/// that of `Multiplier`.
template <class Multiplier = SecretMultiplier, class Fill>
void evaluate_shares(Block secret, std::size_t threshold, std::span<const MutableBlock> shares,
                     Fill fill) {
  constexpr std::size_t kChunkBytes = 4096;
  SecretBuffer random{(threshold - 1) * std::min(kChunkBytes, secret.size())};
  for (std::size_t at = 0; at < secret.size(); at += kChunkBytes) {
    const std::size_t size = std::min(kChunkBytes, secret.size() - at);
    const MutableBlock coefficients = MutableBlock{random.bytes}.first((threshold - 1) * size);
    fill(coefficients);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const MutableBlock out = shares[i].subspan(at, size);
      copy_bytes(secret.subspan(at, size), out);
      std::uint8_t power = 1;
      for (std::size_t degree = 1; degree < threshold; ++degree) {
        power = static_cast<std::uint8_t>(Multiplier{power}.times(i + 1));
        Multiplier{power}.multiply_add(coefficients.subspan((degree - 1) * size, size), out);
      }
    }
  }
}

struct SharePoint {
  std::uint8_t x;
  Block y;
};

/// Recovers `secret` by Lagrange interpolation at x = 0. The x of the points must be distinct and
/// not zero. They are public, so arithmetic on them need not take constant time.
inline void interpolate_secret(std::span<const SharePoint> points, MutableBlock secret) {
  const gf::ShiftAdd<8> field;
  std::ranges::fill(secret, std::byte{0});
  for (const SharePoint& point : points) {
    std::uint8_t above = 1;
    std::uint8_t below = 1;
    for (const SharePoint& other : points) {
      if (other.x == point.x) continue;
      above = field.mul(above, other.x);
      below = field.mul(below, static_cast<std::uint8_t>(other.x ^ point.x));
    }
    SecretMultiplier{field.div(above, below)}.multiply_add(point.y, secret);
  }
}

}  // namespace shardwell::detail
