#pragma once

// The options and the results of `simulate` and Simulator.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::reliability {

/// How a simulation samples. A mission is one simulated life of the stripe, of Scenario::years.
struct SimulationOptions {
  std::uint64_t seed = 0;

  /// Sampling stops when the 95% confidence interval is within this fraction of the estimate.
  double precision = 0.05;

  /// Sampling also stops after about this many missions, or after a fixed amount of work that takes
  /// roughly half a minute.
  std::uint64_t max_missions = std::uint64_t{1} << 20U;

  /// Whether to use rare-event sampling. If false, the simulation is plain Monte Carlo, which can
  /// only measure losses that are common.
  bool rare_events = true;

  /// The number of threads, or zero for one per core. It never changes the result.
  std::size_t threads = 0;
};

/// A figure and its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;

  friend bool operator==(const Estimate&, const Estimate&) = default;
};

/// Loss over time is given at this many even steps, the last being the end of the mission.
inline constexpr std::size_t kCurvePoints = 50;

/// The exact answer of a Markov chain.
struct MarkovAnswer {
  double loss_probability = 0;
  double mttdl_hours = 0;  ///< Infinite if data is never lost.
  std::size_t states = 0;
  std::array<double, kCurvePoints> curve{};
};

/// The result of a simulation.
struct Simulation {
  std::string model;   ///< What was simulated, in words.
  std::string method;  ///< How it was sampled.

  /// The probability of losing data within the mission time. It is never zero: if no loss was seen,
  /// the value is the interval's upper end, and `is_upper_bound` is set.
  Estimate loss_probability;
  bool is_upper_bound = false;

  /// The normalised magnitude of data loss (NOMDL): the bytes expected to be lost in the first loss
  /// within the mission time, per usable terabyte. If no loss was seen, it is an upper bound too.
  Estimate nomdl_bytes_per_tb;

  /// The mean time to the first loss (MTTDL), which may be far beyond the mission time. It is empty
  /// if no loss was seen.
  std::optional<Estimate> mttdl_hours;

  /// The probability of loss by each step of the mission. Zero before the first loss that was seen.
  std::array<Estimate, kCurvePoints> curve{};

  std::uint64_t missions = 0;
  bool is_precise = false;  ///< Whether it reached the precision that was asked for.

  /// The exact answer, if the scenario is a Markov chain. See `solve_markov`.
  std::optional<MarkovAnswer> markov;
};

/// The sums over one batch of missions. It holds only numbers, so it can be sent between processes.
struct MissionBatch {
  /// The probability of a loss in each step of the mission.
  std::array<double, kCurvePoints> loss_by_step{};
  double share_lost = 0;  ///< The expected fraction of the data that is lost.

  // The MTTDL is estimated from a second run. These are the probability of loss and the mean hours
  // survived, in its first and second half.
  double early_loss = 0;
  double late_loss = 0;
  double early_hours = 0;
  double late_hours = 0;

  double work = 0;  ///< The cost of the batch, in steps of a nanosecond or two.
};

}  // namespace shardwell::reliability
