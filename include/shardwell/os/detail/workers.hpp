#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail {

/// The cores that this process may run on.
inline std::size_t usable_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<std::size_t>(std::max(CPU_COUNT(&cores), 1));
}

/// Threads for one operation, started on first use. With a count of one there are none: each job
/// runs in the caller, so that the order of all I/O is fixed. Thread-safe.
class Workers {
 public:
  explicit Workers(std::size_t count) : count_{count} {}

  [[nodiscard]] std::size_t count() const noexcept { return count_; }

  void run(std::function<void()> job) {
    if (count_ <= 1) return job();
    std::call_once(started_, [this] { pool_.emplace(count_); });
    boost::asio::post(*pool_, std::move(job));
  }

  /// Waits for every job. No more may be run afterwards.
  void join() {
    if (pool_) pool_->join();
  }

 private:
  std::size_t count_;
  std::once_flag started_;
  std::optional<boost::asio::thread_pool> pool_;
};

/// How many requests to keep in flight where each is a network round trip.
inline constexpr std::size_t kRequestsAtOnce = 16;

/// Runs `work(i)` for each i below `count`, on up to `threads` threads; with one, in order on the
/// caller's. Each thread runs at least its first item. After a failure no others are begun, and the
/// failure is thrown once all threads have stopped.
inline void parallel_for(std::size_t count, std::size_t threads,
                         const std::function<void(std::size_t)>& work) {
  std::vector<std::exception_ptr> failures(std::min(count, threads));
  std::atomic<std::size_t> next = failures.size();
  Workers workers{failures.size()};
  for (std::size_t first = 0; first < failures.size(); ++first) {
    workers.run([&, first] {
      try {
        for (std::size_t i = first; i < count; i = next++) work(i);
      } catch (...) {
        next = count;
        failures[first] = std::current_exception();
      }
    });
  }
  workers.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

/// One stage of a pipeline: jobs run in parallel, and their results reach `consume` on the
/// submitting thread in the order of submission. A job's exception is thrown there instead.
/// Declare a Stage after everything that its jobs use, as its destructor waits for them.
template <class Result>
class Stage : Pinned {
 public:
  /// At most `limit` jobs are unconsumed at once, which bounds the stage's memory.
  Stage(Workers& workers, std::size_t limit, std::function<void(Result)> consume)
      : workers_{&workers}, limit_{limit}, consume_{std::move(consume)} {}
  ~Stage() {
    for (const auto& result : pending_) result.wait();
  }

  template <class Job>
  void submit(Job job) {
    while (pending_.size() >= limit_) consume_oldest();
    auto task = std::make_shared<std::packaged_task<Result()>>(std::move(job));
    auto result = task->get_future();
    workers_->run([task] { (*task)(); });
    pending_.push_back(std::move(result));
    while (!pending_.empty() &&
           pending_.front().wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
      consume_oldest();
    }
  }

  /// Waits for every job and consumes its result.
  void drain() {
    while (!pending_.empty()) consume_oldest();
  }

 private:
  void consume_oldest() {
    auto result = std::move(pending_.front());
    pending_.pop_front();
    consume_(result.get());
  }

  Workers* workers_;
  std::size_t limit_;
  std::function<void(Result)> consume_;
  std::deque<std::future<Result>> pending_;
};

}  // namespace shardwell::detail
