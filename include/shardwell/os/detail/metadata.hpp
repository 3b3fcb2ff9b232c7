#pragma once

// Sets the owner, mode, extended attributes and times of a file.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>
#include <utility>

#include "shardwell/os/detail/xattrs.hpp"

namespace shardwell::detail {

/// Changes the metadata of an open file, or of a name in a folder. A restore carries on when a
/// change is refused, so each method returns an errno, or zero on success, and does not throw.
class MetadataSetter {
 public:
  /// As the `uid` of `set_owner`, leaves the user unchanged.
  static constexpr std::uint32_t kSameUser = UINT32_MAX;

  /// Acts on `file`, which the caller keeps open.
  explicit MetadataSetter(const File& file) : file_{&file} {}

  /// Acts on `name` in `folder`, which the caller keeps open. Only `set_mode` follows a symlink.
  MetadataSetter(const File& folder, std::string name) : file_{&folder}, name_{std::move(name)} {}

  int set_owner(std::uint32_t uid, std::uint32_t gid) const {
    return error_of(name_.empty() ? ::fchown(at(), uid, gid)
                                  : ::fchownat(at(), name_.c_str(), uid, gid, AT_SYMLINK_NOFOLLOW));
  }

  int set_mode(FileMode mode) const {
    return error_of(name_.empty() ? ::fchmod(at(), mode)
                                  : ::fchmodat(at(), name_.c_str(), mode, 0));
  }

  int set_xattr(const std::string& key, const std::string& value) const {
    if (name_.empty())
      return error_of(::fsetxattr(at(), key.c_str(), value.data(), value.size(), 0));
    const std::string path = path_through(*file_, name_);
    return error_of(::lsetxattr(path.c_str(), key.c_str(), value.data(), value.size(), 0));
  }

  int remove_xattr(const std::string& key) const {
    return error_of(name_.empty()
                        ? ::fremovexattr(at(), key.c_str())
                        : ::lremovexattr(path_through(*file_, name_).c_str(), key.c_str()));
  }

  int set_modified(Time time) const {
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {time.seconds, time.nanoseconds}}};
    return error_of(name_.empty()
                        ? ::futimens(at(), times.data())
                        : ::utimensat(at(), name_.c_str(), times.data(), AT_SYMLINK_NOFOLLOW));
  }

 private:
  static int error_of(int result) noexcept { return result == 0 ? 0 : errno; }
  [[nodiscard]] int at() const noexcept { return file_->descriptor(); }

  const File* file_;
  std::string name_;  // Empty if `file_` itself is meant.
};

/// Sets the access and modification times of `path` to the Unix epoch. Some file systems do not
/// allow that, so a failure is ignored.
inline void clear_file_times(const std::string& path) noexcept {
  const std::array<timespec, 2> epoch{};
  ::utimensat(AT_FDCWD, path.c_str(), epoch.data(), 0);
}

}  // namespace shardwell::detail
