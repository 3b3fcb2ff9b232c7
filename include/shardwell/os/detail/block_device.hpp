#pragma once

// Block devices, and whether anything is using one or an image file.

#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/os/detail/folder.hpp"
#include "shardwell/os/detail/locks.hpp"

namespace shardwell::detail {

/// Of a regular file or a block device.
inline std::uint64_t capacity_of(const File& disk) {
  return static_cast<std::uint64_t>(
      system_call("measure", disk.path(), [&] { return ::lseek(disk.descriptor(), 0, SEEK_END); }));
}

/// The unit in which a partition table counts. For a file it can only be assumed.
inline std::uint64_t sector_bytes_of(const File& disk) {
  int size = 0;
  const bool known = ::ioctl(disk.descriptor(), BLKSSZGET, &size) == 0 && size >= 512;
  return known ? static_cast<std::uint64_t>(size) : 512;
}

inline bool is_same_disk(const struct stat& a, const struct stat& b) noexcept {
  if (S_ISBLK(a.st_mode) && S_ISBLK(b.st_mode)) return a.st_rdev == b.st_rdev;
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// Asks the kernel's tables about a disk, its partitions, and the loop devices over it.
class DiskUse {
 public:
  /// Such as "mounted on /mnt", or nothing if no use of it stands in the way of `intent`.
  static std::optional<std::string> of(const std::string& path, const struct stat& disk,
                                       Intent intent) {
    const DiskUse use{path, disk};
    if (auto found = use.mounted()) return found;
    if (auto found = use.swapped_to()) return found;
    if (auto found = use.held()) return found;
    if (auto found = use.locked(intent)) return found;
    return use.attached(intent);
  }

  /// Text that tells this disk from another that later has its path, as far as the kernel knows.
  static std::string identity_of(const File& disk) {
    const struct stat status = disk.status();
    if (!S_ISBLK(status.st_mode)) {
      struct statx facts{};
      ::statx(disk.descriptor(), "", AT_EMPTY_PATH, STATX_BTIME, &facts);
      return std::to_string(status.st_ino) + " " + std::to_string(facts.stx_btime.tv_sec) + " " +
             std::to_string(facts.stx_btime.tv_nsec);
    }
    const std::string whole = whole_disk_of(node_of(status));
    std::string identity = std::to_string(capacity_of(disk));
    for (const char* name :
         {"wwid", "serial", "device/wwid", "device/serial", "dm/uuid", "loop/backing_file"}) {
      identity += " " + text_of(join_path(whole, name));
    }
    return identity;
  }

 private:
  using Row = std::vector<std::string>;

  DiskUse(const std::string& path, const struct stat& disk) : disk_{disk}, aliases_{path} {
    if (S_ISBLK(disk.st_mode)) {
      add(node_of(disk));
      const std::string whole = whole_disk_of(node_of(disk));
      aliases_.push_back(device_file_of(whole));
      aliases_.push_back(backing_file_of(whole));
    }
    for (const std::string& name : names_in("/sys/block")) {
      const std::string node = "/sys/block/" + name;
      if (!is_part(backing_file_of(node))) continue;
      add(node);
      loops_.push_back(node);
    }
  }

  static std::string node_of(const struct stat& device) {
    return "/sys/dev/block/" + number_of(device.st_rdev);
  }

  static std::string whole_disk_of(const std::string& node) {
    return text_of(node + "/partition").empty() ? node : node + "/..";
  }

  static std::string device_file_of(const std::string& node) {
    constexpr std::string_view kKey = "DEVNAME=";
    for (const Row& row : rows_of(node + "/uevent")) {
      if (row.front().starts_with(kKey)) return "/dev/" + row.front().substr(kKey.size());
    }
    return {};
  }

  /// Empty unless it is a loop device.
  static std::string backing_file_of(const std::string& node) {
    std::string backing = text_of(node + "/loop/backing_file");
    if (backing.ends_with('\n')) backing.pop_back();
    return backing;
  }

  static std::string number_of(dev_t device) {
    return std::to_string(major(device)) + ":" + std::to_string(minor(device));
  }

  /// What a container or an older kernel does not show is empty.
  static std::string text_of(const std::string& path) {
    std::string text;
    try {
      const File file = File::open(path);
      std::array<std::byte, 4096> piece{};
      while (const std::size_t count = file.read_some(piece)) {
        text += as_text(Block{piece}.first(count));
      }
    } catch (const IoError&) {
      return {};
    }
    return text;
  }

  static std::vector<std::string> names_in(const std::string& folder) {
    try {
      return list_folder(folder);
    } catch (const IoError&) {
      return {};
    }
  }

  /// Lines of words, in which a backslash and three octal digits stand for a byte.
  static std::vector<Row> rows_of(const std::string& path) {
    const std::string text = text_of(path);
    std::vector<Row> rows{Row(1)};
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n') {
        rows.emplace_back(1);
      } else if (text[i] == ' ' || text[i] == '\t') {
        rows.back().emplace_back();
      } else if (text[i] == '\\' && i + 3 < text.size()) {
        const auto digit = [&](std::size_t n) { return text[i + n] & 7; };
        rows.back().back() += static_cast<char>(digit(1) * 64 + digit(2) * 8 + digit(3));
        i += 3;
      } else {
        rows.back().back() += text[i];
      }
    }
    return rows;
  }

