#pragma once

#include "shardwell/archive/store.hpp"

namespace shardwell {

/// Changes a store's codes, and rewrites each arena that does not follow them. Like gc it needs
/// every device, may run beside readers and backups, and frees what no snapshot needs. If it is
/// interrupted nothing is lost, and the next call goes on, even with no options. Unless
/// `allow_weaker`, it refuses codes with which the store would survive less.
RecodeReport recode(Store& store, const RecodeOptions& options, Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/recode.hpp"
#endif
