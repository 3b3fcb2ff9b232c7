#pragma once

// Streams of bytes as convergent chunks under a tree of chunk maps. The maps are convergent too,
// so a second user's copy of a stream costs nothing but its root.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/sharing/detail/record.hpp"
#include "shardwell/store/detail/sealed_policy.hpp"

namespace shardwell::detail {

/// Cuts on the caller's thread, and compresses and seals each chunk alone on the writer's workers.
class StreamSealer {
 public:
  /// The secret sets the cuts as well as the keys.
  StreamSealer(ChunkWriter& writer, const Secret& secret)
      : writer_{&writer},
        keys_{derive(secret, "shardwell 1 converge").bytes()},
        chunker_{writer.store().policy().chunker().mean_bytes(), SealedPolicy::keyed_gear(secret)} {
  }

  void write(Block bytes) {
    append(uncut_, bytes);
    if (uncut_.size() >= kBatchBytes + chunker_.max_bytes()) cut_while(chunker_.max_bytes());
  }

  /// Ends a chunk here, so that a file's chunks do not depend on its neighbours.
  void cut() { cut_while(1); }

  SealedExtent finish() {
    cut();
    submit();
    sealing_.drain();
    SealedExtent whole;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      if (whole.size != 0) levels_[level].push_back(whole);
      if (!levels_[level].empty()) whole = close(level);
    }
    return whole;
  }

 private:
  static constexpr std::size_t kBatchBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kBatchChunks = 1024;
  static constexpr std::size_t kLeastLength = 16;
  static constexpr std::size_t kMostLength = 512;
  static constexpr unsigned kEndOdds = 64;

  struct Chunk {
    Buffer bytes;
    SealedExtent extent;
  };
  using Batch = std::vector<Chunk>;

  void cut_while(std::size_t least_bytes) {
    Block rest = uncut_;
    while (rest.size() >= least_bytes) {
      const std::size_t size = chunker_.cut(rest);
      batch_.push_back({to_buffer(rest.first(size)), {size}});
      batch_bytes_ += size;
      rest = rest.subspan(size);
      if (batch_bytes_ >= kBatchBytes || batch_.size() == kBatchChunks) submit();
    }
    uncut_ = to_buffer(rest);
  }

  void submit() {
    batch_bytes_ = 0;
    sealing_.submit([this, batch = std::exchange(batch_, {})]() mutable {
      const ChunkPolicy& policy = writer_->store().policy();
      for (Chunk& chunk : batch) {
        // The key comes from the frame: another zstd may give other bytes, and must not reuse it.
        if (std::optional<Buffer> frame = compress(chunk.bytes)) chunk.bytes = std::move(*frame);
        chunk.extent.key = ConvergentKey::seal(keys_, chunk.bytes);
        chunk.extent.id =
            policy.is_sealed() ? policy.name(chunk.bytes) : ChunkId{chunk.extent.key.digest.bytes};
      }
      return std::move(batch);
    });
  }

  void consume(const Batch& batch) {
    for (const Chunk& chunk : batch) {
      writer_->add(ChunkKind::kData, chunk.extent.id, chunk.bytes);
      add_at(0, chunk.extent);
    }
  }

  /// A map ends after a hash of a certain form, so that an edit changes only the maps above it.
  void add_at(std::size_t level, const SealedExtent& extent) {
    if (level == levels_.size()) levels_.emplace_back();
    levels_[level].push_back(extent);
    const std::size_t length = levels_[level].size();
    const bool may_end = std::to_integer<unsigned>(extent.key.digest.bytes[0]) % kEndOdds == 0;
    if (length >= kMostLength || (may_end && length >= kLeastLength)) {
      add_at(level + 1, close(level));
    }
  }

  SealedExtent close(std::size_t level) {
    const std::vector<SealedExtent> parts = std::exchange(levels_[level], {});
    if (parts.size() == 1) return parts.front();
    Node node{{}, {}, {static_cast<std::byte>(kChunkMapNode)}};
    SealedExtent map{0, true};
    for (const SealedExtent& part : parts) {
      part.write(node, WireWriter{node.payload});
      map.size += part.size;
    }
    map.key = ConvergentKey::seal(keys_, MutableBlock{node.payload}.subspan(1));
    map.id = writer_->add_node(node);
    return map;
  }

  ChunkWriter* writer_;
  Hmac keys_;
  Chunker chunker_;
  Buffer uncut_;
  Batch batch_;
  std::size_t batch_bytes_ = 0;
  std::vector<std::vector<SealedExtent>> levels_;
  Stage<Batch> sealing_{writer_->workers(), 2 * writer_->workers().count(),
                        [this](const Batch& batch) { consume(batch); }};
};

