#pragma once

// Links the backups of a list of paths that changes from one to the next, so that retention thins
// them together. Each has the tag kListTag, whose value is the id of its list.
//
// Retention then drops an older snapshot in favour of one with other paths. So a backup continues a
// list only if it lacks nothing that a backup of a folder would have had.

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/shrinkage.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/os/detail/mounts.hpp"

namespace shardwell::detail {

/// The list that one backup belongs to.
class PathList {
 public:
  /// Continues the longest list of the same host and name that `next` can, or else starts one.
  /// `all` are the store's snapshots.
  PathList(const std::vector<SnapshotRoot>& all, const Snapshot& next) {
    std::map<std::string, const SnapshotRoot*> latest;
    for (const SnapshotRoot& root : all) {
      const std::string list = list_of(root.info);
      if (list.empty() || root.info.host != next.host || root.info.name != next.name) continue;
      const SnapshotRoot*& known = latest[list];
      if (known == nullptr || taken_at(known->info) < taken_at(root.info)) known = &root;
    }
    const std::set<std::string> paths{next.paths.begin(), next.paths.end()};
    const auto rank = [](const Snapshot& one) {
      return std::pair{one.paths.size(), taken_at(one)};
    };
    for (const auto& [list, root] : latest) {
      if (previous_ && rank(root->info) < rank(previous_->info)) continue;
      if (root->info.paths == next.paths ||
          (lacks_only_deleted(*root, paths) && has_its_mounts(*root)))
        previous_ = *root;
    }
    id_ = previous_ ? list_of(previous_->info) : new_id();
  }

  [[nodiscard]] const std::string& id() const noexcept { return id_; }

  /// The value of the tag, once the walk has found `coverage` below the path `top`. A file that has
  /// just become unreadable starts a new list, so that its last copy stays. Among snapshots of the
  /// same paths, Series::holds sees to that.
  [[nodiscard]] std::string tag_for(const Snapshot& next, const std::string& top,
                                    const Coverage& coverage) const {
    if (!previous_ || previous_->info.paths == next.paths) return id_;
    const std::string& old_top = previous_->top.name;
    const auto was_unread = [&](const std::string& path) {
      const std::string full = join_path(top, path);
      return is_within(full, old_top) &&
             is_in_any(relative_to(full, old_top), previous_->coverage.unread);
    };
    return std::ranges::all_of(coverage.unread, was_unread) ? id_ : new_id();
  }

 private:
  static std::string new_id() { return random_id<RootId>().hex().substr(0, 8); }

  /// Whether each path of `earlier` is within `paths`, or has been deleted from a file system that
  /// is still mounted.
  static bool lacks_only_deleted(const SnapshotRoot& earlier, const std::set<std::string>& paths) {
    return std::ranges::all_of(earlier.info.paths, [&](const std::string& path) {
      if (paths.contains("/") || is_in_any(path, paths)) return true;
      std::error_code error;
      if (std::filesystem::symlink_status(path, error).type() !=
          std::filesystem::file_type::not_found) {
        return false;
      }
      const auto source = earlier.coverage.sources.find(relative_to(path, earlier.top.name));
      return source != earlier.coverage.sources.end() &&
             source->second.mount_point == mount_point_of(real_path(path));
    });
  }

  /// Whether the file systems that were mounted inside the paths of `earlier` still are.
  static bool has_its_mounts(const SnapshotRoot& earlier) {
    const std::set<std::string> named{earlier.info.paths.begin(), earlier.info.paths.end()};
    return std::ranges::all_of(earlier.coverage.sources, [&](const auto& source) {
      const std::string path = join_path(earlier.top.name, source.first);
      return named.contains(path) || is_mount_point({}, path);
    });
  }

  std::optional<SnapshotRoot> previous_;
  std::string id_;
};

}  // namespace shardwell::detail
