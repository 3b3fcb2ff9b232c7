#pragma once

// Integer division that rounds up.

#include <cstdint>

namespace shardwell::detail {

/// Returns `count / unit`, rounded up. It cannot overflow, so `count` may be an untrusted number.
constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t unit) noexcept {
  return count / unit + (count % unit == 0 ? 0 : 1);
}

}  // namespace shardwell::detail
