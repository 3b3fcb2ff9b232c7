#pragma once

// The options of opening and changing a volume.

#include <cstdint>
#include <optional>

#include "shardwell/volume/version.hpp"

namespace shardwell {

struct VolumeOptions {
  /// How long a version is kept after the next replaces it. For a new volume the default is 30
  /// days. For one that exists this lengthens it; a shorter one is refused.
  std::optional<std::uint64_t> window_seconds{};
  bool create = true;  ///< If not, an absent volume is NotFound.
};

/// The version that a change was computed from, and what to do if its bytes have changed since.
struct Basis {
  Version version = kNewest;  ///< By default none, and then there is no conflict.
  OnConflict on_conflict = OnConflict::kError;
};

}  // namespace shardwell
