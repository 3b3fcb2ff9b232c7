#pragma once

// Makes the folders of a restore or takes over those that are there, and gives them their metadata.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "shardwell/archive/detail/restore/selection.hpp"

namespace shardwell::detail {

/// The mode of a target until its restore ends: private, with a sticky bit that means nothing on a
/// private folder. By that, a later restore knows that the folder is to get the saved metadata.
inline constexpr FileMode kUnfinishedMode = kSticky | kOwnerAccess;

/// Whether `folder` is empty, or as empty as a new file system.
inline bool is_empty_folder(const File& folder) {
  bool has_any = false;
  for_each_name(folder, [&](std::string_view name) { has_any |= name != "lost+found"; });
  return !has_any;
}

/// A folder that existed before the restore and was not itself backed up, such as /tmp. Others may
/// share it, so the restore leaves it its own mode, owner, attributes and time.
class KeptFolder {
 public:
  explicit KeptFolder(const FileStatus& before) : before_{before}, mode_{before.mode()} {}

  /// Whether the mode marks it as shared: sticky, writable by all, or a group's set-gid folder.
  [[nodiscard]] bool is_shared() const {
    constexpr FileMode kOthersWrite = 0002;
    constexpr FileMode kSharedByGroup = kSetGroupId | 0020U;
    return (mode_ & (kSticky | kOthersWrite)) != 0 || (mode_ & kSharedByGroup) == kSharedByGroup;
  }

  /// Whether it is the target of a restore that was interrupted.
  [[nodiscard]] bool is_unfinished() const {
    return (mode_ & ~kSetGroupId) == kUnfinishedMode && before_.uid() == user_id();
  }

  /// Whether it has the saved mode, owner and attributes already, as an earlier restore leaves it.
  [[nodiscard]] bool is_like(const File& folder, const Metadata& saved) const {
    const bool has_owner = (before_.uid() == saved.uid && before_.gid() == saved.gid) ||
                           (!is_root_user() && before_.uid() == user_id());
    return has_owner && mode_ == saved.mode && read_xattrs(folder, ".") == saved.attributes;
  }

  /// Returns `mode` without any access for group or others that this folder does not give.
  [[nodiscard]] FileMode narrowed(FileMode mode) const { return mode & (mode_ | ~FileMode{077}); }

  /// Takes away any access for group or others that `mode` does not give.
  void narrow_to(FileMode mode) { mode_ &= mode | ~FileMode{077}; }

  /// Gives the folder's owner full access until `put_back`.
  void open_up(const File& folder) const {
    if ((mode_ | kOwnerAccess) != before_.mode())
      MetadataSetter{folder}.set_mode(mode_ | kOwnerAccess);
  }

  /// Restores the recorded mode and modification time. Failure is ignored, since only the folder's
  /// owner can set them.
  void put_back(const File& folder) const {
    const FileStatus now = folder.status();
    const MetadataSetter setter{folder};
    if (now.mode() != mode_) setter.set_mode(mode_);
    if (now.modified() != before_.modified()) setter.set_modified(before_.modified());
  }

 private:
  FileStatus before_;
  FileMode mode_;  // The mode that `put_back` sets.
};

/// A folder of the target that a restore has entered.
struct TargetFolder {
  std::string path;        ///< Relative to the target.
  bool was_there = false;  ///< If not, nothing in it is in the way.
  /// Set if it keeps its own metadata, and does not get the saved one.
  std::optional<KeptFolder> kept{};
};

/// The folders of one restore. In a dry run it only looks. Call it from one thread.
class TargetFolders {
 public:
  /// The caller keeps all the arguments alive.
  TargetFolders(const RestoreSelection& selection, Target& target, RestoreOutcome& outcome)
      : selection_{&selection}, target_{&target}, outcome_{&outcome} {}

  /// Throws Error unless `top` may be restored as `path`.
  void check_target(const TreeEntry& top, const std::string& path) const {
    const auto there = status_at({}, path, /*follow_symlink=*/top.is_folder());
    if (!there) return;
    const std::string ask = ". Choose another target, or ask to overwrite it (--overwrite)";
    if (there->is_folder() != top.is_folder() ||
        !(top.is_folder() || there->is_file() || there->is_symlink())) {
      throw Error{top.is_folder()
                      ? path + " is not a folder, and what is to be restored is one"
                      : path +
                            " is not a file, and what is to be restored is one. "
                            "Give the path that the file should have, or end it with /"};
    }
    if (target_->overwrite) return;
    if (!top.is_folder()) throw Error{path + " exists" + ask};
    if (!is_empty_folder(File::open(path, kFolderFlags))) throw Error{path + " is not empty" + ask};
  }

  /// Makes or opens the folder `path`, into which a single file goes.
  TargetFolder enter_parent(const std::string& path) { return {"", open_target(path, 0777)}; }

