#pragma once

// Progress reporting and cancellation for long operations.

#include <atomic>
#include <cstdint>

#include "shardwell/core/error.hpp"

namespace shardwell {

/// Lets a caller watch and cancel a long operation. Every method is safe from any thread, and
/// `cancel` is also safe in a signal handler.
class Progress {
 public:
  /// Units of work finished: bytes, unless the operation says otherwise.
  [[nodiscard]] std::uint64_t done() const noexcept { return done_; }

  /// Units of work known of so far, or zero if the operation cannot tell.
  [[nodiscard]] std::uint64_t total() const noexcept { return total_; }

  /// Makes the operation throw Cancelled at its next safe point.
  void cancel() noexcept { cancelled_ = true; }

  /// Called by the operation when it learns of more work.
  void expect(std::uint64_t units) noexcept { total_ += units; }

  /// Called by the operation at each point where it can safely stop, with the units that it has
  /// just finished. Throws Cancelled once `cancel` has been called.
  void advance(std::uint64_t units = 0) {
    if (units != 0) done_ += units;
    if (cancelled_) throw Cancelled{};
  }

 private:
  std::atomic<std::uint64_t> done_{0};
  std::atomic<std::uint64_t> total_{0};
  std::atomic<bool> cancelled_{false};
};

namespace detail {

/// The Progress shared by all operations whose caller gave none. It must never be read or
/// cancelled.
inline Progress& no_progress() noexcept {
  static Progress shared;
  return shared;
}

inline Progress& or_no_progress(Progress* progress) noexcept {
  return progress != nullptr ? *progress : no_progress();
}

}  // namespace detail
}  // namespace shardwell
