#pragma once

// The time-outs, retries and outage detection of every remote device, in C++ or in Python.

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/device/detail/reachability.hpp"
#include "shardwell/device/detail/request.hpp"
#include "shardwell/os/detail/background_job.hpp"

namespace shardwell::detail {

struct RunnerOptions {
  /// A small read, which tells whether the device answers. It runs on another thread and may
  /// outlive the runner, so it must own what it uses.
  Request probe;
  /// The time without any answer after which the device counts as down.
  double timeout_seconds = 20;
  /// The most requests in flight. Further callers wait.
  std::size_t parallel = 1;
  /// Called on the caller's thread before each attempt and while it waits. It may throw to end the
  /// call.
  std::function<void()> check_cancelled{};
};

/// Runs the requests of one device, and repeats those that throw TransientError.
///
/// A device that gives no answer for the time-out is marked down. Requests then fail within about a
/// second, while a probe checks in the background whether it is back. Thread-safe, but the child of
/// a fork needs a runner of its own.
class RequestRunner : Pinned {
 public:
  explicit RequestRunner(RunnerOptions options) : options_{std::move(options)} {}
  ~RequestRunner() { shared_->is_closed = true; }

  /// Runs `request` on this thread, with exponential backoff between attempts. `size_bytes` is
  /// about how much it transfers, and extends its time-out.
  void run(const Request& request, std::uint64_t size_bytes = 0) {
    const Slot slot{*this};
    require_up();
    const double start = steady_seconds();
    for (int attempt = 1;; ++attempt) {
      check_cancelled();
      try {
        Deadline deadline{*this, size_bytes};
        return try_once(request, deadline, shared_->device);
      } catch (const TransientError& error) {
        Reachability& device = shared_->device;
        const bool is_late = steady_seconds() - start > options_.timeout_seconds;
        // A device that has never answered is more likely misconfigured than busy.
        if (device.outage() || (attempt >= kLeastAttempts && (is_late || device.answers() == 0))) {
          device.mark_down(error);
          throw;
        }
      }
      back_off(attempt);
    }
  }

  /// Like `run`, for a request that returns how many bytes it read. Its latency counts towards
  /// `lag_seconds`.
  void read(const std::function<std::size_t(Watch&)>& request, std::uint64_t size_bytes) {
    run(
        [&](Watch& watch) {
          const double start = steady_seconds();
          const std::size_t read_bytes = request(watch);
          shared_->device.note_read(steady_seconds() - start, read_bytes);
        },
        size_bytes);
  }

  /// Implements Device::lag_seconds.
  [[nodiscard]] double lag_seconds() const {
    return shared_->device.lag_seconds(options_.timeout_seconds);
  }

 private:
  static constexpr int kLeastAttempts = 3;
  static constexpr double kFirstBackoffSeconds = 0.2;
  static constexpr double kLongestBackoffSeconds = 5;
  static constexpr double kSlowestBytesPerSecond = 8192;
  static constexpr double kProbeSeconds = 1;
  static constexpr int kStepsPerTimeout = 4;

  /// What a probe shares with the runner.
  struct Shared {
    Reachability device;
    std::atomic<bool> is_closed = false;
  };

  struct Probe {
    std::shared_ptr<BackgroundJob> job;
    double started_at = 0;
  };

  /// Holds one of the `parallel` places.
  class Slot : Pinned {
   public:
    explicit Slot(RequestRunner& runner) : runner_{&runner} {
      while (!try_take()) runner.check_cancelled();
    }
    ~Slot() {
      const std::lock_guard lock{runner_->slots_mutex_};
      --runner_->in_flight_;
      runner_->slot_freed_.notify_one();
    }

   private:
    bool try_take() {
      std::unique_lock lock{runner_->slots_mutex_};
      const bool is_free = runner_->slot_freed_.wait_for(
          lock, kWatchInterval, [&] { return runner_->in_flight_ < runner_->options_.parallel; });
      if (is_free) ++runner_->in_flight_;
      return is_free;
    }

    RequestRunner* runner_;
  };

