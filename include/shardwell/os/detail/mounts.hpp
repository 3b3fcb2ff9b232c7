#pragma once

// What is mounted where, and what /etc/fstab says should be.

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/os/detail/path.hpp"
#include "shardwell/os/detail/proc_files.hpp"

namespace shardwell::detail {

/// One line of the kernel's mount table.
struct Mount {
  std::string device;  ///< The number of the file system, as "MAJOR:MINOR".
  std::string point;   ///< The folder on which it is mounted.
  std::string type;    ///< Such as "ext4" or "fuse.sshfs".
  std::string source;  ///< What was mounted, such as "/dev/sda1".
};

/// The mounts that this process sees, or none if /proc cannot be read.
inline std::vector<Mount> current_mounts() {
  std::vector<Mount> mounts;
  for (const proc::Row& row : proc::rows_of("/proc/self/mountinfo")) {
    // A line has six fields, any number of optional ones, a dash, the type and the source.
    if (row.size() < 10) continue;
    const auto dash = std::find(row.begin() + 6, row.end(), "-");
    if (row.end() - dash > 2) mounts.push_back({row[2], row[4], dash[1], dash[2]});
  }
  return mounts;
}

/// Whether `device` is a mounted file system of this type, such as "fuse.sshfs".
inline bool is_mounted_as(DeviceNumber device, const std::string& type) {
  const std::string number = major_minor(device);
  return std::ranges::any_of(current_mounts(), [&](const Mount& mount) {
    return mount.device == number && mount.type == type;
  });
}

/// Whether something is mounted on the folder `name`, even a part of the same file system.
inline bool is_mount_point(const File& parent, const std::string& name) {
  struct statx found{};
  if (::statx(parent.descriptor(), name.c_str(), AT_SYMLINK_NOFOLLOW, 0, &found) == 0 &&
      (found.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0) {
    return (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  }
  // Linux before 5.8 shows only a change of file system.
  struct stat inner{};
  struct stat outer{};
  return ::fstatat(parent.descriptor(), name.c_str(), &inner, 0) == 0 &&
         ::fstatat(parent.descriptor(), (name + "/..").c_str(), &outer, 0) == 0 &&
         inner.st_dev != outer.st_dev;
}

/// The nearest folder at or above `real`, which is free of symlinks, on which something is mounted.
inline std::string mount_point_of(std::string real) {
  while (real != "/" && !is_mount_point({}, real)) real = parent_path(real);
  return real;
}

/// The mount points that /etc/fstab lists, or none if it cannot be read. As for mount(8), the
/// variable LIBMOUNT_FSTAB may name another table.
inline std::vector<std::string> configured_mount_points() {
  const char* const table = std::getenv("LIBMOUNT_FSTAB");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream{
      ::setmntent(table != nullptr ? table : "/etc/fstab", "r"), ::endmntent};
  std::vector<std::string> points;
  mntent entry{};
  std::array<char, 8192> line{};
  while (stream && ::getmntent_r(stream.get(), &entry, line.data(), line.size()) != nullptr) {
    if (*entry.mnt_dir == '/') points.emplace_back(entry.mnt_dir);
  }
  return points;
}

/// Finds a mount point of /etc/fstab that is `path` or a folder above it, and on which nothing is
/// mounted. Files written to `path` would then land on the wrong disk.
inline std::optional<std::string> unmounted_above(const std::string& path) {
  const std::string folder = real_path(path);
  const std::vector<Mount> mounted = current_mounts();
  for (const std::string& listed : configured_mount_points()) {
    const std::string point = real_path(listed);
    if (point.size() <= 1 || !is_within(folder, point) || mounted.empty()) continue;
    if (std::ranges::count(mounted, point, &Mount::point) == 0) return listed;
  }
  return std::nullopt;
}

}  // namespace shardwell::detail
