#pragma once

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

/// The random name of one root. It says nothing of the content.
using RootId = Id<struct RootTag, 16>;

/// Something that keeps chunks alive, such as a snapshot or a put: all that its body refers to,
/// directly or through other nodes, is live.
struct Root {
  RootId id;
  Buffer body;  ///< An encoded Node.
};

}  // namespace shardwell::detail