  /// Watches one attempt. While that takes long, it probes, to tell a long transfer from a dead
  /// device.
  class Deadline final : public Watch {
   public:
    Deadline(RequestRunner& runner, std::uint64_t size_bytes)
        : runner_{&runner},
          step_seconds_{runner.options_.timeout_seconds / kStepsPerTimeout},
          limit_seconds_{runner.options_.timeout_seconds +
                         static_cast<double>(size_bytes) / kSlowestBytesPerSecond},
          answers_{runner.shared_->device.answers()} {}

    void check() override {
      runner_->check_cancelled();
      if (waited_.seconds() < (steps_ + 1) * step_seconds_) return;
      ++steps_;
      Reachability& device = runner_->shared_->device;
      const std::uint64_t before = std::exchange(answers_, device.answers());
      silent_steps_ = before == answers_ ? silent_steps_ + 1 : 1;
      if (silent_steps_ >= kStepsPerTimeout) {
        device.mark_down(late());
        throw late();
      }
      if (steps_ * step_seconds_ > limit_seconds_) throw late();
      runner_->start_probe();
    }

   private:
    [[nodiscard]] TransientError late() const {
      std::ostringstream text;
      text << "no answer in " << steps_ * step_seconds_ << " s";
      return {text.str(), ETIMEDOUT};
    }

    RequestRunner* runner_;
    double step_seconds_;
    double limit_seconds_;
    std::uint64_t answers_;
    WaitedTime waited_;
    int steps_ = 0;
    int silent_steps_ = 0;
  };

  /// Ends a probe that has hung, so that another can start, or whose runner is gone.
  class ProbeDeadline final : public Watch {
   public:
    ProbeDeadline(const Shared& shared, double limit_seconds)
        : shared_{&shared}, limit_seconds_{limit_seconds} {}

    void check() override {
      if (shared_->is_closed || waited_.seconds() > limit_seconds_) throw Cancelled{};
    }

   private:
    const Shared* shared_;
    double limit_seconds_;
    WaitedTime waited_;
  };

  /// Makes one attempt, and notes whether the device answered it.
  static void try_once(const Request& request, Watch& watch, Reachability& device) {
    try {
      request(watch);
    } catch (const TransientError&) {
      throw;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      device.note_answer();
      throw;
    }
    device.note_answer();
  }

  void check_cancelled() const {
    if (options_.check_cancelled) options_.check_cancelled();
  }

  /// Sleeps for a random time, so that clients which failed together do not return together.
  void back_off(int attempt) const {
    const double longest =
        std::min(std::ldexp(kFirstBackoffSeconds, attempt - 1), kLongestBackoffSeconds);
    std::random_device random;
    const double end =
        steady_seconds() + std::uniform_real_distribution{longest / 2, longest}(random);
    while (steady_seconds() < end) {
      std::this_thread::sleep_for(kWatchInterval);
      check_cancelled();
    }
  }

  /// Starts a probe unless one is running or, in an outage, has just failed. Returns the latest.
  Probe start_probe() {
    std::shared_ptr<BackgroundJob> replaced;  // Joined after the lock is released.
    const std::lock_guard lock{probe_mutex_};
    const bool is_recent = steady_seconds() - probe_.started_at <= kProbeSeconds;
    if (probe_.job && (!probe_.job->wait_for(0) || (is_recent && shared_->device.outage())))
      return probe_;
    const double limit_seconds = std::max(options_.timeout_seconds, 4 * kProbeSeconds);
    auto job = [shared = shared_, request = options_.probe, limit_seconds] {
      ProbeDeadline deadline{*shared, limit_seconds};
      try_once(request, deadline, shared->device);
    };
    replaced = probe_.job;
    probe_ = {std::make_shared<BackgroundJob>(std::move(job)), steady_seconds()};
    return probe_;
  }

  /// Throws the cause of an outage, unless a probe finds at once that it is over.
  void require_up() {
    if (!shared_->device.outage()) return;
    const Probe probe = start_probe();
    while (steady_seconds() < probe.started_at + kProbeSeconds &&
           !probe.job->wait_for(kWatchSeconds)) {
      check_cancelled();
    }
    if (const auto cause = shared_->device.outage()) throw TransientError{*cause};
  }

  RunnerOptions options_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();

  std::mutex slots_mutex_;
  std::condition_variable slot_freed_;
  std::size_t in_flight_ = 0;

  std::mutex probe_mutex_;
  Probe probe_;
};

}  // namespace shardwell::detail
