#pragma once

// The options of opening and changing a volume and its files.

#include <cstdint>
#include <optional>

#include "shardwell/volume/version.hpp"

namespace shardwell {

/// The options of opening or creating a Volume.
struct VolumeOptions {
  /// How long a version is kept after the next one replaces it. For a new volume the default is 30
  /// days. An existing volume's window can be lengthened this way, but a shorter one is refused.
  std::optional<std::uint64_t> window_seconds{};
  bool create = true;  ///< If false, opening a volume that does not exist throws NotFound.
};

/// The version that a change was computed from, and what to do if its bytes have changed since.
struct Basis {
  Version version = kNewest;  ///< The default turns the check for conflicts off.
  OnConflict on_conflict = OnConflict::kError;
};

/// When the writes to a VolumeFile become a version, which other readers can see and a crash cannot
/// undo.
enum class Publish : std::uint8_t {
  kEachWrite,  ///< Before each write returns. Reads see other writers' changes.
  kOnFlush,    ///< Together, at `flush`. Reads see the last flush's version plus own writes.
};

/// The options of opening a VolumeFile.
struct VolumeFileOptions {
  Publish publish = Publish::kOnFlush;
  /// What to do if another writer has changed the same bytes since the version that this file last
  /// read or committed. kRetry is refused.
  OnConflict on_conflict = OnConflict::kError;
  Version at = kNewest;  ///< The version to open. Any but kNewest makes the file read-only.
};

}  // namespace shardwell
