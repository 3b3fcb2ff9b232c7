#pragma once

// The wall clock, a steady one, the local time zone, and a thread's CPU clock.

#include <time.h>  // NOLINT(modernize-deprecated-headers): clock_gettime is POSIX

#include <chrono>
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

/// A time in seconds, from a clock that is never set back.
inline double steady_seconds() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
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

/// Returns the CPU time that the calling thread has used, in seconds.
inline double thread_cpu_seconds() {
  std::timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) * 1e-9;
}

}  // namespace shardwell::detail
