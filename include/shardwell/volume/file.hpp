#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "shardwell/volume/volume.hpp"

namespace shardwell {

namespace detail {
class OpenVolumeFile;
template <class Value>
class PerProcess;
}  // namespace detail

/// When the writes to a VolumeFile become a version, which others can see and a crash cannot undo.
enum class Publish : std::uint8_t {
  kEachWrite,  ///< Before each returns. Reads see what others have written.
  kOnFlush,    ///< Together, at `flush`. Reads see the version at the last flush, and own writes.
};

struct VolumeFileOptions {
  Publish publish = Publish::kOnFlush;
  /// A write's base is the version that this file last read or made.
  OnConflict on_conflict = OnConflict::kError;
  Version at = kNewest;  ///< Any other makes the file read-only.
};

/// An open regular file of a volume. It follows renames, and is for one thread at a time. Copies
/// are the same open file. Destroying the last flushes it, as does the program's exit; a failure
/// then goes to standard error. The child of a fork may use it if it held nothing back.
class VolumeFile {
 public:
  /// More than this is not held back, whatever the options say.
  static constexpr std::size_t kMostUnpublishedBytes = std::size_t{64} << 20U;

  VolumeFile(const Volume& volume, std::string_view path, const VolumeFileOptions& options = {});

  /// The version that it last read or made.
  [[nodiscard]] Version version() const;
  [[nodiscard]] std::uint64_t inode() const;
  [[nodiscard]] bool has_unpublished() const;

  /// Gives the path that the log is to show for later writes.
  void renamed(std::string_view path);

  std::uint64_t size_bytes();

  /// Returns how much of `out` it filled: all, unless the file ends first.
  std::size_t read(std::uint64_t offset, MutableBlock out);

  /// Without an offset, it goes to wherever the file ends when it is published.
  void write(std::optional<std::uint64_t> offset, Block bytes);

  void truncate(std::uint64_t size_bytes);

  /// Publishes what is held back, as one version. After a Conflict, that is dropped, and the file
  /// is at the newest version. After any other error, it can be flushed again.
  Version flush();

 private:
  std::shared_ptr<detail::PerProcess<detail::OpenVolumeFile>> open_;
};

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/volume_file.hpp"
#endif
