#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/policy.hpp"

namespace shardwell::detail {

/// New data chunks, which are whole so far. It borrows their bytes where it can, so that a worker
/// copies them, and only those that stay whole.
class DeltaBatch {
 public:
  struct Chunk {
    ChunkId id;
    Block bytes;
    bool may_be_delta = true;
    std::vector<ChunkId> similar{};  ///< Chunks that it probably resembles.
  };

  /// `capacity_bytes` bounds the size of the batch, unless it has only one chunk.
  explicit DeltaBatch(std::size_t capacity_bytes) : capacity_bytes_{capacity_bytes} {}

  [[nodiscard]] const std::vector<Chunk>& chunks() const noexcept { return chunks_; }

  [[nodiscard]] bool has_room(std::size_t size_bytes) const noexcept {
    return chunks_.empty() || size_bytes_ + size_bytes <= capacity_bytes_;
  }

  /// The batch must have room. `owner` is null, or keeps the chunk's bytes alive.
  void add(Chunk chunk, const std::shared_ptr<const Buffer>& owner) {
    if (!owner || !borrow(owner)) {
      if (copies_.empty()) copies_.reserve(std::max(capacity_bytes_, chunk.bytes.size()));
      append(copies_, chunk.bytes);
      chunk.bytes = Block{copies_}.last(chunk.bytes.size());
    }
    size_bytes_ += chunk.bytes.size();
    chunks_.push_back(std::move(chunk));
  }

 private:
  /// Where few chunks are new, copying them costs little, and their buffers would be many.
  static constexpr std::size_t kMostBorrowedBytes = std::size_t{4} << 20U;

  bool borrow(const std::shared_ptr<const Buffer>& owner) {
    if (!owners_.empty() && owners_.back() == owner) return true;
    if (borrowed_bytes_ + owner->capacity() > kMostBorrowedBytes) return false;
    borrowed_bytes_ += owner->capacity();
    owners_.push_back(owner);
    return true;
  }

  std::size_t capacity_bytes_;
  std::vector<Chunk> chunks_;
  std::size_t size_bytes_ = 0;
  Buffer copies_;  // It never grows past what was reserved, so views of it stay valid.
  std::vector<std::shared_ptr<const Buffer>> owners_;
  std::size_t borrowed_bytes_ = 0;
};

}  // namespace shardwell::detail
