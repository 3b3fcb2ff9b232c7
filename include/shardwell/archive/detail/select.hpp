#pragma once

// Finding the snapshots that a caller names.

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/filter_text.hpp"
#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Returns the public description of each of `roots`.
inline std::vector<Snapshot> snapshot_infos(const std::vector<SnapshotRoot>& roots) {
  return transformed(roots, &SnapshotRoot::info);
}

/// Starts an operation, and returns the snapshots that `wanted` selects from those that match
/// `only`, oldest first. An empty `wanted` selects all of those. Throws as `resolve` does, and
/// NotFound if `only` matches nothing, but Unrecoverable in place of NotFound if damage to the
/// catalog may hide the snapshot.
inline std::vector<SnapshotRoot> select(Session& session, const std::vector<std::string>& wanted,
                                        const SnapshotFilter& only = {},
                                        SharedName shared = SharedName::kNewest) {
  session.chunks().begin();
  const auto state = session.catalog().state();
  std::vector<SnapshotRoot> all = list_snapshots(*state);
  std::erase_if(all, [&](const SnapshotRoot& root) { return !only.matches(root.info); });
  if (all.empty() && !only.empty()) {
    state->catalog.require_nothing_hidden("a snapshot with " + describe(only));
    throw no_match(only, snapshot_infos(list_snapshots(*state)));
  }
  std::set<RootId> ids;
  for (const std::string& one : wanted) {
    try {
      ids.insert(resolve(all, one, shared).id);
    } catch (const NotFound& error) {
      state->catalog.require_nothing_hidden("the snapshot '" + one + "'");
      if (only.empty()) throw;
      throw NotFound{error.what() + (", of those with " + describe(only))};
    }
  }
  return filtered(std::move(all), [&](auto& root) { return ids.empty() || ids.contains(root.id); });
}

/// Like `select`, for one snapshot.
inline SnapshotRoot select_one(Session& session, std::string_view wanted,
                               const SnapshotFilter& only = {}) {
  return std::move(select(session, {std::string{wanted}}, only).front());
}

}  // namespace shardwell::detail
