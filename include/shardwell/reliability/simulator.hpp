#pragma once

// Estimates the probability of data loss by Monte Carlo simulation.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/reliability/detail/ensemble.hpp"
#include "shardwell/reliability/detail/estimates.hpp"
#include "shardwell/reliability/detail/long_run.hpp"
#include "shardwell/reliability/markov.hpp"
#include "shardwell/reliability/scenario.hpp"
#include "shardwell/reliability/simulation.hpp"

namespace shardwell::reliability {

/// A simulation in batches, which can be spread over processes or machines. To run it all here,
/// call `simulate`.
///
/// Run the next `batches_wanted` batches, numbered from zero, until that returns zero. Then pass
/// all of them, in order, to `report`. A batch depends only on its number and on the constructor's
/// arguments. Safe to use from many threads.
class Simulator {
 public:
  static constexpr std::size_t kMissionsPerBatch = 256;

  /// Throws InvalidArgument if the scenario or the options are invalid. The constructor and
  /// `run_batch` also throw it, within seconds, if the missions are too long to simulate.
  Simulator(const Code& code, Scenario scenario, const SimulationOptions& options = {},
            Progress* progress = nullptr)
      : code_{code},
        model_{describe(scenario)},
        scenario_{detail::validated(code, std::move(scenario))},
        options_{options},
        reads_{code},
        shortest_{code} {
    detail::check_between(options.precision, 1e-4, 0.5, "the precision");
    detail::check_between(static_cast<double>(options.threads), 0, 1024, "the threads");
    detail::check_between(static_cast<double>(options.max_missions),
                          kMinBatches * kMissionsPerBatch, 1e8, "the most missions");
    choose_second_run(progress);
  }

  /// Runs batch `number`, and advances `progress` by one.
  [[nodiscard]] MissionBatch run_batch(std::uint64_t number, Progress* progress = nullptr) const {
    detail::Random random{options_.seed, number};
    MissionBatch batch;
    const double end = scenario_.years * kHoursPerYear;
    const auto lose = [&](const detail::Branch& loss) {
      const auto step = static_cast<std::size_t>(loss.time / end * kCurvePoints);
      batch.loss_by_step[std::min(step, kCurvePoints - 1)] += loss.weight;
      batch.share_lost += loss.weight * loss.share_lost;
    };
    batch.work = run({.hours = end, .is_weighted = options_.rare_events}, random, lose, progress);
    run_second(random, batch, progress);
    if (progress != nullptr) progress->advance(1);
    return batch;
  }

  /// Returns how many more batches to run after those in `done`, or zero if those are enough.
  [[nodiscard]] std::size_t batches_wanted(std::span<const MissionBatch> done) const {
    // Start with a few batches, to learn how much work each takes.
    if (done.size() < kMinBatches) return kMinBatches - done.size();
    const double affordable = kMaxWork / detail::mean_of(done, &MissionBatch::work);
    const std::size_t allowed = options_.max_missions / kMissionsPerBatch;
    const double most = std::min(affordable, static_cast<double>(allowed));
    const std::size_t first = std::min(kFirstBatches, static_cast<std::size_t>(most));
    if (done.size() < first) return first - done.size();
    const Estimate loss = loss_by(done, kCurvePoints);
    if (loss.value == 0 && options_.rare_events) return 0;
    const double error =
        loss.value == 0 ? 1 : largest_relative_error(loss, detail::estimate_mttdl(done));
    if (error <= options_.precision) return 0;
    const auto count = static_cast<double>(done.size());
    const double enough =
        count * std::clamp(1.1 * std::pow(error / options_.precision, 2), 1.2, 4.0);
    return std::max(static_cast<std::size_t>(std::min(enough, most)), done.size()) - done.size();
  }

  /// Returns the estimates from the batches in `done`. Throws InvalidArgument for fewer than four.
  [[nodiscard]] Simulation report(std::span<const MissionBatch> done) const {
    if (done.size() < kMinBatches) {
      shardwell::detail::refuse({"a report needs ", kMinBatches, " batches, not ", done.size()});
    }
    Simulation result;
    result.model = model_;
    result.method =
        options_.rare_events ? "Monte Carlo with a weighted ensemble" : "plain Monte Carlo";
    result.missions = done.size() * kMissionsPerBatch;
    for (std::size_t step = 0; step < kCurvePoints; ++step) {
      result.curve[step] = loss_by(done, step + 1);
    }
    result.loss_probability = result.curve.back();
    result.nomdl_bytes_per_tb = detail::at_most(
        detail::estimate_mean(done,
                              [](const MissionBatch& batch) { return batch.share_lost * 1e12; }),
        1e12);
    result.mttdl_hours = detail::estimate_mttdl(done);
    result.is_upper_bound = result.loss_probability.value == 0;
    if (result.is_upper_bound) {
      const double bound = detail::bound_of_unseen(static_cast<double>(result.missions));
      result.loss_probability = {bound, 0, bound};
      result.nomdl_bytes_per_tb = {bound * 1e12, 0, bound * 1e12};
    }
    result.is_precise =
        largest_relative_error(result.loss_probability, result.mttdl_hours) <= options_.precision;
    result.markov = solve_markov(code_, scenario_);
    return result;
  }

