#pragma once

// The vocabulary of volumes.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardwell/archive/entry.hpp"

namespace shardwell {

/// The state of a volume after one change. They count up from 1, with no gaps.
using Version = std::uint64_t;

/// Stands for whichever version is the newest.
inline constexpr Version kNewest = UINT64_MAX;

/// One line of a volume's log.
struct VersionInfo {
  enum class Action : std::uint8_t {
    kCreate,
    kWrite,
    kTruncate,
    kRename,
    kLink,
    kRemove,
    kAttributes,
    kRevert,
    kWindow,  ///< The volume was made or deleted, or its window was lengthened.
    kExpire,  ///< gc dropped versions that had left the window. Its time follows the last.
  };

  Version version = 0;
  Time time;  ///< Later than that of the version before, whatever the clocks did.
  Action action = Action::kWrite;
  std::string path;
  std::string new_path;              ///< Of a rename or a link.
  std::uint64_t offset = 0;          ///< Where a write began.
  std::uint64_t size_bytes = 0;      ///< Of a write; or of the file after a truncation.
  Version to_version = 0;            ///< That a revert went to; or the oldest that an expiry kept.
  std::uint64_t window_seconds = 0;  ///< The new window.
};

/// A file, folder or other thing in a volume.
struct VolumeEntry : Entry {
  std::uint64_t inode = 0;  ///< It follows renames, and hard links share it.
  std::uint64_t links = 0;
  Version changed = 0;  ///< The last version that changed it.
};

/// A change of attributes. What is not given stays.
struct AttributeChange {
  std::optional<std::uint32_t> mode{};
  std::optional<std::uint32_t> uid{};
  std::optional<std::uint32_t> gid{};
  std::optional<Time> modified{};
  /// Extended attributes. One without a value is removed.
  std::map<std::string, std::optional<std::string>> attributes{};
};

/// What happens to a commit when another has changed the same bytes since its base version.
enum class OnConflict : std::uint8_t {
  kError,  ///< Throw Conflict, and change nothing.
  kForce,  ///< Write over them.
  kRetry,  ///< Compute the change again from the newest version. Only `update` can.
};

struct VolumeInfo {
  std::string name;
  /// Each version is kept for at least this long after the next one replaced it.
  std::uint64_t window_seconds = 0;
  Version oldest = 0;
  Version newest = 0;
  /// From `list_volumes`: why it cannot be read or written as it is now. The rest is then what is
  /// still known.
  std::string damage{};
};

}  // namespace shardwell
