#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <string>

#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// A path that leads where `path` does now, also after the working folder has changed. Links and
/// ".." are left for the system to follow.
inline std::string absolute_path(const std::string& path) {
  if (path.empty() || path.starts_with('/')) return path;
  std::array<char, PATH_MAX> folder{};
  if (::getcwd(folder.data(), folder.size()) == nullptr) {
    const int number = errno;
    throw IoError{"cannot find the working folder, to which " + path + " is relative", number};
  }
  return join_path(folder.data(), path);
}

}  // namespace shardwell::detail
