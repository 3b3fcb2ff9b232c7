#pragma once

// Multiplication modulo a binary polynomial by the CPU's carry-less multiply (PCLMULQDQ, PMULL),
// or by integer multiplies where it has none.

#include <cstddef>
#include <cstdint>

#include "shardwell/core/detail/hints.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/simd/detail/cpu.hpp"
#include "shardwell/simd/isa.hpp"

#if defined(SHARDWELL_SIMD_X86)
#include <wmmintrin.h>
#elif defined(SHARDWELL_SIMD_NEON) && defined(__linux__)
#include <arm_neon.h>
#include <sys/auxv.h>
#define SHARDWELL_CLMUL_ARM
#endif

namespace shardwell::simd::detail {

struct BarrettModulus {
  unsigned width;  ///< The polynomial's degree, at most 32.
  std::uint64_t polynomial;
  std::uint64_t reciprocal;  ///< x^(2 width) / polynomial, rounded down.
};

struct BarrettScale {
  unsigned width;
  std::uint64_t polynomial;
  std::uint64_t constant;
  std::uint64_t ratio;  ///< constant * x^width / polynomial, rounded down.
  std::uint64_t lanes;  ///< Ones in every other word, starting with the lowest.
};

inline constexpr std::size_t kClmulGroupBytes = 8;

struct ClmulKernels {
  std::uint64_t (*multiply)(std::uint64_t a, std::uint64_t b, const BarrettModulus&) noexcept;
  void (*multiply_groups)(const std::byte* in, std::byte* out, std::size_t groups, BarrettScale,
                          bool accumulate) noexcept;
};

namespace clmul_portable {
#define SHARDWELL_CLMUL_TARGET

/// The low 64 bits of the carry-less product. With one bit in four kept of each factor, the carries
/// of an integer multiply stay in the three bits between, and are masked off.
inline std::uint64_t low_product(std::uint64_t a, std::uint64_t b) noexcept {
  constexpr std::uint64_t kComb = 0x1111111111111111;
  std::uint64_t product = 0;
  SHARDWELL_UNROLL(4)
  for (unsigned phase = 0; phase < 4; ++phase) {
    std::uint64_t sum = 0;
    SHARDWELL_UNROLL(4)
    for (unsigned i = 0; i < 4; ++i) sum ^= (a & kComb << i) * (b & kComb << ((phase - i) & 3U));
    product |= sum & kComb << phase;
  }
  return product;
}

#include "shardwell/simd/detail/clmul_kernels.inl"
#undef SHARDWELL_CLMUL_TARGET
}  // namespace clmul_portable

#if defined(SHARDWELL_SIMD_X86)

namespace clmul_native {
#define SHARDWELL_CLMUL_TARGET __attribute__((target("pclmul")))

inline bool supported() noexcept { return this_cpu().pclmul; }

SHARDWELL_CLMUL_TARGET inline std::uint64_t low_product(std::uint64_t a, std::uint64_t b) noexcept {
  return static_cast<std::uint64_t>(
      _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<std::int64_t>(a)),
                                             _mm_cvtsi64_si128(static_cast<std::int64_t>(b)), 0)));
}

#include "shardwell/simd/detail/clmul_kernels.inl"
#undef SHARDWELL_CLMUL_TARGET
}  // namespace clmul_native

#elif defined(SHARDWELL_CLMUL_ARM)

namespace clmul_native {
#if defined(__clang__)
#define SHARDWELL_CLMUL_TARGET __attribute__((target("crypto")))
#else
#define SHARDWELL_CLMUL_TARGET __attribute__((target("+crypto")))
#endif

inline bool supported() noexcept { return (getauxval(AT_HWCAP) & HWCAP_PMULL) != 0; }

SHARDWELL_CLMUL_TARGET inline std::uint64_t low_product(std::uint64_t a, std::uint64_t b) noexcept {
  return static_cast<std::uint64_t>(vmull_p64(a, b));
}

#include "shardwell/simd/detail/clmul_kernels.inl"
#undef SHARDWELL_CLMUL_TARGET
}  // namespace clmul_native

#else

namespace clmul_native {
using clmul_portable::kKernels;
inline bool supported() noexcept { return false; }
}  // namespace clmul_native

#endif

/// Returns the kernels that use the CPU's instruction, or the portable ones if the CPU lacks it or
/// SHARDWELL_ISA is `scalar`.
inline const ClmulKernels& active_clmul() {
  static const bool native = parse_isa(isa_setting()) != Isa::kScalar && clmul_native::supported();
  return native ? clmul_native::kKernels : clmul_portable::kKernels;
}

}  // namespace shardwell::simd::detail

#undef SHARDWELL_CLMUL_ARM
