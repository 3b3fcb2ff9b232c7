#pragma once

#include <time.h>  // NOLINT(modernize-deprecated-headers): clock_gettime is POSIX

#include "shardwell/core/time.hpp"

namespace shardwell::detail {

inline Time to_time(const timespec& value) noexcept {
  return {value.tv_sec, static_cast<std::uint32_t>(value.tv_nsec)};
}

inline Time now() noexcept {
  timespec value{};
  ::clock_gettime(CLOCK_REALTIME, &value);
  return to_time(value);
}

}  // namespace shardwell::detail
