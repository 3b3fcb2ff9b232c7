#pragma once

// The XXH3 hash, inlined so that nothing is linked, and run with the widest vectors of this CPU.
//
// xxHash's public interface cannot do both. Its header compiles one vector width in each source
// file, which is SSE2 in a portable x86-64 build, and its run-time dispatcher has to be linked. On
// 4 KiB blocks in cache (AMD EPYC, gcc 12 -O3, xxHash 0.8.1), SSE2 hashes 27 GB/s, AVX2 43 GB/s and
// AVX-512 68 GB/s, and every byte of every shard is hashed.
//
// So this file calls the same private functions as xxHash's dispatcher does. It does that only for
// the releases known to have them (0.8.1 to 0.8.3), and only if the program has not inlined xxHash
// already. In every other case it calls the public XXH3_64bits, which gives the same hashes.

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

// These clear the upper halves of the registers themselves. gcc 12 leaves that out if the last
// vector instruction is followed by a call, and each switch to SSE and back is then slow: on Zen 3,
// a fifth of the time that decoding a shard takes.

XXH_TARGET_AVX2 inline std::uint64_t xxh3_avx2(const std::byte* bytes, std::size_t size) {
  if (size <= XXH3_MIDSIZE_MAX) return xxh3_baseline(bytes, size);
  const std::uint64_t hash =
      XXH3_hashLong_64b_internal(bytes, size, XXH3_kSecret, sizeof(XXH3_kSecret),
                                 SHARDWELL_XXH3_ACCUMULATE(avx2), XXH3_scrambleAcc_avx2);
  _mm256_zeroupper();
  return hash;
}

XXH_TARGET_AVX512 inline std::uint64_t xxh3_avx512(const std::byte* bytes, std::size_t size) {
  if (size <= XXH3_MIDSIZE_MAX) return xxh3_baseline(bytes, size);
  const std::uint64_t hash =
      XXH3_hashLong_64b_internal(bytes, size, XXH3_kSecret, sizeof(XXH3_kSecret),
                                 SHARDWELL_XXH3_ACCUMULATE(avx512), XXH3_scrambleAcc_avx512);
  _mm256_zeroupper();
  return hash;
}

#pragma GCC diagnostic pop

#endif

/// Returns XXH3_64bits of `bytes`. It follows simd::active_isa(), so SHARDWELL_ISA governs it too.
inline std::uint64_t xxh3(Block bytes) {
#ifdef SHARDWELL_XXH3_ACCUMULATE
  // A cached function pointer would be shared with the rest of the program, and could then lead the
  // compiled library to a user's unoptimised copy of these functions.
  using enum simd::Isa;
  const simd::Isa isa = simd::active_isa();
  if (isa == kAvx512 || isa == kGfni512) return xxh3_avx512(bytes.data(), bytes.size());
  if (isa == kAvx2 || isa == kGfni256) return xxh3_avx2(bytes.data(), bytes.size());
#endif
  return xxh3_baseline(bytes.data(), bytes.size());
}

}  // namespace shardwell::detail

#undef SHARDWELL_XXH3_ACCUMULATE
#undef SHARDWELL_XXH3_HOOKS
