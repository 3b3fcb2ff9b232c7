#pragma once

// Hints to the optimiser. They change no result, so a compiler other than gcc and clang gets none.

#include "shardwell/core/detail/require_cpp20.hpp"

#if defined(__GNUC__)
#define SHARDWELL_ALWAYS_INLINE [[gnu::always_inline]]
#define SHARDWELL_NOINLINE [[gnu::noinline]]
#define SHARDWELL_COLD [[gnu::cold]]
#define SHARDWELL_PRAGMA(text) _Pragma(#text)
#define SHARDWELL_UNROLL(times) SHARDWELL_PRAGMA(GCC unroll times)
#else
#define SHARDWELL_ALWAYS_INLINE
#define SHARDWELL_NOINLINE
#define SHARDWELL_COLD
#define SHARDWELL_UNROLL(times)
#endif
