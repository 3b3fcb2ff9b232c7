#pragma once

// Finds the fastest contender of a case by racing them, on a machine whose speed may drift or jump.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <functional>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/tune/detail/tuning_case.hpp"

namespace shardwell::tune::detail {

/// Returns the seconds since some fixed moment. Tests supply a simulated clock.
using Clock = std::function<double()>;

inline double wall_seconds() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

/// Returns the thread's CPU clock, which does not count other programs, or the wall clock if the
/// CPU clock advances only in coarse ticks.
inline Clock finest_clock() {
  const double first = thread_cpu_seconds();
  return thread_cpu_seconds() > first ? thread_cpu_seconds : wall_seconds;
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Times the contenders in rounds, in a new order each time. Each is rated by its speed relative to
/// the default (contender 0) in the same round, which cancels drift. Clearly slower contenders are
/// dropped, so that the remaining time goes to the close ones.
class Race {
 public:
  /// `trials` has one trial for each contender.
  Race(std::span<const Contender> contenders, std::vector<Trial> trials, Clock clock)
      : clock_{std::move(clock)} {
    for (std::size_t i = 0; i < trials.size(); ++i) {
      entries_.push_back({std::move(trials[i]), contenders[i].eligible});
      running_.push_back(i);
    }
  }

  /// Runs the minimum number of rounds, and then more until `out_of_time()` is true, only the
  /// default is left, or the maximum is reached.
  void run(const std::function<bool()>& out_of_time, Progress& progress) {
    for (Entry& entry : entries_) calibrate(entry);
    std::minstd_rand random;
    for (std::size_t round = 1; round <= kMaxRounds; ++round) {
      std::shuffle(running_.begin(), running_.end(), random);
      for (const std::size_t i : running_) {
        progress.advance();
        // A short trial first runs untimed, to warm the caches that the last contender disturbed.
        if (entries_[i].warms_up) entries_[i].trial();
        entries_[i].seconds.push_back(time(entries_[i]));
      }
      if (round < kMinRounds) continue;
      drop_the_slow(round);
      if (running_.size() == 1 || out_of_time()) return;
    }
  }

  [[nodiscard]] double trials_per_second(std::size_t contender) const {
    return gain(contender) / median(entries_[0].seconds);
  }

  /// Returns the fastest eligible contender that beats the default by more than noise, or else 0.
  [[nodiscard]] std::size_t winner() const {
    std::size_t best = 0;
    for (const std::size_t i : running_) {
      if (entries_[i].eligible && beats_default(i) && gain(i) > gain(best)) best = i;
    }
    return best;
  }

 private:
  static constexpr std::size_t kMinRounds = 3;
  static constexpr std::size_t kMaxRounds = 100;
  static constexpr double kSampleSeconds = 0.0005;
  static constexpr double kLongTrialSeconds = 0.005;
  static constexpr double kMinGain = 1.015;

  struct Entry {
    Trial trial;
    bool eligible;
    std::size_t repeats = 1;
    bool warms_up = true;
    std::vector<double> seconds{};  ///< The time of one trial, as measured in each round.
  };

  [[nodiscard]] double time(const Entry& entry) const {
    const double start = clock_();
    for (std::size_t i = 0; i < entry.repeats; ++i) entry.trial();
    return std::max(clock_() - start, 1e-9) / static_cast<double>(entry.repeats);
  }

  void calibrate(Entry& entry) const {
    if (time(entry) > 4 * kLongTrialSeconds) {
      entry.warms_up = false;
      return;
    }
    const double seconds = time(entry);
    entry.warms_up = seconds < kLongTrialSeconds;
    entry.repeats = static_cast<std::size_t>(std::min(std::ceil(kSampleSeconds / seconds), 1e4));
  }

  [[nodiscard]] std::vector<double> gains(std::size_t contender) const {
    std::vector<double> ratios = entries_[contender].seconds;
    for (std::size_t r = 0; r < ratios.size(); ++r) ratios[r] = entries_[0].seconds[r] / ratios[r];
    return ratios;
  }

  [[nodiscard]] double gain(std::size_t contender) const { return median(gains(contender)); }

  /// A sign test: the contender must have won more rounds than chance predicts, by 1.5 standard
  /// deviations. Its median gain must also be large enough to matter.
  [[nodiscard]] bool beats_default(std::size_t contender) const {
    const std::vector<double> ratios = gains(contender);
    const auto rounds = static_cast<double>(ratios.size());
    const auto wins = std::count_if(ratios.begin(), ratios.end(), [](double r) { return r > 1; });
    return static_cast<double>(wins) >= (rounds + 1.5 * std::sqrt(rounds)) / 2 &&
           median(ratios) >= kMinGain;
  }

  /// Drops the contenders that are too far behind the best. The margin for noise shrinks with the
  /// rounds: about 30% after 3, and 9% after 30.
  void drop_the_slow(std::size_t rounds) {
    double best = 1;
    for (const std::size_t i : running_)
      best = entries_[i].eligible ? std::max(best, gain(i)) : best;
    const double least = best * (1 - 0.5 / std::sqrt(static_cast<double>(rounds)));
    std::erase_if(running_, [&](std::size_t i) {
      return i != 0 && (!entries_[i].eligible || gain(i) < least);
    });
  }

  Clock clock_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> running_;
};

}  // namespace shardwell::tune::detail
