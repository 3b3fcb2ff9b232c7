#pragma once

// Stops the compiler with one clear error if it is not in C++20 mode. Every public header reaches
// this file, directly or through its first shardwell header, before any code that needs C++20.
//
// An #error would be followed by hundreds of others, whereas a missing include file is fatal. So
// the message is written as the name of a file.

#if (defined(_MSVC_LANG) ? _MSVC_LANG : __cplusplus) <= 201703L
#define SHARDWELL_TOO_OLD "shardwell needs C++20: compile with -std=c++20 or later"
#include SHARDWELL_TOO_OLD
#endif
