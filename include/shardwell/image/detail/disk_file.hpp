#pragma once

// A raw image or a block device, open for reading or writing.

#include <cstdint>
#include <optional>
#include <string>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/image/detail/layout.hpp"
#include "shardwell/os/detail/block_device.hpp"

namespace shardwell::detail::disk {

/// Reads are thread-safe. The size is measured once, when the disk is opened.
class DiskFile : Pinned {
 public:
  /// Opens an existing disk. With `for_writing`, the kernel refuses a block device that anything
  /// else has claimed.
  explicit DiskFile(const std::string& path, bool for_writing = false)
      : file_{open(path, for_writing)}, size_bytes_{capacity_of(file_)} {}

  static void check_kind(const std::string& path, const FileStatus& status) {
    if (!status.is_file() && !status.is_block_device()) {
      throw InvalidArgument{path + " is not a disk: it is neither a file nor a block device"};
    }
  }

  [[nodiscard]] const File& file() const noexcept { return file_; }
  [[nodiscard]] std::uint64_t size_bytes() const noexcept { return size_bytes_; }
  [[nodiscard]] DiskRange whole() const noexcept { return {0, size_bytes_}; }
  [[nodiscard]] const ReadAt& reader() const noexcept { return read_; }

  void resize(std::uint64_t size) { file_.resize(size_bytes_ = size); }

  /// The ranges that are not holes: all of a block device, or the data of a sparse file.
  [[nodiscard]] RangeSet present() const {
    if (file_.status().is_block_device()) return RangeSet::of(whole());
    RangeSet found;
    for (std::uint64_t offset = 0; offset < size_bytes_;) {
      const auto [start, end] = next_data(file_, offset, size_bytes_);
      found.append({start, end - start});
      offset = end;
    }
    return found;
  }

  /// Throws if this holds a virtual disk that is not raw.
  void require_raw() const {
    const char* format = container_format({read_, whole()});
    if (format == nullptr) return;
    const std::string& path = file_.path();
    throw Error{path + " is a " + format + " file, not a raw image. Get at the disk in it with:\n" +
                "  qemu-img convert -O raw " + path + " disk.raw\n" +
                "and use disk.raw. To take the file as it is, leave out --image"};
  }

  /// Reads the partition table and the file systems to find what is allocated. `progress` can
  /// cancel it.
  [[nodiscard]] Layout layout(Progress& progress) const {
    const ReadAt read = [&](std::uint64_t offset, MutableBlock out) {
      progress.advance();
      read_(offset, out);
    };
    return read_layout(read, size_bytes_, sector_bytes_of(file_));
  }

 private:
  static File open(const std::string& path, bool for_writing) {
    const std::optional<FileStatus> status = status_of(path);
    if (!status) throw NotFound{"cannot use '" + path + "' as a disk: it does not exist"};
    check_kind(path, *status);
    return open_disk(path, *status, for_writing);
  }

  File file_;
  std::uint64_t size_bytes_;
  ReadAt read_ = [this](std::uint64_t offset, MutableBlock out) { file_.read_at(offset, out); };
};

}  // namespace shardwell::detail::disk
