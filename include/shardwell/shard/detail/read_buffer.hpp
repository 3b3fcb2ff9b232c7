#pragma once

// Reuses the buffers into which shards are read.

#include <cstddef>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

/// A buffer that returns its memory to a small per-thread pool when it is destroyed. A degraded
/// read needs several at once. If they were freed, malloc would give them back to the system, and
/// each read would spend more time on page faults than on decoding.
class ReadBuffer {
 public:
  ReadBuffer() = default;
  ReadBuffer(ReadBuffer&&) noexcept = default;
  ReadBuffer& operator=(ReadBuffer&&) noexcept = default;
  ReadBuffer(const ReadBuffer&) = delete;
  ReadBuffer& operator=(const ReadBuffer&) = delete;
  ~ReadBuffer() {
    if (bytes_.empty() || bytes_.size() > kMostKeptBytes) return;
    if (spares().size() < spares().capacity()) spares().push_back(std::move(bytes_));
  }

  /// Returns `size_bytes` of uninitialised memory. The result of any earlier call becomes invalid.
  MutableBlock room(std::size_t size_bytes) {
    spares().reserve(kMostKept);
    if (bytes_.empty() && !spares().empty()) {
      bytes_ = std::move(spares().back());
      spares().pop_back();
    }
    if (bytes_.size() < size_bytes) bytes_ = Buffer(size_bytes);
    return MutableBlock{bytes_}.first(size_bytes);
  }

 private:
  static constexpr std::size_t kMostKept = 10;
  static constexpr std::size_t kMostKeptBytes = std::size_t{3} << 19U;

  static std::vector<Buffer>& spares() noexcept {
    thread_local std::vector<Buffer> kept;
    return kept;
  }

  Buffer bytes_;
};

}  // namespace shardwell::detail
