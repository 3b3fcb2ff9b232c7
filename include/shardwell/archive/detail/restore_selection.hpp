#pragma once

// Which parts of a snapshot a restore takes, and what its target stands for.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"

namespace shardwell::detail {

/// The target stands for the one part that was asked for or, with several, for the top of the
/// snapshot. The methods take paths from there.
class RestoreSelection {
 public:
  /// `snapshot` outlives this. Throws NotFound if it lacks a part.
  RestoreSelection(ChunkStore& store, const SnapshotRoot& snapshot, const RestoreOptions& options)
      : snapshot_{&snapshot}, top_{"", snapshot.top} {
    std::vector<std::string> asked = options.paths;
    if (!options.path.empty() || asked.empty()) asked.push_back(options.path);
    for (const std::string& path : asked) {
      Located found = locate(store, snapshot, path);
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

  /// Zero if it is not known without a walk.
  [[nodiscard]] std::uint64_t size_bytes() const {
    if (!top_.entry.is_folder()) return top_.entry.content.size;
    return parts_.contains("") ? snapshot_->info.size_bytes : 0;
  }

  /// A file goes into a target that is spelled as a folder, under its own name.
  [[nodiscard]] std::string place_in(const std::string& target) const {
    const std::string last = base_name(target);
    if (top_.entry.is_folder() || !(target.ends_with('/') || last == "." || last == ".."))
      return target;
    const std::string name = base_name(shown(*snapshot_, top_).path);
    if (is_safe_name(name)) return join_path(target, name);
    throw InvalidArgument{"this file has no name of its own. Give the path that it should have"};
  }

  /// Whether it is in a part, or on the way to one.
  [[nodiscard]] bool wants(const std::string& path) const {
    if (parts_.contains(top_.path)) return true;
    const auto below = parts_.lower_bound(path + "/");
    return is_in_any(path, parts_) || (below != parts_.end() && is_within(*below, path));
  }

  /// Whether it was backed up and is asked for, rather than being only on the way to something.
  [[nodiscard]] bool is_whole(const std::string& path) const {
    const std::string from_top = join_path(top_.path, path);
    return is_in_any(from_top, parts_) && is_in_any(from_top, sources_);
  }

  /// Whether `target` is the folder that this was backed up from.
  [[nodiscard]] bool was_at(const std::string& target) const {
    std::error_code absent;
    return snapshot_->top.name.starts_with('/') &&
           std::filesystem::equivalent(join_path(snapshot_->top.name, top_.path), target, absent);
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
  static bool is_in_any(std::string path, const std::set<std::string>& folders) {
    for (; !folders.contains(path); path.resize(path.rfind('/') + 1 == 0 ? 0 : path.rfind('/'))) {
      if (path.empty()) return false;
    }
    return true;
  }

  const SnapshotRoot* snapshot_;
  Located top_;
  std::set<std::string> parts_;    // From the top of the snapshot.
  std::set<std::string> sources_;  // Likewise.
};

}  // namespace shardwell::detail
