#pragma once

// The two checksums of liberasurecode: CRC-32, and the one that its early releases wrote instead.
// No library has the second, and the first is several times as fast as zlib's on long payloads.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"

namespace shardwell::python::pyeclib {

/// It is immutable and safe to share between threads.
class Crc {
 public:
  static const Crc& standard() {
    static const Crc crc{0};
    return crc;
  }

  /// The early releases kept their state in a signed integer, so that a shift copied its top bit.
  static const Crc& legacy() {
    static const Crc crc{0xFF000000};
    return crc;
  }

  /// Whether `checksum` is that of `bytes`, in either kind.
  static bool matches(std::uint32_t checksum, Block bytes) {
    return checksum == standard().of(bytes) || checksum == legacy().of(bytes);
  }

  [[nodiscard]] std::uint32_t of(Block bytes) const noexcept {
    const bool divides = sign_bits_ == 0 && bytes.size() >= 2 * kReachBytes;
    return ~(divides ? advance_by_remainder(bytes) : advance(UINT32_MAX, bytes));
  }

 private:
  using Table = std::array<std::uint32_t, 256>;
  using Run = std::array<std::uint64_t, 2>;

  static constexpr std::uint32_t kPolynomial = 0xEDB88320;
  static constexpr std::size_t kRunBytes = sizeof(Run);
  // x^300 + x^155 + x^117 + x^89 + 1 is a multiple of CRC-32's polynomial, and so is any power of
  // it. These are the distances from the first term to the others, in bytes, in its eighth power.
  static constexpr std::array<std::size_t, 4> kDistances{145, 183, 211, 300};
  static constexpr std::size_t kReachBytes = kDistances.back();

  // A step is linear over GF(2). So the state after a run is a sum of one term for each byte of
  // the run and for each byte of the state before it.
  explicit Crc(std::uint32_t sign_bits) : sign_bits_{sign_bits} {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t term = byte;
      for (int bit = 0; bit < 8; ++bit) term = term >> 1U ^ (term & 1U) * kPolynomial;
      of_input_[0][byte] = term;
    }
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      for (std::size_t i = 1; i < kRunBytes; ++i) {
        of_input_[i][byte] = step(of_input_[i - 1][byte], 0);
      }
      for (std::size_t i = 0; i < of_state_.size(); ++i) {
        std::uint32_t& term = of_state_[i][byte] = byte << 8 * i;
        for (std::size_t steps = 0; steps < kRunBytes; ++steps) term = step(term, 0);
      }
    }
  }

  [[nodiscard]] std::uint32_t step(std::uint32_t state, std::uint32_t byte) const noexcept {
    return of_input_[0][(state ^ byte) & 255U] ^ state >> 8U ^ (state >> 31U) * sign_bits_;
  }

  [[nodiscard]] std::uint32_t advance(std::uint32_t state, Block bytes) const noexcept {
    // The terms of a run are added a turn late, or compilers make them all wait for the state.
    std::uint32_t terms = 0;
    for (; bytes.size() >= kRunBytes; bytes = bytes.subspan(kRunBytes)) {
      const std::uint32_t before = state ^ terms;
      state = terms = 0;
      SHARDWELL_UNROLL(4)
      for (std::size_t i = 0; i < sizeof state; ++i) state ^= of_state_[i][before >> 8 * i & 255U];
      SHARDWELL_UNROLL(16)
      for (std::size_t i = 0; i < kRunBytes; ++i) {
        terms ^= of_input_[kRunBytes - 1 - i][std::to_integer<std::size_t>(bytes[i])];
      }
    }
    state ^= terms;
    for (const std::byte byte : bytes) state = step(state, std::to_integer<std::uint32_t>(byte));
    return state;
  }

  /// Sets `size` bytes of `out`, in whole runs, to those of `in` plus the bytes that lie kDistances
  /// before the same place in `quotient`.
  static void subtract_multiple(const std::byte* in, const std::byte* quotient, std::byte* out,
                                std::size_t size) noexcept {
    for (std::size_t at = 0; at < size; at += kRunBytes) {
      Run sum;
      std::memcpy(sum.data(), in + at, kRunBytes);
      SHARDWELL_UNROLL(4)
      for (const std::size_t distance : kDistances) {
        Run term;
        std::memcpy(term.data(), quotient + at - distance, kRunBytes);
        sum = {sum[0] ^ term[0], sum[1] ^ term[1]};
      }
      std::memcpy(out + at, sum.data(), kRunBytes);
    }
  }

  /// Does what advance() does from all ones. A message has the CRC of its remainder by a multiple
  /// of the polynomial, and long division by one with few terms takes only a few XORs.
  [[nodiscard]] std::uint32_t advance_by_remainder(Block bytes) const noexcept {
    constexpr std::size_t kStripBytes = 8192;
    std::array<std::byte, kReachBytes + kStripBytes> window;  // The end of the quotient so far.
    std::byte* const strip = &window[kReachBytes];
    std::memset(window.data(), 0, kReachBytes);
    std::memset(window.data(), 0xFF, 4);  // These invert the first four bytes, as the state would.
    while (bytes.size() >= kReachBytes + kRunBytes) {
      const std::size_t size =
          std::min(kStripBytes, (bytes.size() - kReachBytes) / kRunBytes * kRunBytes);
      subtract_multiple(bytes.data(), strip, strip, size);
      std::memmove(window.data(), &window[size], kReachBytes);
      bytes = bytes.subspan(size);
    }
    std::array<std::byte, kReachBytes + 2 * kRunBytes> remainder{};
    detail::copy_bytes(bytes, remainder);
    std::memset(strip, 0, remainder.size());
    subtract_multiple(remainder.data(), strip, remainder.data(), bytes.size());
    return advance(0, {remainder.data(), bytes.size()});
  }

  std::uint32_t sign_bits_;
  std::array<Table, kRunBytes> of_input_{};  // Table i is for a byte that i others follow.
  std::array<Table, 4> of_state_{};
};

}  // namespace shardwell::python::pyeclib
