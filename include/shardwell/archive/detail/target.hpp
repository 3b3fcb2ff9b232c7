#pragma once

// Making things inside the target of a restore, without following the symlinks that are there.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/file_types.hpp"
#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/detail/file_system.hpp"
#include "shardwell/os/detail/locks.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/os/detail/xattrs.hpp"

namespace shardwell::detail {

using Folder = std::shared_ptr<const File>;

/// Where a restore writes, and how.
struct Target {
  Folder folder;
  bool overwrite = false;
  bool syncs_each_file = false;  ///< Its file system cannot be synced as a whole at the end.
  /// The only symlinks that are followed: in a restore in place, those that the backup followed.
  std::set<std::string> links{};
};

/// Opens folders by their path under the target, one name at a time. It keeps the way to the last
/// one open, so that a neighbour costs one step.
class FolderOpener {
 public:
  /// `target` outlives this.
  explicit FolderOpener(const Target& target) : target_{&target}, way_{{"", target.folder}} {}

  Folder open(std::string_view path) {
    std::size_t depth = 1;
    std::string so_far;
    for (std::string& name : split_path(path)) {
      if (!target_->links.empty()) so_far = join_path(so_far, name);
      if (depth == way_.size() || way_[depth].first != name) {
        way_.resize(depth);
        const int flags = kFolderFlags | (target_->links.contains(so_far) ? 0 : O_NOFOLLOW);
        auto folder = std::make_shared<const File>(way_.back().second->open_at(name, flags));
        way_.emplace_back(std::move(name), std::move(folder));
      }
      ++depth;
    }
    return way_[depth - 1].second;
  }

 private:
  const Target* target_;
  std::vector<std::pair<std::string, Folder>> way_;
};

/// Keeps a folder's default ACL from spreading to what is restored.
inline void drop_acls(const File& file) {
  for (const char* acl : {kAccessAcl, kDefaultAcl}) ::fremovexattr(file.descriptor(), acl);
}

/// Gives metadata to `file` if that is open, and otherwise to `name` in `folder`. What is refused
/// becomes a problem, except that only root is expected to give files away.
inline void apply_metadata(const File& file, const File& folder, const std::string& name,
                           const Metadata& metadata, const std::string& shown,
                           std::vector<Problem>& problems) {
  const auto check = [&](int result, const std::string& what) {
    const int number = errno;
    if (result != 0)
      problems.push_back(
          {shown, IoError{"cannot set the " + what + " of " + shown, number}.what()});
  };
  const int at = folder.descriptor();
  const auto own = [&](uid_t uid, gid_t gid) {
    return file.is_open() ? ::fchown(file.descriptor(), uid, gid)
                          : ::fchownat(at, name.c_str(), uid, gid, AT_SYMLINK_NOFOLLOW);
  };
  // The owner comes first, since changing it clears capabilities and the set-id bits.
  mode_t mode = metadata.mode;
  if (const int result = own(metadata.uid, metadata.gid); result != 0) {
    if (::geteuid() == 0) check(result, "owner");
    if (metadata.uid != ::geteuid()) mode &= ~mode_t{S_ISUID};
    if (own(static_cast<uid_t>(-1), metadata.gid) != 0) mode &= ~mode_t{S_ISGID};
  }
  // An ACL comes last, since it may take away the right to set the others.
  for (const bool acl : {false, true}) {
    for (const auto& [key, value] : metadata.attributes) {
      if ((key == kAccessAcl) != acl) continue;
      check(file.is_open()
                ? ::fsetxattr(file.descriptor(), key.c_str(), value.data(), value.size(), 0)
                : ::lsetxattr(reach(folder, name).c_str(), key.c_str(), value.data(), value.size(),
                              0),
            "attribute " + key);
    }
  }
  if (metadata.type != FileType::kSymlink) {
    check(
        file.is_open() ? ::fchmod(file.descriptor(), mode) : ::fchmodat(at, name.c_str(), mode, 0),
        "mode");
  }
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {metadata.modified.seconds, metadata.modified.nanoseconds}}};
  check(file.is_open() ? ::futimens(file.descriptor(), times.data())
                       : ::utimensat(at, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW),
        "time");
}

/// Makes a folder that only this user can enter, until it gets its own mode. With `overwrite`, one
/// that exists is used, and anything else in its place is removed.
inline void make_folder_at(const File& parent, const std::string& name, bool overwrite) {
  const std::string path = join_path(parent.path(), name);
  const int at = parent.descriptor();
  if (const auto there = overwrite ? status_at(parent, name) : std::nullopt) {
    if (S_ISDIR(there->st_mode)) {
      if ((there->st_mode & S_IRWXU) != S_IRWXU)
        ::fchmodat(at, name.c_str(), there->st_mode | S_IRWXU, 0);
      return drop_acls(parent.open_at(name, kFolderFlags | O_NOFOLLOW));
    }
    system_call("replace", path, [&] { return ::unlinkat(at, name.c_str(), 0); });
  }
  system_call("make the folder", path, [&] { return ::mkdirat(at, name.c_str(), S_IRWXU); });
}

/// A folder that was there before the restore, and is not one that was backed up. It may be shared
/// with others, and so keeps its own mode, owner, attributes and time.
class KeptFolder {
 public:
  /// Lets its owner write in it meanwhile.
  explicit KeptFolder(const File& folder) : before_{folder.status()} {
    if ((before_.st_mode & S_IRWXU) != S_IRWXU)
      ::fchmod(folder.descriptor(), before_.st_mode | S_IRWXU);
  }

