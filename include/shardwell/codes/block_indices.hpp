#pragma once

// The parameter type for lists of block indices.

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>

#include "shardwell/codes/detail/message.hpp"

namespace shardwell {

/// A list of blocks of a stripe: a span of indices that can also be written `{1, 7}`. It does not
/// own the indices, so use it only as a parameter. Functions that take one count a repeated index
/// once, and throw InvalidArgument for an index of n or more.
class BlockIndices : public std::span<const std::size_t> {
  using Span = std::span<const std::size_t>;

 public:
  BlockIndices() = default;
  BlockIndices(std::initializer_list<std::size_t> list) noexcept
      : Span{list.begin(), list.size()} {}

  template <class Range>
    requires std::convertible_to<const Range&, Span>
  BlockIndices(const Range& range) noexcept : Span{range} {}
};

namespace detail {

inline void check_indices(BlockIndices blocks, std::size_t n) {
  for (const std::size_t block : blocks) {
    if (block >= n) refuse({"there is no block ", block, ": this code has blocks 0 to ", n - 1});
  }
}

inline void check_data_index(std::size_t block, std::size_t k) {
  if (block >= k) refuse({"there is no data block ", block, ": this code has 0 to ", k - 1});
}

}  // namespace detail
}  // namespace shardwell
