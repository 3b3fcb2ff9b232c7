#pragma once

// SHARDWELL_INLINE marks the definitions of the store's public functions, which are in impl/.
//
// By default they are inline, and each public header includes them. With SHARDWELL_SEPARATE_STORE,
// which the CMake target shardwell::store defines, the headers only declare the functions, and the
// one source file that includes volume/store_source.hpp compiles them.

#include "shardwell/core/detail/require_cpp20.hpp"

#ifdef SHARDWELL_SEPARATE_STORE
#define SHARDWELL_INLINE
#else
#define SHARDWELL_INLINE inline
#endif
