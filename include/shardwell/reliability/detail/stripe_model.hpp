#pragma once

// The failure model of the simulator: what can happen next to a stripe, and with what probability.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "shardwell/reliability/detail/blocks_down.hpp"
#include "shardwell/reliability/detail/critical_regions.hpp"
#include "shardwell/reliability/detail/history.hpp"
#include "shardwell/reliability/detail/random.hpp"
#include "shardwell/reliability/detail/rebuild_reads.hpp"
#include "shardwell/reliability/detail/shortest_losses.hpp"
#include "shardwell/reliability/scenario.hpp"

namespace shardwell::reliability::detail {

/// One possible next event of a history. The weights of a history's branches add up to its weight.
struct Branch {
  enum class Event : std::uint8_t { kFailure, kRepair, kLoss, kEnd };

  Event event = Event::kEnd;
  double time = 0;
  double weight = 0;
  std::size_t subject = 0;  // The part that fails, or the outage whose wait or rebuild ends.
  // The risk level after the event: twice the blocks down, plus one if they are part of a smallest
  // fatal erasure.
  std::size_t risk = 0;
  // A guess at the chance of a later loss, relative to other branches of the same risk level.
  double priority = 1;
  double share_lost = 0;    // For a loss, the fraction of the data that is lost.
  std::size_t history = 0;  // The index of the history, which the caller fills in.
};

class StripeModel {
 public:
  /// The caller keeps every argument alive.
  StripeModel(const Code& code, const Scenario& scenario, const RebuildReads& reads,
              const ShortestLosses& shortest, Random& random)
      : code_{&code},
        scenario_{&scenario},
        parts_{scenario.parts},
        reads_{&reads},
        shortest_{&shortest},
        random_{&random},
        down_{code},
        regions_{code, scenario},
        is_up_(parts_.size()),
        wear_(parts_.size()),
        more_wear_(parts_.size()),
        usual_repair_hours_{parts_[0].repair.mean_hours() + scenario.verify_hours / 2} {}

  /// Appends the branches of `history`, whose mission ends at `end`. The time of a failure and the
  /// part that fails are sampled. Whether a failure happens and whether it is fatal are not: each
  /// outcome gets a branch, weighted by its probability.
  void branch(History& history, double end, std::vector<Branch>& out) {
    steps_ += kStepsOfAnEvent + kStepsOfAPart * (parts_.size() + history.outages.size());
    take_down(history, history.outages.size());
    share_bandwidth(history);
    Branch quiet = next_repair(history, end);
    double weight = history.weight;
    if (scenario_->has_sector_errors() && !history.outages.empty()) {
      weight = branch_on_bad_sectors(history, quiet.time, out);
    }
    const double wear = wear_until(history, quiet.time);
    if (wear > 0) {
      const double chance = -std::expm1(-wear);
      branch_on_failure(history, first_failure(history, quiet.time, chance), weight * chance, out);
    }
    quiet.weight = weight * std::exp(-wear);
    if (quiet.event == Branch::Event::kRepair) {
      const bool is_rebuilt = history.outages[quiet.subject].waits_until <= history.now;
      const std::size_t back = is_rebuilt ? quiet.subject : history.outages.size();
      take_down(history, back);
      quiet.risk = risk();
      quiet.priority = priority(history, back, quiet);
    }
    out.push_back(quiet);
  }

  /// Moves `history` along a branch of its own that is a failure or a repair.
  void follow(History& history, const Branch& branch) {
    const bool is_failure = branch.event == Branch::Event::kFailure;
    const bool is_rebuilt =
        !is_failure && history.outages[branch.subject].waits_until <= history.now;
    history.advance_to(branch.time);
    history.has_just_failed = is_failure;
    if (is_failure) {
      const double hours = parts_[branch.subject].repair.hours_at(random_->exponential());
      const bool is_wait = scenario_->bandwidth_bytes_per_second > 0;
      const double period = scenario_->verify_hours;
      const double unnoticed = period > 0 ? period * random_->uniform() : 0;
      history.outages.push_back({.part = branch.subject,
                                 .waits_until = history.now + unnoticed + (is_wait ? hours : 0),
                                 .rebuild_hours = hours});
    } else if (is_rebuilt) {
      history.new_at[history.outages[branch.subject].part] = history.now;
      history.outages.erase(history.outages.begin() + static_cast<std::ptrdiff_t>(branch.subject));
      if (history.outages.empty()) history.checked_at = history.now;
    }
  }

