#pragma once

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

/// Identifies a root. It is random, and so reveals nothing about the content.
using RootId = Id<struct RootTag, 16>;

/// The top node of a snapshot, a put or the like. gc keeps every chunk that `body` refers to,
/// directly or through other nodes.
struct Root {
  RootId id;
  Buffer body;  ///< An encoded Node.
};

}  // namespace shardwell::detail
