#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

/// Room for a read, which its thread keeps for the next. A read through parity needs several at
/// once. Were they freed, malloc would give them back to the system, and each read would spend more
/// time on page faults than on decoding.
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

  /// Its bytes are arbitrary, and what it gave before is no longer valid.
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
