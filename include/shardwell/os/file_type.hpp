#pragma once

// The kinds of thing that a folder can hold.

#include <cstdint>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell {

/// The type of a file, as in stat(2). Snapshots store these numbers, so their order is fixed.
enum class FileType : std::uint8_t {
  kFile,
  kFolder,
  kSymlink,
  kFifo,
  kSocket,
  kCharDevice,
  kBlockDevice,
};

}  // namespace shardwell
