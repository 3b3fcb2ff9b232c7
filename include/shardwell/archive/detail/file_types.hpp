#pragma once

// Between the operating system's description of a file and ours.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "shardwell/archive/entry.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell::detail {

/// The format bits of `st_mode` for each FileType.
inline constexpr std::array<mode_t, 7> kTypeBits{S_IFREG,  S_IFDIR, S_IFLNK, S_IFIFO,
                                                 S_IFSOCK, S_IFCHR, S_IFBLK};

inline Metadata metadata_of(const struct stat& status) {
  Metadata metadata;
  metadata.type = static_cast<FileType>(std::ranges::find(kTypeBits, status.st_mode & S_IFMT) -
                                        kTypeBits.begin());
  metadata.mode = status.st_mode & 07777U;
  metadata.uid = status.st_uid;
  metadata.gid = status.st_gid;
  metadata.modified = to_time(status.st_mtim);
  if (metadata.type >= FileType::kCharDevice) {
    metadata.device_major = major(status.st_rdev);
    metadata.device_minor = minor(status.st_rdev);
  }
  return metadata;
}

}  // namespace shardwell::detail
