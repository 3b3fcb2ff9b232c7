#pragma once

// Lists, makes and syncs folders, and inspects and removes the names in them.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// The folder that holds `path`: "." for a bare name.
inline std::string parent_path(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string{path.substr(0, slash == 0 ? 1 : slash)};
}

/// The last part of `path`: empty for "/".
inline std::string base_name(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return std::string{path.substr(path.rfind('/') + 1)};
}

/// The status of `name` in `folder`, or nothing if it does not exist. A symlink is described
/// itself, unless `follow_symlink` is set.
inline std::optional<FileStatus> status_at(const File& folder, const std::string& name,
                                           bool follow_symlink = false) {
  const int flags = follow_symlink ? 0 : AT_SYMLINK_NOFOLLOW;
  FileStatus found{};
  if (::fstatat(folder.descriptor(), name.c_str(), &found, flags) == 0) return found;
  const int number = errno;
  if (number == ENOENT) return std::nullopt;
  throw IoError{"cannot inspect " + join_path(folder.path(), name), number};
}

/// What `path` leads to, or nothing if it does not exist.
inline std::optional<FileStatus> status_of(const std::string& path) {
  return status_at({}, path, true);
}

/// Calls `visit(std::string_view)` with each name in `folder` but "." and "..", in no order.
template <class Visit>
void for_each_name(const File& folder, Visit visit) {
  const int descriptor = system_call(
      "list", folder.path(), [&] { return ::fcntl(folder.descriptor(), F_DUPFD_CLOEXEC, 0); });
  const std::unique_ptr<DIR, int (*)(DIR*)> stream{::fdopendir(descriptor), ::closedir};
  if (!stream) {
    const int number = errno;
    ::close(descriptor);
    throw IoError{"cannot list " + folder.path(), number};
  }
  ::rewinddir(stream.get());
  for (;;) {
    errno = 0;
    const dirent* entry = ::readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): own stream
    if (entry == nullptr) break;
    const std::string_view name{static_cast<const char*>(entry->d_name)};
    if (name != "." && name != "..") visit(name);
  }
  if (const int number = errno; number != 0) throw IoError{"cannot list " + folder.path(), number};
}

/// Sorts the names of a listing, and drops repeats: a folder that changes while it is listed may
/// show a name twice.
inline void sort_names(std::vector<std::string>& names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

inline std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  for_each_name(File::open(path, kFolderFlags),
                [&](std::string_view name) { names.emplace_back(name); });
  return names;
}

/// Whether an errno is one of those by which file systems say that they lack an operation.
inline bool is_unsupported(int number) noexcept {
  return number == EINVAL || number == ENOTSUP || number == ENOSYS;
}

/// Makes the folder's list of names durable, where its file system has a way to.
inline void sync_folder(const std::string& path) {
  try {
    File::open(path, kFolderFlags).sync();
  } catch (const IoError& error) {
    if (!is_unsupported(error.number())) throw;
  }
}

/// Makes `path` and its missing parents, durably.
inline void make_folders(const std::string& path, FileMode mode = 0777) {
  if (const auto found = status_of(path)) {
    if (!found->is_folder()) throw IoError{"cannot use " + path + " as a folder", ENOTDIR};
    return;
  }
  const std::string parent = parent_path(path);
  if (parent != path) make_folders(parent);
  system_call("make the folder", path,
              [&] { return ::mkdir(path.c_str(), mode) == 0 || errno == EEXIST ? 0 : -1; });
  sync_folder(parent);
}

/// Removes a file. Does nothing if it is absent, and throws IoError for any other failure.
inline void remove_file(const std::string& path) {
  system_call("remove", path,
              [&] { return ::unlink(path.c_str()) == 0 || errno == ENOENT ? 0 : -1; });
}

/// Removes a file whose presence does no harm, and ignores any failure.
inline void try_remove_file(const std::string& path) noexcept { ::unlink(path.c_str()); }

/// Removes a folder if it is empty, and returns whether it did.
inline bool try_remove_folder(const std::string& path) noexcept {
  return ::rmdir(path.c_str()) == 0;
}

/// Makes a folder that only this user can enter, and ignores any failure. It is not synced.
inline void try_make_private_folder(const std::string& path) noexcept {
  ::mkdir(path.c_str(), 0700);
}

/// Whether something can be reached at `path`. Unlike `status_of`, this never throws.
inline bool is_reachable(const std::string& path) noexcept {
  return ::access(path.c_str(), F_OK) == 0;
}

/// Makes the folder `name` in `parent`, which only this user can enter. It is not synced.
inline void make_private_folder_at(const File& parent, const std::string& name) {
  system_call("make the folder", join_path(parent.path(), name),
              [&] { return ::mkdirat(parent.descriptor(), name.c_str(), S_IRWXU); });
}

/// Removes `name`, which is not a folder, from `parent` so that something else can take its place.
inline void remove_to_replace(const File& parent, const std::string& name) {
  system_call("replace", join_path(parent.path(), name),
              [&] { return ::unlinkat(parent.descriptor(), name.c_str(), 0); });
}

/// Removes `name` from `parent`. If it `is_folder`, it must be empty.
inline void remove_at(const File& parent, const std::string& name, bool is_folder = false) {
  system_call("delete", join_path(parent.path(), name), [&] {
    return ::unlinkat(parent.descriptor(), name.c_str(), is_folder ? AT_REMOVEDIR : 0);
  });
}

/// Renames `from` to `to`, both in `folder`.
inline void rename_at(const File& folder, const std::string& from, const std::string& to) {
  system_call("create", join_path(folder.path(), to), [&] {
    return ::renameat(folder.descriptor(), from.c_str(), folder.descriptor(), to.c_str());
  });
}

/// The target of the symlink `name` in `folder`. Errors call the link `path`.
inline std::string read_link_at(const File& folder, const std::string& name,
                                const std::string& path) {
  std::string target(PATH_MAX, '\0');
  target.resize(static_cast<std::size_t>(system_call("read the link", path, [&] {
    return ::readlinkat(folder.descriptor(), name.c_str(), target.data(), target.size());
  })));
  target.shrink_to_fit();
  return target;
}

/// Opens `name` in `folder` for reading, and leaves its access time alone where this user may ask
/// for that. Refuses a symlink. `owner` is the file's user id, and errors call the file `path`.
inline File open_keeping_access_time(const File& folder, const std::string& name,
                                     const std::string& path, std::uint32_t owner) {
  constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW;
  try {
    return folder.open_as(path, name,
                          is_root_user() || user_id() == owner ? kFlags | O_NOATIME : kFlags);
  } catch (const IoError& error) {
    if (error.number() != EPERM) throw;
    return folder.open_as(path, name, kFlags);
  }
}

}  // namespace shardwell::detail