  [[nodiscard]] bool is_shared() const {
    return (before_.st_mode & (S_ISVTX | S_IWOTH)) != 0 ||
           (before_.st_mode & (S_ISGID | S_IWGRP)) == (S_ISGID | S_IWGRP);
  }

  /// Whether it has the saved mode, owner and attributes already, as an earlier restore leaves it.
  [[nodiscard]] bool is_like(const File& folder, const Metadata& saved) const {
    const bool has_owner = (before_.st_uid == saved.uid && before_.st_gid == saved.gid) ||
                           (::geteuid() != 0 && before_.st_uid == ::geteuid());
    return has_owner && (before_.st_mode & 07777U) == saved.mode &&
           read_xattrs(folder, ".") == saved.attributes;
  }

  /// `mode`, without any access for others that this folder does not give.
  [[nodiscard]] std::uint32_t narrowed(std::uint32_t mode) const {
    return mode & (before_.st_mode | ~mode_t{077});
  }

  /// Takes away any access for others that `mode` does not give.
  void narrow_to(std::uint32_t mode) { before_.st_mode &= mode | ~mode_t{077}; }

  /// Where it is not the user's, nothing was changed, and nothing can be.
  void put_back(const File& folder) const {
    const struct stat now = folder.status();
    if (now.st_mode != before_.st_mode) ::fchmod(folder.descriptor(), before_.st_mode & 07777U);
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, before_.st_mtim}};
    if (to_time(now.st_mtim) != to_time(before_.st_mtim))
      ::futimens(folder.descriptor(), times.data());
  }

 private:
  struct stat before_;
};

/// Anything but a folder, made under a temporary name so that it appears whole or not at all.
class PendingEntry {
 public:
  PendingEntry(Folder folder, std::string name)
      : folder_{std::move(folder)},
        name_{std::move(name)},
        path_{join_path(folder_->path(), name_)} {}
  PendingEntry(const PendingEntry&) = delete;
  PendingEntry(PendingEntry&&) = delete;
  PendingEntry& operator=(const PendingEntry&) = delete;
  PendingEntry& operator=(PendingEntry&&) = delete;
  ~PendingEntry() {
    if (!temporary_.empty()) ::unlinkat(folder_->descriptor(), temporary_.c_str(), 0);
  }

  /// Open only for a regular file.
  [[nodiscard]] const File& file() const noexcept { return file_; }

  void create(const Metadata& metadata) {
    const int at = folder_->descriptor();
    const int result = system_call("create", path_, [&] {
      if (metadata.type == FileType::kFile) {
        return ::openat(at, temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
      }
      if (metadata.type == FileType::kSymlink) {
        return ::symlinkat(metadata.link_target.c_str(), at, temporary_.c_str());
      }
      return ::mknodat(at, temporary_.c_str(),
                       kTypeBits[static_cast<std::size_t>(metadata.type)] | 0600U,
                       makedev(metadata.device_major, metadata.device_minor));
    });
    if (metadata.type == FileType::kFile) file_ = {result, path_};
  }

  void link_to(const File& folder, const std::string& name) {
    system_call("create the hard link", path_, [&] {
      return ::linkat(folder.descriptor(), name.c_str(), folder_->descriptor(), temporary_.c_str(),
                      0);
    });
  }

  void apply(const Metadata& metadata, std::vector<Problem>& problems) {
    apply_metadata(file_, *folder_, temporary_, metadata, path_, problems);
  }

  /// Makes it durable under its temporary name.
  void sync() const {
    if (file_.is_open()) return file_.sync();
    sync_folder(reach(*folder_, "."));
  }

  /// Whether `commit` would put it in the place of something.
  [[nodiscard]] bool replaces() const { return status_at(*folder_, name_).has_value(); }

  /// Throws if it would replace a file that a program has locked, such as a running machine's disk.
  /// That program would go on writing to a file that no longer has a name.
  void require_unlocked() const {
    const auto there = status_at(*folder_, name_);
    if (!there || !S_ISREG(there->st_mode)) return;
    const File old{::openat(folder_->descriptor(), name_.c_str(),
                            O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
                   path_};
    if (old.is_open() && is_locked(old, Intent::kWrite)) {
      throw IoError{"cannot replace " + path_ + ", which another program has locked", EBUSY};
    }
  }

  void commit(bool overwrite) {
    if (overwrite) require_unlocked();
    if (file_.is_open()) file_.close();
    const int at = folder_->descriptor();
    system_call("create", path_, [&] {
      if (!overwrite) {
        // Names that differ only in case collide on some file systems, which may lack this flag.
        const int result = ::renameat2(at, temporary_.c_str(), at, name_.c_str(), RENAME_NOREPLACE);
        if (result == 0 || errno != EINVAL) return result;
        if (status_at(*folder_, name_)) throw IoError{"cannot create " + path_, EEXIST};
      }
      const auto rename = [&] { return ::renameat(at, temporary_.c_str(), at, name_.c_str()); };
      if (rename() == 0) return 0;
      return errno == EISDIR && ::unlinkat(at, name_.c_str(), AT_REMOVEDIR) == 0 ? rename() : -1;
    });
    temporary_.clear();
  }

 private:
  Folder folder_;
  std::string name_;
  std::string path_;
  std::string temporary_ = temporary_name();
  File file_;
};

}  // namespace shardwell::detail
