#pragma once

// Rare-event sampling by a weighted ensemble. Histories advance together, an event at a time. After
// each event they are sorted by how many blocks are down, and each class is thinned or multiplied
// to a useful number, with weights to match. So the rare states next to a loss are as well
// sampled as the common ones, and every sum of weights is an unbiased estimate.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/reliability/detail/stripe_life.hpp"

namespace shardwell::reliability::detail {

class Ensemble {
 public:
  /// The most work for one run, in StripeLife's steps: a few seconds.
  static constexpr double kMostWork = 2e9;

  /// Without `is_weighted` each history takes one branch by chance, which is plain Monte Carlo.
  Ensemble(StripeLife& life, Random& random, std::vector<History> histories, bool is_weighted)
      : life_{&life},
        random_{&random},
        histories_{std::move(histories)},
        live_{histories_.size()},
        size_{static_cast<double>(live_)},
        is_weighted_{is_weighted} {}

  /// Follows the histories until `end`, and calls `lose` for each branch that loses data. Returns
  /// the work done, which is above `kMostWork` if it gave up.
  double run(double end, const std::function<void(const Branch&)>& lose, Progress& progress) {
    const auto work = [&] { return static_cast<double>(life_->steps()); };
    while (live_ != 0 && work() <= kMostWork) {
      progress.advance();
      for (Class& each : classes_) each.branches.clear();
      for (std::size_t i = 0; i < live_; ++i) {
        found_.clear();
        life_->branch(histories_[i], end, found_);
        if (!is_weighted_) keep_one(histories_[i].weight);
        for (Branch& branch : found_) {
          branch.history = i;
          file(branch, lose);
        }
      }
      live_ = 0;
      for (Class& each : classes_) resample(each);
      histories_.swap(next_);
    }
    return work();
  }

 private:
  static constexpr double kTrust = 0.75;  // The share of histories that go by promise.
  static constexpr double kSteadyCount = 8;
  static constexpr double kFaded = 1e-3;
  static constexpr double kRare = 3e-3;

  struct Class {
    std::vector<Branch> branches;
    double weight_so_far = 0;
    double greatest_weight = 0;
  };

  void keep_one(double weight) {
    double point = random_->uniform() * weight;
    std::size_t i = 0;
    for (; i + 1 < found_.size() && point >= found_[i].weight; ++i) point -= found_[i].weight;
    found_[0] = found_[i];
    found_[0].weight = weight;
    found_.resize(1);
  }

  void file(const Branch& branch, const std::function<void(const Branch&)>& lose) {
    if (branch.event == Branch::Event::kEnd || !(branch.weight > 1e-290)) return;
    if (branch.event == Branch::Event::kLoss) {
      share_lost_ += branch.weight * branch.share_lost;
      return lose(branch);
    }
    if (classes_.size() <= branch.danger) classes_.resize(branch.danger + 1);
    classes_[branch.danger].branches.push_back(branch);
  }

  void resample(Class& each) {
    if (!is_weighted_) {
      for (const Branch& branch : each.branches) spawn(branch, branch.weight);
      return;
    }
    if (each.branches.empty()) return;
    double weight = 0;
    double promised = 0;
    for (const Branch& branch : each.branches) {
      weight += branch.weight;
      promised += branch.weight * branch.promise;
    }
    each.weight_so_far += weight;
    each.greatest_weight = std::max(each.greatest_weight, weight);
    // A class gets histories by its share of all that it has held, which keeps a long mission
    // cheap. Once it has faded, its last history plays roulette, which ends the run.
    const double strength = weight / each.greatest_weight;
    double count =
        strength < kFaded
            ? strength / kFaded
            : std::ceil(std::max(size_ * weight / each.weight_so_far, kSteadyCount * strength));
    // One that is rarer than the losses so far can add little to them, in number or in bytes.
    const bool is_rare = each.greatest_weight < kRare;
    if (is_rare && weight < share_lost_) count = std::min(count, size_ * weight / share_lost_);
    // Favour makes a class's weight wander, which would add up in those that a mission keeps
    // passing.
    const bool by_promise = is_rare && promised > 0;
    double point = random_->uniform();
    for (const Branch& branch : each.branches) {
      const double favour =
          by_promise ? 1 - kTrust + kTrust * branch.promise * (weight / promised) : 1;
      const double copies = count * (branch.weight / weight) * favour;
      while (point < copies) {
        spawn(branch, branch.weight / copies);
        point += 1;
      }
      point -= copies;
    }
  }

  void spawn(const Branch& branch, double weight) {
    if (next_.size() == live_) next_.emplace_back();
    History& history = next_[live_++] = histories_[branch.history];
    history.weight = weight;
    life_->follow(history, branch);
  }

  StripeLife* life_;
  Random* random_;
  std::vector<History> histories_;  // The first `live_` of them. The rest are spare memory.
  std::vector<History> next_;
  std::size_t live_;
  double size_;
  bool is_weighted_;
  double share_lost_ = 0;
  std::vector<Branch> found_;
  std::vector<Class> classes_;
};

}  // namespace shardwell::reliability::detail