  /// The work so far, in steps of a nanosecond or two.
  [[nodiscard]] std::uint64_t steps() const noexcept {
    return steps_ + down_.steps() + regions_.steps();
  }

 private:
  static constexpr std::size_t kFatal = ~std::size_t{0};
  static constexpr std::size_t kStepsOfAnEvent = 100;
  static constexpr std::size_t kStepsOfAPart = 15;
  static constexpr std::size_t kStepsOfAPlan = 40;

  struct Kind {
    std::size_t risk;
    double hazard;
    std::size_t part;
  };

  void take_down(const History& history, std::size_t except) {
    down_.keep_first(0);
    for (std::size_t i = 0; i < history.outages.size(); ++i) {
      if (i != except) down_.add(parts_[history.outages[i].part].blocks);
    }
  }

  [[nodiscard]] std::size_t risk() const noexcept {
    return 2 * down_.count() + (shortest_->is_on_path(down_.blocks()) ? 1 : 0);
  }

  /// Guesses how likely `branch` is to lead to a loss. The further failures that a loss needs must
  /// all come before the first outage ends, so the guess grows with that window. The outage with
  /// the index `back` has just ended, and is ignored.
  [[nodiscard]] double priority(const History& history, std::size_t back,
                                const Branch& branch) const noexcept {
    const double bandwidth = scenario_->bandwidth_bytes_per_second * 3600;
    const double transfer =
        bandwidth == 0 ? 0
                       : static_cast<double>(code_->k()) * scenario_->capacity_bytes / bandwidth;
    double window = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < history.outages.size(); ++i) {
      const Outage& outage = history.outages[i];
      const double end =
          outage.waits_until > history.now
              ? outage.waits_until + (bandwidth == 0 ? outage.rebuild_hours : transfer)
              : history.now + outage.missing * outage.rebuild_hours;
      if (i != back) window = std::min(window, std::max(end - branch.time, 0.0));
    }
    window /= usual_repair_hours_ + transfer;
    if (!std::isfinite(window)) return 1;
    const std::size_t down = branch.risk / 2;
    const std::size_t later = std::max(shortest_->distance(), down + 1) - down - 1;
    return std::min(window, 8.0) * std::pow(std::min(window, 1.0), static_cast<double>(later));
  }

  void share_bandwidth(History& history) {
    if (scenario_->bandwidth_bytes_per_second == 0) return;
    const auto is_running = [&](const Outage& outage) { return outage.waits_until <= history.now; };
    const double block_hours =
        static_cast<double>(std::ranges::count_if(history.outages, is_running)) *
        scenario_->capacity_bytes / (scenario_->bandwidth_bytes_per_second * 3600);
    for (Outage& outage : history.outages) {
      if (!is_running(outage)) continue;
      outage.rebuild_hours =
          block_hours * reads_->count(parts_[outage.part].blocks, down_.blocks());
      steps_ += kStepsOfAPlan;
    }
  }

  [[nodiscard]] static Branch next_repair(const History& history, double end) noexcept {
    Branch next{.time = end};
    for (std::size_t i = 0; i < history.outages.size(); ++i) {
      const Outage& outage = history.outages[i];
      const double time = outage.waits_until > history.now
                              ? outage.waits_until
                              : history.now + outage.missing * outage.rebuild_hours;
      if (time < next.time) next = {.event = Branch::Event::kRepair, .time = time, .subject = i};
    }
    return next;
  }

  /// Appends loss branches for the bad sectors that the latest failure has exposed, and for those
  /// that appear between now and `until`. Returns the weight of the history that survives them.
  double branch_on_bad_sectors(const History& history, double until, std::vector<Branch>& out) {
    double weight = history.weight;
    const auto meet = [&](const CriticalRegions::Exposed& exposed, double per_disk, double time) {
      const double errors = exposed.disks * per_disk;
      if (errors <= 0) return;
      const double chance = -std::expm1(-errors);
      const double sectors = std::max(exposed.times_blocks_lost, 0.0) * per_disk / chance;
      const double all = static_cast<double>(code_->k()) * scenario_->capacity_bytes;
      out.push_back({.event = Branch::Event::kLoss,
                     .time = time,
                     .weight = weight * chance,
                     .share_lost = std::min(sectors * scenario_->sector_bytes / all, 1.0)});
      weight *= std::exp(-errors);
    };
    const std::size_t count = history.outages.size();
    if (history.has_just_failed) {
      const auto was = regions_.exposed(history, count - 1, history.now);
      const auto is = regions_.exposed(history, count, history.now);
      meet({is.disks - was.disks, is.times_blocks_lost - was.times_blocks_lost},
           regions_.latent_errors(history.now - history.checked_at) +
               scenario_->read_errors_per_bit * 8 * scenario_->capacity_bytes,
           history.now);
    }
    if (scenario_->sector_errors_per_year > 0) {
      const double middle = (history.now + until) / 2;
      meet(regions_.exposed(history, count, middle),
           scenario_->sector_errors_per_year * (until - history.now) / kHoursPerYear, middle);
    }
    return weight;
  }

