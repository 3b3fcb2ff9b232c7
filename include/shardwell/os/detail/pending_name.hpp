#pragma once

// Makes a file, link or special file inside an open folder, so that it appears whole or not at all.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <utility>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/os/detail/locks.hpp"
#include "shardwell/os/detail/metadata.hpp"
#include "shardwell/os/detail/pending_file.hpp"

namespace shardwell::detail {

/// An open folder that several owners share.
using Folder = std::shared_ptr<const File>;

/// Whether `name` in `folder` is a file that a program has locked, such as a running virtual
/// machine's disk. If it were replaced or deleted, that program would go on writing to a file
/// without a name.
inline bool is_locked_at(const File& folder, const std::string& name) {
  const auto there = status_at(folder, name);
  if (!there || !there->is_file()) return false;
  const File file{
      ::openat(folder.descriptor(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
      join_path(folder.path(), name)};
  return file.is_open() && is_locked(file, Intent::kWrite);
}

/// Throws IoError if `name`, which is about to be replaced, is locked.
inline void require_unlocked(const File& folder, const std::string& name) {
  if (!is_locked_at(folder, name)) return;
  throw IoError{
      "cannot replace " + join_path(folder.path(), name) + ", which another program has locked",
      EBUSY};
}

/// Anything but a folder, made under a temporary name and then renamed. Call one of the `create`
/// methods or `link_to`, and then `commit`; otherwise the destructor removes what was made.
///
/// Unlike PendingFile, this works relative to an open folder, so no symlink in the folder's path
/// can redirect it, and it leaves syncing to the caller.
class PendingName : Pinned {
 public:
  PendingName(Folder folder, std::string name)
      : folder_{std::move(folder)},
        name_{std::move(name)},
        path_{join_path(folder_->path(), name_)} {}
  ~PendingName() {
    if (!temporary_.empty()) ::unlinkat(folder_->descriptor(), temporary_.c_str(), 0);
  }

  /// The path that it will have once it is committed.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  /// Open for writing between `create_file` and `commit`, and closed otherwise.
  [[nodiscard]] const File& file() const noexcept { return file_; }

  /// Creates a regular file that only its owner can read.
  void create_file() {
    file_ = folder_->open_as(path_, temporary_, O_WRONLY | O_CREAT | O_EXCL, 0600);
  }

  void create_symlink(const std::string& target) const {
    system_call("create", path_, [&] {
      return ::symlinkat(target.c_str(), folder_->descriptor(), temporary_.c_str());
    });
  }

  /// Creates a FIFO, a socket or a device file.
  void create_special(FileType type, std::uint32_t device_major, std::uint32_t device_minor) const {
    system_call("create", path_, [&] {
      return ::mknodat(folder_->descriptor(), temporary_.c_str(),
                       kTypeBits[static_cast<std::size_t>(type)] | 0600U,
                       makedev(device_major, device_minor));
    });
  }

  /// Creates a hard link to `name` in `folder`.
  void link_to(const File& folder, const std::string& name) const {
    system_call("create the hard link", path_, [&] {
      return ::linkat(folder.descriptor(), name.c_str(), folder_->descriptor(), temporary_.c_str(),
                      0);
    });
  }

  /// Sets the metadata of what was created. The result is valid until `commit`.
  [[nodiscard]] MetadataSetter setter() const {
    return file_.is_open() ? MetadataSetter{file_} : MetadataSetter{*folder_, temporary_};
  }

  /// Makes what was created durable under its temporary name.
  void sync() const {
    if (file_.is_open()) return file_.sync();
    sync_folder(path_through(*folder_, "."));
  }

  /// Whether something already has the final name.
  [[nodiscard]] bool replaces() const { return status_at(*folder_, name_).has_value(); }

  /// Gives it its final name. With `overwrite` that replaces a file or an empty folder, and
  /// without, a name that is taken is an IoError.
  void commit(bool overwrite) {
    if (overwrite) require_unlocked(*folder_, name_);
    if (file_.is_open()) file_.close();
    const int at = folder_->descriptor();
    system_call("create", path_, [&] {
      if (!overwrite) {
        // Two names that differ only in case collide on some file systems, so the rename must not
        // replace anything. Where the flag for that is unsupported, a check comes first.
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
