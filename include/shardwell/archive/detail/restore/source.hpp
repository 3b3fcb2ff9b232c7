#pragma once

// The tree that a restore reads: a snapshot's own, or a file system inside a disk image.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/detail/restore/batch.hpp"
#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/core/detail/divide_up.hpp"

namespace shardwell::detail {

/// The result of adding a file's data to batches.
struct QueuedData {
  std::optional<Failure> failure{};
  bool ends_in_hole = false;
  /// The parts of the file that cannot be restored, such as "the named stream 'x'".
  std::vector<std::string> omitted{};
};

/// A tree of files to restore. The `content` of its entries has the file's size, and means nothing
/// else to anyone but the source that gave it. Call it from one thread.
class RestoreSource : public Interface {
 public:
  /// The top of the tree, and what is known of the backup that made it.
  [[nodiscard]] virtual const SnapshotRoot& root() const = 0;

  /// Finds an entry, or throws NotFound.
  virtual Located locate(std::string_view path) = 0;

  /// The entries of a folder, with safe names that strictly ascend. If some cannot be read, the
  /// cursor gives the others and then throws.
  virtual Cursor<TreeEntry> children(const TreeEntry& folder) = 0;

  /// Adds the data of a regular file to the batch, in which its first part has been begun.
  virtual QueuedData queue_data(const std::shared_ptr<OutputFile>& file, RestoreQueue& queue,
                                Progress& progress) = 0;

  /// Whether `local`, which is of the entry's size, has the entry's bytes and holes.
  virtual bool matches(const TreeEntry& entry, const File& local, Progress& progress) = 0;
};

/// Whether `file` is zeros from `offset` to `end`, and each whole block in that range is a hole.
inline bool has_hole(const File& file, std::uint64_t offset, std::uint64_t end) {
  if (offset >= end) return true;
  const std::uint64_t block = std::max<std::uint64_t>(file.status().block_bytes(), 4096);
  while (offset < end) {
    const auto [start, stop] = next_data(file, offset, end);
    if (divide_up(start, block) * block + block <= stop) return false;
    Buffer bytes(stop - start);
    file.read_at(start, bytes);
    if (std::ranges::any_of(bytes, [](std::byte byte) { return byte != std::byte{0}; }))
      return false;
    offset = stop;
  }
  return true;
}

}  // namespace shardwell::detail
