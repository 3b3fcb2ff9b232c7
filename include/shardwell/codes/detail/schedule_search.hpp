#pragma once

// Chooses recovery equations for rebuilding a device. The searches minimise the reads of the
// busiest device first, and the total reads second.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace shardwell::detail {

/// The devices that one equation reads.
using ReadSet = std::vector<std::size_t>;
/// The alternative equations for one block, shortest first.
using ReadSets = std::vector<ReadSet>;

/// How many blocks each device reads under the equations chosen so far.
class DeviceLoads {
 public:
  explicit DeviceLoads(std::size_t devices) : loads_(devices) {}

  void add(const ReadSet& set) noexcept {
    for (const std::size_t device : set) ++loads_[device];
    total_ += set.size();
  }
  void remove(const ReadSet& set) noexcept {
    for (const std::size_t device : set) --loads_[device];
    total_ -= set.size();
  }

  /// Returns what the busiest device's load would be if `set` were added. `peak` is that load now.
  [[nodiscard]] std::size_t peak_with(const ReadSet& set, std::size_t peak) noexcept {
    for (const std::size_t device : set) peak = std::max(peak, loads_[device] + 1);
    steps_ += set.size();
    return peak;
  }

  /// What adding `set` costs if a read from a device with load l costs `prices[l]`.
  [[nodiscard]] double marginal_cost(const ReadSet& set,
                                     std::span<const double> prices) const noexcept {
    double sum = 0;
    for (const std::size_t device : set) sum += prices[loads_[device]];
    return sum;
  }

  [[nodiscard]] std::size_t peak() const { return *std::max_element(loads_.begin(), loads_.end()); }
  [[nodiscard]] std::size_t total() const noexcept { return total_; }
  [[nodiscard]] std::uint64_t steps() const noexcept { return steps_; }

 private:
  std::vector<std::size_t> loads_;
  std::size_t total_ = 0;
  std::uint64_t steps_ = 0;
};

struct ScheduleBounds {
  std::size_t devices;
  std::size_t available;  // The devices that can be read.
  std::uint64_t max_steps;
};

/// The search for a layout in which every stripe has lost the same block. It picks any number of
/// that block's equations, each of which then serves an equal share of the stripes.
class SimultaneousSearch {
 public:
  /// Tries schedules in which no device is in more than `max_depth` equations.
  SimultaneousSearch(const ReadSets& equations, const ScheduleBounds& bounds, std::size_t max_depth)
      : equations_{&equations},
        available_{bounds.available},
        loads_{bounds.devices},
        best_total_{equations[0].size()} {
    for (depth_ = 1; depth_ <= max_depth; ++depth_) {
      last_step_ = loads_.steps() + bounds.max_steps / max_depth;
      extend(0, 0);
    }
  }

  /// Indices into the equations.
  [[nodiscard]] const std::vector<std::size_t>& best() const noexcept { return best_; }
  [[nodiscard]] bool gave_up() const noexcept { return gave_up_; }

 private:
  /// Compares the peak and then the total for each stripe with the best so far.
  [[nodiscard]] bool beats_best(std::size_t count, std::size_t peak, std::size_t total) const {
    return std::pair{peak * best_.size(), total * best_.size()} <
           std::pair{best_peak_ * count, best_total_ * count};
  }

  void extend(std::size_t first, std::size_t peak) {
    if (!chosen_.empty() && beats_best(chosen_.size(), peak, loads_.total())) {
      best_ = chosen_;
      best_peak_ = peak;
      best_total_ = loads_.total();
    }
    for (std::size_t i = first; i < equations_->size(); ++i) {
      const ReadSet& set = (*equations_)[i];
      const std::size_t room = (depth_ * available_ - loads_.total()) / set.size();
      if (room == 0 ||
          !beats_best(chosen_.size() + room, depth_, loads_.total() + room * set.size())) {
        return;
      }
      if (loads_.steps() > last_step_) {
        gave_up_ = true;
        return;
      }
      const std::size_t new_peak = loads_.peak_with(set, peak);
      if (new_peak > depth_) continue;
      chosen_.push_back(i);
      loads_.add(set);
      extend(i, new_peak);
      loads_.remove(set);
      chosen_.pop_back();
    }
  }

