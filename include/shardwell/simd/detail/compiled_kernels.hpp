#pragma once

// The table of kernels, and whether this source file compiles them.

#include "shardwell/simd/detail/kernel_set.hpp"
#include "shardwell/simd/isa.hpp"

#if defined(SHARDWELL_SEPARATE_KERNELS)

namespace shardwell::simd::detail {

/// Defined by the one source file that includes kernels_source.hpp.
const KernelSet& separate_kernels(Isa isa) noexcept;

}  // namespace shardwell::simd::detail

#else
#include "shardwell/simd/detail/sets/all.hpp"
#endif

namespace shardwell::simd::detail {

/// The kernels of an available set, unchecked.
inline const KernelSet& compiled_kernels(Isa isa) noexcept {
#if defined(SHARDWELL_SEPARATE_KERNELS)
  return separate_kernels(isa);
#else
  return kernels_of(isa);
#endif
}

}  // namespace shardwell::simd::detail
