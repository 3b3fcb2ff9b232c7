#pragma once

// An open file descriptor, with reads and writes that retry, complete and throw IoError.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/file_status.hpp"

namespace shardwell::detail {

// Flags for `File::open` and `File::open_at`. The default is to open for reading.

/// Reads without waiting for a writer, if the path turns out to be a named pipe.
inline constexpr int kNonblockingFlags = O_RDONLY | O_NONBLOCK;
/// Opens a folder, or the folder that a symlink leads to.
inline constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY;
/// Opens a folder, and refuses a symlink.
inline constexpr int kSubfolderFlags = kFolderFlags | O_NOFOLLOW;
/// Opens a folder only to reach what is in it, which needs no right to list it. Refuses a symlink.
inline constexpr int kPassThroughFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW;
/// Writes at the end of a file, which is created if it is absent. Refuses a symlink.
inline constexpr int kAppendFlags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW;
/// Empties or creates a file, for writing. Refuses a symlink.
inline constexpr int kTruncateFlags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW;

/// Joins two paths with a slash. Either may be empty.
inline std::string join_path(std::string_view folder, std::string_view name) {
  std::string path{folder};
  if (!path.empty() && !name.empty() && path.back() != '/') path += '/';
  return path += name;
}

/// Repeats a system call that a signal interrupts. If it fails, throws "cannot VERB PATH: cause".
template <class Call>
auto system_call(std::string_view verb, std::string_view path, Call call) {
  for (;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (const int number = errno; number != EINTR) {
      throw IoError{"cannot " + std::string{verb} + " " + std::string{path}, number};
    }
  }
}

/// An open file or folder. Every failure is an IoError that names its path. The methods that take
/// an offset are safe from many threads.
class File {
 public:
  File() = default;

  /// Takes over `descriptor`; `path` names it in errors.
  File(int descriptor, std::string path) noexcept
      : descriptor_{descriptor}, path_{std::move(path)} {}

  static File open(const std::string& path, int flags = O_RDONLY, FileMode mode = 0666) {
    return File{}.open_at(path, flags, mode);
  }

  File(File&& other) noexcept
      : descriptor_{std::exchange(other.descriptor_, AT_FDCWD)}, path_{std::move(other.path_)} {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    return *this;
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (is_open()) ::close(descriptor_);
  }

  /// Opens `name` inside this folder. A File that is not open stands for the working folder.
  [[nodiscard]] File open_at(const std::string& name, int flags, FileMode mode = 0666) const {
    return open_as(join_path(path_, name), name, flags, mode);
  }

  /// Like `open_at`, but errors and the result's `path()` call the file `path`.
  [[nodiscard]] File open_as(std::string path, const std::string& name, int flags,
                             FileMode mode = 0666) const {
    const int descriptor = system_call((flags & O_CREAT) != 0 ? "create" : "open", path, [&] {
      return ::openat(descriptor_, name.c_str(), flags | O_CLOEXEC, mode);
    });
    return {descriptor, std::move(path)};
  }

  /// Opens a copy of `descriptor`, which stays the caller's. `path` names it in errors.
  static File duplicate(int descriptor, const std::string& path) {
    return {system_call("open", path, [&] { return ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0); }),
            path};
  }

  /// Creates a file with no name in `folder`. Its space is freed when it is closed.
  static File unnamed_in(const std::string& folder) {
    return open(folder, O_RDWR | O_TMPFILE, 0600);
  }

  /// Creates a file that exists only in memory. `description` names it in errors.
  static File in_memory(const std::string& description) {
    const auto create = [] { return ::memfd_create("shardwell", MFD_CLOEXEC); };
    return {system_call("create", description, create), description};
  }

  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  [[nodiscard]] FileStatus status() const {
    FileStatus found{};
    system_call("inspect", path_, [&] { return ::fstat(descriptor_, &found); });
    return found;
  }

  [[nodiscard]] std::uint64_t size_bytes() const { return status().size_bytes(); }

  /// One read from the current position, for pipes. Returns zero at the end.
  [[nodiscard]] std::size_t read_some(MutableBlock out) const {
    return static_cast<std::size_t>(
        system_call("read", path_, [&] { return ::read(descriptor_, out.data(), out.size()); }));
  }

  /// Fills `out` unless the file ends first, and returns how much it filled.
  [[nodiscard]] std::size_t read_up_to(std::uint64_t offset, MutableBlock out) const {
    std::size_t done = 0;
    while (done < out.size()) {
      const auto count = system_call("read", path_, [&] {
        return ::pread(descriptor_, out.data() + done, out.size() - done,
                       static_cast<off_t>(offset + done));
      });
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  /// Fills `out`. A file that is too short is an error.
  void read_at(std::uint64_t offset, MutableBlock out) const {
    if (read_up_to(offset, out) != out.size()) {
      throw IoError{"cannot read " + path_ + " up to byte " + std::to_string(offset + out.size()),
                    ENODATA};
    }
  }

  /// Reads the whole of a small file. Throws IoError if it is longer than `limit_bytes`.
  [[nodiscard]] Buffer read_all(std::uint64_t limit_bytes) const {
    const std::uint64_t size = size_bytes();
    if (size > limit_bytes) throw IoError{"cannot read " + path_, EFBIG};
    Buffer bytes(size);
    read_at(0, bytes);
    return bytes;
  }

  /// Writes all of `bytes` at the current position.
  void write(Block bytes) const {
    while (!bytes.empty()) {
      bytes = bytes.subspan(static_cast<std::size_t>(system_call(
          "write", path_, [&] { return ::write(descriptor_, bytes.data(), bytes.size()); })));
    }
  }

  void write_at(std::uint64_t offset, Block bytes) const {
    while (!bytes.empty()) {
      const auto count = static_cast<std::size_t>(system_call("write", path_, [&] {
        return ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      }));
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  void resize(std::uint64_t size_bytes) const {
    system_call("resize", path_,
                [&] { return ::ftruncate(descriptor_, static_cast<off_t>(size_bytes)); });
  }

  void sync() const {
    system_call("sync", path_, [&] { return ::fsync(descriptor_); });
  }

  /// Closes the file now and throws if that fails. A network file system may report a failed write
  /// only at this point, and the destructor would ignore it.
  void close() {
    if (::close(std::exchange(descriptor_, AT_FDCWD)) != 0) {
      if (const int number = errno; number != EINTR) throw IoError{"cannot write " + path_, number};
    }
  }

 private:
  int descriptor_ = AT_FDCWD;
  std::string path_;
};

/// The start and end of the first range of data (not a hole) at or after `offset`, cut off at
/// `size`. The range is empty if only a hole is left. If the file system cannot report holes, all
/// the rest counts as data.
inline std::pair<std::uint64_t, std::uint64_t> next_data(const File& file, std::uint64_t offset,
                                                         std::uint64_t size) {
  const off_t start = ::lseek(file.descriptor(), static_cast<off_t>(offset), SEEK_DATA);
  if (start < 0) return {errno == ENXIO ? size : offset, size};
  const off_t end = ::lseek(file.descriptor(), start, SEEK_HOLE);
  return {std::min(static_cast<std::uint64_t>(start), size),
          end <= start ? size : std::min(static_cast<std::uint64_t>(end), size)};
}

/// Asks the file system to allocate a range, without changing the file's size. Failure is ignored.
inline void preallocate(const File& file, std::uint64_t offset, std::uint64_t size_bytes) {
  ::fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size_bytes));
}

}  // namespace shardwell::detail
