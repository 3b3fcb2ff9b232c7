#pragma once

// Makes files and folders inside the target of a restore, and gives them their metadata. Symlinks
// in the target are not followed, so they cannot redirect a write to outside it.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "shardwell/os/detail/path.hpp"

#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/file_system.hpp"
#include "shardwell/os/detail/page_cache.hpp"
#include "shardwell/os/detail/pending_name.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// Where a restore writes, and how.
struct Target {
  Folder folder;
  bool overwrite = false;
  bool is_dry_run = false;       ///< If so, nothing is changed, and `folder` may be null.
  bool syncs_each_file = false;  ///< Set if its file system cannot be synced as a whole.
  /// The only symlinks that are followed. When a restore goes back to where the backup came from,
  /// these are the ones that the backup followed.
  std::set<std::string> links{};
};

/// Opens folders by their path under the target, one name at a time. It keeps the last folder's
/// ancestors open, so that opening a sibling takes one system call.
class FolderOpener {
 public:
  /// The caller keeps `target` alive.
  explicit FolderOpener(const Target& target) : target_{&target}, ancestors_{{"", target.folder}} {}

  Folder open(std::string_view path) {
    std::size_t depth = 1;
    std::string so_far;
    for (std::string& name : split_path(path)) {
      if (!target_->links.empty()) so_far = join_path(so_far, name);
      if (depth == ancestors_.size() || ancestors_[depth].first != name) {
        ancestors_.resize(depth);
        const int flags = target_->links.contains(so_far) ? kFolderFlags : kSubfolderFlags;
        auto folder = std::make_shared<const File>(ancestors_.back().second->open_at(name, flags));
        ancestors_.emplace_back(std::move(name), std::move(folder));
      }
      ++depth;
    }
    return ancestors_[depth - 1].second;
  }

 private:
  const Target* target_;
  std::vector<std::pair<std::string, Folder>> ancestors_;
};

// Permission bits, with the values that POSIX gives them.
inline constexpr FileMode kSetUserId = 04000;
inline constexpr FileMode kSetGroupId = 02000;
inline constexpr FileMode kSticky = 01000;
inline constexpr FileMode kOwnerAccess = 0700;

/// Gives `metadata` to a file, whose path in messages is `shown`. Each change that is refused is
/// added to `problems`, except a change of owner by a user other than root, which is expected to
/// fail.
inline void apply_metadata(const MetadataSetter& file, const Metadata& metadata,
                           const std::string& shown, std::vector<Problem>& problems) {
  const auto check = [&](int error, const std::string& what) {
    if (error == 0) return;
    problems.push_back({shown, IoError{"cannot set the " + what + " of " + shown, error}.what()});
  };
  // The owner comes first, since changing it clears capabilities and the set-id bits.
  FileMode mode = metadata.mode;
  if (const int error = file.set_owner(metadata.uid, metadata.gid); error != 0) {
    if (is_root_user()) check(error, "owner");
    if (metadata.uid != user_id()) mode &= ~kSetUserId;
    if (file.set_owner(MetadataSetter::kSameUser, metadata.gid) != 0) mode &= ~kSetGroupId;
  }
  // The ACL is the last attribute, since it may take away the right to set the others.
  for (const bool acl : {false, true}) {
    for (const auto& [key, value] : metadata.attributes) {
      if ((key == kAccessAcl) == acl) check(file.set_xattr(key, value), "attribute " + key);
    }
  }
  if (metadata.type != FileType::kSymlink) check(file.set_mode(mode), "mode");
  check(file.set_modified(metadata.modified), "time");
}

/// Whether a file that was already there loses the attribute `key` if the snapshot lacks it.
/// Attributes that the system gives to every new file, such as an SELinux label, stay.
inline bool is_removable_attribute(const std::string& key) {
  return key.starts_with("user.") || key.starts_with("trusted.") || key == kAccessAcl ||
         key == kDefaultAcl || key == "security.capability";
}

/// The keys of `present` that a restore of `saved` removes.
inline std::vector<std::string> extra_attributes(const std::map<std::string, std::string>& present,
                                                 const Metadata& saved) {
  return filtered(keys_in(present), [&](const std::string& key) {
    return is_removable_attribute(key) && !saved.attributes.contains(key);
  });
}

/// Whether `name` in `folder`, whose status is `there`, has all of `saved` that this user can give.
inline bool has_metadata(const File& folder, const std::string& name, const FileStatus& there,
                         const Metadata& saved) {
  std::uint32_t uid = saved.uid;
  std::uint32_t gid = saved.gid;
  FileMode mode = saved.mode;
  if (!is_root_user() && there.uid() == user_id()) {
    if (std::exchange(uid, there.uid()) != there.uid()) mode &= ~kSetUserId;
    if (!is_in_group(gid) && std::exchange(gid, there.gid()) != there.gid()) mode &= ~kSetGroupId;
  }
  if (there.uid() != uid || there.gid() != gid || there.modified() != saved.modified ||
      (there.mode() != mode && !there.is_symlink())) {
    return false;
  }
  const auto present = try_value<IoError>([&] { return read_xattrs(folder, name); });
  return present && extra_attributes(*present, saved).empty() &&
         std::ranges::includes(*present, saved.attributes);
}

/// Like `apply_metadata`, for an open file or folder that was there before the restore. `present`
/// are the attributes that it has.
inline void correct_metadata(const File& file, const std::map<std::string, std::string>& present,
                             const Metadata& saved, std::vector<Problem>& problems) {
  constexpr FileMode kOwnerWrite = 0200;
  const MetadataSetter setter{file};
  // Only root can change the attributes of a read-only file.
  if (!is_root_user() && !(present.empty() && saved.attributes.empty())) {
    setter.set_mode(file.status().mode() | kOwnerWrite);
  }
  for (const std::string& key : extra_attributes(present, saved)) {
    if (const int error = setter.remove_xattr(key); error != 0) {
      const IoError refusal{"cannot remove the attribute " + key + " of " + file.path(), error};
      problems.push_back({file.path(), refusal.what()});
    }
  }
  apply_metadata(setter, saved, file.path(), problems);
}

/// Gives the owner of the folder `name`, whose status is `there`, full access to it.
inline void open_up(const File& parent, const std::string& name, const FileStatus& there) {
  if ((there.mode() & kOwnerAccess) != kOwnerAccess)
    MetadataSetter{parent, name}.set_mode(there.mode() | kOwnerAccess);
}

/// A PendingName that is made from a snapshot entry's Metadata.
class PendingEntry : public PendingName {
 public:
  using PendingName::PendingName;

  /// Creates an empty file, a symlink or a special file, as `metadata.type` says.
  void create(const Metadata& metadata) {
    if (metadata.type == FileType::kFile) return create_file();
    if (metadata.type == FileType::kSymlink) return create_symlink(metadata.link_target);
    create_special(metadata.type, metadata.device_major, metadata.device_minor);
  }

  void apply(const Metadata& metadata, std::vector<Problem>& problems) const {
    apply_metadata(setter(), metadata, path(), problems);
  }
};

}  // namespace shardwell::detail
