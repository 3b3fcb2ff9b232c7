#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

inline constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY;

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

/// What `name` in `folder` is, or nothing if it does not exist. Pass 0 to follow a final symlink.
inline std::optional<struct stat> status_at(const File& folder, const std::string& name,
                                            int flags = AT_SYMLINK_NOFOLLOW) {
  struct stat found{};
  if (::fstatat(folder.descriptor(), name.c_str(), &found, flags) == 0) return found;
  const int number = errno;
  if (number == ENOENT) return std::nullopt;
  throw IoError{"cannot inspect " + join_path(folder.path(), name), number};
}

/// What `path` leads to, or nothing if it does not exist.
inline std::optional<struct stat> status_of(const std::string& path) {
  return status_at({}, path, 0);
}

/// Calls `visit(std::string_view)` with each name in `folder` but "." and "..", in no order.
template <class Visit>
void for_each_name(const File& folder, Visit visit) {
  struct Close {
    void operator()(DIR* stream) const noexcept { ::closedir(stream); }
  };
  const int descriptor = system_call(
      "list", folder.path(), [&] { return ::fcntl(folder.descriptor(), F_DUPFD_CLOEXEC, 0); });
  const std::unique_ptr<DIR, Close> stream{::fdopendir(descriptor)};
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
inline void make_folders(const std::string& path, mode_t mode = 0777) {
  if (const auto found = status_of(path)) {
    if (!S_ISDIR(found->st_mode)) throw IoError{"cannot use " + path + " as a folder", ENOTDIR};
    return;
  }
  const std::string parent = parent_path(path);
  if (parent != path) make_folders(parent);
  system_call("make the folder", path,
              [&] { return ::mkdir(path.c_str(), mode) == 0 || errno == EEXIST ? 0 : -1; });
  sync_folder(parent);
}

/// Does nothing if the file is absent.
inline void remove_file(const std::string& path) {
  system_call("remove", path,
              [&] { return ::unlink(path.c_str()) == 0 || errno == ENOENT ? 0 : -1; });
}

}  // namespace shardwell::detail
