#pragma once

// Links the backups of a list of paths that changes from one to the next, so that they are one
// series. Each has the tag kListTag, whose value is the id of its list.
//
// Retention then drops an older snapshot in favour of one with other paths. So a backup continues a
// list only if each path that has left it is gone. Series::holds tells a dead disk from deletions.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/series.hpp"
#include "shardwell/crypto/detail/random.hpp"

namespace shardwell::detail {

/// Whether a backup of `paths` may continue the list whose latest snapshot is `previous`.
inline bool may_continue(const Snapshot& previous, const std::set<std::string>& paths) {
  std::set<std::string> common;
  for (const std::string& path : previous.paths) {
    if (paths.contains(path)) common.insert(path);
  }
  // A mount point in a listed folder is a path of its own only while something is mounted on it.
  return std::ranges::all_of(previous.paths, [&](const std::string& path) {
    std::error_code error;
    return is_in_any(path, common) || common.contains("/") ||
           std::filesystem::symlink_status(path, error).type() ==
               std::filesystem::file_type::not_found;
  });
}

/// Returns the id of the list of the same host and name that `next` may continue and has most in
/// common with. If there is none, the id is a new one.
inline std::string choose_list(Session& session, const Snapshot& next) {
  const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
  std::map<std::string, const Snapshot*> latest;
  for (const SnapshotRoot& root : all) {
    const std::string list = list_of(root.info);
    if (list.empty() || root.info.host != next.host || root.info.name != next.name) continue;
    const Snapshot*& known = latest[list];
    if (known == nullptr || taken_at(*known) < taken_at(root.info)) known = &root.info;
  }
  const std::set<std::string> paths{next.paths.begin(), next.paths.end()};
  const auto is_listed = [&](const std::string& path) { return paths.contains(path); };
  const auto rank = [&](const Snapshot& one) {
    return std::pair{std::ranges::count_if(one.paths, is_listed), taken_at(one)};
  };
  const Snapshot* previous = nullptr;
  for (const auto& [list, one] : latest) {
    if (previous != nullptr && rank(*one) < rank(*previous)) continue;
    if (may_continue(*one, paths)) previous = one;
  }
  return previous != nullptr ? list_of(*previous) : random_id<RootId>().hex().substr(0, 8);
}

}  // namespace shardwell::detail
