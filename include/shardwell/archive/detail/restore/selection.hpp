#pragma once

// Decides which parts of a snapshot a restore writes, and where in the target they go.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/restore/source.hpp"

namespace shardwell::detail {

/// The paths that a restore was asked for. With one path, that path is restored as the target
/// itself. With several, the target corresponds to the top of the snapshot. The methods take paths
/// relative to the target.
class RestoreSelection {
 public:
  /// The caller keeps `source` alive. Throws NotFound if a requested path is not in it.
  RestoreSelection(RestoreSource& source, const RestoreOptions& options)
      : snapshot_{&source.root()}, top_{"", snapshot_->top} {
    const SnapshotRoot& snapshot = *snapshot_;
    std::vector<std::string> asked = options.paths;
    if (!options.path.empty() || asked.empty()) asked.push_back(options.path);
    for (const std::string& path : asked) {
      Located found = source.locate(path);
      parts_.insert(found.path);
      if (asked.size() == 1) top_ = std::move(found);
    }
    for (const std::string& path : snapshot.info.paths) {
      sources_.insert(is_within(path, snapshot.top.name) && path.starts_with('/')
                          ? relative_to(path, snapshot.top.name)
                          : "");
    }
    if (snapshot.info.paths.size() <= 1) sources_.insert("");
  }

  [[nodiscard]] const Located& top() const noexcept { return top_; }

  /// The bytes to restore, or zero if finding that out would need a walk of the tree.
  [[nodiscard]] std::uint64_t size_bytes() const {
    if (!top_.entry.is_folder()) return top_.entry.content.size;
    return parts_.contains("") ? snapshot_->info.size_bytes : 0;
  }

  /// The path to restore to. That is `target`, unless a single file is restored and `target` ends
  /// in "/", "." or "..": the file then goes into that folder under its own name.
  [[nodiscard]] std::string place_in(const std::string& target) const {
    const std::string last = base_name(target);
    if (top_.entry.is_folder() || !(target.ends_with('/') || last == "." || last == ".."))
      return target;
    const std::string name = base_name(shown(*snapshot_, top_).path);
    if (is_safe_name(name)) return join_path(target, name);
    throw InvalidArgument{"this file has no name of its own. Give the path that it should have"};
  }

  /// Whether `path` is within a requested path, or is a folder on the way to one.
  [[nodiscard]] bool wants(const std::string& path) const {
    return parts_.contains(top_.path) || overlaps(path);
  }

  /// Whether anything was requested of `from_top`, which is relative to the top of the snapshot.
  [[nodiscard]] bool overlaps(const std::string& from_top) const {
    const auto below = parts_.lower_bound(from_top + "/");
    return from_top.empty() || is_in_any(from_top, parts_) ||
           (below != parts_.end() && is_within(*below, from_top));
  }

  /// Whether `path` was both backed up and requested in full, and is not just a folder on the way
  /// to something that was.
  [[nodiscard]] bool is_whole(const std::string& path) const {
    const std::string from_top = join_path(top_.path, path);
    return is_in_any(from_top, parts_) && is_in_any(from_top, sources_);
  }

  /// Whether the snapshot lists all that the folder `path` held, and all of it was requested.
  /// Beyond a symlink that the backup followed, it lists only the way to the paths that were named.
  [[nodiscard]] bool lists_all_of(const std::string& path) const {
    for (std::string above = join_path(top_.path, path);
         !above.empty() && !sources_.contains(above); above.resize(folder_above(above).size())) {
      if (snapshot_->coverage.followed_links.contains(above)) return false;
    }
    return is_whole(path);
  }

  /// Whether `folder` was made up by the import of a tar stream that had members in it, but none
  /// for the folder itself. Its mode and owner mean nothing, and the stream may have had only some
  /// of its files. The import marks it with mode 755 and the snapshot's own time.
  [[nodiscard]] bool is_implied(const Metadata& folder) const {
    const Snapshot& info = snapshot_->info;
    return info.taken.has_value() && folder.mode == 0755U && folder.modified == info.time;
  }

  /// Whether the backup could not read `path`, or a folder above it.
  [[nodiscard]] bool was_unread(const std::string& path) const {
    return is_in_any(join_path(top_.path, path), snapshot_->coverage.unread);
  }

  /// Whether the snapshot records that `path`, or a folder above it, was excluded or rewritten out.
  [[nodiscard]] bool was_left_out(const std::string& path) const {
    return snapshot_->coverage.left_out.covers(join_path(top_.path, path));
  }

  /// When the backup began, if it was of `target` on this machine.
  [[nodiscard]] std::optional<Time> time_taken_of(const std::string& target) const {
    const Snapshot& info = snapshot_->info;
    if (info.host != host_name() || !was_at(target)) return std::nullopt;
    return std::min(info.time, info.taken.value_or(info.time));
  }

  /// The absolute path that the selection was backed up from, or empty if it had none.
  [[nodiscard]] std::string origin() const {
    if (!snapshot_->top.name.starts_with('/')) return {};
    return join_path(snapshot_->top.name, top_.path);
  }

  /// Whether `target` is the folder that the selection was backed up from.
  [[nodiscard]] bool was_at(const std::string& target) const {
    std::error_code absent;
    return !origin().empty() && std::filesystem::equivalent(origin(), target, absent);
  }

  /// Whether `target` is a folder above the one that the selection was backed up from.
  [[nodiscard]] bool was_below(const std::string& target) const {
    if (!top_.entry.is_folder() || was_at(target)) return false;
    std::error_code absent;
    for (std::filesystem::path way = origin(); way.has_relative_path();) {
      way = way.parent_path();
      if (std::filesystem::equivalent(way, target, absent)) return true;
    }
    return false;
  }

  /// The symlinks that the backup followed, and that still lead to the same folders.
  [[nodiscard]] std::set<std::string> unchanged_links() const {
    std::set<std::string> links;
    for (const auto& [path, target] : snapshot_->coverage.followed_links) {
      const std::string full = join_path(snapshot_->top.name, path);
      std::error_code absent;
      if ((top_.path.empty() || is_within(path, top_.path)) && path != top_.path &&
          std::filesystem::read_symlink(full, absent) == target &&
          std::filesystem::is_directory(full, absent)) {
        links.insert(relative_to(path, top_.path));
      }
    }
    return links;
  }

 private:
  const SnapshotRoot* snapshot_;
  Located top_;
  std::set<std::string> parts_;    // The requested paths, from the top of the snapshot.
  std::set<std::string> sources_;  // The paths that were backed up, also from the top.
};

}  // namespace shardwell::detail
