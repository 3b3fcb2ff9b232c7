#pragma once

// Disks, whether block devices or image files: opening and measuring one, and finding out whether
// anything else is using it.

#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "shardwell/os/detail/folder.hpp"
#include "shardwell/os/detail/locks.hpp"
#include "shardwell/os/detail/mounts.hpp"
#include "shardwell/os/detail/proc_files.hpp"

namespace shardwell::detail {

/// The size in bytes of a regular file or a block device.
inline std::uint64_t capacity_of(const File& disk) {
  return static_cast<std::uint64_t>(
      system_call("measure", disk.path(), [&] { return ::lseek(disk.descriptor(), 0, SEEK_END); }));
}

/// The sector size, in which a partition table counts. An image file has none, so 512 is assumed.
inline std::uint64_t sector_bytes_of(const File& disk) {
  int size = 0;
  const bool known = ::ioctl(disk.descriptor(), BLKSSZGET, &size) == 0 && size >= 512;
  return known ? static_cast<std::uint64_t>(size) : 512;
}

inline bool is_same_disk(const FileStatus& a, const FileStatus& b) noexcept {
  if (a.is_block_device() && b.is_block_device()) return a.st_rdev == b.st_rdev;
  return a.inode() == b.inode();
}

/// Opens a disk image or a block device, whose status is `status`. If `for_writing` is set, the
/// kernel refuses (EBUSY) a block device that anything else has claimed.
inline File open_disk(const std::string& path, const FileStatus& status, bool for_writing) {
  if (!for_writing) return File::open(path);
  return File::open(path, status.is_block_device() ? O_RDWR | O_EXCL : O_RDWR);
}

/// Creates an empty image file that only this user can read, and throws if there is one already.
/// `path` may be a symlink to the file that is to be created.
inline void create_disk_image(const std::string& path) {
  // O_EXCL also refuses a dangling symlink, so it is passed only to refuse a file that exists.
  File::open(path, O_WRONLY | O_CREAT | (status_of(path) ? O_EXCL : 0), 0600);
}

/// Names the disk under the file system `device`. Partitions of one disk get one name, and so do
/// volumes that the kernel maps onto one disk. Anything else is named by its file system.
inline std::string disk_under(DeviceNumber device) {
  namespace fs = std::filesystem;
  const std::string number = major_minor(device);
  std::error_code error;
  fs::path node = fs::canonical("/sys/dev/block/" + number, error);
  if (error) return "file system " + number;
  for (;;) {
    if (fs::exists(node / "partition", error)) node = node.parent_path();
    const std::vector<fs::path> below(fs::directory_iterator{node / "slaves", error}, {});
    fs::path next = below.size() == 1 ? fs::canonical(below.front(), error) : fs::path{};
    if (next.empty()) return node.filename().string();
    node = std::move(next);
  }
}

/// Finds out from /proc and /sys whether a disk, one of its partitions, or a loop device over it is
/// in use.
class DiskUse {
 public:
  /// Describes a use that conflicts with `intent`, such as "mounted on /mnt". Returns nothing if
  /// there is none. `disk` is the status of `path`.
  static std::optional<std::string> of(const std::string& path, const FileStatus& disk,
                                       Intent intent) {
    return DiskUse{path, disk}.find_conflict(intent);
  }

  /// Text that tells this disk from another that later appears at the same path: a device's size
  /// and serial numbers, or a file's inode number and creation time.
  static std::string identity_of(const File& disk) {
    const FileStatus status = disk.status();
    if (!status.is_block_device()) {
      struct statx facts{};
      ::statx(disk.descriptor(), "", AT_EMPTY_PATH, STATX_BTIME, &facts);
      return std::to_string(status.st_ino) + " " + std::to_string(facts.stx_btime.tv_sec) + " " +
             std::to_string(facts.stx_btime.tv_nsec);
    }
    const std::string whole = whole_disk_of(node_of(status));
    std::string identity = std::to_string(capacity_of(disk));
    for (const char* name :
         {"wwid", "serial", "device/wwid", "device/serial", "dm/uuid", "loop/backing_file"}) {
      identity += " " + proc::text_of(join_path(whole, name));
    }
    return identity;
  }

