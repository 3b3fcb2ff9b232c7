#pragma once

// The plain types that Volume takes and returns.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardwell/archive/entry.hpp"

namespace shardwell {

/// The number of a volume's state after one change. Versions count up from 1, with no gaps.
using Version = std::uint64_t;

/// Stands for whichever version is the newest.
inline constexpr Version kNewest = UINT64_MAX;

/// One line of a volume's log.
struct VersionInfo {
  /// The kind of change that made a version.
  enum class Action : std::uint8_t {
    kCreate,
    kWrite,
    kTruncate,
    kRename,
    kLink,  ///< A hard link was made.
    kRemove,
    kAttributes,
    kRevert,
    kWindow,  ///< The volume was created or deleted, or its window was lengthened.
    kExpire,  ///< gc dropped expired versions. It is dated just after the previous version.
    kAddLink,
    kRemoveLinks,
    kTagLinks,
  };

  Version version = 0;
  Time time;  ///< Always later than the previous version's, even if the clock went back.
  Action action = Action::kWrite;
  std::string path;
  std::string new_path;              ///< The destination of a rename, or a link's other end.
  std::uint64_t offset = 0;          ///< Where a write began.
  std::uint64_t size_bytes = 0;      ///< The bytes written, or the size after a truncation.
  Version to_version = 0;            ///< A revert's target, or the oldest that an expiry kept.
  std::uint64_t window_seconds = 0;  ///< The new window, for kWindow.
};

/// A file, folder, symlink or special file in a volume.
struct VolumeEntry : Entry {
  std::uint64_t inode = 0;  ///< A rename keeps this number, and hard links share it.
  std::uint64_t links = 0;  ///< The number of names that it has.
  Version changed = 0;      ///< The last version that changed it.
};

/// The argument of Volume::set_attributes. Attributes that are not given keep their values.
struct AttributeChange {
  std::optional<std::uint32_t> mode{};
  std::optional<std::uint32_t> uid{};
  std::optional<std::uint32_t> gid{};
  std::optional<Time> modified{};
  /// Extended attributes. One without a value is removed.
  std::map<std::string, std::optional<std::string>> attributes{};
};

/// What a commit does if another writer has changed the same bytes since its base version.
enum class OnConflict : std::uint8_t {
  kError,  ///< Throw Conflict, and change nothing.
  kForce,  ///< Overwrite the other writer's bytes.
  kRetry,  ///< Compute the change again from the newest version. Only `update` can.
};

/// A volume's name, its window, and the range of versions that it keeps.
struct VolumeInfo {
  std::string name;
  /// Each version is kept for at least this long after the next one replaced it.
  std::uint64_t window_seconds = 0;
  Version oldest = 0;
  Version newest = 0;
  /// Why the volume cannot be fully read or written, or empty if it is healthy. Only `list_volumes`
  /// sets it. The other fields of a damaged volume hold what could still be read.
  std::string damage{};
};

}  // namespace shardwell
