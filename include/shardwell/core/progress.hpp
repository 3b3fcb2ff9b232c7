#pragma once

#include <atomic>
#include <cstdint>

#include "shardwell/core/error.hpp"

namespace shardwell {

/// Shared between a long operation and whoever watches it. Every method is safe from any thread,
/// and `cancel` from a signal handler too.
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

  /// Called by the operation at each safe point. Throws Cancelled once `cancel` has been called.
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

/// What all work that nobody watches reports to. Nothing may read or cancel it.
inline Progress& unwatched() noexcept {
  static Progress shared;
  return shared;
}

inline Progress& or_unwatched(Progress* progress) noexcept {
  return progress != nullptr ? *progress : unwatched();
}

}  // namespace detail
}  // namespace shardwell
