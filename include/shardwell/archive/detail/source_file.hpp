#pragma once

// Reading one file of a source to its true end, and judging whether its times can stand for it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardwell/archive/detail/file_cache.hpp"
#include "shardwell/archive/detail/source.hpp"
#include "shardwell/os/detail/file_system.hpp"

namespace shardwell::detail {

inline std::string torn_message(const File& file) {
  return file.path() + " changed while it was read, so its copy may be torn";
}

inline std::string endless_message(const File& file) {
  return file.path() +
         " goes on far past its stated size, and was cut short. Name it, or exclude it";
}

/// Where to stop reading a file that has reached its stated size. Files in /proc and on some FUSE
/// file systems state too little, so one whose stamp has not moved is read on to its end. A few
/// have no end worth waiting for, and so only a file that was named has no limit.
inline std::uint64_t reading_limit(const Found& found, const File& file) {
  constexpr std::uint64_t kMostUnstatedBytes = std::uint64_t{256} << 20U;
  const Stamp stamp = Stamp::of(found.status);
  if (Stamp::of(file.status()) != stamp) return stamp.size_bytes;
  return found.is_named ? INT64_MAX : stamp.size_bytes + kMostUnstatedBytes;
}

/// Decides which files the next backup may take as unchanged if their stamps are.
class StampJudge {
 public:
  /// Learns from anything that the walk meets whether its file system has change times of its own.
  void observe(const FileStatus& status) {
    if (status.changed() != status.modified()) known_[status.file_system()].has_both = true;
  }

  /// Whether any write to `file` from now on is sure to change its stamp. Ask before reading it.
  bool will_show_changes(const File& file, const FileStatus& status) {
    FileSystem& system = known_[status.file_system()];
    if (!system.times) system.times = change_times_of(file);
    if (system.times == ChangeTimes::kNotKept) return false;
    if (system.times == ChangeTimes::kUnknown && !system.has_both) return false;
    const Stamp stamp = Stamp::of(status);
    const Time present = now();
    if (!stamp.is_settled_at(present)) return false;
    // Writes through a mapping set the times only when they dirty a clean page.
    const bool is_written_back = system.times != ChangeTimes::kKeptInMemory &&
                                 stamp.changed.seconds < present.seconds - kWritebackSeconds;
    return is_written_back || has_no_writer(file);
  }

 private:
  /// Linux writes a dirty page back after 30 seconds by default, and laptops after ten minutes.
  static constexpr std::int64_t kWritebackSeconds = 3600;

  struct FileSystem {
    std::optional<ChangeTimes> times;
    bool has_both = false;  ///< Something in it has a change time other than its modification time.
  };

  std::map<DeviceNumber, FileSystem> known_;
};

}  // namespace shardwell::detail
