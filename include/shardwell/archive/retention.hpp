#pragma once

// Choosing which snapshots to forget, by rules such as "keep seven daily ones".

#include <vector>

#include "shardwell/archive/retention_rules.hpp"
#include "shardwell/core/detail/separate.hpp"

namespace shardwell {

/// Decides which snapshots to keep, and returns a verdict for each one that is judged, in the order
/// given. It forgets nothing itself: pass the ids that have no `reasons` to `Store::forget`.
///
/// Give it the result of `Store::snapshots`. A snapshot with `holds` is always kept, and one that a
/// wrong clock dated displaces no other. Throws InvalidArgument if the rules would keep nothing of
/// some series or name a tag that no snapshot has, and NotFound if
/// `retention.only` matches none.
std::vector<Verdict> apply_retention(const std::vector<Snapshot>& snapshots,
                                     const Retention& retention);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/retention.hpp"
#endif
