#pragma once

// The operating system's source of random bytes.

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"

#if defined(_WIN32)
// This is RtlGenRandom. Unlike BCryptGenRandom, it is in a library that programs link by default.
// It is declared here to spare every user the macros of <windows.h>.
extern "C" unsigned char __stdcall SystemFunction036(void* buffer, unsigned long size_bytes);
#if defined(_MSC_VER)
#pragma comment(lib, "advapi32")
#endif
#else
// Systems differ in which of these declares getentropy.
#include <unistd.h>
#if __has_include(<sys/random.h>)
#include <sys/random.h>
#endif
#endif

namespace shardwell::detail {

/// Fills `out` with random bytes from the operating system, or throws IoError. std::random_device
/// is not used, because the standard allows it to be deterministic.
inline void fill_with_entropy(MutableBlock out) {
  constexpr std::size_t kMostAtOnce = 256;
  for (std::size_t at = 0; at < out.size(); at += kMostAtOnce) {
    const std::size_t size = std::min(kMostAtOnce, out.size() - at);
#if defined(_WIN32)
    const int error = SystemFunction036(&out[at], static_cast<unsigned long>(size)) != 0 ? 0 : EIO;
#else
    const int error = ::getentropy(&out[at], size) == 0 ? 0 : errno;
#endif
    if (error != 0) throw IoError{"cannot get random bytes", error};
  }
}

}  // namespace shardwell::detail
