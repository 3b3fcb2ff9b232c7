#pragma once

// Advisory locks: those with which programs claim a disk (flock, and POSIX and OFD record locks),
// a lock on a folder, and lock files.

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// What the caller means to do with a disk. Reading conflicts only with writers, and writing
/// conflicts with every other user.
enum class Intent : bool { kRead, kWrite };

/// Describes a record lock for fcntl(2). A length of zero covers everything from `start` on.
inline struct flock record_lock(int type, off_t start = 0, off_t length = 0) {
  struct flock lock{};
  lock.l_type = static_cast<std::int16_t>(type);
  lock.l_whence = SEEK_SET;
  lock.l_start = start;
  lock.l_len = length;
  return lock;
}

/// The flock mode that `intent` needs. udev takes a shared flock on a block device whenever it
/// probes one, so an exclusive lock is asked for only on a regular file.
inline int flock_mode(const File& disk, Intent intent) {
  return intent == Intent::kWrite && disk.status().is_file() ? LOCK_EX : LOCK_SH;
}

/// Whether another program holds a lock that conflicts with `intent`. `disk` must hold no lock
/// itself, and holds none afterwards.
inline bool is_locked(const File& disk, Intent intent) {
  // qemu takes only read locks: one on byte 100 + N for each permission N. Writing is number 1.
  constexpr off_t kQemuWriterByte = 101;
  const auto conflicts = [&](struct flock wanted) {
    return ::fcntl(disk.descriptor(), F_OFD_GETLK, &wanted) == 0 && wanted.l_type != F_UNLCK;
  };
  if (conflicts(record_lock(intent == Intent::kWrite ? F_WRLCK : F_RDLCK)) ||
      conflicts(record_lock(F_WRLCK, kQemuWriterByte, 1))) {
    return true;
  }
  if (::flock(disk.descriptor(), flock_mode(disk, intent) | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK;
  }
  ::flock(disk.descriptor(), LOCK_UN);
  return false;
}

/// Takes a record lock and a flock, which last until `disk` is closed. Returns false if another
/// program holds either. On a file system without locks it returns true.
inline bool lock_for_writing(const File& disk) {
  struct flock whole = record_lock(F_WRLCK);
  if (::fcntl(disk.descriptor(), F_OFD_SETLK, &whole) != 0 &&
      (errno == EAGAIN || errno == EACCES)) {
    return false;
  }
  return ::flock(disk.descriptor(), flock_mode(disk, Intent::kWrite) | LOCK_NB) == 0 ||
         errno != EWOULDBLOCK;
}

/// Makes processes take turns at a short change to a file in a folder. It gives up after two
/// seconds, or at once where there are no locks, so that a suspended process cannot stop the
/// others. The safety of stored data must therefore never rest on it.
class FolderLock : Pinned {
 public:
  explicit FolderLock(const std::string& path)
      : folder_{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path} {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      if (::flock(folder_.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }

  /// Unlocks explicitly, since a forked child's copy of the descriptor would keep the lock alive.
  ~FolderLock() { ::flock(folder_.descriptor(), LOCK_UN); }

 private:
  static constexpr int kAttempts = 2000;

  File folder_;
};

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
