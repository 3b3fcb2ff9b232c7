#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <mutex>

namespace shardwell::detail {

/// Counts the reads that a backing has refused. The code that reads chunks takes such a failure for
/// a lost chunk, and caches that verdict for all threads. So an operation notes `settled()` when it
/// starts, and calls `rethrow_after` before it reports a loss. Thread-safe.
class ReadFailures {
 public:
  /// Records the exception that is being handled.
  void add_current() {
    const std::lock_guard lock{mutex_};
    latest_ = std::current_exception();
    ++count_;
  }

  /// Runs `clear_caches`, after which no failure so far can affect a new operation.
  template <class Clear>
  void settle(const Clear& clear_caches) {
    std::unique_lock lock{mutex_};
    const std::uint64_t before = count_;
    lock.unlock();
    clear_caches();
    lock.lock();
    settled_ = std::max(settled_, before);
  }

  /// The number of failures that no cache remembers.
  [[nodiscard]] std::uint64_t settled() const {
    const std::lock_guard lock{mutex_};
    return settled_;
  }

  /// Throws the latest failure, if there have been more than `count`.
  void rethrow_after(std::uint64_t count) const {
    const std::lock_guard lock{mutex_};
    if (count_ > count) std::rethrow_exception(latest_);
  }

 private:
  mutable std::mutex mutex_;
  std::exception_ptr latest_;
  std::uint64_t count_ = 0;
  std::uint64_t settled_ = 0;
};

}  // namespace shardwell::detail
