#pragma once

// Recommends how sensor nodes should keep their data: with which code, on which nodes, and verified
// how often.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/reliability/detail/sensor_candidates.hpp"
#include "shardwell/reliability/detail/sensor_group.hpp"
#include "shardwell/reliability/detail/shortlist.hpp"
#include "shardwell/reliability/goal.hpp"
#include "shardwell/reliability/sensor_plan_options.hpp"

namespace shardwell::reliability {
namespace detail {

inline constexpr double kSecondsPerYear = kHoursPerYear * 3600;

/// Evaluates the ways of using one code on a network.
class SensorEvaluator {
 public:
  /// The caller keeps the arguments alive. Throws InvalidArgument if the code is too wide.
  SensorEvaluator(const GroupCode& code, const SensorNetwork& network, const SensorModel& model,
                  double repair_hours)
      : code_{&code},
        network_{&network},
        model_{&model},
        repair_hours_{repair_hours},
        survived_{code} {}

  /// Returns a proposal for each of the `intervals`, or none if an earlier spread gave the same
  /// groups.
  std::vector<SensorProposal> evaluate(const Spread& spread, std::span<const double> intervals,
                                       Progress& progress) {
    Groups chosen;
    for (std::size_t node = 0; node < network_->size(); ++node) {
      chosen.push_back(network_->choose_group(node, code_->size, spread));
    }
    const bool has_far_member = spread.near_nodes + 1 < code_->size;
    if (!has_far_member || !seen_.insert(chosen).second) return {};

    std::vector<SensorProposal> found(intervals.size());
    EnergyMeter meter{*code_, *network_, *model_};
    for (std::vector<std::size_t>& nodes : chosen) {
      progress.advance();
      SensorGroup group{nodes, *network_, *model_, repair_hours_};
      if (!engine_of(code_->code).is_mds()) group.separate_fatal_sets(survived_);
      nodes = group.nodes();
      meter.add_group(nodes);
      for (std::size_t i = 0; i < intervals.size(); ++i) add_loss(group, intervals[i], found[i]);
    }
    const double usable = usable_bytes(chosen);
    for (std::size_t i = 0; i < intervals.size(); ++i) {
      SensorProposal& proposal = found[i];
      proposal.code = code_->name;
      proposal.spread = spread;
      proposal.verify_hours = intervals[i];
      proposal.overhead =
          static_cast<double>(code_->code.n()) / static_cast<double>(code_->code.k());
      proposal.usable_bytes = usable;
      proposal.groups = chosen;
      add_energy(meter, proposal);
    }
    return found;
  }

 private:
  using Groups = std::vector<std::vector<std::size_t>>;

  /// A failure is found at the next verification, which is half an interval away on average.
  void add_loss(const SensorGroup& group, double verify_hours, SensorProposal& proposal) const {
    const double loss = -std::expm1(-survived_.losses_per_year(group.domains(), verify_hours / 2));
    proposal.mean_yearly_loss += loss / static_cast<double>(network_->size());
    if (loss > proposal.yearly_loss * (1 + 1e-9)) {
      proposal.yearly_loss = loss;
      proposal.weakest_node = group.nodes()[0];
    }
  }

  void add_energy(const EnergyMeter& meter, SensorProposal& proposal) const {
    const double hours = proposal.verify_hours;
    proposal.mean_energy = meter.total(hours, 1 / static_cast<double>(network_->size()));
    for (std::size_t node = 0; node < network_->size(); ++node) {
      const double joules = meter.of(node, hours).joules();
      if (joules > proposal.joules_per_year * (1 + 1e-9)) {
        proposal.joules_per_year = joules;
        proposal.busiest_node = node;
      }
    }
  }

