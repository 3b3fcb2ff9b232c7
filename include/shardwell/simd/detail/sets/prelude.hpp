#pragma once

// The includes, macros and types that the kernels' .inl files need. Those files are included inside
// namespaces, so they cannot include these themselves.
//
// Each instruction set is a namespace that defines the vector operations which scalar.hpp
// documents, defines a Tiling, and then includes the kernels. Every function in it carries
// SHARDWELL_SIMD_TARGET. None is shared with a set that lacks its instructions, or the linker could
// pick a copy that the CPU cannot run. For that reason kernels use no lambda and no standard
// algorithm.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <tuple>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/byte_map.hpp"
#include "shardwell/simd/detail/fft/kernel_set.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"
#include "shardwell/simd/detail/windows/kernel_set.hpp"

#if defined(__GNUC__) && !defined(SHARDWELL_SIMD_EMULATED)
#define SHARDWELL_SIMD_INLINE SHARDWELL_SIMD_TARGET __attribute__((always_inline)) inline
#define SHARDWELL_SIMD_UNROLL SHARDWELL_UNROLL(16)
#define SHARDWELL_SIMD_PREFETCH(address) __builtin_prefetch(address)
#define SHARDWELL_SIMD_RARELY(condition) (__builtin_expect(condition, 0) != 0)
#define SHARDWELL_SIMD_HIDE(value) __asm__ volatile("" : "+r"(value))
#else
#define SHARDWELL_SIMD_INLINE inline
#define SHARDWELL_SIMD_UNROLL
#define SHARDWELL_SIMD_PREFETCH(address) (std::ignore = (address))
#define SHARDWELL_SIMD_RARELY(condition) (condition)
#define SHARDWELL_SIMD_HIDE(value)
#endif

namespace shardwell::simd::detail {

/// Says which kernels an instruction set has. The number of registers limits the choice, and so
/// does compile time, which grows with each kernel.
struct Tiling {
  /// The most outputs of one pass, for words of 1, 2 and 4 bytes, and for a pass that leads with
  /// XOR.
  std::array<std::size_t, 3> rows;
  std::size_t xor_led_rows;
  /// A tile of one-byte words is `long_vectors` if at most this many rows are multiplied, and
  /// else 2.
  std::size_t rows_of_long_tiles;
  std::size_t long_vectors = 4;
  /// The vectors in a tile of longer words, unless it has more planes than that.
  std::size_t word_vectors;
  /// Whether one constant, a few rows of one column and the smallest codes get kernels of their
  /// own.
  bool specialized;

  /// How many vectors of each plane a tile has.
  [[nodiscard]] constexpr std::size_t vectors(std::size_t planes,
                                              std::size_t multiplied_rows) const {
    if (planes > 1) return word_vectors > planes ? word_vectors / planes : 1;
    return multiplied_rows <= rows_of_long_tiles ? long_vectors : 2;
  }
};

/// An XorKernel for less than one vector.
inline void xor_rows_of_few_bytes(std::span<const std::uint32_t> rows, const Block* in,
                                  const MutableBlock* out, bool accumulate, std::size_t begin,
                                  std::size_t end) {
  for (; !rows.empty(); rows = rows.subspan(2 + rows[1])) {
    const MutableBlock to = out[rows[0]].subspan(begin, end - begin);
    if (!accumulate) std::memset(to.data(), 0, to.size());
    for (const std::uint32_t column : rows.subspan(2, rows[1])) xor_into(to, &in[column][begin]);
  }
}

}  // namespace shardwell::simd::detail