  const ReadSets* equations_;
  std::size_t available_;
  DeviceLoads loads_;
  std::size_t depth_ = 0;
  std::uint64_t last_step_ = 0;
  std::vector<std::size_t> chosen_;
  std::vector<std::size_t> best_{0};
  std::size_t best_peak_ = 1;
  std::size_t best_total_;
  bool gave_up_ = false;
};

/// The search for a rotated layout, in which each stripe has lost a different block. It picks one
/// equation for each stripe.
class RotatedSearch {
 public:
  RotatedSearch(std::span<const ReadSets> stripes, const ScheduleBounds& bounds)
      : stripes_{stripes},
        bounds_{bounds},
        loads_{bounds.devices},
        chosen_(stripes.size()),
        least_after_(stripes.size() + 1) {
    for (std::size_t s = stripes.size(); s-- > 0;) {
      least_after_[s] = least_after_[s + 1] + stripes[s][0].size();
    }
    for (const double steepness : {1.2, 1.5, 2.0, 4.0, 1.1, 1.7, 3.0}) balance(steepness);
    extend(0, 0);
  }

  /// For each stripe, an index into its equations.
  [[nodiscard]] const std::vector<std::size_t>& best() const noexcept { return best_; }
  [[nodiscard]] bool gave_up() const noexcept { return gave_up_; }

 private:
  /// Finds a first schedule by local search. Each stripe in turn switches to its cheapest equation,
  /// where a device's price is multiplied by `steepness` for each read that it already has. Every
  /// switch lowers the total price, so the loop ends.
  void balance(double steepness) {
    std::vector<double> prices(stripes_.size(), 1);
    for (std::size_t i = 1; i < prices.size(); ++i) prices[i] = prices[i - 1] * steepness;
    DeviceLoads loads{bounds_.devices};
    for (std::size_t s = 0; s < stripes_.size(); ++s) loads.add(stripes_[s][chosen_[s]]);
    for (bool moved = true; std::exchange(moved, false);) {
      for (std::size_t s = 0; s < stripes_.size(); ++s) {
        const ReadSets& sets = stripes_[s];
        loads.remove(sets[chosen_[s]]);
        double least = loads.marginal_cost(sets[chosen_[s]], prices);
        for (std::size_t i = 0; i < sets.size(); ++i) {
          const double marginal_cost = loads.marginal_cost(sets[i], prices);
          if (marginal_cost >= least * 0.999999) continue;  // Rounding must not look like a gain.
          least = marginal_cost;
          chosen_[s] = i;
          moved = true;
        }
        loads.add(sets[chosen_[s]]);
      }
    }
    if (const std::pair score{loads.peak(), loads.total()}; best_.empty() || score < best_score_) {
      best_ = chosen_;
      best_score_ = score;
    }
  }

  void extend(std::size_t stripe, std::size_t peak) {
    if (stripe == stripes_.size()) {
      best_ = chosen_;
      best_score_ = {peak, loads_.total()};
      return;
    }
    for (std::size_t i = 0; i < stripes_[stripe].size() && !gave_up_; ++i) {
      const ReadSet& set = stripes_[stripe][i];
      const std::size_t total = loads_.total() + set.size() + least_after_[stripe + 1];
      const std::size_t even_peak = (total + bounds_.available - 1) / bounds_.available;
      if (std::pair{even_peak, total} >= best_score_) return;
      const std::size_t new_peak = loads_.peak_with(set, peak);
      gave_up_ = loads_.steps() > bounds_.max_steps;
      if (std::pair{std::max(new_peak, even_peak), total} >= best_score_) continue;
      chosen_[stripe] = i;
      loads_.add(set);
      extend(stripe + 1, new_peak);
      loads_.remove(set);
    }
  }

  std::span<const ReadSets> stripes_;
  ScheduleBounds bounds_;
  DeviceLoads loads_;
  std::vector<std::size_t> chosen_;
  std::vector<std::size_t> least_after_;  // The fewest reads that the stripes from here on need.
  std::vector<std::size_t> best_;
  std::pair<std::size_t, std::size_t> best_score_;  // The peak and the total.
  bool gave_up_ = false;
};

}  // namespace shardwell::detail
