#pragma once

// Hides when a file was written and read.

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <string>

namespace shardwell::detail {

/// Sets the access and modification times of `path` to the Unix epoch. Some file systems do not
/// allow that, so a failure is ignored.
inline void clear_file_times(const std::string& path) noexcept {
  const std::array<timespec, 2> epoch{};
  ::utimensat(AT_FDCWD, path.c_str(), epoch.data(), 0);
}

}  // namespace shardwell::detail
