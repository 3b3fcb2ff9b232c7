#pragma once

// One attempt at a request to a remote device: how it fails, and how it is stopped.

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell::detail {

/// The message of `error` without the description of its errno, to build another message from.
inline std::string cause_of(const IoError& error) {
  const std::string_view whole = error.what();
  const std::string ending = ": " + std::generic_category().message(error.number());
  return std::string{whole.substr(0, whole.size() - ending.size())};
}

/// A failure after which another attempt may succeed. A failed write may have taken effect anyway.
class TransientError : public IoError {
 public:
  using IoError::IoError;
};

/// The longest that a request may wait between two calls of Watch::check.
inline constexpr std::chrono::milliseconds kWatchInterval{25};
inline constexpr double kWatchSeconds = std::chrono::duration<double>{kWatchInterval}.count();

/// Decides for how long an attempt may go on.
class Watch : public Interface {
 public:
  /// Throws if the attempt has timed out or is cancelled. The attempt must then end at once, and
  /// let the exception pass.
  virtual void check() = 0;
};

/// Makes one attempt, and calls `watch.check()` while it waits. It throws TransientError if another
/// attempt may succeed. Any other Error, apart from Cancelled, counts as the device's answer.
using Request = std::function<void(Watch& watch)>;

/// The time that a polling loop has waited. A long gap between two polls means that the process was
/// suspended, and is left out so that devices do not time out when it resumes.
class WaitedTime {
 public:
  double seconds() {
    const double before = std::exchange(polled_at_, steady_seconds());
    total_ += std::min(polled_at_ - before, 4 * kWatchSeconds);
    return total_;
  }

 private:
  double polled_at_ = steady_seconds();
  double total_ = 0;
};

}  // namespace shardwell::detail
