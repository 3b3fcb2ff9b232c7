#pragma once

// Atomic replacement of a file: write under a temporary name, sync, and rename.

#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/os/detail/exclusive_rename.hpp"
#include "shardwell/os/detail/file.hpp"
#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

inline constexpr std::string_view kTemporaryPrefix = ".shardwell-";
inline constexpr std::size_t kTemporaryNoiseBytes = 10;

/// A file name that no other process picks.
inline std::string temporary_name() {
  std::array<std::byte, kTemporaryNoiseBytes> noise{};
  system_call("get", "random bytes", [&] { return ::getrandom(noise.data(), noise.size(), 0); });
  return std::string{kTemporaryPrefix} + to_hex(noise);
}

/// Whether `name` could have come from `temporary_name`.
inline bool is_temporary_name(std::string_view name) noexcept {
  return name.starts_with(kTemporaryPrefix) &&
         name.size() == kTemporaryPrefix.size() + 2 * kTemporaryNoiseBytes &&
         name.find_first_not_of(kHexDigits, kTemporaryPrefix.size()) == std::string_view::npos;
}

/// A file that appears at its path whole or not at all. It is written under a temporary name in
/// the same folder, which is removed unless it is committed.
class PendingFile {
 public:
  explicit PendingFile(std::string path, FileMode mode = 0666)
      : path_{std::move(path)},
        temporary_{join_path(parent_path(path_), temporary_name())},
        file_{system_call("create", path_,
                          [&] {
                            return ::open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                                          mode);
                          }),
              path_} {}

  PendingFile(PendingFile&& other) noexcept
      : path_{std::move(other.path_)},
        temporary_{std::exchange(other.temporary_, {})},
        file_{std::move(other.file_)},
        identity_{std::move(other.identity_)} {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  PendingFile& operator=(PendingFile&&) = delete;
  ~PendingFile() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  /// Open for reading and writing, also after a commit.
  [[nodiscard]] const File& file() const noexcept { return file_; }

  /// Gives up the descriptor. Call reopen() before any other use of file(), or a synced commit.
  void close() {
    identity_ = identity_of(file_);
    file_ = File{};
  }

  /// Opens the temporary file again, positioned at its end. Throws IoError if it is gone.
  void reopen() {
    File file = File{}.open_as(path_, temporary_, O_RDWR | O_NOFOLLOW);
    if (identity_of(file) != identity_) {
      throw IoError{"cannot write " + path_ + ", as its temporary file was replaced", ESTALE};
    }
    system_call("write", path_, [&] { return ::lseek(file.descriptor(), 0, SEEK_END); });
    file_ = std::move(file);
  }

  /// Replaces whatever is at the path, durably.
  void commit() {
    file_.sync();
    commit_unsynced();
    sync_folder(parent_path(path_));
  }

  /// Replaces whatever is at the path. For caches: a power cut may leave the file torn.
  void commit_unsynced() {
    system_call("write", path_, [&] { return ::rename(temporary_.c_str(), path_.c_str()); });
    temporary_.clear();
  }

  /// Like `commit`, but returns false and changes nothing if the path is taken.
  [[nodiscard]] bool commit_if_absent() {
    file_.sync();
    if (!commit_unsynced_if_absent()) return false;
    sync_folder(parent_path(path_));
    return true;
  }

  /// Like `commit_if_absent`, for a caller that syncs the file before and the folder after.
  [[nodiscard]] bool commit_unsynced_if_absent() {
    if (!rename_if_absent(temporary_, path_)) return false;
    temporary_.clear();
    return true;
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static Identity identity_of(const File& file) {
    const FileStatus status = file.status();
    return {status.st_dev, status.st_ino};
  }

  std::string path_;
  std::string temporary_;
  File file_;
  Identity identity_{};  // Of the file that was closed.
};

/// Replaces the file at `path` with `bytes`, atomically and durably.
inline void replace_file(const std::string& path, Block bytes, FileMode mode = 0666) {
  PendingFile pending{path, mode};
  pending.file().write(bytes);
  pending.commit();
}

/// Like `replace_file`, but a power cut may undo or damage it. For files that are only hints.
inline void replace_file_unsynced(const std::string& path, Block bytes) {
  PendingFile pending{path};
  pending.file().write(bytes);
  pending.commit_unsynced();
}

}  // namespace shardwell::detail
