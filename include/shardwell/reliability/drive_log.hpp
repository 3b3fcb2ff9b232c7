#pragma once

// Failure rates from a record of which drives ran on which days, such as Backblaze publishes.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "shardwell/reliability/failure_domain.hpp"

namespace shardwell::reliability {

/// The constant failure rate that best fits a log, in failures per drive-year, and its exact 95%
/// confidence interval from `low` to `high`.
struct FailureRate {
  double afr = 0;
  double low = 0;
  double high = 0;
};

namespace detail {

/// Returns the mean for which a Poisson variate is at most `count` with probability `chance`, which
/// is from 1% to 99%. It bisects on the cumulative distribution.
///
/// This is Boost.Math's gamma_q_inv(count + 1, chance), to 12 digits. With that instead, a small
/// program that includes this header takes 5.3 s to compile and not 1.5 s (gcc 12 -O2, Boost 1.74).
inline double poisson_mean(double count, double chance) noexcept {
  const double reach = 6 * std::sqrt(count) + 20;
  double low = std::max(count - reach, 0.0);
  double high = count + reach;
  for (int step = 0; step < 50; ++step) {
    const double mean = (low + high) / 2;
    // Sum the probabilities relative to that of `count`. Those far from it are negligible.
    double at_most = 1;
    double above = 0;
    double down = 1;
    double up = 1;
    for (std::size_t i = 0; static_cast<double>(i) < 3 * reach; ++i) {
      at_most += down *= std::max(count - static_cast<double>(i), 0.0) / mean;
      above += up *= mean / (count + static_cast<double>(i + 1));
    }
    (at_most > chance * (at_most + above) ? low : high) = mean;
  }
  return high;
}

}  // namespace detail

/// Fits a rate to `failures` among drives that ran for `drive_days` in total. If `drive_days` is
/// zero, the interval's upper end is infinite.
[[nodiscard]] inline FailureRate fit_failure_rate(std::uint32_t failures,
                                                  std::uint64_t drive_days) noexcept {
  if (drive_days == 0) return {0, 0, std::numeric_limits<double>::infinity()};
  const double years = static_cast<double>(drive_days) * 24 / kHoursPerYear;
  const double low = failures == 0 ? 0 : detail::poisson_mean(failures - 1, 0.975);
  return {failures / years, low / years, detail::poisson_mean(failures, 0.025) / years};
}

/// One row of a log: a drive was running on a day, and perhaps failed on it.
struct DriveDay {
  std::string model;
  std::string serial;
  std::int32_t day = 0;  ///< Counted from any fixed date.
  bool failed = false;
  std::uint64_t capacity_bytes = 0;  ///< Zero if it is not known.
};

/// The totals of a DriveLog for one model of drive.
struct ModelTotals {
  std::string model;
  /// The most common capacity, to the nearest GB. Zero if none is known.
  std::uint64_t capacity_bytes = 0;
  std::uint64_t drives = 0;
  std::uint64_t drive_days = 0;
  std::uint32_t failures = 0;
};

/// Totals the drive-days and failures of each model. Rows may come in any order. A repeated day
/// counts once, and a drive's days after its first failure are ignored. Memory grows with the
/// number of drives and of gaps in their days, not with the rows. Not thread-safe.
class DriveLog {
 public:
  /// Adds one row.
  void add(const DriveDay& row) {
    Model& model = models_[row.model];
    Drive& drive = model.drives[row.serial];
    if (row.failed) drive.failed_on = std::min<std::int64_t>(drive.failed_on, row.day);
    if (row.capacity_bytes != 0) ++model.gigabytes[(row.capacity_bytes / (kGigabyte / 2) + 1) / 2];
    drive.ran_on(row.day);
  }

  /// Returns the totals of each model, in order of name.
  [[nodiscard]] std::vector<ModelTotals> totals() const {
    std::vector<ModelTotals> all;
    all.reserve(models_.size());
    for (const auto& [name, model] : models_) {
      ModelTotals totals{.model = name, .drives = model.drives.size()};
      std::uint64_t most = 0;
      for (const auto& [size, rows] : model.gigabytes) {
        if (rows > most) totals.capacity_bytes = size * kGigabyte;
        most = std::max(most, rows);
      }
      for (const auto& [serial, drive] : model.drives) {
        totals.failures += drive.failed_on == kNever ? 0U : 1U;
        totals.drive_days += drive.days();
      }
      all.push_back(totals);
    }
    return all;
  }

 private:
  static constexpr std::uint64_t kGigabyte = 1'000'000'000;
  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

  struct Run {
    std::int64_t first;
    std::int64_t last;
  };
  struct Drive {
    std::vector<Run> runs;  // Ranges of consecutive days, sorted and not adjacent.
    std::int64_t failed_on = kNever;

    void ran_on(std::int64_t day) {
      const auto run = std::partition_point(runs.begin(), runs.end(),
                                            [day](const Run& one) { return one.last + 1 < day; });
      if (run == runs.end() || day + 1 < run->first) {
        runs.insert(run, {day, day});
        return;
      }
      *run = {std::min(run->first, day), std::max(run->last, day)};
      if (const auto next = run + 1; next != runs.end() && next->first == run->last + 1) {
        run->last = next->last;
        runs.erase(next);
      }
    }

    [[nodiscard]] std::uint64_t days() const noexcept {
      std::int64_t count = 0;
      for (const Run& run : runs) {
        if (run.first <= failed_on) count += std::min(run.last, failed_on) - run.first + 1;
      }
      return static_cast<std::uint64_t>(count);
    }
  };
  struct Model {
    std::unordered_map<std::string, Drive> drives;
    std::map<std::uint64_t, std::uint64_t> gigabytes;  // How many rows give each capacity.
  };

  std::map<std::string, Model> models_;
};

}  // namespace shardwell::reliability
