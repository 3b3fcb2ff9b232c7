#pragma once

// An exclusive lock between processes, held on a file that exists only for that purpose.

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <string>
#include <thread>

#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// Creates the file `path` if it is absent, and waits for an exclusive flock on it. The lock is
/// released when the returned File is closed or the process ends. Throws Cancelled if `progress` is
/// cancelled during the wait, and IoError if the file cannot be locked.
[[nodiscard]] inline File acquire_lock_file(const std::string& path, Progress& progress) {
  File lock = File::open(path, O_RDWR | O_CREAT, 0600);
  while (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (const int number = errno; number != EWOULDBLOCK && number != EINTR) {
      throw IoError{"cannot lock " + path, number};
    }
    progress.advance();
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return lock;
}

}  // namespace shardwell::detail
