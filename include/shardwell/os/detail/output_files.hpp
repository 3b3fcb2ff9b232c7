#pragma once

// Creates output files atomically, with permissions no wider than those of their input.

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/folder.hpp"
#include "shardwell/os/detail/path.hpp"
#include "shardwell/os/detail/pending_file.hpp"

namespace shardwell::detail {

inline constexpr mode_t kOwnerOnly = 0600;

/// Returns the widest mode for a new file that holds the data of `origin`. The mode of a pipe or a
/// device does not say who may read its data, so those give kOwnerOnly. If `origin` belongs to a
/// group other than ours, our group gets only what both that group and other users have.
inline mode_t mode_for_copy_of(const struct stat& origin) {
  if (!S_ISREG(origin.st_mode)) return kOwnerOnly;
  const mode_t others = origin.st_mode & 0006U;
  const mode_t group = origin.st_mode & (origin.st_gid == ::getegid() ? 0060U : others << 3U);
  return kOwnerOnly | group | others;
}

/// Like the overload above, for the file at `path`. Returns kOwnerOnly if it cannot be inspected.
inline mode_t mode_for_copy_of(const std::string& path) {
  struct stat found{};
  return ::stat(path.c_str(), &found) == 0 ? mode_for_copy_of(found) : kOwnerOnly;
}

/// Files that appear under their names only once all of them are complete and synced. However many
/// there are, it holds a bounded number of descriptors.
class OutputFiles {
 public:
  /// Creates a temporary file for each path. Unless `overwrite` is set, a path that exists is an
  /// IoError now, before any work is spent on it. Each file's mode is at most `mode`, and is no
  /// wider than that of a file which it replaces.
  OutputFiles(std::vector<std::string> paths, bool overwrite, mode_t mode)
      : paths_{std::move(paths)}, overwrite_{overwrite} {
    std::set<Entry> seen;
    for (const std::string& path : paths_) {
      if (path.empty() || path.find('\0') != std::string::npos) {
        throw InvalidArgument{"an output path is empty or holds a null byte"};
      }
      if (!seen.insert(entry_of(path)).second) {
        throw InvalidArgument{"two outputs are both " + path};
      }
      // A rename would replace the link, and leave what it points to as it is.
      if (struct stat link{}; ::lstat(path.c_str(), &link) == 0 && S_ISLNK(link.st_mode)) {
        throw IoError{"will not replace the symbolic link " + path + "; give its target", EEXIST};
      }
      if (const auto found = status_of(path); found && !S_ISREG(found->st_mode)) {
        throw IoError{"will not replace " + path + ", which is not a regular file", EEXIST};
      }
      if (!overwrite_ && status_at({}, path)) refuse(path);
    }
    for (std::string& path : paths_) {
      path = absolute_path(path);
      const auto old = status_of(path);
      files_.emplace_back(path, old ? mode & mode_for_copy_of(*old) : mode);
      if (files_.size() > kKeptOpen) files_.back().close();
    }
  }

  /// The open temporary file for `paths[index]`. It is valid until another is asked for, and its
  /// position may then move to its end.
  [[nodiscard]] const File& operator[](std::size_t index) {
    if (!files_[index].file().is_open()) {
      if (reopened_) files_[*reopened_].close();
      reopened_.reset();
      files_[index].reopen();
      reopened_ = index;
    }
    return files_[index].file();
  }

  /// Syncs all the files and gives them their names. If a name has been taken meanwhile and may not
  /// be overwritten, it removes the files already named and throws IoError.
  void commit() {
    sync_all();
    rename_all();
    sync_folders();
  }

  /// Like `commit`, for files that are of use only as a set. The old ones are first moved to
  /// visible names that end in ".old", so the paths never hold some of each set. If it throws
  /// before all the new ones have their names, it puts the old ones back.
  void commit_as_set() {
    if (!overwrite_) return commit();
    sync_all();
    std::vector<std::string> aside(paths_.size());
    try {
      for (std::size_t i = 0; i < paths_.size(); ++i) aside[i] = move_aside(paths_[i]);
      sync_folders();
      rename_all();
    } catch (...) {
      for (std::size_t i = 0; i < named_; ++i) try_remove_file(paths_[i]);
      for (std::size_t i = 0; i < paths_.size(); ++i) {
        if (!aside[i].empty()) std::ignore = ::rename(aside[i].c_str(), paths_[i].c_str());
      }
      throw;
    }
    sync_folders();
    for (const std::string& old : aside) try_remove_file(old);
  }

 private:
  /// The files after these take turns with one descriptor. The usual limit of a process is 1024.
  static constexpr std::size_t kKeptOpen = 32;

  /// Identifies a directory entry by its folder's inode and its name, however the path is spelled.
  using Entry = std::tuple<dev_t, ino_t, std::string>;

  static Entry entry_of(const std::string& path) {
    const std::size_t name_at = path.rfind('/') + 1;  // Zero if there is no slash.
    const auto folder = status_of(path.substr(0, name_at) + ".");
    if (!folder) return {0, 0, path};
    return {folder->st_dev, folder->st_ino, path.substr(name_at)};
  }

  void sync_all() {
    for (std::size_t i = 0; i < files_.size(); ++i) (*this)[i].sync();
  }

  void rename_all() {
    for (; named_ < files_.size(); ++named_) {
      if (overwrite_) {
        files_[named_].commit_unsynced();
      } else if (!files_[named_].commit_unsynced_if_absent()) {
        for (std::size_t done = 0; done < named_; ++done) remove_file(paths_[done]);
        refuse(paths_[named_]);
      }
    }
  }

  void sync_folders() const {
    std::set<std::string> folders;
    for (const std::string& path : paths_) folders.insert(parent_path(path));
    for (const std::string& folder : folders) sync_folder(folder);
  }

  /// Returns the new path of the file at `path`, or an empty string if there is no file.
  static std::string move_aside(const std::string& path) {
    if (const auto found = status_of(path); !found || !found->is_file()) return {};
    // Without the dot, so that nobody takes it for a temporary file that may be deleted.
    std::string aside = join_path(parent_path(path), temporary_name().substr(1) + ".old");
    system_call("replace", path, [&] { return ::rename(path.c_str(), aside.c_str()); });
    return aside;
  }

  [[noreturn]] static void refuse(const std::string& path) {
    throw IoError{"will not overwrite " + path + " unless asked to", EEXIST};
  }

  std::vector<std::string> paths_;
  bool overwrite_;
  std::vector<PendingFile> files_;
  std::optional<std::size_t> reopened_;
  std::size_t named_ = 0;  // How many of `files_` have their names.
};

}  // namespace shardwell::detail