  [[nodiscard]] double usable_bytes(const Groups& groups) const {
    std::vector<double> blocks(network_->size());
    for (const std::vector<std::size_t>& group : groups) {
      for (std::size_t block = 0; block < code_->code.n(); ++block) {
        blocks[group[block % group.size()]] += 1;
      }
    }
    double usable = std::numeric_limits<double>::infinity();
    for (std::size_t node = 0; node < blocks.size(); ++node) {
      if (const auto& capacity = network_->nodes()[node].capacity_bytes) {
        usable = std::min(usable, *capacity / blocks[node] * static_cast<double>(code_->code.k()));
      }
    }
    return usable;
  }

  const GroupCode* code_;
  const SensorNetwork* network_;
  const SensorModel* model_;
  double repair_hours_;
  SurvivedSets survived_;
  std::set<Groups> seen_;
};

/// Returns the goal in the terms of a plan for a store: a budget of energy is a mean power. Throws
/// InvalidArgument if the options are invalid.
inline Goal sensor_goal(const SensorPlanOptions& options, const SensorModel& model) {
  check_between(options.joules_per_year.value_or(1), 1e-9, 1e18, "the joules a year");
  check_between(options.nines.value_or(1), 1e-3, 300, "the nines");
  check_between(options.overhead.value_or(2), 1, 1e9, "an overhead, which counts the data too,");
  check_between(options.repair_hours, 0, 1e9, "the hours to repair");
  if (options.count == 0) shardwell::detail::refuse({"a plan has at least one proposal"});
  Goal goal{.nines = options.nines,
            .usable_bytes = model.data_bytes_per_year,
            .overhead = options.overhead,
            .rank = options.nines ? Rank::kWatts : Rank::kNines};
  goal.watts = options.joules_per_year.value_or(1e30) / kSecondsPerYear;
  return goal;
}

/// Returns the figures by which `proposal` is ranked. Space matters only as a limit, so all that
/// are within the goal count as equally roomy.
inline Merits sensor_merits(const SensorProposal& proposal, const Goal& goal) {
  return {.yearly_loss = proposal.yearly_loss,
          .usable_bytes = std::min(proposal.usable_bytes, *goal.usable_bytes),
          .overhead = proposal.overhead,
          .watts = proposal.joules_per_year / kSecondsPerYear};
}

}  // namespace detail

/// Ranks the combinations of a code, a spread and a time between verifications, for a network in
/// which every node keeps its data on a group of its own. Each proposal after the first is much
/// safer or much cheaper than every one before it. The same arguments always give the same plan.
///
/// `progress` counts codes. Throws InvalidArgument and Cancelled.
[[nodiscard]] inline SensorPlan plan_sensors(const SensorNetwork& network, const SensorModel& model,
                                             const SensorPlanOptions& options = {},
                                             Progress* progress = nullptr) {
  model.check();
  const Goal goal = detail::sensor_goal(options, model);
  const std::vector<GroupCode> codes = detail::candidate_codes(options, network.size());
  const std::vector<Spread> spreads = detail::candidate_spreads(options, model);
  const std::vector<double> intervals = detail::candidate_intervals(options);
  Progress& watch = shardwell::detail::or_no_progress(progress);
  watch.expect(codes.size());
  std::vector<SensorProposal> all;
  std::vector<Merits> merits;
  for (const GroupCode& code : codes) {
    detail::SensorEvaluator evaluator{code, network, model, options.repair_hours};
    for (const Spread& spread : spreads) {
      for (SensorProposal& proposal : evaluator.evaluate(spread, intervals, watch)) {
        merits.push_back(detail::sensor_merits(proposal, goal));
        proposal.meets_goal = goal.shortfall(merits.back()) == 0;
        all.push_back(std::move(proposal));
      }
    }
    watch.advance(1);
  }

  SensorPlan plan;
  const std::vector<std::size_t> chosen = detail::shortlist(merits, goal, options.count);
  for (const std::size_t i : chosen) plan.proposals.push_back(all[i]);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].groups.clear();
    if (std::ranges::count(chosen, i) == 0) plan.others.push_back(std::move(all[i]));
  }
  return plan;
}

}  // namespace shardwell::reliability