 private:
  static constexpr std::size_t kMinBatches = 4;
  static constexpr std::size_t kFirstBatches = 32;
  static constexpr double kMaxWork = 2e10;
  static constexpr double kFewFailures = 300;

  struct Run {
    double hours = 0;
    bool is_weighted = true;
    bool is_aged = false;  // Whether the parts start at random steady-state ages, and not new.
  };

  double run(const Run& plan, detail::Random& random,
             const std::function<void(const detail::Branch&)>& lose, Progress* progress) const {
    // Aged missions are short, so it takes more of them to match the precision of the others.
    std::vector<detail::History> histories((plan.is_aged ? 2 : 1) * kMissionsPerBatch);
    for (detail::History& history : histories) {
      history.weight = 1 / static_cast<double>(histories.size());
      for (const Part& part : scenario_.parts) {
        history.new_at.push_back(plan.is_aged ? -detail::long_run_age(part.failure, random) : 0);
      }
      history.checked_at = std::ranges::max(history.new_at);
    }
    detail::StripeModel model{code_, scenario_, reads_, shortest_, random};
    const double work = detail::Ensemble{model, random, std::move(histories), plan.is_weighted}.run(
        plan.hours, lose, shardwell::detail::or_no_progress(progress));
    if (work <= detail::Ensemble::kMaxWork) return work;
    shardwell::detail::refuse({"this is too large to simulate: ", scenario_.parts.size(),
                               " parts that fail so often. Try fewer years, or a smaller code"});
  }

  void run_second(detail::Random& random, MissionBatch& batch, Progress* progress) const {
    const double half = second_.hours / 2;
    batch.early_hours = batch.late_hours = half;
    const auto lose = [&](const detail::Branch& loss) {
      (loss.time < half ? batch.early_loss : batch.late_loss) += loss.weight;
      batch.early_hours -= loss.weight * std::max(half - loss.time, 0.0);
      batch.late_hours -= loss.weight * std::min(second_.hours - loss.time, half);
    };
    batch.work += run(second_, random, lose, progress);
  }

  /// Plans the run that estimates the MTTDL. The MTTDL is usually far beyond the mission time, and
  /// then follows from the steady-state rate of loss, which a short run of aged parts measures. If
  /// a trial shows that loss comes within a few hundred failures, whole lives are simulated
  /// instead.
  void choose_second_run(Progress* progress) {
    second_ = {.hours = 2 * detail::settling_hours(code_, scenario_), .is_aged = true};
    double failures_per_hour = 0;
    for (const Part& part : scenario_.parts) failures_per_hour += 1 / part.failure.mean_hours();
    detail::Random random{options_.seed, ~std::uint64_t{0}};
    std::vector<MissionBatch> trial(2);
    for (MissionBatch& batch : trial) run_second(random, batch, progress);
    const auto rough = detail::estimate_mttdl(trial);
    if (rough && rough->value * failures_per_hour < kFewFailures) {
      // A stripe that starts new may last much longer than one that starts old.
      const double youth = static_cast<double>(scenario_.parts.size()) / failures_per_hour;
      second_ = {.hours = 2 * (rough->value + youth)};
    }
  }

  [[nodiscard]] Estimate loss_by(detail::Batches done, std::size_t steps) const {
    const auto chance = [&](const MissionBatch& batch) {
      return detail::chance_of_loss(batch, steps);
    };
    if (options_.rare_events) return detail::at_most(detail::estimate_mean(done, chance), 1);
    return detail::estimate_share(detail::mean_of(done, chance),
                                  static_cast<double>(done.size() * kMissionsPerBatch));
  }

  [[nodiscard]] static double largest_relative_error(
      const Estimate& loss, const std::optional<Estimate>& mttdl) noexcept {
    return std::max(detail::relative_error(loss), mttdl ? detail::relative_error(*mttdl) : 0);
  }

  Code code_;
  std::string model_;
  Scenario scenario_;
  SimulationOptions options_;
  detail::RebuildReads reads_;
  detail::ShortestLosses shortest_;
  Run second_;
};

/// Estimates how likely a stripe of `code` is to lose data in `scenario`. `progress` counts
/// batches. Throws InvalidArgument as Simulator does, and Cancelled if `progress` is cancelled.
[[nodiscard]] inline Simulation simulate(const Code& code, const Scenario& scenario,
                                         const SimulationOptions& options = {},
                                         Progress* progress = nullptr) {
  const Simulator simulator{code, scenario, options, progress};
  std::vector<MissionBatch> done;
  shardwell::detail::Workers workers{options.threads != 0 ? options.threads
                                                          : shardwell::detail::usable_cores()};
  shardwell::detail::Stage<MissionBatch> stage{
      workers, workers.count() + 1, [&](const MissionBatch& batch) { done.push_back(batch); }};
  while (const std::size_t count = simulator.batches_wanted(done)) {
    if (progress != nullptr) progress->expect(count);
    const std::size_t end = done.size() + count;
    for (std::size_t number = done.size(); number < end; ++number) {
      stage.submit(
          [&simulator, number, progress] { return simulator.run_batch(number, progress); });
    }
    stage.drain();
  }
  return simulator.report(done);
}

}  // namespace shardwell::reliability
