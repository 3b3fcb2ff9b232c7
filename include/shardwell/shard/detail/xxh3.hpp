#pragma once

// XXH3, inlined so that nothing is linked, at the widest vectors that this CPU has.
//
// xxHash chooses its vectors at compile time, and its run-time dispatcher is a source file that
// distributions seldom build. These are the hooks that it uses. They are private to xxHash, so they
// serve only the releases known to have them, and only if nobody has inlined xxHash before.

#include <cstddef>
#include <cstdint>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd/dispatch.hpp"

#if defined(__x86_64__) && !defined(XXH_INLINE_ALL) && !defined(XXH_IMPLEMENTATION)
#include <immintrin.h>
#define XXH_X86DISPATCH
#define XXH_DISPATCH_AVX2 1
#define XXH_DISPATCH_AVX512 1
#define XXH_TARGET_AVX2 __attribute__((target("avx2")))
#define XXH_TARGET_AVX512 __attribute__((target("avx512f")))
#define SHARDWELL_XXH3_HOOKS
#endif

#ifndef XXH_INLINE_ALL
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#if defined(SHARDWELL_XXH3_HOOKS) && XXH_VERSION_NUMBER == 801
#define SHARDWELL_XXH3_ACCUMULATE(isa) XXH3_accumulate_512_##isa
#elif defined(SHARDWELL_XXH3_HOOKS) && (XXH_VERSION_NUMBER == 802 || XXH_VERSION_NUMBER == 803)
#define SHARDWELL_XXH3_ACCUMULATE(isa) XXH3_accumulate_##isa
#endif

namespace shardwell::detail {

using Xxh3Function = std::uint64_t (*)(const std::byte*, std::size_t);

inline std::uint64_t xxh3_baseline(const std::byte* bytes, std::size_t size) {
  return XXH3_64bits(bytes, size);
}

#ifdef SHARDWELL_XXH3_ACCUMULATE

// gcc 12 mistakes the deliberately undefined operands inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

XXH_TARGET_AVX2 inline std::uint64_t xxh3_avx2(const std::byte* bytes, std::size_t size) {
  if (size <= XXH3_MIDSIZE_MAX) return xxh3_baseline(bytes, size);
  return XXH3_hashLong_64b_internal(bytes, size, XXH3_kSecret, sizeof(XXH3_kSecret),
                                    SHARDWELL_XXH3_ACCUMULATE(avx2), XXH3_scrambleAcc_avx2);
}

XXH_TARGET_AVX512 inline std::uint64_t xxh3_avx512(const std::byte* bytes, std::size_t size) {
  if (size <= XXH3_MIDSIZE_MAX) return xxh3_baseline(bytes, size);
  return XXH3_hashLong_64b_internal(bytes, size, XXH3_kSecret, sizeof(XXH3_kSecret),
                                    SHARDWELL_XXH3_ACCUMULATE(avx512), XXH3_scrambleAcc_avx512);
}

#pragma GCC diagnostic pop

/// Follows the kernels, so that SHARDWELL_ISA governs both.
inline Xxh3Function widest_xxh3() {
  using enum simd::Isa;
  const simd::Isa isa = simd::active_isa();
  if (isa == kAvx512 || isa == kGfni512) return xxh3_avx512;
  return isa == kAvx2 || isa == kGfni256 ? xxh3_avx2 : xxh3_baseline;
}

#else

inline Xxh3Function widest_xxh3() { return xxh3_baseline; }

#endif

inline std::uint64_t xxh3(Block bytes) {
  static const Xxh3Function kWidest = widest_xxh3();
  return kWidest(bytes.data(), bytes.size());
}

}  // namespace shardwell::detail

#undef SHARDWELL_XXH3_ACCUMULATE
#undef SHARDWELL_XXH3_HOOKS
