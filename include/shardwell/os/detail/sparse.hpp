#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// The start and end of the next range that is not a hole, from `offset` on and before `size`. At
/// the end, it is empty. Where holes cannot be found, there are none.
inline std::pair<std::uint64_t, std::uint64_t> next_data(const File& file, std::uint64_t offset,
                                                         std::uint64_t size) {
  const off_t start = ::lseek(file.descriptor(), static_cast<off_t>(offset), SEEK_DATA);
  if (start < 0) return {errno == ENXIO ? size : offset, size};
  const off_t end = ::lseek(file.descriptor(), start, SEEK_HOLE);
  return {std::min(static_cast<std::uint64_t>(start), size),
          end <= start ? size : std::min(static_cast<std::uint64_t>(end), size)};
}

}  // namespace shardwell::detail
