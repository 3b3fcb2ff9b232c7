#pragma once

// Taking files out of snapshots that have already been made.

#include "shardwell/archive/rewrite_options.hpp"
#include "shardwell/archive/store.hpp"

namespace shardwell {

/// Replaces each snapshot in which a pattern matches by one without those paths, which has a new id
/// and the same time, host, name, paths and tags. It reads folders, and no file's content.
///
/// The next `Store::gc` removes the bytes from the devices, and names whatever else still holds
/// them. There is no undo. If it is interrupted, nothing is lost, but a snapshot may be there in
/// both forms until the same call is made again.
///
/// Throws InvalidArgument, and changes nothing, if a pattern matches in two ways. If some snapshots
/// are damaged in what would be kept, it rewrites the others, and then throws Unrecoverable.
RewriteReport rewrite(Store& store, const RewriteOptions& options, Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/rewrite.hpp"
#endif
