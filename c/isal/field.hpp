#pragma once

// ISA-L's one field, with its tables in static storage. ISA-L's functions cannot report a lack of
// memory, so they must be able to do without the heap.

#include <array>
#include <cstddef>
#include <cstdint>

#include "shardwell/simd/detail/byte_map.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"

namespace shardwell::isal {

/// The number of elements that are not zero, which is also the order of the element 2.
inline constexpr std::size_t kOrder = 255;

struct Logarithms {
  std::array<std::uint8_t, 256> of{};
  /// The powers of two go round twice, so that a sum of two logarithms needs no reducing.
  std::array<std::uint8_t, 2 * kOrder> power{};
};

inline constexpr Logarithms kLog = [] {
  Logarithms log;
  for (unsigned i = 0, x = 1; i < kOrder; ++i, x = x < 128 ? 2 * x : (2 * x) ^ 0x11DU) {
    log.of[x] = static_cast<std::uint8_t>(i);
    log.power[i] = log.power[i + kOrder] = static_cast<std::uint8_t>(x);
  }
  return log;
}();

constexpr std::uint8_t product(std::uint8_t a, std::uint8_t b) noexcept {
  return a == 0 || b == 0 ? std::uint8_t{0} : kLog.power[std::size_t{kLog.of[a]} + kLog.of[b]];
}

constexpr std::uint8_t power_of_two(std::size_t exponent) noexcept {
  return kLog.power[exponent % kOrder];
}

/// ISA-L's table of a constant is our byte map in the form for shuffles.
inline constexpr std::size_t kTableBytes = form_bytes(simd::detail::Form::kNibbles);

/// The kernels for this CPU, and every constant as they and as ISA-L's callers want it.
struct Kernels {
  Kernels() noexcept;

  const simd::detail::KernelSet* set = nullptr;
  /// False if no instruction set could be chosen. `set` is then the scalar one.
  bool is_active = false;
  alignas(kTableBytes) std::array<std::byte, 256 * kTableBytes> tables{};
  /// In the form of `set`, with no gaps.
  alignas(kTableBytes) std::array<std::byte, 256 * kTableBytes> maps{};
};

inline const Kernels& kernels() noexcept {
  static const Kernels instance;
  return instance;
}

/// Adds `from` times `factor` to `to`, byte by byte.
inline void add_multiple(unsigned char* to, const unsigned char* from, std::size_t size,
                         std::uint8_t factor) {
  const std::byte* const table = &kernels().tables[factor * kTableBytes];
  for (std::size_t i = 0; i < size; ++i) {
    to[i] ^= std::to_integer<unsigned char>(table[from[i] & 15U] ^ table[16 + (from[i] >> 4U)]);
  }
}

}  // namespace shardwell::isal