/// The parts of a chunk map, which are checked to add up to it.
inline std::vector<SealedExtent> decode_chunk_map(const Node& node, Block fields,
                                                  std::uint64_t size) {
  SealedExtentReader in{node, fields};
  std::vector<SealedExtent> parts;
  std::uint64_t left = size;
  while (!in.fields().done()) {
    parts.push_back(in.next());
    if (parts.back().size == 0 || parts.back().size > left) in.fields().fail("a size is wrong");
    left -= parts.back().size;
  }
  if (left != 0 || parts.size() < 2) in.fields().fail("a size is wrong");
  return parts;
}

inline std::vector<SealedExtent> open_chunk_map(Node node, const SealedExtent& map) {
  if (!node.is(kChunkMapNode) || !map.key.open(MutableBlock{node.payload}.subspan(1))) {
    throw FormatError{"bad chunk map: it is not the one that was stored"};
  }
  return decode_chunk_map(node, Block{node.payload}.subspan(1), map.size);
}

/// Reads a sealed stream in order, while workers fetch and open the windows ahead.
class StreamOpener {
 public:
  StreamOpener(ChunkStore& store, const SealedExtent& whole, Workers& workers)
      : store_{&store},
        windows_ahead_{workers.count()},
        opening_{workers, workers.count(), [this](Leaves leaves) {
                   for (Leaf& leaf : leaves) ready_.push_back(std::move(leaf));
                 }} {
    if (whole.size != 0) ahead_.push_back(whole);
  }

  /// Gives `sink` the next `size` bytes. If some are lost, it passes over the rest and says false.
  template <class Sink>
  bool read(std::uint64_t size, Sink sink) {
    bool whole = true;
    while (size > 0) {
      if (ready_.empty()) fetch();
      const Leaf& leaf = ready_.front();
      const std::uint64_t count = std::min(size, leaf.extent.size - used_);
      whole = whole && !leaf.bytes.empty();
      if (whole) sink(Block{leaf.bytes}.subspan(used_, count));
      size -= count;
      used_ += count;
      if (used_ < leaf.extent.size) continue;
      used_ = 0;
      ready_.pop_front();
    }
    return whole;
  }

 private:
  static constexpr std::uint64_t kMostChunkBytes = 4 * Chunker::kMostMeanBytes;

  /// A chunk, or a map that is lost. It has no bytes if they cannot be had.
  struct Leaf {
    SealedExtent extent;
    Buffer bytes;
  };
  using Leaves = std::vector<Leaf>;

  void fetch() {
    for (std::size_t i = 0; i < windows_ahead_ && !ahead_.empty(); ++i) {
      opening_.submit([this, leaves = next_window()]() mutable {
        open(leaves);
        return std::move(leaves);
      });
    }
    if (ready_.empty()) opening_.drain();
    if (ready_.empty()) throw FormatError{"bad private file: it lists more bytes than it has"};
  }

  Leaves next_window() {
    Leaves leaves;
    std::uint64_t size = 0;
    while (!ahead_.empty() && size < Window::kFullBytes && leaves.size() < Window::kFullChunks) {
      const SealedExtent extent = ahead_.back();
      ahead_.pop_back();
      if (extent.is_map && expand(extent)) continue;
      leaves.push_back({extent, {}});
      size += extent.size;
    }
    return leaves;
  }

  bool expand(const SealedExtent& map) {
    try {
      const std::vector<SealedExtent> parts = open_chunk_map(store_->read_node(map.id), map);
      ahead_.insert(ahead_.end(), parts.rbegin(), parts.rend());
      return true;
    } catch (const Unrecoverable&) {
      return false;
    }
  }

  void open(Leaves& leaves) const {
    std::vector<ChunkId> ids;
    ids.reserve(leaves.size());
    for (const Leaf& leaf : leaves) ids.push_back(leaf.extent.id);
    store_->read_many(ids, [&](std::size_t i, Block sealed) {
      const SealedExtent& extent = leaves[i].extent;
      if (extent.is_map || extent.size > kMostChunkBytes || sealed.size() > extent.size) return;
      Buffer bytes = to_buffer(sealed);
      if (!extent.key.open(bytes)) return;
      if (bytes.size() < extent.size) bytes = decompress(bytes, extent.size);
      leaves[i].bytes = std::move(bytes);
    });
  }

  ChunkStore* store_;
  std::size_t windows_ahead_;
  std::vector<SealedExtent> ahead_;  // The next one is last.
  std::deque<Leaf> ready_;
  std::uint64_t used_ = 0;  // Of the first that is ready.
  Stage<Leaves> opening_;
};

}  // namespace shardwell::detail
