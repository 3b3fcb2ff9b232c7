#pragma once

// Views of a program's own buffers, as the lists of blocks that a Code takes.

#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell {

namespace detail {

template <class Container>
auto elements_of(Container& buffer) {
  const std::span elements{buffer};
  static_assert(std::is_trivially_copyable_v<typename decltype(elements)::value_type>,
                "a block is a buffer of bytes or numbers");
  return elements;
}

}  // namespace detail

/// Returns a read-only view of each of `buffers`, which may be vectors, arrays, strings or spans
/// of bytes or numbers. No bytes are copied, so the caller keeps them alive. The list itself is
/// allocated, so in a tight loop, keep it.
template <class Buffers>
[[nodiscard]] std::vector<Block> as_blocks(const Buffers& buffers) {
  std::vector<Block> blocks;
  for (auto& buffer : buffers) blocks.push_back(std::as_bytes(detail::elements_of(buffer)));
  return blocks;
}

/// Like `as_blocks`, for blocks that are to be written.
template <class Buffers>
[[nodiscard]] std::vector<MutableBlock> as_mutable_blocks(Buffers&& buffers) {
  std::vector<MutableBlock> blocks;
  for (auto& buffer : std::forward<Buffers>(buffers)) {
    blocks.push_back(std::as_writable_bytes(detail::elements_of(buffer)));
  }
  return blocks;
}

}  // namespace shardwell