  void add(const std::string& node) {
    nodes_.push_back(node);
    aliases_.push_back(device_file_of(node));
    numbers_.push_back(rows_of(node + "/dev").front().front());
    for (const std::string& name : names_in(node)) {
      if (!text_of(join_path(node, name) + "/partition").empty()) add(join_path(node, name));
    }
  }

  [[nodiscard]] bool has_number(const std::string& number) const {
    return std::ranges::find(numbers_, number) != numbers_.end();
  }

  [[nodiscard]] bool is_part(const std::string& path) const {
    struct stat found{};
    return path.starts_with('/') && ::stat(path.c_str(), &found) == 0 &&
           (is_same_disk(found, disk_) ||
            (S_ISBLK(found.st_mode) && has_number(number_of(found.st_rdev))));
  }

  /// btrfs and FUSE have numbers of their own, and show the disk only as their source.
  [[nodiscard]] std::optional<std::string> mounted() const {
    for (const Row& row : rows_of("/proc/self/mountinfo")) {
      if (row.size() >= 10 && (has_number(row[2]) || is_part(row[row.size() - 2]))) {
        return "mounted on " + row[4];
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> swapped_to() const {
    for (const Row& row : rows_of("/proc/swaps")) {
      if (is_part(row.front())) return "in use as swap";
    }
    return std::nullopt;
  }

  /// By a RAID set, an encrypted or logical volume, or the like.
  [[nodiscard]] std::optional<std::string> held() const {
    for (const std::string& node : nodes_) {
      const std::vector<std::string> holders = names_in(node + "/holders");
      if (!holders.empty()) return "in use by " + holders.front();
    }
    return std::nullopt;
  }

  /// A lock is on one name for the bytes, so every name that can be opened is tried.
  [[nodiscard]] std::optional<std::string> locked(Intent intent) const {
    for (const std::string& path : aliases_) {
      const File alias{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path};
      if (alias.is_open() && is_locked(alias, intent)) {
        return "locked by another program, such as a virtual machine";
      }
    }
    return std::nullopt;
  }

  /// A loop device has a cache of its own, which hides each side's writes from the other.
  [[nodiscard]] std::optional<std::string> attached(Intent intent) const {
    for (const std::string& node : loops_) {
      if (intent == Intent::kWrite || text_of(node + "/ro") != "1\n") {
        return "attached to " + device_file_of(node);
      }
    }
    return std::nullopt;
  }

  struct stat disk_;
  std::vector<std::string> aliases_;  // Files and devices that share bytes with it.
  std::vector<std::string> loops_;    // The nodes of the loop devices over it.
  std::vector<std::string> nodes_;    // Folders of /sys.
  std::vector<std::string> numbers_;  // Their MAJOR:MINOR.
};

}  // namespace shardwell::detail
