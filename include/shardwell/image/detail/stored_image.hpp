#pragma once

// Loads a disk image, with its allocation map, from a snapshot.

#include <cstddef>
#include <string_view>

#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/image/detail/allocation_map.hpp"

namespace shardwell::detail {

/// A file of a snapshot, seen as a disk.
struct StoredImage {
  Extent content;
  RangeSet allocated;  ///< The whole file, unless the snapshot was taken as an image.
  /// A disk may be larger than its image, but any other file is whole only at its own size.
  bool is_disk = true;

  static StoredImage of(ChunkStore& store, const SnapshotRoot& snapshot, std::string_view path) {
    const Located found = locate(store, snapshot, path);
    if (found.entry.metadata.type != FileType::kFile) {
      throw InvalidArgument{(found.path.empty() ? "the top" : found.path) + " of " +
                            snapshot.describe() +
                            " is not a file. Name an image in it with --path"};
    }
    const Extent& content = found.entry.content;
    if (!snapshot.image) return {content, RangeSet::of({0, content.size}), false};
    if (snapshot.image->allocation_map.size > kMostMapBytes) {
      throw FormatError{"bad allocation map: it is too long"};
    }
    Buffer map;
    read_content(store, snapshot.image->allocation_map, 1, no_progress(),
                 [&](Block bytes) { append(map, bytes); });
    return {content, disk::decode_allocation_map(map, content.size)};
  }

  static constexpr std::size_t kMostMapBytes = std::size_t{1} << 30U;
};

}  // namespace shardwell::detail
