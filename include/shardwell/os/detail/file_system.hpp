#pragma once

// What differs between types of file system, where a backup or a restore depends on it.

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <string>

#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

// Types of file system, as statfs(2) gives them.
inline constexpr std::uint32_t kFuse = 0x65735546;
inline constexpr std::uint32_t kOverlay = 0x794C7630;

/// How far a file system's change times (ctime) can be trusted to show that a file was written.
enum class ChangeTimes : std::uint8_t {
  kKept,          ///< Every write updates it, and no program can set it.
  kKeptInMemory,  ///< Like kKept, but writes through a mapping may never update it.
  kUnknown,       ///< It may be a copy of the modification time, as on sshfs or in squashfs.
  kNotKept,       ///< There is none, as on FAT and in /proc and /sys.
};

/// Classifies the file system that holds `file`, by the type that statfs(2) gives.
inline ChangeTimes change_times_of(const File& file) {
  struct statfs found{};
  if (::fstatfs(file.descriptor(), &found) != 0) return ChangeTimes::kNotKept;
  switch (static_cast<std::uint32_t>(found.f_type)) {
    case 0xEF53:      // ext2, ext3 and ext4
    case 0x58465342:  // XFS
    case 0x9123683E:  // Btrfs
    case 0x2FC12FC1:  // ZFS
    case 0xF2F52010:  // F2FS
    case 0x6969:      // NFS
    case kOverlay:
      return ChangeTimes::kKept;
    case 0x01021994:  // tmpfs
    case 0x858458F6:  // ramfs
      return ChangeTimes::kKeptInMemory;
    case 0x4D44:      // FAT
    case 0x2011BAB0:  // exFAT
      return ChangeTimes::kNotKept;
    default:
      return found.f_blocks == 0 ? ChangeTimes::kNotKept : ChangeTimes::kUnknown;
  }
}

/// Whether it is certain that no process has the file open or mapped for writing. The kernel grants
/// a read lease only then, and only to the file's owner or root.
inline bool has_no_writer(const File& file) {
  // If a writer opens the file during the lease, the kernel sends a signal. The default, SIGIO,
  // would kill this process, whereas SIGURG is ignored.
  if (::fcntl(file.descriptor(), F_SETSIG, SIGURG) != 0) return false;
  if (::fcntl(file.descriptor(), F_SETLEASE, F_RDLCK) != 0) return false;
  ::fcntl(file.descriptor(), F_SETLEASE, F_UNLCK);
  return true;
}

/// Whether it is certain that some process has the file open or mapped for writing.
inline bool has_writer(const File& file) { return !has_no_writer(file) && errno == EAGAIN; }

/// Whether the file system at `path` holds lasting files. Virtual ones such as /proc do not, nor do
/// the overlays and squashfs images that containers and packages mount for a while.
inline bool keeps_own_files(const std::string& path) {
  constexpr std::uint32_t kSquashfs = 0x73717368;
  struct statfs found{};
  if (::statfs(path.c_str(), &found) != 0) return true;
  const auto type = static_cast<std::uint32_t>(found.f_type);
  return (found.f_blocks != 0 || type == kFuse) && type != kOverlay && type != kSquashfs;
}

/// Whether `sync_file_system` works on the file system of `file`. FUSE does not pass that call on,
/// so there each file has to be synced.
inline bool can_sync_as_a_whole(const File& file) {
  struct statfs found{};
  return ::fstatfs(file.descriptor(), &found) == 0 &&
         static_cast<std::uint32_t>(found.f_type) != kFuse;
}

/// Makes all that was written to the file system of `file` durable.
inline void sync_file_system(const File& file) {
  system_call("sync", file.path(), [&] { return ::syncfs(file.descriptor()); });
}

}  // namespace shardwell::detail
