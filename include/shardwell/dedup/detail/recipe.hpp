#pragma once

// A recipe is a tree of lists over a sequence of extents: a file's chunks, or a folder's pages.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_writer.hpp"
#include "shardwell/dedup/detail/node.hpp"

namespace shardwell::detail {

inline constexpr char kListNode = 'L';

/// Lists end after a name that has a certain form, so that an edit changes only the lists above it.
class RecipeBuilder {
 public:
  explicit RecipeBuilder(ChunkWriter& writer) : writer_{&writer} {}

  void add(const Extent& extent) { add_at(0, extent); }

  /// Returns the one extent that stands for all, and starts afresh.
  Extent finish() {
    Extent whole;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      if (whole.size != 0) levels_[level].push_back(whole);
      if (!levels_[level].empty()) whole = close(level);
    }
    return whole;
  }

 private:
  static constexpr std::size_t kLeastLength = 16;
  static constexpr std::size_t kMostLength = 512;
  static constexpr std::uint64_t kEndOdds = 64;

  void add_at(std::size_t level, const Extent& extent) {
    if (level == levels_.size()) levels_.emplace_back();
    levels_[level].push_back(extent);
    const std::size_t length = levels_[level].size();
    const bool may_end = extent.kind != Extent::Kind::kHole && key_of(extent.id) % kEndOdds == 0;
    if (length >= kMostLength || (may_end && length >= kLeastLength))
      add_at(level + 1, close(level));
  }

  Extent close(std::size_t level) {
    const std::vector<Extent> extents = std::exchange(levels_[level], {});
    if (extents.size() == 1) return extents.front();
    NodeWriter list{kListNode};
    std::uint64_t size = 0;
    for (const Extent& extent : extents) {
      list.extent(extent);
      size += extent.size;
    }
    return {Extent::Kind::kList, size, writer_->add_node(list.node())};
  }

  ChunkWriter* writer_;
  std::vector<std::vector<Extent>> levels_;
};

/// The parts of a list, which are checked to add up to it.
inline std::vector<Extent> decode_list(const Node& node, std::uint64_t size) {
  NodeReader in{node, kListNode, "list of extents"};
  std::vector<Extent> parts;
  std::uint64_t left = size;
  while (!in.fields().done()) {
    parts.push_back(in.extent());
    if (parts.back().size == 0 || parts.back().size > left) in.fields().fail("a size is wrong");
    left -= parts.back().size;
  }
  if (left != 0) in.fields().fail("a size is wrong");
  return parts;
}

inline std::vector<Extent> read_list(ChunkStore& store, const Extent& list) {
  return decode_list(store.read_node(list.id), list.size);
}

/// Goes through the leaves of a recipe in order, reading only the lists that it needs.
class LeafCursor {
 public:
  struct Leaf {
    std::uint64_t offset;
    Extent extent;
  };

  /// Starts at the leaf that holds position `from`.
  LeafCursor(ChunkStore& store, const Extent& whole, std::uint64_t from = 0)
      : store_{&store}, from_{from}, ahead_{whole} {}

  std::optional<Leaf> next() {
    while (!ahead_.empty()) {
      const Extent extent = ahead_.back();
      ahead_.pop_back();
      if (offset_ + extent.size <= from_) {
        offset_ += extent.size;
      } else if (extent.kind == Extent::Kind::kList) {
        const std::vector<Extent> parts = read_list(*store_, extent);
        ahead_.insert(ahead_.end(), parts.rbegin(), parts.rend());
      } else {
        return Leaf{std::exchange(offset_, offset_ + extent.size), extent};
      }
    }
    return std::nullopt;
  }

 private:
  ChunkStore* store_;
  std::uint64_t from_;
  std::uint64_t offset_ = 0;
  std::vector<Extent> ahead_;  // The next one is last.
};

/// Whether the writer holds every chunk of a file's recipe, so that the file need not be read.
inline bool holds_recipe(ChunkWriter& writer, const Extent& whole) {
  std::vector<Extent> ahead{whole};
  while (!ahead.empty()) {
    const Extent extent = ahead.back();
    ahead.pop_back();
    if (extent.kind == Extent::Kind::kHole) continue;
    if (!writer.holds(extent.id)) return false;
    if (extent.kind != Extent::Kind::kList) continue;
    try {
      const std::vector<Extent> parts = read_list(writer.store(), extent);
      ahead.insert(ahead.end(), parts.rbegin(), parts.rend());
    } catch (const Unrecoverable&) {
      return false;
    }
  }
  return true;
}

}  // namespace shardwell::detail
