#pragma once

// Rare-event sampling by the weighted ensemble method. All histories advance together, one event at
// a time. After each event they are put in bins by their risk level, which is mainly the number of
// blocks down. Each bin is then resampled to a useful number of histories, with weights adjusted to
// match. So the rare states next to a loss are sampled as well as the common ones, and every sum of
// weights remains an unbiased estimate.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/reliability/detail/stripe_model.hpp"

namespace shardwell::reliability::detail {

class Ensemble {
 public:
  /// The most work for one run, in StripeModel's steps: a few seconds.
  static constexpr double kMaxWork = 2e9;

  /// If `is_weighted` is false, each history follows one random branch, which is plain Monte Carlo.
  /// The caller keeps `model` and `random` alive.
  Ensemble(StripeModel& model, Random& random, std::vector<History> histories, bool is_weighted)
      : model_{&model},
        random_{&random},
        histories_{std::move(histories)},
        live_{histories_.size()},
        size_{static_cast<double>(live_)},
        is_weighted_{is_weighted} {}

  /// Follows the histories until `end`, and calls `lose` for each branch that loses data. Returns
  /// the work done, which is above `kMaxWork` if it gave up.
  double run(double end, const std::function<void(const Branch&)>& lose, Progress& progress) {
    const auto work = [&] { return static_cast<double>(model_->steps()); };
    while (live_ != 0 && work() <= kMaxWork) {
      progress.advance();
      for (Bin& bin : bins_) bin.branches.clear();
      for (std::size_t i = 0; i < live_; ++i) {
        found_.clear();
        model_->branch(histories_[i], end, found_);
        if (!is_weighted_) keep_one(histories_[i].weight);
        for (Branch& branch : found_) {
          branch.history = i;
          add_to_bin(branch, lose);
        }
      }
      live_ = 0;
      for (Bin& bin : bins_) resample(bin);
      histories_.swap(next_);
    }
    return work();
  }

 private:
  // The fraction of a rare bin's histories that are chosen by priority.
  static constexpr double kPriorityShare = 0.75;
  static constexpr double kSteadyCount = 8;
  static constexpr double kFaded = 1e-3;
  static constexpr double kRare = 3e-3;

  struct Bin {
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

  void add_to_bin(const Branch& branch, const std::function<void(const Branch&)>& lose) {
    if (branch.event == Branch::Event::kEnd || !(branch.weight > 1e-290)) return;
    if (branch.event == Branch::Event::kLoss) {
      share_lost_ += branch.weight * branch.share_lost;
      return lose(branch);
    }
    if (bins_.size() <= branch.risk) bins_.resize(branch.risk + 1);
    bins_[branch.risk].branches.push_back(branch);
  }

  void resample(Bin& bin) {
    if (!is_weighted_) {
      for (const Branch& branch : bin.branches) spawn(branch, branch.weight);
      return;
    }
    if (bin.branches.empty()) return;
    double weight = 0;
    double total_priority = 0;
    for (const Branch& branch : bin.branches) {
      weight += branch.weight;
      total_priority += branch.weight * branch.priority;
    }
    bin.weight_so_far += weight;
    bin.greatest_weight = std::max(bin.greatest_weight, weight);
    // A bin gets histories in proportion to its present weight over all the weight that it has had,
    // which keeps a long mission cheap. Once its weight has faded far below its peak, `count` drops
    // below one, so its last history survives only by chance (Russian roulette) and the run ends.
    const double strength = weight / bin.greatest_weight;
    double count =
        strength < kFaded
            ? strength / kFaded
            : std::ceil(std::max(size_ * weight / bin.weight_so_far, kSteadyCount * strength));
    // A rare bin with less weight than has been lost so far can add little to the estimates, so it
    // gets fewer histories.
    const bool is_rare = bin.greatest_weight < kRare;
    if (is_rare && weight < share_lost_) count = std::min(count, size_ * weight / share_lost_);
    // Sampling by priority adds variance to a bin's total weight. That would accumulate in the
    // common bins, which a mission passes through again and again, so only rare bins use it.
    const bool by_priority = is_rare && total_priority > 0;
    double point = random_->uniform();
    for (const Branch& branch : bin.branches) {
      const double bias =
          by_priority
              ? 1 - kPriorityShare + kPriorityShare * branch.priority * (weight / total_priority)
              : 1;
      const double copies = count * (branch.weight / weight) * bias;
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
    model_->follow(history, branch);
  }

  StripeModel* model_;
  Random* random_;
  // Only the first `live_` are in use; the rest keep their memory for reuse.
  std::vector<History> histories_;
  std::vector<History> next_;
  std::size_t live_;
  double size_;
  bool is_weighted_;
  double share_lost_ = 0;
  std::vector<Branch> found_;
  std::vector<Bin> bins_;
};

}  // namespace shardwell::reliability::detail
