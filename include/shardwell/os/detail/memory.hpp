#pragma once

// Large buffers, backed by huge pages, and their reuse.

#include <malloc.h>
#include <sys/mman.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"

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

/// Has glibc's allocator grow its heaps in large steps, and keep some freed memory. By default it
/// hands the buffer of a group back to the kernel, and the next group faults it in again. This
/// affects the whole process, so it is for a program to call, and never the library.
inline void keep_freed_memory() noexcept {
#ifdef __GLIBC__
  constexpr int kMiB = 1 << 20;
  // Any setting stops glibc from raising the thresholds by itself, which it does up to these.
  if (::mallopt(M_MMAP_THRESHOLD, 32 * kMiB) == 0) return;
  ::mallopt(M_TRIM_THRESHOLD, 64 * kMiB);
  ::mallopt(M_TOP_PAD, 16 * kMiB);
#endif
}

/// Reuses large buffers. If each were freed, its pages would have to be faulted in again, or glibc
/// would keep them in the heap of every thread. Thread-safe.
class BufferPool {
 public:
  /// New buffers have room for `least_bytes`; the pages that are never used cost nothing. Those
  /// with room for more than `most_bytes` are not kept.
  explicit BufferPool(std::size_t least_bytes, std::size_t most_bytes = SIZE_MAX)
      : least_bytes_{least_bytes}, most_bytes_{most_bytes} {}

  /// Returns a buffer of that size, with any content.
  Buffer take(std::size_t size_bytes) {
    Buffer bytes = spare_->pop();
    if (bytes.capacity() < size_bytes) {
      bytes = large_buffer(size_bytes <= least_bytes_ ? least_bytes_ : size_bytes + size_bytes / 8);
    }
    bytes.resize(size_bytes);
    return bytes;
  }

  void give_back(Buffer bytes) {
    if (bytes.capacity() <= most_bytes_) spare_->push(std::move(bytes));
  }

  /// Gives `bytes` back when the last owner of the result lets go, which may be after the pool's
  /// end. Views of them stay valid until then.
  std::shared_ptr<const Buffer> share(Buffer bytes) {
    const auto lent = std::make_shared<Lent>();
    if (bytes.capacity() <= most_bytes_) lent->home = spare_;
    lent->bytes = std::move(bytes);
    return {lent, &lent->bytes};
  }

 private:
  class Spare {
   public:
    Buffer pop() {
      const std::lock_guard lock{mutex_};
      if (count_ == 0) return {};
      return std::move(buffers_[--count_]);
    }

    void push(Buffer bytes) noexcept {
      const std::lock_guard lock{mutex_};
      if (count_ < buffers_.size()) buffers_[count_++] = std::move(bytes);
    }

   private:
    std::mutex mutex_;
    std::array<Buffer, 64> buffers_;
    std::size_t count_ = 0;
  };

  struct Lent : Pinned {
    ~Lent() {
      if (const auto spare = home.lock()) spare->push(std::move(bytes));
    }

    std::weak_ptr<Spare> home;
    Buffer bytes;
  };

  std::size_t least_bytes_;
  std::size_t most_bytes_;
  std::shared_ptr<Spare> spare_ = std::make_shared<Spare>();
};

/// Enough for most arenas with their parity.
inline constexpr std::size_t kArenaBufferBytes = std::size_t{32} << 20U;

}  // namespace shardwell::detail
