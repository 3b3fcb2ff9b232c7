#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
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

/// The widest mode for a new file that holds what `origin` does. A pipe or a device says nothing of
/// who may read its data, and what is granted to one group is not granted to ours.
inline mode_t mode_for_copy_of(const struct stat& origin) {
  if (!S_ISREG(origin.st_mode)) return kOwnerOnly;
  const mode_t others = origin.st_mode & 0006U;
  const mode_t group = origin.st_mode & (origin.st_gid == ::getegid() ? 0060U : others << 3U);
  return kOwnerOnly | group | others;
}

/// Files that appear under their names only once all of them are complete and synced.
class OutputFiles {
 public:
  /// Refuses a path that is taken before any work is spent on it. A file's mode is at most `mode`,
  /// and is no more open than that of a file which it replaces.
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
    }
  }

  [[nodiscard]] const File& operator[](std::size_t index) const { return files_[index].file(); }

  void commit() {
    for (const PendingFile& pending : files_) pending.file().sync();
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (overwrite_) {
        files_[i].commit();
      } else if (!files_[i].commit_if_absent()) {
        for (std::size_t done = 0; done < i; ++done) remove_file(paths_[done]);
        refuse(paths_[i]);
      }
    }
  }

 private:
  /// A folder and a name in it, however the path spells them.
  using Entry = std::tuple<dev_t, ino_t, std::string>;

  static Entry entry_of(const std::string& path) {
    const std::size_t name_at = path.rfind('/') + 1;  // Zero if there is no slash.
    const auto folder = status_of(path.substr(0, name_at) + ".");
    if (!folder) return {0, 0, path};
    return {folder->st_dev, folder->st_ino, path.substr(name_at)};
  }

  [[noreturn]] static void refuse(const std::string& path) {
    throw IoError{"will not overwrite " + path + " unless asked to", EEXIST};
  }

  std::vector<std::string> paths_;
  bool overwrite_;
  std::vector<PendingFile> files_;
};

}  // namespace shardwell::detail
