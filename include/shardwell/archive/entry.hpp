#pragma once

// The files and folders in a snapshot, as listings, searches and comparisons return them.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "shardwell/core/time.hpp"
#include "shardwell/os/file_type.hpp"

namespace shardwell {

/// All that a snapshot keeps of a file but its name and content.
struct Metadata {
  FileType type = FileType::kFile;
  std::uint32_t mode = 0;  ///< The twelve permission bits.
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  Time modified;
  std::string link_target;  ///< Where a symlink leads. Empty for other types.
  /// The numbers of a character or block device. Zero for other types.
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  /// Hard links to the same file share a number here. It is zero for a file with one name.
  std::uint64_t link_group = 0;
  /// Extended attributes, ACLs among them.
  std::map<std::string, std::string> attributes;

  friend bool operator==(const Metadata&, const Metadata&) = default;
};

/// A file, folder or other thing in a snapshot. Names are bytes, in no particular encoding.
struct Entry : Metadata {
  std::string path;              ///< From the top of the snapshot, which itself has the empty path.
  std::uint64_t size_bytes = 0;  ///< Zero unless it is a regular file.
};

/// A difference between two snapshots.
struct Change {
  /// kContent also covers a change of type or of a symlink's target. kMetadata means that only
  /// metadata differs.
  enum class Kind : std::uint8_t { kAdded, kRemoved, kContent, kMetadata };

  Kind kind = Kind::kAdded;
  Entry entry;  ///< As it is in the second snapshot; or, if removed, in the first.
};

/// An entry that a search found.
struct Match {
  std::string snapshot;  ///< The id of the snapshot that holds it.
  Entry entry;
  Time snapshot_time{};
};

/// An iterator over results. Each call returns the next item, or nothing after the last. It reads
/// the store as it goes, may outlive the Store that made it, and is for one thread at a time.
template <class Item>
using Cursor = std::function<std::optional<Item>()>;

}  // namespace shardwell
