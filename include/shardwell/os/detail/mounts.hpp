#pragma once

#include <mntent.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/os/detail/path.hpp"

namespace shardwell::detail {

/// The mount points in a table of the form of fstab(5). None if it cannot be read.
inline std::vector<std::string> mount_points(const char* table) {
  struct Close {
    void operator()(std::FILE* stream) const noexcept { ::endmntent(stream); }
  };
  const std::unique_ptr<std::FILE, Close> stream{::setmntent(table, "r")};
  std::vector<std::string> points;
  mntent entry{};
  std::array<char, 8192> line{};
  while (stream && ::getmntent_r(stream.get(), &entry, line.data(), line.size()) != nullptr) {
    if (*entry.mnt_dir == '/') points.emplace_back(entry.mnt_dir);
  }
  return points;
}

/// A mount point of /etc/fstab that is or holds `path`, and on which nothing is mounted. As for
/// mount(8), LIBMOUNT_FSTAB may name another table.
inline std::optional<std::string> unmounted_above(const std::string& path) {
  const std::string folder = real_path(path);
  const std::vector<std::string> mounted = mount_points("/proc/self/mounts");
  const char* const table = std::getenv("LIBMOUNT_FSTAB");
  for (const std::string& listed : mount_points(table != nullptr ? table : "/etc/fstab")) {
    const std::string point = real_path(listed);
    if (point.size() <= 1 || !is_within(folder, point) || mounted.empty()) continue;
    if (std::ranges::count(mounted, point) == 0) return listed;
  }
  return std::nullopt;
}

}  // namespace shardwell::detail
