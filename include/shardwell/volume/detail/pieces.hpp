#pragma once

// A file's content as pieces of what has been written to it. A small write makes a small piece,
// and leaves the chunk under it as it is.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/recipe.hpp"

namespace shardwell::detail {

/// `size` bytes from `skip` into a recipe, or into bytes that are not packed yet.
struct FilePiece {
  std::uint64_t size = 0;
  Extent source{};
  std::uint64_t skip = 0;
  std::shared_ptr<const Buffer> unpacked{};

  [[nodiscard]] FilePiece part(std::uint64_t from, std::uint64_t count) const {
    return {count, source, skip + from, unpacked};
  }

  [[nodiscard]] bool is_hole() const { return !unpacked && source.kind == Extent::Kind::kHole; }

  [[nodiscard]] bool is_within_source() const {
    const std::uint64_t available = unpacked ? unpacked->size() : source.size;
    return is_hole() || (skip <= available && size <= available - skip);
  }
};

/// The pieces in one range of a file, by offset. Zeros lie between them.
class Pieces {
 public:
  Pieces(std::uint64_t begin, std::uint64_t end) : begin_{begin}, end_{end} {}

  [[nodiscard]] std::uint64_t begin() const noexcept { return begin_; }
  [[nodiscard]] std::uint64_t end() const noexcept { return end_; }
  [[nodiscard]] const std::map<std::uint64_t, FilePiece>& all() const noexcept { return pieces_; }

  /// Lays a piece over the others. What is outside the range is left out.
  void put(std::uint64_t offset, const FilePiece& piece) {
    const std::uint64_t from = std::max(offset, begin_);
    const std::uint64_t to = std::min(offset + piece.size, end_);
    if (from >= to) return;
    if (!piece.is_within_source()) throw FormatError{"bad volume: a piece is outside its source"};
    const auto first = split_at(from);
    pieces_.erase(first, split_at(to));
    pieces_.erase(from);
    if (!piece.is_hole()) pieces_.emplace(from, piece.part(from - offset, to - from));
  }

  void cut_off(std::uint64_t size) { pieces_.erase(split_at(size), pieces_.end()); }

 private:
  std::map<std::uint64_t, FilePiece>::iterator split_at(std::uint64_t offset) {
    const auto after = pieces_.lower_bound(offset);
    if (after == pieces_.begin()) return after;
    auto& [start, piece] = *std::prev(after);
    if (start + piece.size <= offset) return after;
    const FilePiece rest = piece.part(offset - start, start + piece.size - offset);
    piece.size -= rest.size;
    return pieces_.emplace(offset, rest).first;
  }

  std::uint64_t begin_;
  std::uint64_t end_;
  std::map<std::uint64_t, FilePiece> pieces_;
};

// A checkpoint keeps pieces in a table: a recipe whose leaves are pages of pieces, end to end.

inline constexpr char kPiecesNode = 'T';

inline std::vector<FilePiece> decode_pieces(const Node& node, std::uint64_t size_bytes) {
  NodeReader reader{node, kPiecesNode, "table of pieces"};
  WireReader& in = reader.fields();
  std::vector<FilePiece> pieces;
  while (!in.done()) {
    pieces.push_back({in.varint(size_bytes), reader.extent(), in.varint(INT64_MAX)});
    size_bytes -= pieces.back().size;
  }
  if (size_bytes != 0) in.fail("a size is wrong");
  return pieces;
}

/// Reads only the pages in the range of `pieces`.
inline void read_piece_table(ChunkStore& store, const Extent& table, Pieces& pieces) {
  LeafCursor pages{store, table, pieces.begin()};
  for (std::uint64_t offset = pieces.begin(); offset < pieces.end();) {
    const auto page = pages.next();
    if (!page) return;
    offset = page->offset;
    for (const FilePiece& piece :
         decode_pieces(store.read_node(page->extent.id), page->extent.size)) {
      pieces.put(offset, piece);
      offset += piece.size;
    }
  }
}

/// Pages end after certain pieces, so that a checkpoint shares the unchanged ones with the last.
class TableWriter {
 public:
  explicit TableWriter(ChunkWriter& writer) : writer_{&writer}, pages_{writer} {}

  /// `pieces` cover a whole file, and are packed.
  Extent write(const Pieces& pieces) {
    std::uint64_t offset = 0;
    for (const auto& [start, piece] : pieces.all()) {
      add({start - offset});
      add(piece);
      offset = start + piece.size;
    }
    add({pieces.end() - offset});
    store_held();
    end_page();
    return pages_.finish();
  }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }

 private:
  static constexpr std::size_t kLeastPieces = 16;
  static constexpr std::size_t kMostPieces = 512;
  static constexpr std::uint64_t kEndOdds = 64;

  /// Joins a piece to the one before, if it goes on where that ends.
  void add(const FilePiece& piece) {
    if (piece.size == 0) return;
    if (piece.source == held_.source &&
        (piece.is_hole() || piece.skip == held_.skip + held_.size)) {
      held_.size += piece.size;
      return;
    }
    store_held();
    held_ = piece;
  }

  void store_held() {
    if (held_.size != 0) store(std::exchange(held_, {}));
  }

  /// Of a recipe, only the parts in use are named, so that gc can free the others.
  void store(const FilePiece& piece) {
    if (piece.source.kind == Extent::Kind::kList && piece.size != piece.source.size) {
      std::uint64_t start = 0;
      for (const Extent& part : read_list(writer_->store(), piece.source)) {
        const std::uint64_t from = std::max(start, piece.skip);
        const std::uint64_t to = std::min(start + part.size, piece.skip + piece.size);
        if (from < to) store({to - from, part, from - start});
        start += part.size;
      }
      return;
    }
    page_.fields().varint(piece.size);
    page_.extent(piece.source);
    page_.fields().varint(piece.skip);
    page_bytes_ += piece.size;
    ++count_;
    const std::uint64_t mixed = (key_of(piece.source.id) + piece.skip) * 0x9E3779B97F4A7C15U >> 32U;
    const bool may_end = !piece.is_hole() && mixed % kEndOdds == 0;
    if (++page_pieces_ >= (may_end ? kLeastPieces : kMostPieces)) end_page();
  }

  void end_page() {
    if (std::exchange(page_pieces_, 0) == 0) return;
    pages_.add(
        {Extent::Kind::kPage, std::exchange(page_bytes_, 0), writer_->add_node(page_.node())});
    page_ = NodeWriter{kPiecesNode};
  }

  ChunkWriter* writer_;
  RecipeBuilder pages_;
  FilePiece held_;
  NodeWriter page_{kPiecesNode};
  std::uint64_t page_bytes_ = 0;
  std::size_t page_pieces_ = 0;
  std::uint64_t count_ = 0;
};

/// Fetches the bytes of pieces, and keeps chunks by name. A name never stands for other bytes, so
/// no commit makes the cache stale. Not thread-safe.
class PieceReader {
 public:
  explicit PieceReader(ChunkStore& store) : store_{&store} {}

  /// `out` is as long as the range of `pieces`.
  void read(const Pieces& pieces, MutableBlock out) {
    std::ranges::fill(out, std::byte{0});
    std::vector<ChunkId> ids;
    std::vector<Slice> slices;
    for (const auto& [offset, piece] : pieces.all()) {
      const MutableBlock to = out.subspan(offset - pieces.begin(), piece.size);
      if (piece.unpacked) {
        Slice{piece.skip, to}.copy(*piece.unpacked);
        continue;
      }
      LeafCursor leaves{*store_, piece.source, piece.skip};
      for (std::uint64_t done = 0; done < piece.size;) {
        const auto leaf = leaves.next().value();
        const std::uint64_t skip = piece.skip + done - leaf.offset;
        const Slice slice{skip,
                          to.subspan(done, std::min(piece.size - done, leaf.extent.size - skip))};
        done += slice.to.size();
        if (leaf.extent.kind == Extent::Kind::kHole) continue;
        if (const auto chunk = chunks_.find(leaf.extent.id)) {
          slice.copy(*chunk);
        } else {
          ids.push_back(leaf.extent.id);
          slices.push_back(slice);
        }
      }
    }
    const auto lost = store_->read_many(ids, [&](std::size_t i, Block chunk) {
      slices[i].copy(chunk);
      chunks_.insert(ids[i], std::make_shared<const Buffer>(to_buffer(chunk)), chunk.size() + 256);
    });
    if (!lost.empty()) throw store_->lost(ids[lost.front()]);
  }

 private:
  static constexpr std::size_t kCacheBytes = std::size_t{32} << 20U;

  struct Slice {
    std::uint64_t skip;
    MutableBlock to;

    void copy(Block from) const {
      if (skip + to.size() > from.size()) throw FormatError{"bad volume: a chunk is too short"};
      copy_bytes(from.subspan(skip, to.size()), to);
    }
  };

  ChunkStore* store_;
  Lru<ChunkId, const Buffer> chunks_{kCacheBytes};
};

}  // namespace shardwell::detail
