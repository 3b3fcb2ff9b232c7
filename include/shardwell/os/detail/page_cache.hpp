#pragma once

#include <fcntl.h>

#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// Drops the kernel's copy of a file, so that the next read of it comes from the disk. A file
/// system in memory has no other copy, and ignores this.
inline void drop_cached_pages(const File& file) {
  // Only pages that have been written out can be dropped. Unlike fsync, this costs a clean file
  // nothing.
  ::sync_file_range(
      file.descriptor(), 0, 0,
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
  ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

}  // namespace shardwell::detail
