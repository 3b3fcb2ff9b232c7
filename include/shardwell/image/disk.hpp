#pragma once

// The parts of a disk, as an image backup finds them.

#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell {

/// A range of bytes on a disk.
struct DiskRange {
  std::uint64_t offset = 0;
  std::uint64_t size_bytes = 0;

  /// The offset just past the range.
  [[nodiscard]] std::uint64_t end() const noexcept { return offset + size_bytes; }

  friend bool operator==(const DiskRange&, const DiskRange&) = default;
};

/// A partition, or all of a disk that has none.
struct DiskRegion : DiskRange {
  std::uint32_t partition = 0;  ///< As Linux numbers it, or zero for the whole disk.
  std::string content{};        ///< Such as "ext4", "fat32", "ntfs", "swap" or "unknown".
  std::uint64_t free_bytes = 0;
  std::string note{};  ///< Why it is stored whole; empty if its free space is skipped.
};

/// A partition of an image in a store, from `list_partitions`.
struct PartitionInfo : DiskRange {
  std::uint32_t number = 0;  ///< As Linux numbers it, or zero for the whole disk.
  std::string content{};     ///< Such as "ext4", "fat32", "ntfs", "lvm" or "unknown".
  bool readable = false;     ///< Whether a PartitionReader can open it.
  /// Why it cannot be opened or, if it can, why its files may be out of date.
  std::vector<std::string> notes{};
};

}  // namespace shardwell
