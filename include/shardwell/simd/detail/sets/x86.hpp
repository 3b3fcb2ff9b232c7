#pragma once

// The x86 instruction sets: each is a size of vector, a way to map bytes, and the tiles that fit in
// its 16 or 32 registers.

#include "shardwell/simd/detail/sets/prelude.hpp"

// A test that supplies the intrinsics in portable code defines SHARDWELL_SIMD_EMULATED.
#if defined(SHARDWELL_SIMD_EMULATED)
#define SHARDWELL_SIMD_FEATURES(features)
#define SHARDWELL_SIMD_PIN(vector)
#else
#include <immintrin.h>
#define SHARDWELL_SIMD_FEATURES(features) __attribute__((target(features)))
#define SHARDWELL_SIMD_PIN(vector) __asm__("" : "+v"(vector))
#endif

// NOLINTBEGIN(readability-duplicate-include)

#define SHARDWELL_SIMD_TARGET SHARDWELL_SIMD_FEATURES("ssse3")
namespace shardwell::simd::detail::ssse3 {
inline constexpr std::size_t kMaxRows[] = {4, 1, 1};
constexpr std::size_t tile_vectors(std::size_t word_bytes, std::size_t rows) {
  return word_bytes > 1 ? 1 : rows > 1 ? 2 : 4;
}
#include "shardwell/simd/detail/sets/x86_128.inl"
#include "shardwell/simd/detail/sets/x86_planes.inl"

#include "shardwell/simd/detail/sets/nibble_maps.inl"

#include "shardwell/simd/detail/kernels.inl"
}  // namespace shardwell::simd::detail::ssse3
#undef SHARDWELL_SIMD_TARGET

#define SHARDWELL_SIMD_TARGET SHARDWELL_SIMD_FEATURES("avx2")
namespace shardwell::simd::detail::avx2 {
inline constexpr std::size_t kMaxRows[] = {5, 2, 1};
constexpr std::size_t tile_vectors(std::size_t word_bytes, std::size_t rows) {
  return word_bytes > 1 ? 1 : rows > 1 ? 2 : 4;
}
#include "shardwell/simd/detail/sets/x86_256.inl"
#include "shardwell/simd/detail/sets/x86_planes.inl"

#include "shardwell/simd/detail/sets/nibble_maps.inl"

#include "shardwell/simd/detail/kernels.inl"
}  // namespace shardwell::simd::detail::avx2
#undef SHARDWELL_SIMD_TARGET

#define SHARDWELL_SIMD_TARGET SHARDWELL_SIMD_FEATURES("avx512f,avx512bw")
namespace shardwell::simd::detail::avx512 {
inline constexpr std::size_t kMaxRows[] = {5, 2, 1};
constexpr std::size_t tile_vectors(std::size_t word_bytes, std::size_t /*rows*/) {
  return 4 / word_bytes;
}
#include "shardwell/simd/detail/sets/x86_512.inl"
#include "shardwell/simd/detail/sets/x86_planes.inl"

#include "shardwell/simd/detail/sets/nibble_maps.inl"

#include "shardwell/simd/detail/kernels.inl"
}  // namespace shardwell::simd::detail::avx512
#undef SHARDWELL_SIMD_TARGET

#define SHARDWELL_SIMD_TARGET SHARDWELL_SIMD_FEATURES("avx2,gfni")
namespace shardwell::simd::detail::gfni256 {
inline constexpr std::size_t kMaxRows[] = {5, 2, 1};
constexpr std::size_t tile_vectors(std::size_t word_bytes, std::size_t rows) {
  return word_bytes > 1 ? 1 : rows > 1 ? 2 : 4;
}
#include "shardwell/simd/detail/sets/x86_256.inl"
SHARDWELL_SIMD_INLINE Vec affine(Vec x, Vec map) {
  return _mm256_gf2p8affine_epi64_epi8(x, map, 0);
}
#include "shardwell/simd/detail/sets/x86_planes.inl"

#include "shardwell/simd/detail/sets/affine_maps.inl"

#include "shardwell/simd/detail/kernels.inl"
}  // namespace shardwell::simd::detail::gfni256
#undef SHARDWELL_SIMD_TARGET

#define SHARDWELL_SIMD_TARGET SHARDWELL_SIMD_FEATURES("avx512f,avx512bw,gfni")
namespace shardwell::simd::detail::gfni512 {
inline constexpr std::size_t kMaxRows[] = {10, 4, 2};
constexpr std::size_t tile_vectors(std::size_t word_bytes, std::size_t rows) {
  return word_bytes == 1 && rows > 4 ? 2 : 4 / word_bytes;
}
#include "shardwell/simd/detail/sets/x86_512.inl"
SHARDWELL_SIMD_INLINE Vec affine(Vec x, Vec map) {
  return _mm512_gf2p8affine_epi64_epi8(x, map, 0);
}
#include "shardwell/simd/detail/sets/x86_planes.inl"

#include "shardwell/simd/detail/sets/affine_maps.inl"

#include "shardwell/simd/detail/kernels.inl"
}  // namespace shardwell::simd::detail::gfni512
#undef SHARDWELL_SIMD_TARGET

// NOLINTEND(readability-duplicate-include)
