#pragma once

// Instruction sets and kernel variants. The kernels are reached through gf::Simd and gf::RegionMap.

#include "shardwell/simd/dispatch.hpp"  // IWYU pragma: export
#include "shardwell/simd/isa.hpp"       // IWYU pragma: export
#include "shardwell/simd/variant.hpp"   // IWYU pragma: export
