#pragma once

// What a simulation is asked, and what it answers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace shardwell::reliability {

struct SimulationOptions {
  std::uint64_t seed = 0;

  /// Sampling stops when the 95% interval reaches no further than this share from the estimate.
  double precision = 0.05;

  /// It also stops after about this many missions, or a fixed amount of work: half a minute or so.
  std::uint64_t max_missions = std::uint64_t{1} << 20U;

  /// False counts the losses in ordinary missions, and so sees only common ones.
  bool rare_events = true;

  /// Zero is one for each core. It never changes the result.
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

struct Simulation {
  std::string model;   ///< What was simulated, in words.
  std::string method;  ///< How it was sampled.

  /// Within the mission. Never zero: if no loss was seen, the value is the interval's upper end.
  Estimate loss_probability;
  bool is_upper_bound = false;

  /// The bytes that the first loss is expected to cost within the mission, for each usable
  /// terabyte. If no loss was seen it is an upper bound too.
  Estimate nomdl_bytes_per_tb;

  /// The mean time to the first loss, however long after the mission. Nothing if none was seen.
  std::optional<Estimate> mttdl_hours;

  /// The probability of loss by each step of the mission. Zero before the first loss that was seen.
  std::array<Estimate, kCurvePoints> curve{};

  std::uint64_t missions = 0;
  bool is_precise = false;  ///< Whether it reached the precision that was asked for.

  /// Where a Markov chain describes the same model.
  std::optional<MarkovAnswer> markov;
};

/// The sums of one batch of missions. It is only numbers, so it can be sent between processes.
struct MissionBatch {
  std::array<double, kCurvePoints> loss_by_step{};
  double share_lost = 0;

  // Of a second run, for the MTTDL: the chance of loss and the hours survived, in each half of it.
  double early_loss = 0;
  double late_loss = 0;
  double early_hours = 0;
  double late_hours = 0;

  double work = 0;
};

}  // namespace shardwell::reliability
