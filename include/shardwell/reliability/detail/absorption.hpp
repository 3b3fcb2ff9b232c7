#pragma once

// Computes the time until a continuous-time Markov chain reaches its absorbing state, data loss.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::reliability::detail {

/// The chain starts in state 0. Rates are per hour.
struct MarkovChain {
  struct Move {
    std::size_t from;
    std::size_t to;
    double rate;
  };
  std::vector<Move> moves;
  std::vector<double> loss_rates;  // The rate from each state straight to data loss.
};

/// Solves a chain by uniformisation, which turns it into a discrete chain that steps at the ticks
/// of one Poisson clock. That only adds and multiplies positive numbers, so a probability of 1e-40
/// keeps its precision. The iteration stops once the distribution over the surviving states is
/// steady, because every later tick then loses the same fraction.
class Absorption {
 public:
  explicit Absorption(const MarkovChain& chain) {
    std::vector<double> leaving = chain.loss_rates;
    for (const MarkovChain::Move& move : chain.moves) leaving[move.from] += move.rate;
    tick_rate_ = 1.25 * std::ranges::max(leaving);
    std::vector<double> shares(leaving.size());
    std::vector<double> next(leaving.size());
    shares[0] = 1;
    const std::size_t most_ticks = kMaxWork / (chain.moves.size() + shares.size() + 100);
    while (!is_solved_ && lost_.size() < most_ticks) {
      loss_per_tick_ = 0;
      for (std::size_t s = 0; s < shares.size(); ++s) {
        next[s] = shares[s] * (1 - leaving[s] / tick_rate_);
        loss_per_tick_ += shares[s] * chain.loss_rates[s] / tick_rate_;
      }
      for (const MarkovChain::Move& move : chain.moves) {
        next[move.to] += shares[move.from] * (move.rate / tick_rate_);
      }
      double sum = 0;
      for (const double share : next) sum += share;
      is_solved_ = true;
      for (std::size_t s = 0; s < shares.size(); ++s) {
        next[s] /= sum;
        is_solved_ = is_solved_ && std::abs(next[s] - shares[s]) <= kSteady * next[s];
      }
      shares.swap(next);
      ticks_survived_ += survival_;
      lost_.push_back(lost_.back() + survival_ * loss_per_tick_);
      survival_ *= 1 - loss_per_tick_;
    }
  }

  [[nodiscard]] bool is_solved() const noexcept { return is_solved_; }

  [[nodiscard]] double mean_hours() const noexcept {
    if (loss_per_tick_ == 0) return std::numeric_limits<double>::infinity();
    return (ticks_survived_ + survival_ / loss_per_tick_) / tick_rate_;
  }

  /// Returns the probability of loss within `hours`.
  [[nodiscard]] double chance_by(double hours) const noexcept {
    const double mean = tick_rate_ * hours;
    const auto known = static_cast<double>(lost_.size() - 1);
    const double decay = std::log1p(-loss_per_tick_);
    const double spread = 12 * std::sqrt(mean);
    if (mean * (1 - loss_per_tick_) - spread > known + 50) {
      return std::min(lost_.back() - survival_ * std::expm1(-mean * loss_per_tick_ - known * decay),
                      1.0);
    }
    const auto last = static_cast<std::size_t>(mean + spread) + lost_.size() + 50;
    double chance = 0;
    double log_poisson = -mean;
    for (std::size_t tick = 1; tick <= last; ++tick) {
      const auto count = static_cast<double>(tick);
      log_poisson += std::log(mean / count);
      chance +=
          std::exp(log_poisson) *
          (tick < lost_.size() ? lost_[tick]
                               : lost_.back() - survival_ * std::expm1((count - known) * decay));
    }
    return std::min(chance, 1.0);
  }

 private:
  static constexpr std::size_t kMaxWork = std::size_t{1} << 27U;
  static constexpr double kSteady = 1e-13;

  double tick_rate_ = 0;
  std::vector<double> lost_{0};  // The probability of loss by each tick that was computed.
  double survival_ = 1;          // The probability of surviving all the computed ticks.
  double ticks_survived_ = 0;
  double loss_per_tick_ = 0;
  bool is_solved_ = false;
};

}  // namespace shardwell::reliability::detail
