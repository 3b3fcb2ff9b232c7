#pragma once

// The limit of a kernel: a loop with the same reads and writes, and no multiplication.

#include <cstddef>
#include <cstdint>
#include <span>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace shardwell::bench {

/// Which is fastest depends on the cache that the blocks fit in. Streaming also prefetches.
enum class Traffic : std::uint8_t { kPlain, kPrefetching, kStreaming };

using Vector128 = std::uint64_t __attribute__((vector_size(16)));
using Vector256 = std::uint64_t __attribute__((vector_size(32)));
using Vector512 = std::uint64_t __attribute__((vector_size(64)));

#if defined(__x86_64__)
inline void stream(Vector128* to, const Vector128& from) {
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), reinterpret_cast<__m128i>(from));
}
[[gnu::target("avx2")]] inline void stream(Vector256* to, const Vector256& from) {
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), reinterpret_cast<__m256i>(from));
}
[[gnu::target("avx512f")]] inline void stream(Vector512* to, const Vector512& from) {
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), reinterpret_cast<__m512i>(from));
}
#else
inline void stream(Vector128* to, const Vector128& from) { *to = from; }
#endif

/// Reads each input once and stores their XOR, four vectors at a time.
template <class Vector, Traffic How>
[[gnu::always_inline]] inline void xor_vectors(std::span<const Block> in, MutableBlock out) {
  constexpr std::size_t kStepBytes = 4 * sizeof(Vector);
  constexpr std::size_t kAheadBytes = 512;
  const std::size_t size = out.size();
  for (std::size_t at = 0; at < size; at += kStepBytes) {
    const std::size_t ahead = at + kAheadBytes < size ? at + kAheadBytes : at;
    Vector a{}, b{}, c{}, d{};
    for (const Block& block : in) {
      if constexpr (How != Traffic::kPlain) {
        for (std::size_t i = 0; i < kStepBytes; i += 64) __builtin_prefetch(&block[ahead + i]);
      }
      const auto* from = reinterpret_cast<const Vector*>(&block[at]);
      a ^= from[0], b ^= from[1], c ^= from[2], d ^= from[3];
    }
    auto* to = reinterpret_cast<Vector*>(&out[at]);
    if constexpr (How == Traffic::kStreaming) {
      stream(to, a), stream(to + 1, b), stream(to + 2, c), stream(to + 3, d);
    } else {
      to[0] = a, to[1] = b, to[2] = c, to[3] = d;
    }
  }
}

#if defined(__x86_64__)
template <Traffic How>
[[gnu::target("avx512f")]] void xor_512(std::span<const Block> in, MutableBlock out) {
  xor_vectors<Vector512, How>(in, out);
}
template <Traffic How>
[[gnu::target("avx2")]] void xor_256(std::span<const Block> in, MutableBlock out) {
  xor_vectors<Vector256, How>(in, out);
}
#endif

/// On vectors as wide as the kernels'. Takes aligned multiples of 256 bytes.
template <Traffic How = Traffic::kPlain>
void xor_loop(std::span<const Block> in, MutableBlock out) {
#if defined(__x86_64__)
  using enum simd::Isa;
  const simd::Isa isa = simd::active_isa();
  if (isa == kAvx512 || isa == kGfni512) return xor_512<How>(in, out);
  if (isa == kAvx2 || isa == kGfni256) return xor_256<How>(in, out);
#endif
  xor_vectors<Vector128, How>(in, out);
}

}  // namespace shardwell::bench
