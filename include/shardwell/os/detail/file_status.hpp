#pragma once

// What stat(2) says about a file.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/file_type.hpp"

namespace shardwell::detail {

/// The twelve permission bits of a file, such as 0644.
using FileMode = mode_t;

/// The number by which the kernel knows a device or a mounted file system.
using DeviceNumber = dev_t;

/// Identifies a file while it exists: its file system and its inode number. Hard links share one.
using Inode = std::pair<DeviceNumber, std::uint64_t>;

/// The format bits of `st_mode` for each FileType.
inline constexpr std::array<mode_t, 7> kTypeBits{S_IFREG,  S_IFDIR, S_IFLNK, S_IFIFO,
                                                 S_IFSOCK, S_IFCHR, S_IFBLK};

/// Formats a device number as "MAJOR:MINOR", the way that /proc and /sys show it.
inline std::string major_minor(DeviceNumber device) {
  return std::to_string(major(device)) + ":" + std::to_string(minor(device));
}

/// The result of stat(2). Code outside os/ uses the methods, and not the inherited fields.
struct FileStatus : stat {
  [[nodiscard]] FileType type() const noexcept {
    return static_cast<FileType>(std::ranges::find(kTypeBits, st_mode & S_IFMT) -
                                 kTypeBits.begin());
  }
  [[nodiscard]] bool is_file() const noexcept { return S_ISREG(st_mode); }
  [[nodiscard]] bool is_folder() const noexcept { return S_ISDIR(st_mode); }
  [[nodiscard]] bool is_symlink() const noexcept { return S_ISLNK(st_mode); }
  [[nodiscard]] bool is_block_device() const noexcept { return S_ISBLK(st_mode); }

  [[nodiscard]] FileMode mode() const noexcept { return st_mode & 07777U; }
  [[nodiscard]] std::uint32_t uid() const noexcept { return st_uid; }
  [[nodiscard]] std::uint32_t gid() const noexcept { return st_gid; }
  [[nodiscard]] std::uint64_t size_bytes() const noexcept {
    return static_cast<std::uint64_t>(st_size);
  }

  /// Whether the file takes less space on disk than its size.
  [[nodiscard]] bool may_have_holes() const noexcept { return st_blocks * 512 < st_size; }
  /// Whether the file has more than one name.
  [[nodiscard]] bool has_hard_links() const noexcept { return st_nlink > 1; }
  [[nodiscard]] std::uint64_t link_count() const noexcept { return st_nlink; }
  /// The unit in which its file system prefers to be written. A shorter hole may take up space.
  [[nodiscard]] std::uint64_t block_bytes() const noexcept {
    return static_cast<std::uint64_t>(st_blksize);
  }

  /// The file system that holds the file.
  [[nodiscard]] DeviceNumber file_system() const noexcept { return st_dev; }
  [[nodiscard]] std::uint64_t inode_number() const noexcept { return st_ino; }
  [[nodiscard]] Inode inode() const noexcept { return {st_dev, st_ino}; }

  /// The modification time (mtime), which programs can set.
  [[nodiscard]] Time modified() const noexcept { return to_time(st_mtim); }
  /// The change time (ctime), which only the kernel sets.
  [[nodiscard]] Time changed() const noexcept { return to_time(st_ctim); }

  /// The major and minor numbers of the device that a device file stands for.
  [[nodiscard]] std::uint32_t device_major() const noexcept { return major(st_rdev); }
  [[nodiscard]] std::uint32_t device_minor() const noexcept { return minor(st_rdev); }
};

}  // namespace shardwell::detail
