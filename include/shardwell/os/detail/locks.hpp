#pragma once

// The advisory locks with which programs claim a disk: flock, and POSIX and OFD record locks.

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <cstdint>

#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// What the caller means to do. A reader minds only writers, and a writer minds everyone.
enum class Intent : bool { kRead, kWrite };

/// A length of zero reaches past the end of the file.
inline struct flock record_lock(int type, off_t start = 0, off_t length = 0) {
  struct flock lock{};
  lock.l_type = static_cast<std::int16_t>(type);
  lock.l_whence = SEEK_SET;
  lock.l_start = start;
  lock.l_len = length;
  return lock;
}

/// udev takes a shared flock on a block device whenever it looks at one, so only a file's counts.
inline int flock_mode(const File& disk, Intent intent) {
  return intent == Intent::kWrite && S_ISREG(disk.status().st_mode) ? LOCK_EX : LOCK_SH;
}

/// Whether a lock stands in the way of `intent`. `disk` holds no lock, before or after.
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

/// Takes both kinds of lock until `disk` is closed, and returns false if another holds one. A file
/// system without locks cannot refuse.
inline bool lock_for_writing(const File& disk) {
  struct flock whole = record_lock(F_WRLCK);
  if (::fcntl(disk.descriptor(), F_OFD_SETLK, &whole) != 0 &&
      (errno == EAGAIN || errno == EACCES)) {
    return false;
  }
  return ::flock(disk.descriptor(), flock_mode(disk, Intent::kWrite) | LOCK_NB) == 0 ||
         errno != EWOULDBLOCK;
}

}  // namespace shardwell::detail