  /// Returns the cumulative hazard that all working parts together accrue between now and `until`.
  double wear_until(const History& history, double until) {
    std::ranges::fill(is_up_, 1);
    for (const Outage& outage : history.outages) is_up_[outage.part] = 0;
    double total = 0;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const Distribution& failure = parts_[p].failure;
      if (is_up_[p] == 0) {
        more_wear_[p] = 0;
      } else if (failure.is_exponential()) {
        more_wear_[p] = (until - history.now) / failure.scale_hours();
      } else {
        wear_[p] = failure.wear_at(history.now - history.new_at[p]);
        more_wear_[p] = std::max(failure.wear_at(until - history.new_at[p]) - wear_[p], 0.0);
      }
      total += more_wear_[p];
    }
    return total;
  }

  /// Samples the time of the first failure before `until`, given that there is one. The parts'
  /// cumulative hazards are laid end to end, and a Poisson process marks failures along them. Its
  /// first point is conditioned to fall within their total, which happens with probability
  /// `chance`.
  double first_failure(const History& history, double until, double chance) {
    double point = -std::log1p(-random_->uniform() * chance);
    double first = until;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      if (point >= more_wear_[p]) {
        point -= more_wear_[p];
        continue;
      }
      const Distribution& failure = parts_[p].failure;
      first = std::min(first, failure.is_exponential()
                                  ? history.now + point * failure.scale_hours()
                                  : history.new_at[p] + failure.hours_at(wear_[p] + point));
      point = random_->exponential();
    }
    return std::max(first, history.now);
  }

  /// Appends a branch for each risk level that a failure at `time` can lead to. One failing part is
  /// sampled to represent each level.
  void branch_on_failure(const History& history, double time, double weight,
                         std::vector<Branch>& out) {
    kinds_.clear();
    double total = 0;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      if (more_wear_[p] == 0) continue;
      const Distribution& failure = parts_[p].failure;
      // Rounding must not put the failure just before the first moment at which one can happen.
      const double hazard = failure.hazard_at((time - history.new_at[p]) + time * 1e-15);
      if (hazard == 0) continue;
      const std::size_t before = down_.count();
      const std::size_t after = down_.add(parts_[p].blocks) ? risk() : kFatal;
      down_.keep_first(before);
      auto kind = std::ranges::find(kinds_, after, &Kind::risk);
      if (kind == kinds_.end()) kind = kinds_.insert(kind, {after, 0, p});
      kind->hazard += hazard;
      total += hazard;
      if (random_->uniform() * kind->hazard < hazard) kind->part = p;
    }
    for (const Kind& kind : kinds_) {
      const bool is_fatal = kind.risk == kFatal;
      out.push_back({.event = is_fatal ? Branch::Event::kLoss : Branch::Event::kFailure,
                     .time = time,
                     .weight = weight * (kind.hazard / total),
                     .subject = kind.part,
                     .risk = kind.risk,
                     .share_lost = is_fatal ? regions_.share_lost(history, time, kind.part) : 0});
      if (!is_fatal) out.back().priority = priority(history, history.outages.size(), out.back());
    }
  }

  const Code* code_;
  const Scenario* scenario_;
  std::span<const Part> parts_;
  const RebuildReads* reads_;
  const ShortestLosses* shortest_;
  Random* random_;
  BlocksDown down_;
  CriticalRegions regions_;
  std::vector<char> is_up_;
  std::vector<double> wear_;       // Each part's cumulative hazard so far.
  std::vector<double> more_wear_;  // The hazard that each part accrues until the next repair.
  std::vector<Kind> kinds_;
  double usual_repair_hours_;
  std::uint64_t steps_ = 0;
};

}  // namespace shardwell::reliability::detail
