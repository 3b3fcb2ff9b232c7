#pragma once

// Reading the bytes that a recipe stands for.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/recipe.hpp"

namespace shardwell::detail {

/// Leaves that are fetched together, end to end into one buffer, with their reads sorted by arena.
class Window {
 public:
  static constexpr std::size_t kFullBytes = std::size_t{4} << 20U;
  static constexpr std::size_t kFullChunks = 4096;

  [[nodiscard]] std::size_t size_bytes() const noexcept { return starts_.back(); }
  [[nodiscard]] bool is_full() const noexcept {
    return size_bytes() >= kFullBytes || ids_.size() >= kFullChunks;
  }

  void add(const Extent& leaf) {
    if (leaf.kind != Extent::Kind::kData || leaf.size > kMaxGroupBytes) {
      throw FormatError{"bad recipe: a part of it is not a chunk of data"};
    }
    ids_.push_back(leaf.id);
    starts_.push_back(size_bytes() + leaf.size);
  }

  /// Reads and checks every chunk. Those that cannot be had are remembered.
  void fetch(ChunkStore& store, Caching caching = Caching::kKeep) {
    bytes_.resize(size_bytes());
    std::vector<std::size_t> misfits;
    const auto take = [&](std::size_t i, Block chunk) {
      if (chunk.size() != starts_[i + 1] - starts_[i]) return misfits.push_back(i);
      copy_bytes(chunk, MutableBlock{bytes_}.subspan(starts_[i]));
    };
    lost_ = store.read_many(ids_, take, caching);
    lost_.insert(lost_.end(), misfits.begin(), misfits.end());
  }

  /// A fetched range. Throws Unrecoverable if a chunk in it is lost.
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

/// Gives `sink` all of `content` in order, holes as zeros, on the calling thread.
inline void read_content(ChunkStore& store, const Extent& content, std::size_t threads,
                         Progress& progress, const std::function<void(Block)>& sink) {
  struct Piece {
    Window window;
    std::uint64_t zeros_after = 0;
  };
  const auto give = [&](Block bytes) {
    if (!bytes.empty()) sink(bytes);
    progress.advance(bytes.size());
  };
  progress.expect(content.size);
  Workers workers{content.size > Window::kFullBytes ? threads : 1};
  Stage<Piece> fetching{workers, workers.count() + 1, [&](const Piece& piece) {
                          give(piece.window.bytes(store, 0, piece.window.size_bytes()));
                          std::uint64_t left = piece.zeros_after;
                          const std::vector<std::byte> zeros(std::min(left, Window::kFullBytes));
                          for (; left > zeros.size(); left -= zeros.size()) give(zeros);
                          give(Block{zeros}.first(left));
                        }};
  Piece open;
  const auto submit = [&] {
    fetching.submit([&store, piece = std::exchange(open, {})]() mutable {
      piece.window.fetch(store);
      return std::move(piece);
    });
  };
  for (LeafCursor leaves{store, content}; const auto leaf = leaves.next();) {
    if (leaf->extent.kind == Extent::Kind::kHole) {
      open.zeros_after = leaf->extent.size;
    } else {
      open.window.add(leaf->extent);
    }
    if (open.zeros_after != 0 || open.window.is_full()) submit();
  }
  submit();
  fetching.drain();
}

}  // namespace shardwell::detail
