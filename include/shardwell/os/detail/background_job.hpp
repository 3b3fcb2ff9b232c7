#pragma once

// A job on a thread of its own, which its owner can abandon.

#include <chrono>
#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail {

/// Runs one job in the background. The destructor waits a second for it, and then leaves it
/// running, so the job must share the ownership of all that it uses. Thread-safe.
class BackgroundJob : Pinned {
 public:
  /// Whatever `job` throws is dropped. Throws std::system_error if the thread cannot be started.
  explicit BackgroundJob(std::function<void()> job) {
    std::packaged_task<void()> task{std::move(job)};
    ended_ = task.get_future();
    thread_ = std::thread{std::move(task)};
  }

  ~BackgroundJob() {
    if (thread_.get_id() != std::this_thread::get_id() && wait_for(1)) {
      thread_.join();
    } else {
      thread_.detach();
    }
  }

  /// Returns whether the job has ended, after waiting at most `seconds` for that.
  [[nodiscard]] bool wait_for(double seconds) const {
    return ended_.wait_for(std::chrono::duration<double>{seconds}) == std::future_status::ready;
  }

 private:
  std::shared_future<void> ended_;
  std::thread thread_;
};

}  // namespace shardwell::detail
