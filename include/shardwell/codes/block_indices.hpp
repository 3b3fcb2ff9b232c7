#pragma once

// The parameter type for lists of block indices.

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/core/detail/hints.hpp"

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

/// `kind` is "block" or "data block", and `plural` is what the message calls the valid ones.
[[noreturn]] SHARDWELL_NOINLINE inline void refuse_index(const char* kind, std::size_t block,
                                                         const char* plural, std::size_t count) {
  refuse({"there is no ", kind, " ", block, ": this code has ", plural, "0 to ", count - 1});
}

inline void check_indices(BlockIndices blocks, std::size_t n) {
  for (const std::size_t block : blocks) {
    if (block >= n) refuse_index("block", block, "blocks ", n);
  }
}

inline void check_data_index(std::size_t block, std::size_t k) {
  if (block >= k) refuse_index("data block", block, "", k);
}

}  // namespace detail
}  // namespace shardwell
