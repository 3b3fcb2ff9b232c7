#pragma once

// Reading a file's content from start to end, given its recipe (see recipe.hpp).

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/recipe.hpp"

namespace shardwell::detail {

/// A batch of data chunks that are fetched together into one buffer, in which they lie end to end.
/// Batching lets the reads be sorted by arena.
class ChunkBatch {
 public:
  static constexpr std::size_t kFullBytes = std::size_t{4} << 20U;
  static constexpr std::size_t kFullChunks = 4096;

  [[nodiscard]] std::size_t size_bytes() const noexcept { return starts_.back(); }
  [[nodiscard]] bool is_full() const noexcept {
    return size_bytes() >= kFullBytes || ids_.size() >= kFullChunks;
  }

  /// Appends a chunk to the batch. Throws FormatError if `leaf` is not a chunk of data.
  void add(const Extent& leaf) {
    if (leaf.kind != Extent::Kind::kData || leaf.size > kMaxGroupBytes) {
      throw FormatError{"bad recipe: a part of it is not a chunk of data"};
    }
    ids_.push_back(leaf.id);
    starts_.push_back(size_bytes() + leaf.size);
  }

  /// Reads and verifies every chunk. A lost chunk is not an error until `bytes` is asked for it.
  void fetch(ChunkStore& store, Caching caching = Caching::kKeep) {
    bytes_.resize(size_bytes());
    std::vector<std::size_t> wrong_size;
    const auto take = [&](std::size_t i, Block chunk) {
      if (chunk.size() != starts_[i + 1] - starts_[i]) return wrong_size.push_back(i);
      copy_bytes(chunk, MutableBlock{bytes_}.subspan(starts_[i]));
    };
    lost_ = store.read_many(ids_, take, caching);
    lost_.insert(lost_.end(), wrong_size.begin(), wrong_size.end());
  }

  /// The fetched buffer. The place of a lost chunk holds any bytes.
  [[nodiscard]] Block all_bytes() const noexcept { return bytes_; }
  /// The indices of the chunks that `fetch` could not read, in any order.
  [[nodiscard]] const std::vector<std::size_t>& lost() const noexcept { return lost_; }

  /// Returns a range of the fetched buffer. Throws Unrecoverable if a chunk in that range is lost.
  [[nodiscard]] Block bytes(const ChunkStore& store, std::size_t start, std::size_t size) const {
    for (const std::size_t i : lost_) {
      if (starts_[i] < start + size && starts_[i + 1] > start) throw store.lost(ids_[i]);
    }
    return Block{bytes_}.subspan(start, size);
  }

 private:
  std::vector<ChunkId> ids_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::size_t> lost_;
  Buffer bytes_;
};

/// Passes all of `content` to `sink`, in order and on the calling thread, with holes as zeros. Up
/// to `threads` threads fetch ahead. Throws Unrecoverable if a chunk is lost.
inline void read_content(ChunkStore& store, const Extent& content, std::size_t threads,
                         Progress& progress, const std::function<void(Block)>& sink) {
  struct Piece {
    ChunkBatch batch;
    std::uint64_t zeros_after = 0;
  };
  const auto give = [&](Block bytes) {
    if (!bytes.empty()) sink(bytes);
    progress.advance(bytes.size());
  };
  progress.expect(content.size);
  Workers workers{content.size > ChunkBatch::kFullBytes ? threads : 1};
  Stage<Piece> fetching{
      workers, workers.count() + 1, [&](const Piece& piece) {
        give(piece.batch.bytes(store, 0, piece.batch.size_bytes()));
        std::uint64_t left = piece.zeros_after;
        const std::vector<std::byte> zeros(std::min(left, ChunkBatch::kFullBytes));
        for (; left > zeros.size(); left -= zeros.size()) give(zeros);
        give(Block{zeros}.first(left));
      }};
  Piece open;
  const auto submit = [&] {
    fetching.submit([&store, piece = std::exchange(open, {})]() mutable {
      piece.batch.fetch(store);
      return std::move(piece);
    });
  };
  for (LeafCursor leaves{store, content}; const auto leaf = leaves.next();) {
    if (leaf->extent.kind == Extent::Kind::kHole) {
      open.zeros_after = leaf->extent.size;
    } else {
      open.batch.add(leaf->extent);
    }
    if (open.zeros_after != 0 || open.batch.is_full()) submit();
  }
  submit();
  fetching.drain();
}

}  // namespace shardwell::detail