 private:
  DiskUse(const std::string& path, const FileStatus& disk) : disk_{disk}, aliases_{path} {
    if (disk.is_block_device()) {
      add(node_of(disk));
      const std::string whole = whole_disk_of(node_of(disk));
      aliases_.push_back(device_file_of(whole));
      aliases_.push_back(backing_file_of(whole));
    }
    for (const std::string& name : proc::names_in("/sys/block")) {
      const std::string node = "/sys/block/" + name;
      if (!is_part(backing_file_of(node))) continue;
      add(node);
      loops_.push_back(node);
    }
  }

  static std::string node_of(const FileStatus& device) {
    return "/sys/dev/block/" + major_minor(device.st_rdev);
  }

  static std::string whole_disk_of(const std::string& node) {
    return proc::text_of(node + "/partition").empty() ? node : node + "/..";
  }

  static std::string device_file_of(const std::string& node) {
    constexpr std::string_view kKey = "DEVNAME=";
    for (const proc::Row& row : proc::rows_of(node + "/uevent")) {
      if (row.front().starts_with(kKey)) return "/dev/" + row.front().substr(kKey.size());
    }
    return {};
  }

  /// The file behind a loop device, or an empty string for any other device.
  static std::string backing_file_of(const std::string& node) {
    std::string backing = proc::text_of(node + "/loop/backing_file");
    if (backing.ends_with('\n')) backing.pop_back();
    return backing;
  }

  /// Counts the device whose /sys folder is `node`, and its partitions, as parts of the disk.
  void add(const std::string& node) {
    nodes_.push_back(node);
    aliases_.push_back(device_file_of(node));
    numbers_.push_back(proc::rows_of(node + "/dev").front().front());
    for (const std::string& name : proc::names_in(node)) {
      if (!proc::text_of(join_path(node, name) + "/partition").empty()) add(join_path(node, name));
    }
  }

  [[nodiscard]] bool has_number(const std::string& number) const {
    return std::ranges::find(numbers_, number) != numbers_.end();
  }

  /// Whether `path` is the disk itself, one of its partitions, or a loop device over it.
  [[nodiscard]] bool is_part(const std::string& path) const {
    FileStatus found{};
    return path.starts_with('/') && ::stat(path.c_str(), &found) == 0 &&
           (is_same_disk(found, disk_) ||
            (found.is_block_device() && has_number(major_minor(found.st_rdev))));
  }

  [[nodiscard]] std::optional<std::string> find_conflict(Intent intent) const {
    // btrfs and FUSE mounts have device numbers of their own, so a mount's source is checked too.
    for (const Mount& mount : current_mounts()) {
      if (has_number(mount.device) || is_part(mount.source)) return "mounted on " + mount.point;
    }
    for (const proc::Row& row : proc::rows_of("/proc/swaps")) {
      if (is_part(row.front())) return "in use as swap";
    }
    // A holder is a RAID set, an encrypted or logical volume, or the like.
    for (const std::string& node : nodes_) {
      const std::vector<std::string> holders = proc::names_in(node + "/holders");
      if (!holders.empty()) return "in use by " + holders.front();
    }
    // A lock belongs to one file, but several files can lead to the same bytes (a partition, its
    // disk, a loop device's backing file). So each one that can be opened is checked.
    for (const std::string& path : aliases_) {
      const File alias{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path};
      if (alias.is_open() && is_locked(alias, intent)) {
        return "locked by another program, such as a virtual machine";
      }
    }
    // A loop device has its own page cache, so writes through it and writes to its backing file do
    // not see each other. Only a read-only loop device is harmless, and only to a reader.
    for (const std::string& node : loops_) {
      if (intent == Intent::kWrite || proc::text_of(node + "/ro") != "1\n") {
        return "attached to " + device_file_of(node);
      }
    }
    return std::nullopt;
  }

  FileStatus disk_;
  std::vector<std::string> aliases_;  // Paths of the files and devices that share bytes with it.
  std::vector<std::string> loops_;    // The /sys folders of the loop devices over it.
  // The /sys folders of it, its partitions and its loop devices.
  std::vector<std::string> nodes_;
  std::vector<std::string> numbers_;  // The MAJOR:MINOR of each of `nodes_`.
};

}  // namespace shardwell::detail
