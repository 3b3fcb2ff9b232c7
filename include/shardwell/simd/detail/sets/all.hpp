#pragma once

// Every instruction set of the architecture that is being compiled for.

#include "shardwell/simd/detail/cpu.hpp"
#include "shardwell/simd/detail/sets/scalar.hpp"
#include "shardwell/simd/isa.hpp"

#if defined(SHARDWELL_SIMD_X86)
#include "shardwell/simd/detail/sets/x86.hpp"
#elif defined(SHARDWELL_SIMD_NEON)
#include "shardwell/simd/detail/sets/neon.hpp"
#endif

namespace shardwell::simd::detail {

inline const KernelSet& kernels_of([[maybe_unused]] Isa isa) noexcept {
#if defined(SHARDWELL_SIMD_X86)
  if (isa == Isa::kSsse3) return ssse3::kKernels;
  if (isa == Isa::kAvx2) return avx2::kKernels;
  if (isa == Isa::kAvx512) return avx512::kKernels;
  if (isa == Isa::kGfni256) return gfni256::kKernels;
  if (isa == Isa::kGfni512) return gfni512::kKernels;
#elif defined(SHARDWELL_SIMD_NEON)
  if (isa == Isa::kNeon) return neon::kKernels;
#endif
  return scalar::kKernels;
}

}  // namespace shardwell::simd::detail
