#pragma once

// The number of bits in a number.

#include <bit>
#include <cstddef>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::detail {

/// std::bit_width, whose result is signed in some standard libraries and unsigned in others.
constexpr std::size_t bit_length(std::size_t value) noexcept {
  return static_cast<std::size_t>(std::bit_width(value));
}

}  // namespace shardwell::detail
