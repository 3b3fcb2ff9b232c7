#pragma once

// Who and where this process is: its user, its id, its host, and users' home folders.

#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::detail {

/// The effective user and group, which own the files that this process creates.
inline std::uint32_t user_id() noexcept { return ::geteuid(); }
inline std::uint32_t group_id() noexcept { return ::getegid(); }

inline bool is_root_user() noexcept { return user_id() == 0; }

/// Whether this process belongs to the group `gid`, and so may give its files to it.
inline bool is_in_group(std::uint32_t gid) noexcept {
  return gid == group_id() || ::group_member(gid) != 0;
}

inline int process_id() noexcept { return ::getpid(); }

/// How many files the process may have open.
inline std::size_t open_file_limit() noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

inline std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Replaces a leading "~" or "~user" with that home folder, as a shell does. If there is no such
/// user, the path stays as it is.
inline std::string expand_home(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const std::size_t end = std::min(path.find('/'), path.size());
  const std::string user = path.substr(1, end - 1);
  const char* const home = std::getenv("HOME");
  if (user.empty() && home != nullptr && *home != '\0') return home + path.substr(end);
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> text(std::size_t{16} << 10U);
  if (user.empty()) {
    ::getpwuid_r(::getuid(), &entry, text.data(), text.size(), &found);
  } else {
    ::getpwnam_r(user.c_str(), &entry, text.data(), text.size(), &found);
  }
  return found == nullptr ? path : found->pw_dir + path.substr(end);
}

}  // namespace shardwell::detail
