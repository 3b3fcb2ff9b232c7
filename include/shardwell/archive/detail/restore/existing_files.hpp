#pragma once

// Decides whether a file that is already in the target of a restore can stay.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "shardwell/archive/detail/restore/selection.hpp"

namespace shardwell::detail {

/// A file stays only if its content has been read and found right. Times and sizes prove nothing.
/// Whatever is in doubt is replaced, which is always correct.
class ExistingFiles {
 public:
  /// The caller keeps all the arguments alive.
  ExistingFiles(RestoreSource& source, const RestoreSelection& selection, const Target& target,
                RestoreOutcome& outcome, Progress& progress)
      : source_{&source},
        selection_{&selection},
        target_{&target},
        outcome_{&outcome},
        progress_{&progress} {}

  /// Compares `entry` with what has its name in `folder`, whose status is `there`. Returns nothing
  /// if that is right, kFix if it only needed the metadata that it has now been given, and kReplace
  /// if the caller must write it. Call it for one name of each group of hard links.
  std::optional<RestoreAction::Kind> reuse(const File& folder, const TreeEntry& entry,
                                           const FileStatus& there) {
    if (!claim(there, entry) || there.type() != entry.metadata.type) return kReplace;
    const auto compare = [&] {
      return there.is_file() ? reuse_file(folder, entry, there) : reuse_other(folder, entry, there);
    };
    return try_value(compare).value_or(std::optional{kReplace});
  }

 private:
  static constexpr auto kReplace = RestoreAction::Kind::kReplace;

  /// Whether the inode of `there` can be that of `entry`. It cannot if it has several names and the
  /// entry had one, or if it was already met under the name of another file.
  bool claim(const FileStatus& there, const TreeEntry& entry) {
    if (!there.has_hard_links()) return !linked_.contains(there.inode());
    return linked_.insert(there.inode()).second && entry.metadata.link_group != 0;
  }

  /// A symlink or a special file cannot be opened to fix it safely, and costs nothing to make.
  static std::optional<RestoreAction::Kind> reuse_other(const File& folder, const TreeEntry& entry,
                                                        const FileStatus& there) {
    const Metadata& saved = entry.metadata;
    const bool is_same = there.is_symlink()
                             ? read_link_at(folder, entry.name, entry.name) == saved.link_target
                             : there.device_major() == saved.device_major &&
                                   there.device_minor() == saved.device_minor;
    if (is_same && has_metadata(folder, entry.name, there, saved)) return std::nullopt;
    return kReplace;
  }

  std::optional<RestoreAction::Kind> reuse_file(const File& folder, const TreeEntry& entry,
                                                const FileStatus& there) {
    if (there.size_bytes() != entry.content.size) return kReplace;
    const bool is_right = has_metadata(folder, entry.name, there, entry.metadata);
    if (!is_right && !can_fix(there, entry.metadata)) return kReplace;
    const File file = open_keeping_access_time(folder, entry.name,
                                               join_path(folder.path(), entry.name), there.uid());
    if (!source_->matches(entry, file, *progress_)) return kReplace;
    const FileStatus after = file.status();
    if (after.inode() != there.inode() || after.changed() != there.changed()) return kReplace;
    if (!target_->is_dry_run) {
      if (!is_right) {
        correct_metadata(file, read_xattrs(folder, entry.name), entry.metadata,
                         outcome_->problems());
      }
      // A further name of this file may replace something, so the file must be durable first.
      if (target_->syncs_each_file || entry.metadata.link_group != 0) file.sync();
    }
    return is_right ? std::nullopt : std::optional{RestoreAction::Kind::kFix};
  }

  bool can_fix(const FileStatus& there, const Metadata& saved) {
    if (!is_root_user() && there.uid() != user_id()) return false;
    // Its present owner may still have it open for writing, and must not gain privileges by that.
    const bool is_privileged = (saved.mode & (kSetUserId | kSetGroupId)) != 0 ||
                               saved.attributes.contains("security.capability");
    if (is_privileged && there.uid() != saved.uid) return false;
    // A change would show under each of its names, so all of them must be among those restored.
    return !there.has_hard_links() ||
           restored_names(saved.link_group, there.inode()) == there.link_count();
  }

  /// How many of the restored names of a group of hard links lead to `inode` in the target. The
  /// first call walks the whole tree.
  std::uint64_t restored_names(std::uint64_t group, const Inode& inode) {
    if (!std::exchange(has_counted_, true) && selection_->top().entry.is_folder()) {
      FolderOpener opener{*target_};
      count_names(opener, "", selection_->top().entry, 0);
    }
    return names_[{group, inode}];
  }

  void count_names(FolderOpener& opener, const std::string& path, const TreeEntry& folder,
                   std::size_t depth) {
    // A folder that cannot be read leaves a count too low, which only has a file replaced.
    failure_of([&] {
      for (const Cursor<TreeEntry> next = source_->children(folder); const auto child = next();) {
        progress_->advance();
        const std::string child_path = join_path(path, child->name);
        if (!selection_->wants(child_path)) continue;
        if (child->is_folder()) {
          if (depth < kMaxDepth) count_names(opener, child_path, *child, depth + 1);
        } else if (child->metadata.link_group != 0) {
          if (const auto there = status_at(*opener.open(path), child->name))
            ++names_[{child->metadata.link_group, there->inode()}];
        }
      }
    });
  }

  RestoreSource* source_;
  const RestoreSelection* selection_;
  const Target* target_;
  RestoreOutcome* outcome_;
  Progress* progress_;
  std::set<Inode> linked_;  // The inodes that were met with several names.
  bool has_counted_ = false;
  std::map<std::pair<std::uint64_t, Inode>, std::uint64_t> names_;
};

}  // namespace shardwell::detail
