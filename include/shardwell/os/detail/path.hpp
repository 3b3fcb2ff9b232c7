#pragma once

// Splits, compares and resolves paths.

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

/// A relative path without its last part. Unlike `parent_path`, it gives the top as the empty path.
inline std::string_view folder_above(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

/// Whether `path` is `folder` or below it, going by their text alone.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

/// The path from `folder` to `path`, which must be within it. Empty if they are the same.
inline std::string relative_to(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return std::string{path.starts_with('/') ? path.substr(1) : path};
}

/// Resolves the symlinks in as much of `path` as exists, and drops a final slash. A path that
/// cannot be resolved, for lack of permission say, keeps its symlinks.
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

/// The existing paths that match a shell pattern, in no order. Unreadable folders are skipped.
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

/// The working folder as the shell shows it ($PWD), with any symlink through which it was entered.
inline std::string working_folder() {
  const std::unique_ptr<char, void (*)(void*)> name{::get_current_dir_name(), std::free};
  if (!name) throw IoError{"cannot find the working folder", errno};
  return name.get();
}

/// Makes `path` absolute and removes "." and "..", but keeps the symlinks that the user typed. A
/// symlink is resolved only when ".." follows it, so the result names the same file as `path`. A
/// relative path starts at `working_folder()` or, with `is_physical`, at that folder's real path.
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