  /// Makes or opens the target folder `path`. It may narrow the mode in `saved`.
  TargetFolder enter_top(const std::string& path, Metadata& saved) {
    if (!open_target(path, kUnfinishedMode)) {
      outcome_->list(RestoreAction::Kind::kWrite, "", FileType::kFolder);
      if (!target_->is_dry_run) drop_acls(*target_->folder);
      return {};
    }
    const File& folder = *target_->folder;
    const FileStatus before = folder.status();
    const bool is_in_place = selection_->was_at(path);
    if (is_in_place) target_->links = selection_->unchanged_links();
    KeptFolder kept{before};
    open_up(kept, folder);
    const bool is_whole = selection_->is_whole("") && !selection_->is_implied(saved);
    const bool is_saved =
        kept.is_unfinished() || (is_whole && (is_in_place || kept.is_like(folder, saved)));
    if (!is_saved) {
      if (kept.is_shared() || !is_empty_folder(folder)) return {"", true, kept};
      // The folder is empty, so it was probably made for this restore, like a new disk's mount
      // point. Either its mode or the saved one may be all that keeps the files private, so it gets
      // only the access that both allow.
      const FileMode mode = saved.mode;
      kept.narrow_to(mode);
      open_up(kept, folder);
      if (target_->overwrite) return {"", true, kept};
      saved.mode = kept.narrowed(mode);
      if (saved.mode == mode && !target_->is_dry_run)
        MetadataSetter{folder}.set_mode(kUnfinishedMode);
    }
    take_over("", folder, before, saved);
    return {"", true};
  }

  /// Makes the folder `entry` in `parent`, or uses the one that is there. Anything else of that
  /// name, whose status is `there`, is removed.
  TargetFolder enter(const TargetFolder& parent, const TreeEntry& entry,
                     const std::optional<FileStatus>& there) {
    const std::string path = join_path(parent.path, entry.name);
    if (there && (there->is_folder() || target_->links.contains(path))) {
      return reuse(parent, entry, *there);
    }
    outcome_->list(there ? RestoreAction::Kind::kReplace : RestoreAction::Kind::kWrite, path,
                   FileType::kFolder);
    if (target_->is_dry_run) return {path};
    const Folder holder = open(parent.path);
    if (there) remove_to_replace(*holder, entry.name);
    make_private_folder_at(*holder, entry.name);
    if (parent.kept) drop_acls(*open(path));
    return {path};
  }

  /// Gives a folder its final metadata, once nothing in it will change any more.
  void finish(const TargetFolder& folder, const Metadata& saved) {
    outcome_->guarded(folder.path, FileType::kFolder, [&] {
      const Folder opened = open_behind(folder.path);
      if (folder.kept) {
        folder.kept->put_back(*opened);
      } else if (folder.was_there && target_->overwrite) {
        correct_metadata(*opened, read_xattrs(*opened, "."), saved, outcome_->problems());
      } else {
        apply_metadata(MetadataSetter{*opened}, saved, opened->path(), outcome_->problems());
      }
    });
  }

  /// Opens a folder for the walk.
  Folder open(const std::string& path) { return ahead_->open(path); }
  /// Opens a folder for the steps that follow the walk at a distance.
  Folder open_behind(const std::string& path) { return behind_->open(path); }

  /// Makes all that was written durable.
  void sync() const {
    if (target_->is_dry_run) return;
    for (const auto& [device, folder] : file_systems_) sync_file_system(*folder);
  }

 private:
  /// Returns whether the folder was there.
  bool open_target(const std::string& path, FileMode mode) {
    const bool was_there = status_of(path).has_value();
    if (target_->is_dry_run && !was_there) return false;
    make_folders(path, mode);
    target_->folder = std::make_shared<const File>(File::open(path, kFolderFlags));
    target_->syncs_each_file = !can_sync_as_a_whole(*target_->folder);
    file_systems_.emplace(target_->folder->status().file_system(), target_->folder);
    ahead_.emplace(*target_);
    behind_.emplace(*target_);
    return was_there;
  }

  TargetFolder reuse(const TargetFolder& parent, const TreeEntry& entry, const FileStatus& there) {
    const std::string path = join_path(parent.path, entry.name);
    const bool is_whole = selection_->is_whole(path) && !selection_->is_implied(entry.metadata);
    if (is_whole && there.is_folder() && !target_->is_dry_run)
      detail::open_up(*open(parent.path), entry.name, there);
    const Folder folder = open(path);
    const FileStatus before = there.is_folder() ? there : folder->status();
    file_systems_.try_emplace(before.file_system(), folder);
    const KeptFolder kept{before};
    open_up(kept, *folder);
    if (!is_whole) return {path, true, kept};
    take_over(path, *folder, before, entry.metadata);
    return {path, true};
  }

  /// Readies a folder that was there, and that is to get the metadata `saved`.
  void take_over(const std::string& path, const File& folder, const FileStatus& before,
                 const Metadata& saved) {
    if (!target_->is_dry_run) return drop_acls(folder);
    if (!has_metadata(folder, ".", before, saved))
      outcome_->list(RestoreAction::Kind::kFix, path, FileType::kFolder);
  }

  void open_up(const KeptFolder& kept, const File& folder) const {
    if (!target_->is_dry_run) kept.open_up(folder);
  }

  const RestoreSelection* selection_;
  Target* target_;
  RestoreOutcome* outcome_;
  std::optional<FolderOpener> ahead_;
  std::optional<FolderOpener> behind_;
  // One open folder in each file system that has to be synced.
  std::map<DeviceNumber, Folder> file_systems_;
};

}  // namespace shardwell::detail
