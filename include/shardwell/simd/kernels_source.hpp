#pragma once

// Optional, for shorter builds. Define SHARDWELL_SEPARATE_KERNELS for a whole program and include
// this in exactly one of its source files: the kernels are then compiled there and nowhere else.

#include "shardwell/simd/detail/sets/all.hpp"

namespace shardwell::simd::detail {

// NOLINTNEXTLINE(misc-definitions-in-headers)
const KernelSet& separate_kernels(Isa isa) noexcept { return kernels_of(isa); }

}  // namespace shardwell::simd::detail
