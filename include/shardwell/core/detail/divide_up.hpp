#pragma once

#include <cstdint>

namespace shardwell::detail {

/// How many units hold `count`. It cannot overflow, so stored numbers may be given.
constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t unit) noexcept {
  return count / unit + (count % unit == 0 ? 0 : 1);
}

}  // namespace shardwell::detail
