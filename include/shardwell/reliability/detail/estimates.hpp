#pragma once

// From batches, which are independent and alike, to estimates with 95% intervals.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "shardwell/reliability/simulation.hpp"

namespace shardwell::reliability::detail {

using Batches = std::span<const MissionBatch>;
using Figure = std::function<double(const MissionBatch&)>;

inline constexpr double kNormal95 = 1.959964;

inline double mean_of(Batches batches, const Figure& figure) {
  double sum = 0;
  for (const MissionBatch& batch : batches) sum += figure(batch);
  return sum / static_cast<double>(batches.size());
}

/// Student's interval for the mean of a figure that is never negative, from two batches or more.
inline Estimate estimate_mean(Batches batches, const Figure& figure) {
  const double mean = mean_of(batches, figure);
  if (!(mean > 0)) return {};
  // In units of the mean, as the square of a rare event's probability may be too small to hold.
  const double variance = mean_of(
      batches, [&](const MissionBatch& batch) { return std::pow(figure(batch) / mean - 1, 2); });
  const auto freedom = static_cast<double>(batches.size() - 1);
  const double student = kNormal95 + 2.372 / freedom + 2.823 / (freedom * freedom);
  const double reach = student * std::sqrt(variance / freedom) + 1e-12;
  return {mean, mean * std::max(1 - reach, 0.0), mean * (1 + reach)};
}

inline Estimate at_most(const Estimate& estimate, double most) noexcept {
  return {std::min(estimate.value, most), std::min(estimate.low, most),
          std::min(estimate.high, most)};
}

/// Wilson's interval for a share of independent trials.
inline Estimate estimate_share(double share, double trials) noexcept {
  if (share <= 0) return {};
  share = std::min(share, 1.0);
  const double extra = kNormal95 * kNormal95 / trials;
  const double centre = (share + extra / 2) / (1 + extra);
  const double reach = std::sqrt(extra * share * (1 - share) + extra * extra / 4) / (1 + extra);
  return {share, centre - reach, std::clamp(centre + reach, share, 1.0)};
}

/// What a chance can be, at 97.5% confidence, if it never came up.
inline double bound_of_unseen(double trials) noexcept {
  return -std::expm1(std::log(0.025) / trials);
}

inline double chance_of_loss(const MissionBatch& batch, std::size_t steps = kCurvePoints) noexcept {
  double sum = 0;
  for (std::size_t step = 0; step < steps; ++step) sum += batch.loss_by_step[step];
  return sum;
}

/// The hours survived in the second run, and after it at the rate of loss of its second half. The
/// interval is that of the formula's tangent.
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

/// How far the interval reaches, as a share of the value.
inline double reach_of(const Estimate& estimate) noexcept {
  return std::max(estimate.high - estimate.value, estimate.value - estimate.low) / estimate.value;
}

}  // namespace shardwell::reliability::detail
