#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// Either part may be empty.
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

  static File open(const std::string& path, int flags = O_RDONLY, mode_t mode = 0666) {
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
  [[nodiscard]] File open_at(const std::string& name, int flags, mode_t mode = 0666) const {
    std::string path = join_path(path_, name);
    const int descriptor = system_call((flags & O_CREAT) != 0 ? "create" : "open", path, [&] {
      return ::openat(descriptor_, name.c_str(), flags | O_CLOEXEC, mode);
    });
    return {descriptor, std::move(path)};
  }

  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  [[nodiscard]] struct stat status() const {
    struct stat found{};
    system_call("inspect", path_, [&] { return ::fstat(descriptor_, &found); });
    return found;
  }

  [[nodiscard]] std::uint64_t size_bytes() const {
    return static_cast<std::uint64_t>(status().st_size);
  }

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

  /// The whole of a small file. One longer than `limit_bytes` is an error.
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

  /// Closes now, to learn of a write that a network file system refuses only then.
  void close() {
    if (::close(std::exchange(descriptor_, AT_FDCWD)) != 0) {
      if (const int number = errno; number != EINTR) throw IoError{"cannot write " + path_, number};
    }
  }

 private:
  int descriptor_ = AT_FDCWD;
  std::string path_;
};

}  // namespace shardwell::detail
