#pragma once

// Large buffers, backed by huge pages.

#include <sys/mman.h>

#include <cstddef>
#include <memory>

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

/// Asks the kernel to back fresh memory with huge pages. Faulting it in 4 KiB at a time would take
/// longer than erasure-coding it.
inline void prefer_huge_pages(MutableBlock bytes) noexcept {
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;
  void* start = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(kHugePageBytes, kHugePageBytes, start, size) != nullptr) {
    ::madvise(start, size / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
}

/// A buffer of that size, in huge pages where it can be.
inline Buffer large_buffer(std::size_t size_bytes) {
  Buffer bytes(size_bytes);
  prefer_huge_pages(bytes);
  return bytes;
}

}  // namespace shardwell::detail
