#pragma once

// The wall clock and the local time zone.

#include <time.h>  // NOLINT(modernize-deprecated-headers): clock_gettime is POSIX

#include <cstdint>
#include <ctime>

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

/// The calendar date and time of day at `time`, in the local time zone.
inline std::tm local_calendar(Time time) noexcept {
  std::tm local{};
  const std::time_t seconds = time.seconds;
  ::localtime_r(&seconds, &local);
  return local;
}

/// Makes `local_calendar` notice a change to the TZ variable.
inline void reload_time_zone() noexcept { ::tzset(); }

}  // namespace shardwell::detail
