#pragma once

// Marks the definitions of the store's public functions. See volume/store_source.hpp.
#ifdef SHARDWELL_SEPARATE_STORE
#define SHARDWELL_INLINE
#else
#define SHARDWELL_INLINE inline
#endif
