#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail {

/// The cores that this process may run on.
inline std::size_t usable_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<std::size_t>(std::max(CPU_COUNT(&cores), 1));
}

/// Threads for one operation, started on first use. With a count of one there are none: each job
/// runs in the caller, so that the order of all I/O is fixed. The destructor waits for the jobs
/// that are running, and drops the others. Thread-safe.
///
/// Boost.Asio's thread_pool is not used because it hangs if a thread after its first cannot start.
class Workers : Pinned {
 public:
  explicit Workers(std::size_t count) : count_{count} {}

  ~Workers() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  [[nodiscard]] std::size_t count() const noexcept { return count_; }

  /// `job` must not throw. Throws std::system_error if the threads cannot be started.
  void run(std::function<void()> job) {
    if (count_ <= 1) return job();
    const std::lock_guard lock{mutex_};
    while (threads_.size() < count_)
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    jobs_.push_back(std::move(job));
    has_job_.notify_one();
  }

 private:
  void serve(const std::stop_token& stop) {
    for (;;) {
      std::unique_lock lock{mutex_};
      has_job_.wait(lock, stop, [this] { return !jobs_.empty(); });
      if (stop.stop_requested()) return;
      const std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
    }
  }

  std::size_t count_;
  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::jthread> threads_;  // Last, so that they stop before the rest is destroyed.
};

/// How many requests to keep in flight where each is a network round trip.
inline constexpr std::size_t kRequestsAtOnce = 16;

/// Runs `work(i)` for each i below `count`, on up to `threads` threads. The caller's is one of
/// them, so that a signal which it handles can end the loop. Each thread runs at least its first
/// item. After a failure no others are begun, and the failure is thrown once all threads have
/// stopped.
inline void parallel_for(std::size_t count, std::size_t threads,
                         const std::function<void(std::size_t)>& work) {
  threads = std::min(count, threads);
  std::atomic<std::size_t> next = threads;
  const auto run_from = [&](std::size_t first) {
    try {
      for (std::size_t i = first; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t first = 1; first < threads; ++first)
    others.push_back(std::async(std::launch::async, run_from, first));
  run_from(0);
  for (auto& other : others) other.get();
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
    consume_ready();
  }

  /// Consumes the results that are next in order and ready, and waits for none.
  void consume_ready() {
    while (!pending_.empty() &&
           pending_.front().wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
      consume_oldest();
    }
  }

  /// Whether every result has been consumed.
  [[nodiscard]] bool is_idle() const noexcept { return pending_.empty(); }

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
