#pragma once

// VolumeFile, which reads and writes one file of a volume as a file handle does.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "shardwell/volume/options.hpp"
#include "shardwell/volume/volume.hpp"

namespace shardwell {

namespace detail {
class OpenVolumeFile;
template <class Value>
class PerProcess;
}  // namespace detail

/// An open regular file of a volume. It refers to the inode, so it stays valid if the file is
/// renamed. Use it from one thread at a time.
///
/// Copies share one open file. Buffered writes are flushed when the last copy is destroyed or the
/// program exits; a failure is then printed to standard error. The child of a fork may use the file
/// if no writes were buffered at the fork.
class VolumeFile {
 public:
  /// Buffered writes are published as soon as they reach this size, even with Publish::kOnFlush.
  static constexpr std::size_t kMostUnpublishedBytes = std::size_t{64} << 20U;

  /// Opens an existing file. Throws NotFound if nothing is at `path`, and IoError if it is not a
  /// regular file.
  VolumeFile(const Volume& volume, std::string_view path, const VolumeFileOptions& options = {});

  /// The version that this file last read or committed.
  [[nodiscard]] Version version() const;
  /// The file's number, as in VolumeEntry::inode.
  [[nodiscard]] std::uint64_t inode() const;
  /// Whether there are buffered writes for `flush` to publish.
  [[nodiscard]] bool has_unpublished() const;

  /// Sets the path that the log shows for later writes. It does not rename the file.
  void renamed(std::string_view path);

  /// The size of the file, including the effect of buffered writes.
  std::uint64_t size_bytes();

  /// Reads from `offset` into `out`, and returns the number of bytes read. That is less than the
  /// size of `out` only at the end of the file.
  std::size_t read(std::uint64_t offset, MutableBlock out);

  /// Writes `bytes` at `offset`. Without an offset, they are appended to the file as it is when the
  /// write is published. Throws IoError if the file is read-only and, if it publishes, what `flush`
  /// throws.
  void write(std::optional<std::uint64_t> offset, Block bytes);

  /// Cuts the file to `size_bytes`, or extends it with zeros. It is buffered as a write is.
  void truncate(std::uint64_t size_bytes);

  /// Publishes the buffered writes as one version, and returns `version()`. If it throws Conflict,
  /// the writes are discarded and the file moves to the newest version. After any other error they
  /// are kept, and `flush` can be called again.
  Version flush();

 private:
  std::shared_ptr<detail::PerProcess<detail::OpenVolumeFile>> open_;
};

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/volume_file.hpp"
#endif
