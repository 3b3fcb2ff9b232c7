#pragma once

// The clock for measuring code on a machine that other programs share.

#include <ctime>

namespace shardwell::detail {

/// Returns the CPU time that the calling thread has used, in seconds.
inline double thread_cpu_seconds() {
  std::timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) * 1e-9;
}

}  // namespace shardwell::detail
