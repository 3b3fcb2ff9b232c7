#pragma once

// Recommending a code for a store, from its devices and a goal. It uses the store's own placement.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/pool/detail/plan_evaluator.hpp"
#include "shardwell/pool/plan_options.hpp"
#include "shardwell/reliability/detail/shortlist.hpp"

namespace shardwell {

/// The result of `plan_store`.
struct Plan {
  /// The devices, with the failure rates that were assumed. Create the store with these to get the
  /// placements that were evaluated.
  std::vector<DeviceSpec> devices;

  /// The goal that was asked for. If that set no limit, it is six nines, or as many as any code
  /// reaches.
  reliability::Goal goal;

  /// The best codes first; never empty. If the first misses the goal, all do, and they are the
  /// nearest.
  std::vector<Proposal> proposals{};

  /// The codes that were not chosen. Unless they were named in `PlanOptions::codes`, their chances
  /// of loss may be only rough estimates, and what they survive is not filled in.
  std::vector<Proposal> others{};
};

namespace detail {

/// Throws InvalidArgument unless a plan can be made from these arguments.
inline void check_plan(std::span<const PlannedDevice> devices, const PlanOptions& options) {
  if (devices.size() < 2) {
    refuse({"a plan needs two devices or more: no code survives the loss of the only one"});
  }
  if (devices.size() > kMaxPlannedDevices) {
    refuse({"a plan takes at most ", kMaxPlannedDevices, " devices, not ", devices.size(),
            ". Plan one group of them"});
  }
  const reliability::Goal& goal = options.goal;
  for (const auto& limit : {goal.nines, goal.usable_bytes, goal.overhead, goal.repair_reads,
                            goal.watts, options.bandwidth_bytes_per_second}) {
    if (limit && !(*limit > 0 && *limit < 1e30)) {
      refuse({"a goal's limits and a bandwidth must be finite and above zero"});
    }
  }
  if (goal.overhead && *goal.overhead <= 1) {
    refuse({"an overhead counts the data too, so it is above 1: 1.5 is half as much again"});
  }
  if (options.assumptions.repair_hours == 0 && !options.bandwidth_bytes_per_second) {
    refuse({"no repair is instant: give it a time above zero, or give a bandwidth"});
  }
  if (options.count == 0) refuse({"a plan has at least one proposal"});
}

/// Returns `goal` if it sets a limit. Otherwise it asks for the nines of the safest of `all`,
/// rounded down to a half, and at most six.
inline reliability::Goal goal_among(std::span<const Proposal> all, reliability::Goal goal) {
  if (goal.has_limit()) return goal;
  double most = 0;
  for (const Proposal& proposal : all) most = std::max(most, proposal.merits.nines());
  goal.nines = std::clamp(std::floor(2 * most) / 2, 0.5, 6.0);
  return goal;
}

}  // namespace detail

/// Ranks codes for `devices`. Each usual candidate gets a rough estimate. Those that reach the
/// shortlist are then evaluated in full, until the list is stable or a few dozen have been. The
/// same arguments always give the same plan.
///
/// `progress` counts codes. Throws InvalidArgument and Cancelled.
[[nodiscard]] inline Plan plan_store(std::span<const PlannedDevice> devices,
                                     const PlanOptions& options = {},
                                     Progress* progress = nullptr) {
  detail::check_plan(devices, options);
  Progress& watch = detail::or_no_progress(progress);
  const detail::PlanEvaluator evaluator{devices, options};
  const bool repairs_count = options.bandwidth_bytes_per_second || options.goal.repair_reads ||
                             options.goal.order() == reliability::Rank::kRepair;
  const bool is_named = !options.codes.empty();
  const std::vector<std::string> specs =
      is_named ? options.codes
               : reliability::detail::candidate_specs(devices.size(), repairs_count);
  const auto precision = is_named ? detail::Precision::kFull : detail::Precision::kRough;
  watch.expect(specs.size());
  std::vector<Proposal> all;
  all.reserve(specs.size());
  for (const std::string& spec : specs) {
    all.push_back(evaluator.evaluate(Code{spec}, precision, watch));
    watch.advance(1);
  }

  // The first `careful` of `all` are evaluated in full. Once there are enough, only they compete.
  const std::size_t enough = std::min(all.size(), 3 * std::min(options.count, all.size()) + 10);
  Plan plan{evaluator.specs(), options.goal};
  std::vector<std::size_t> chosen;
  for (std::size_t careful = is_named ? all.size() : 0;; ++careful) {
    const auto rivals = std::span{all}.first(careful < enough ? all.size() : careful);
    plan.goal = detail::goal_among(rivals, options.goal);
    chosen = reliability::detail::shortlist(detail::transformed(rivals, &Proposal::merits),
                                            plan.goal, options.count);
    const auto next = std::ranges::find_if(chosen, [&](std::size_t i) { return i >= careful; });
    if (next == chosen.end()) break;
    std::swap(all[careful], all[*next]);
    all[careful] = evaluator.evaluate(Code{all[careful].code}, detail::Precision::kFull, watch);
  }
  for (Proposal& proposal : all) proposal.meets_goal = plan.goal.shortfall(proposal.merits) == 0;
  for (const std::size_t i : chosen) plan.proposals.push_back(all[i]);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (std::ranges::count(chosen, i) == 0) plan.others.push_back(std::move(all[i]));
  }
  return plan;
}

}  // namespace shardwell
