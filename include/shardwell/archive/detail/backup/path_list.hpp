#pragma once

// Links the backups of a list of paths that changes from one to the next, so that retention thins
// them together. Each has the tag kListTag, whose value is the id of its list.
//
// Retention then drops an older snapshot in favour of one with other paths. So a backup continues a
// list only if it lacks nothing that a backup of a folder would have had.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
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
  PathList(Session& session, const Snapshot& next) {
    const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
    std::map<std::string, const SnapshotRoot*> latest;
    for (const SnapshotRoot& root : all) {
      const std::string list = list_of(root.info);
      if (list.empty() || root.info.host != next.host || root.info.name != next.name) continue;
      const SnapshotRoot*& known = latest[list];
      if (known == nullptr || taken_at(known->info) < taken_at(root.info)) known = &root;
    }
    const std::set<std::string> paths{next.paths.begin(), next.paths.end()};
    const auto is_listed = [&](const std::string& path) { return paths.contains(path); };
    const auto is_listed_or_gone = [&](const std::string& path) {
      return is_listed(path) || is_gone(path);
    };
    const auto rank = [&](const Snapshot& one) {
      return std::pair{std::ranges::count_if(one.paths, is_listed), taken_at(one)};
    };
    for (const auto& [list, root] : latest) {
      if (previous_ && rank(root->info) < rank(previous_->info)) continue;
      if (std::ranges::all_of(root->info.paths, is_listed_or_gone)) previous_ = *root;
    }
    id_ = previous_ ? list_of(previous_->info) : new_id();
    // A hold lasts only while its series keeps the later snapshot that lacks something.
    has_holds_ = previous_ && previous_->info.paths != next.paths &&
                 !holds_behind(session, all, previous_->info).empty();
  }

  [[nodiscard]] const std::string& id() const noexcept { return id_; }

  /// Tags `next`, once its walk has found `coverage` below the path `top`. If its paths are not
  /// those of the snapshot before, and it lacks something that still matters, it starts a new list,
  /// so that the last copy stays. Among snapshots of the same paths, Series::holds sees to that.
  void tag(BackupReport& next, const std::string& top, const Coverage& coverage) const {
    next.tags[kListTag] = id_;
    if (!previous_ || previous_->info.paths == next.paths) return;
    const std::vector<Hold> losses = lost_sources(top, coverage);
    for (const Hold& loss : losses) next.problems.push_back({loss.full_path(), loss.message()});
    const auto was_unread = [&](const std::string& path) {
      const std::string full = join_path(top, path);
      return is_within(full, previous_->top.name) &&
             is_in_any(relative_to(full, previous_->top.name), previous_->coverage.unread);
    };
    if (has_holds_ || !losses.empty() || !std::ranges::all_of(coverage.unread, was_unread))
      next.tags[kListTag] = new_id();
  }

 private:
  static std::string new_id() { return random_id<RootId>().hex().substr(0, 8); }

  static bool is_gone(const std::string& path) {
    std::error_code error;
    return std::filesystem::symlink_status(path, error).type() ==
           std::filesystem::file_type::not_found;
  }

  /// The sources of the snapshot before that have been emptied or unmounted since.
  [[nodiscard]] std::vector<Hold> lost_sources(const std::string& top,
                                               const Coverage& coverage) const {
    std::vector<Hold> losses;
    for (const auto& [path, before] : previous_->coverage.sources) {
      const std::string full = join_path(previous_->top.name, path);
      const auto found = is_within(full, top) ? coverage.sources.find(relative_to(full, top))
                                              : coverage.sources.end();
      // Of a path that was deleted, or is no longer a mount point, only the file system counts.
      const SourceSize after =
          found != coverage.sources.end()
              ? found->second
              : SourceSize{UINT64_MAX, UINT64_MAX, mount_point_of(real_path(full))};
      if (const auto cause = loss_between(before, after))
        losses.push_back({&*previous_, path, *cause});
    }
    return losses;
  }

  std::optional<SnapshotRoot> previous_;
  std::string id_;
  bool has_holds_ = false;
};

}  // namespace shardwell::detail
