#pragma once

// Turns batches of missions, which are independent and identically distributed, into estimates with
// 95% confidence intervals.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "shardwell/reliability/simulation.hpp"

namespace shardwell::reliability::detail {

using Batches = std::span<const MissionBatch>;
using Statistic = std::function<double(const MissionBatch&)>;

inline constexpr double kNormal95 = 1.959964;

inline double mean_of(Batches batches, const Statistic& statistic) {
  double sum = 0;
  for (const MissionBatch& batch : batches) sum += statistic(batch);
  return sum / static_cast<double>(batches.size());
}

/// Returns the mean of a non-negative statistic, with Student's t interval. Needs two batches or
/// more.
inline Estimate estimate_mean(Batches batches, const Statistic& statistic) {
  const double mean = mean_of(batches, statistic);
  if (!(mean > 0)) return {};
  // The variance is relative to the mean, since the square of a tiny probability could underflow.
  const double variance = mean_of(
      batches, [&](const MissionBatch& batch) { return std::pow(statistic(batch) / mean - 1, 2); });
  const auto freedom = static_cast<double>(batches.size() - 1);
  const double student = kNormal95 + 2.372 / freedom + 2.823 / (freedom * freedom);
  const double half_width = student * std::sqrt(variance / freedom) + 1e-12;
  return {mean, mean * std::max(1 - half_width, 0.0), mean * (1 + half_width)};
}

inline Estimate at_most(const Estimate& estimate, double most) noexcept {
  return {std::min(estimate.value, most), std::min(estimate.low, most),
          std::min(estimate.high, most)};
}

/// Returns Wilson's interval for a proportion `share` of independent trials.
inline Estimate estimate_share(double share, double trials) noexcept {
  if (share <= 0) return {};
  share = std::min(share, 1.0);
  const double extra = kNormal95 * kNormal95 / trials;
  const double centre = (share + extra / 2) / (1 + extra);
  const double half_width =
      std::sqrt(extra * share * (1 - share) + extra * extra / 4) / (1 + extra);
  return {share, centre - half_width, std::clamp(centre + half_width, share, 1.0)};
}

/// Returns the 97.5% upper confidence bound on the probability of an event that no trial produced.
inline double bound_of_unseen(double trials) noexcept {
  return -std::expm1(std::log(0.025) / trials);
}

inline double chance_of_loss(const MissionBatch& batch, std::size_t steps = kCurvePoints) noexcept {
  double sum = 0;
  for (std::size_t step = 0; step < steps; ++step) sum += batch.loss_by_step[step];
  return sum;
}

/// Estimates the MTTDL as the hours survived in the second run, plus an exponential tail at the
/// rate of loss of that run's second half. The interval comes from linearising this formula (the
/// delta method). Returns nothing if a tail is needed and the second half saw no loss.
inline std::optional<Estimate> estimate_mttdl(Batches batches) {
  const double late_loss = mean_of(batches, &MissionBatch::late_loss);
  const double late_hours = mean_of(batches, &MissionBatch::late_hours);
  const double survival = 1 - late_loss - mean_of(batches, &MissionBatch::early_loss);
  const bool has_tail = survival > 1e-6 && late_hours > 0;
  if (has_tail && late_loss == 0) return std::nullopt;
  return estimate_mean(batches, [&](const MissionBatch& batch) {
    const double within = batch.early_hours + batch.late_hours;
    if (!has_tail) return within;
    const double survived = 1 - batch.early_loss - batch.late_loss;
    const double change = batch.late_hours / late_hours - batch.late_loss / late_loss;
    return within + late_hours / late_loss * (survived + survival * change);
  });
}

/// Returns the longer side of the interval, as a fraction of the value.
inline double relative_error(const Estimate& estimate) noexcept {
  return std::max(estimate.high - estimate.value, estimate.value - estimate.low) / estimate.value;
}

}  // namespace shardwell::reliability::detail
