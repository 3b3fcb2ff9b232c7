#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <string>
#include <thread>

#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// Makes processes take turns at a short change to a file in a folder. It gives up after two
/// seconds, or at once where there are no locks, so that a suspended process cannot stop the
/// others. The safety of stored data must therefore never rest on it.
class FolderLock {
 public:
  explicit FolderLock(const std::string& path)
      : folder_{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path} {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      if (::flock(folder_.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock(FolderLock&&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  FolderLock& operator=(FolderLock&&) = delete;

  /// Closing would not be enough if the process has forked meanwhile.
  ~FolderLock() { ::flock(folder_.descriptor(), LOCK_UN); }

 private:
  static constexpr int kAttempts = 2000;

  File folder_;
};

}  // namespace shardwell::detail
