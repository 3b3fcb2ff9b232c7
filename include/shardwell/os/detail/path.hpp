#pragma once

// Paths as the user means them: absolute, but by way of the symlinks that were typed.

#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

/// The parts of a path, without the empty ones and ".".
inline std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> parts;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    if (!part.empty() && part != ".") parts.emplace_back(part);
    path.remove_prefix(std::min(path.size(), part.size() + 1));
  }
  return parts;
}

/// Whether `path` is `folder` or below it, going by their text alone.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

/// `path` from `folder`, which it is within. Empty if they are the same.
inline std::string relative_to(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return std::string{path.starts_with('/') ? path.substr(1) : path};
}

/// Free of symlinks, as far as it exists and can be reached, and with no final slash.
inline std::string real_path(const std::string& path) {
  std::error_code unreachable;
  std::string real = std::filesystem::weakly_canonical(path, unreachable);
  if (unreachable) real = path;
  if (real.size() > 1 && real.back() == '/') real.pop_back();
  return real;
}

/// Whether one name matches a pattern with the wildcards of a shell: *, ? and [...].
inline bool matches_wildcard(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

/// The paths that match a pattern with wildcards, as in a shell. Those that cannot be listed do
/// not.
inline std::vector<std::string> glob_paths(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner{&found, ::globfree};
  if (::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

/// A path that leads where `path` does now, also after the working folder has changed. Links and
/// ".." are left for the system to follow.
inline std::string absolute_path(const std::string& path) {
  if (path.empty()) return path;
  std::error_code error;
  std::string absolute = std::filesystem::absolute(path, error);
  if (error)
    throw IoError{"cannot find the working folder, to which " + path + " is relative",
                  error.value()};
  return absolute;
}

/// As the shell shows it: by way of any symlink through which it was entered.
inline std::string working_folder() {
  const std::unique_ptr<char, void (*)(void*)> name{::get_current_dir_name(), std::free};
  if (!name) throw IoError{"cannot find the working folder", errno};
  return name.get();
}

/// Absolute, with no "." or "..". It keeps each symlink, unless ".." leads out of that link's
/// target, and so names what the system would open. A relative path starts at `working_folder()`
/// unless `is_physical`.
inline std::string typed_path(const std::string& path, bool is_physical = false) {
  std::string typed = "/";
  for (const std::string& part :
       split_path(is_physical || path.starts_with('/') ? absolute_path(path)
                                                       : join_path(working_folder(), path))) {
    if (part != "..") {
      typed = join_path(typed, part);
      continue;
    }
    std::error_code error;
    if (std::filesystem::is_symlink(typed, error)) {
      typed = std::filesystem::weakly_canonical(typed, error);
      if (error) throw IoError{"cannot find " + path, error.value()};
    }
    typed = parent_path(typed);
  }
  return typed;
}

}  // namespace shardwell::detail
