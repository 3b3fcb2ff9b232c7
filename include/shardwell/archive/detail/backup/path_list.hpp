#pragma once

// Links the backups of a list of paths that changes from one to the next, so that they are one
// series. Each has the tag kListTag, whose value is the id of its list.
//
// Retention then drops an older snapshot in favour of one with other paths. So a backup continues a
// list only if each path that has left it was deleted.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/series.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/os/detail/mounts.hpp"

namespace shardwell::detail {

/// The list that one backup belongs to.
class PathList {
 public:
  /// Picks the list of the same host and name that `next` may continue and has most in common with.
  /// If there is none, it starts one.
  PathList(Session& session, const Snapshot& next) : paths_{next.paths.begin(), next.paths.end()} {
    const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
    std::map<std::string, const SnapshotRoot*> latest;
    for (const SnapshotRoot& root : all) {
      const std::string list = list_of(root.info);
      if (list.empty() || root.info.host != next.host || root.info.name != next.name) continue;
      const SnapshotRoot*& known = latest[list];
      if (known == nullptr || taken_at(known->info) < taken_at(root.info)) known = &root;
    }
    const auto is_listed = [&](const std::string& path) { return paths_.contains(path); };
    const auto is_listed_or_gone = [&](const std::string& path) {
      return is_listed(path) || is_gone(path);
    };
    const auto rank = [&](const Snapshot& one) {
      return std::pair{std::ranges::count_if(one.paths, is_listed), taken_at(one)};
    };
    const SnapshotRoot* previous = nullptr;
    for (const auto& [list, root] : latest) {
      if (previous != nullptr && rank(root->info) < rank(previous->info)) continue;
      if (std::ranges::all_of(root->info.paths, is_listed_or_gone)) previous = root;
    }
    if (previous != nullptr) find_unmounted(*previous);
    id_ = previous != nullptr && problems_.empty() ? list_of(previous->info)
                                                   : random_id<RootId>().hex().substr(0, 8);
  }

  [[nodiscard]] const std::string& id() const noexcept { return id_; }

  /// One for each file system whose absence has made this backup start a new list.
  [[nodiscard]] const std::vector<Problem>& problems() const noexcept { return problems_; }

 private:
  static bool is_gone(const std::string& path) {
    std::error_code error;
    return std::filesystem::symlink_status(path, error).type() ==
           std::filesystem::file_type::not_found;
  }

  /// Finds the paths that have left the list only because their file system is not mounted. The
  /// mount points in a path that is still listed are left to Series::holds.
  void find_unmounted(const SnapshotRoot& previous) {
    const std::set<std::string> named = named_paths(previous);
    std::set<std::string> mount_points;
    for (const auto& [path, before] : previous.coverage.sources) {
      const std::string full = join_path(previous.top.name, path);
      if (paths_.contains(full) || (!named.contains(path) && is_in_any(full, paths_))) continue;
      if (loss_between(before, {UINT64_MAX, UINT64_MAX, mount_point_of(real_path(full))}))
        mount_points.insert(before.mount_point);
    }
    for (const std::string& path : mount_points) {
      problems_.push_back({path, path +
                                     " is no longer mounted, so this backup starts a new series. " +
                                     "Its files are in " + previous.describe() +
                                     ", which is the last of the old one"});
    }
  }

  std::set<std::string> paths_;
  std::string id_;
  std::vector<Problem> problems_;
};

}  // namespace shardwell::detail
