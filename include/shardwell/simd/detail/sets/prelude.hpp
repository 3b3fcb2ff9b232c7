#pragma once

// What the .inl files need, included outside the namespaces into which they go.
//
// An instruction set is a namespace that defines SHARDWELL_SIMD_TARGET, a vocabulary and its
// limits, and then includes kernels.inl. scalar.hpp describes the vocabulary. Every function there
// carries the target attribute, and none is shared between sets, so the linker cannot hand one
// set's instructions to a CPU that runs another. For that reason kernels use no lambda and no
// algorithm.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd/detail/byte_map.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"

#if defined(__GNUC__)
#define SHARDWELL_SIMD_INLINE SHARDWELL_SIMD_TARGET __attribute__((always_inline)) inline
#define SHARDWELL_SIMD_UNROLL _Pragma("GCC unroll 16")
#define SHARDWELL_SIMD_PREFETCH(address) __builtin_prefetch(address)
#define SHARDWELL_SIMD_RARELY(condition) (__builtin_expect(condition, 0) != 0)
#else
#define SHARDWELL_SIMD_INLINE inline
#define SHARDWELL_SIMD_UNROLL
#define SHARDWELL_SIMD_PREFETCH(address) static_cast<void>(address)
#define SHARDWELL_SIMD_RARELY(condition) (condition)
#endif

namespace shardwell::simd::detail {

/// An XorKernel for what is left after the last whole vector.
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
