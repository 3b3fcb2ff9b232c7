#pragma once

#include <cstddef>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell {

/// One of several equal shares of a store's arenas, so that a scrub can be spread over many nights.
/// An arena is in the same part on every night and on every machine.
struct ScrubPart {
  std::size_t number = 1;  ///< From 1 to `of`.
  std::size_t of = 1;      ///< The number of parts.

  friend bool operator==(const ScrubPart&, const ScrubPart&) = default;
};

}  // namespace shardwell
