#pragma once

// Finds the fastest contender on a machine whose speed drifts and jumps.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <ctime>
#include <functional>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/tune/detail/contest.hpp"

namespace shardwell::tune::detail {

/// Seconds since some fixed moment.
using Clock = std::function<double()>;

inline double wall_seconds() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

inline double thread_seconds() {
  std::timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// This thread's CPU time, which leaves out other programs, unless it moves only in coarse ticks.
inline Clock finest_clock() {
  const double first = thread_seconds();
  return thread_seconds() > first ? thread_seconds : wall_seconds;
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Times the contenders in rounds, in a new order each time, and rates each by its speed over the
/// default's in the same round, which cancels drift. Those that fall behind drop out, so that the
/// time goes to the close calls.
class Race {
 public:
  /// `trials` has one trial for each contender.
  Race(std::span<const Contender> contenders, std::vector<Trial> trials, Clock clock)
      : clock_{std::move(clock)} {
    for (std::size_t i = 0; i < trials.size(); ++i) {
      lanes_.push_back({std::move(trials[i]), contenders[i].eligible});
      running_.push_back(i);
    }
  }

  /// Runs the least number of rounds, then more until `out_of_time()` or the result is settled.
  void run(const std::function<bool()>& out_of_time, Progress& progress) {
    for (Lane& lane : lanes_) calibrate(lane);
    std::minstd_rand random;
    for (std::size_t round = 1; round <= kMostRounds; ++round) {
      std::shuffle(running_.begin(), running_.end(), random);
      for (const std::size_t i : running_) {
        progress.advance();
        lanes_[i].seconds.push_back(sample(lanes_[i]));
      }
      if (round < kLeastRounds) continue;
      drop_the_slow(round);
      if (running_.size() == 1 || out_of_time()) return;
    }
  }

  [[nodiscard]] double trials_per_second(std::size_t contender) const {
    return gain(contender) / median(lanes_[0].seconds);
  }

  /// The fastest of those that are eligible and beat the default beyond noise, or else the default.
  [[nodiscard]] std::size_t winner() const {
    std::size_t best = 0;
    for (const std::size_t i : running_) {
      if (lanes_[i].eligible && beats_default(i) && gain(i) > gain(best)) best = i;
    }
    return best;
  }

 private:
  static constexpr std::size_t kLeastRounds = 3;
  static constexpr std::size_t kMostRounds = 100;
  static constexpr double kSampleSeconds = 0.0005;
  static constexpr double kLongTrialSeconds = 0.005;
  static constexpr double kLeastGain = 1.015;

  struct Lane {
    Trial trial;
    bool eligible;
    std::size_t repeats = 1;
    bool warms_up = true;
    std::vector<double> seconds{};  ///< For one trial, in each round.
  };

  [[nodiscard]] double time(const Lane& lane) const {
    const double start = clock_();
    for (std::size_t i = 0; i < lane.repeats; ++i) lane.trial();
    return std::max(clock_() - start, 1e-9) / static_cast<double>(lane.repeats);
  }

  void calibrate(Lane& lane) const {
    if (time(lane) > 4 * kLongTrialSeconds) {
      lane.warms_up = false;
      return;
    }
    const double seconds = time(lane);
    lane.warms_up = seconds < kLongTrialSeconds;
    lane.repeats = static_cast<std::size_t>(std::min(std::ceil(kSampleSeconds / seconds), 1e4));
  }

  /// An untimed trial comes first, to undo what the last contender did to the caches.
  [[nodiscard]] double sample(const Lane& lane) const {
    if (lane.warms_up) lane.trial();
    return time(lane);
  }

  [[nodiscard]] std::vector<double> gains(std::size_t contender) const {
    std::vector<double> ratios = lanes_[contender].seconds;
    for (std::size_t r = 0; r < ratios.size(); ++r) ratios[r] = lanes_[0].seconds[r] / ratios[r];
    return ratios;
  }

  [[nodiscard]] double gain(std::size_t contender) const { return median(gains(contender)); }

  /// A sign test: it won more rounds than a coin would, by one and a half standard deviations.
  [[nodiscard]] bool beats_default(std::size_t contender) const {
    const std::vector<double> ratios = gains(contender);
    const auto rounds = static_cast<double>(ratios.size());
    const auto wins = std::count_if(ratios.begin(), ratios.end(), [](double r) { return r > 1; });
    return static_cast<double>(wins) >= (rounds + 1.5 * std::sqrt(rounds)) / 2 &&
           median(ratios) >= kLeastGain;
  }

  /// The allowance for bad luck shrinks as rounds go by: 30% after 3, 9% after 30.
  void drop_the_slow(std::size_t rounds) {
    double best = 1;
    for (const std::size_t i : running_) best = lanes_[i].eligible ? std::max(best, gain(i)) : best;
    const double least = best * (1 - 0.5 / std::sqrt(static_cast<double>(rounds)));
    std::erase_if(running_, [&](std::size_t i) {
      return i != 0 && (!lanes_[i].eligible || gain(i) < least);
    });
  }

  Clock clock_;
  std::vector<Lane> lanes_;
  std::vector<std::size_t> running_;
};

}  // namespace shardwell::tune::detail
