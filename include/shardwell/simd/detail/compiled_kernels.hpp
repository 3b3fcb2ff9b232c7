#pragma once

// Looks up the kernels of an instruction set. They are compiled in every source file that includes
// this one, unless SHARDWELL_SEPARATE_KERNELS is defined.

#include "shardwell/simd/detail/kernel_set.hpp"
#include "shardwell/simd/isa.hpp"

#if !defined(SHARDWELL_SEPARATE_KERNELS)
#include "shardwell/simd/detail/sets/all.hpp"
#endif

namespace shardwell::simd::detail {

#if defined(SHARDWELL_SEPARATE_KERNELS)
/// Defined by the one source file that includes kernels_source.hpp.
const KernelSet& separate_kernels(Isa isa) noexcept;
#elif defined(__ELF__) && defined(__GNUC__)
/// Another part of the program may link the compiled kernels, and then this part uses them too. If
/// none does, this function's address is null.
[[gnu::weak]] const KernelSet& separate_kernels(Isa isa) noexcept;
#endif

/// Returns the kernels of `isa`, which this CPU must run. Unlike checked_kernels(), it tests
/// nothing.
inline const KernelSet& compiled_kernels(Isa isa) noexcept {
#if defined(SHARDWELL_SEPARATE_KERNELS)
  return separate_kernels(isa);
#elif defined(__ELF__) && defined(__GNUC__)
  return &separate_kernels != nullptr ? separate_kernels(isa) : kernels_of(isa);
#else
  return kernels_of(isa);
#endif
}

}  // namespace shardwell::simd::detail
