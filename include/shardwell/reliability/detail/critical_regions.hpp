#pragma once

// Computes how much data is at risk while a stripe is being rebuilt. Every rebuild runs from the
// first sector to the last, so the rebuilds' positions divide the disks into bands. The last band
// lacks the blocks of every failed part, and each earlier band lacks one part fewer.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardwell/reliability/detail/blocks_down.hpp"
#include "shardwell/reliability/detail/history.hpp"
#include "shardwell/reliability/detail/random.hpp"
#include "shardwell/reliability/scenario.hpp"

namespace shardwell::reliability::detail {

class CriticalRegions {
 public:
  /// The caller keeps `code` and `scenario` alive.
  CriticalRegions(const Code& code, const Scenario& scenario)
      : code_{&code}, scenario_{&scenario}, distance_{code.distance()}, down_{code} {}

  /// The share of the data that is lost if `part` fails at `time`.
  [[nodiscard]] double share_lost(const History& history, double time, std::size_t part) {
    find_bands(history, history.outages.size(), time);
    bands_.insert(bands_.begin(), {1, part});
    lost_.clear();
    double share = 0;
    for (std::size_t i = 0; i < bands_.size(); ++i) {
      const std::vector<std::size_t>& blocks = scenario_->parts[bands_[i].second].blocks;
      lost_.insert(lost_.end(), blocks.begin(), blocks.end());
      if (width(i) > 0 && lost_.size() >= distance_) share += width(i) * data_blocks_lost();
    }
    return share / static_cast<double>(code_->k());
  }

  /// The amount of disk in which a single bad sector would lose data.
  struct Exposed {
    double disks = 0;              // In units of a whole disk.
    double times_blocks_lost = 0;  // The same, weighted by the data sectors that it would cost.
  };

  /// Returns what is exposed at `time`, counting only the oldest `outages` outages of `history`.
  [[nodiscard]] Exposed exposed(const History& history, std::size_t outages, double time) {
    find_bands(history, outages, time);
    down_.keep_first(0);
    Exposed total;
    for (std::size_t i = 0; i < bands_.size(); ++i) {
      down_.add(scenario_->parts[bands_[i].second].blocks);
      if (width(i) <= 0 || down_.count() + 1 < distance_) continue;
      for (std::size_t block = 0; block < code_->n(); ++block) {
        if (!down_.is_fatal({&block, 1})) continue;
        lost_ = down_.blocks();
        lost_.push_back(block);
        total.disks += width(i);
        total.times_blocks_lost += width(i) * data_blocks_lost();
      }
    }
    return total;
  }

  /// Returns the expected number of latent bad sectors on a disk, `hours` after it was last known
  /// to have none. The scrub is a steady sweep, so it finds a new error after a uniformly random
  /// part of its period.
  [[nodiscard]] double latent_errors(double hours) const noexcept {
    const double period = scenario_->scrub_hours;
    const double young = std::min(hours, period);
    const double lying = period == 0 ? hours : young - young * young / (2 * period);
    return scenario_->sector_errors_per_year / kHoursPerYear * lying;
  }

  [[nodiscard]] std::uint64_t steps() const noexcept { return steps_ + down_.steps(); }

 private:
  static constexpr std::size_t kStepsOfASolution = 300;
  static constexpr std::size_t kStepsOfALookUp = 20;
  static constexpr std::size_t kMaxCached = 1U << 16U;

  void find_bands(const History& history, std::size_t outages, double time) {
    bands_.clear();
    for (std::size_t i = 0; i < outages; ++i) {
      const Outage& outage = history.outages[i];
      const std::pair band{scenario_->critical_regions ? history.missing_at(outage, time) : 1,
                           outage.part};
      bands_.insert(std::ranges::find_if(bands_, [&](const auto& other) { return other < band; }),
                    band);
    }
  }

  [[nodiscard]] double width(std::size_t band) const noexcept {
    return bands_[band].first - (band + 1 < bands_.size() ? bands_[band + 1].first : 0);
  }

  [[nodiscard]] double data_blocks_lost() {
    std::uint64_t hash = 0;
    for (const std::size_t block : lost_) hash += Random{block, 0}.bits();
    steps_ += kStepsOfALookUp;
    if (known_.size() > kMaxCached) known_.clear();
    const auto [place, is_new] = known_.try_emplace(hash);
    if (is_new) {
      steps_ += kStepsOfASolution + code_->n() + lost_.size() * lost_.size() * code_->m();
      const std::vector<std::size_t> gone = code_->unrecoverable(lost_);
      place->second =
          static_cast<double>(std::ranges::lower_bound(gone, code_->k()) - gone.begin());
    }
    return place->second;
  }

  const Code* code_;
  const Scenario* scenario_;
  std::size_t distance_;
  BlocksDown down_;
  // Each failed part's fraction not yet rebuilt and its index, the largest fraction first.
  std::vector<std::pair<double, std::size_t>> bands_;
  std::vector<std::size_t> lost_;
  std::unordered_map<std::uint64_t, double> known_;  // Data blocks lost, by a hash of `lost_`.
  std::uint64_t steps_ = 0;
};

}  // namespace shardwell::reliability::detail
