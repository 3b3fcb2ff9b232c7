#pragma once

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

/// The random name of one snapshot or put. It says nothing of the content.
using RootId = Id<struct RootTag, 16>;

/// The name of an arena: when it was begun, and then random bytes.
using ArenaId = Id<struct ArenaTag, 16>;

}  // namespace shardwell::detail
