#pragma once

// What a code costs in power if disks sleep, after Greenan and others, "A spin-up saved is energy
// earned", and Li and others, "Power consumption in enterprise-scale backup storage systems".

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "shardwell/codes/code.hpp"

namespace shardwell::reliability {

/// The defaults are the first paper's disk, an IBM Ultrastar 36Z15, with nothing round it.
struct PowerModel {
  double reading_watts = 13.5;
  double awake_watts = 10.2;
  double asleep_watts = 2.5;
  double spin_up_watts = 13.5;
  double spin_up_seconds = 10.9;
  double bytes_per_second = 55e6;
  double latency_seconds = 0.002;

  double controller_watts = 0;
  double enclosure_watts = 0;  ///< Without its disks.
  std::size_t disks_per_enclosure = 15;

  /// The workload: reads of one data block each.
  double read_bytes = 50e6;
  double reads_per_hour = 0;

  /// Throws InvalidArgument unless all are finite and not negative, and the divisors above zero.
  void check() const {
    for (const double value : {reading_watts, awake_watts, asleep_watts, spin_up_watts,
                               spin_up_seconds, bytes_per_second, latency_seconds, controller_watts,
                               enclosure_watts, read_bytes, reads_per_hour}) {
      if (!(value >= 0 && value <= 1e18)) {
        shardwell::detail::refuse({"the figures of a power model must be from 0 to 1e18"});
      }
    }
    if (bytes_per_second < 1 || disks_per_enclosure == 0) {
      shardwell::detail::refuse({"a disk's speed and an enclosure's disks must be 1 or more"});
    }
  }

  [[nodiscard]] double read_seconds() const noexcept {
    return latency_seconds + read_bytes / bytes_per_second;
  }

  /// Of the disks alone, while nothing is read.
  [[nodiscard]] double disk_watts(double awake, double asleep) const noexcept {
    return awake * awake_watts + asleep * asleep_watts;
  }

  /// Of the controller, and of as many enclosures as `disks` need.
  [[nodiscard]] double housing_watts(std::size_t disks) const noexcept {
    const double shelves = static_cast<double>(disks) / static_cast<double>(disks_per_enclosure);
    return disks == 0 ? 0 : controller_watts + enclosure_watts * std::ceil(shelves);
  }

  /// What all the disks use while one more is woken and serves a read.
  [[nodiscard]] double joules_by_waking(double awake, double asleep) const noexcept {
    return spin_up_watts * spin_up_seconds +
           read_seconds() * (disk_watts(awake, asleep) + reading_watts);
  }

  /// What all the disks use while those awake rebuild the read from their own blocks.
  [[nodiscard]] double joules_by_rebuilding(double awake, double asleep) const noexcept {
    return read_seconds() * (awake * reading_watts + asleep * asleep_watts);
  }
};

/// Data block `block` and the parities that it is in: what must be awake to write it.
[[nodiscard]] inline std::vector<std::size_t> write_group(const Code& code, std::size_t block) {
  if (block >= code.k()) {
    shardwell::detail::refuse(
        {"there is no data block ", block, ": this code has 0 to ", code.k() - 1});
  }
  std::vector<std::size_t> group{block};
  for (std::size_t r = 0; r < code.m(); ++r) {
    if (code.parity_matrix()(r, block) != 0) group.push_back(code.k() + r);
  }
  return group;
}

namespace detail {

inline std::vector<std::size_t> blocks_but(const Code& code, BlockIndices excluded) {
  std::vector<std::size_t> blocks = shardwell::detail::first_combination(code.n());
  for (const std::size_t block : engine_of(code).distinct(excluded)) blocks[block] = code.n();
  std::erase(blocks, code.n());
  return blocks;
}

}  // namespace detail

/// The fewest sleeping blocks to wake, so that each of `wanted` can be read or rebuilt.
///
/// A block that wakes adds one dimension at most to what is known, and a wanted block that is not
/// yet determined adds one that is needed. So waking those in turn is as good as any search.
[[nodiscard]] inline std::vector<std::size_t> blocks_to_wake(const Code& code, BlockIndices awake,
                                                             BlockIndices wanted) {
  std::vector<std::size_t> hidden = code.unrecoverable(detail::blocks_but(code, awake));
  std::vector<std::size_t> woken;
  for (const std::size_t block : engine_of(code).distinct(wanted)) {
    if (std::erase(hidden, block) == 0) continue;
    woken.push_back(block);
    hidden = code.unrecoverable(hidden);
  }
  return woken;
}

/// With one write group awake at a time, each for as long as any other.
struct PowerUse {
  double awake_disks = 0;      ///< On average.
  double wakes_per_read = 0;   ///< The share of reads that the group can neither serve nor rebuild.
  double watts = 0;            ///< With the reads, the controller and the enclosures.
  double watts_all_awake = 0;  ///< The same if no disk ever sleeps.
  bool is_exact = true;        ///< If not, `wakes_per_read` is of a sample of the groups.
};

/// Of `disks` that hold stripes of `code`; more than n of them have as many groups awake as they
/// make stripes. Throws InvalidArgument.
[[nodiscard]] inline PowerUse power_use(const Code& code, std::size_t disks,
                                        const PowerModel& model = {}) {
  model.check();
  const std::size_t k = code.k();
  double group = 0;
  for (std::size_t j = 0; j < k; ++j) group += static_cast<double>(write_group(code, j).size());
  group /= static_cast<double>(k);

  constexpr std::size_t kSteps = std::size_t{1} << 27U;
  const std::size_t count =
      std::clamp<std::size_t>(kSteps / (code.m() * code.m() * code.n()), 1, k);
  double hidden = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto asleep = detail::blocks_but(code, write_group(code, i * k / count));
    for (const std::size_t block : code.unrecoverable(asleep)) hidden += block < k ? 1 : 0;
    if (engine_of(code).is_mds()) {
      hidden *= static_cast<double>(count);
      break;
    }
  }

  const auto all = static_cast<double>(disks);
  PowerUse use{.is_exact = count == k || engine_of(code).is_mds()};
  use.awake_disks = std::min(all, group * std::max(1.0, all / static_cast<double>(code.n())));
  use.wakes_per_read = use.awake_disks < all ? hidden / static_cast<double>(count * k) : 0;
  const double reads_per_second = disks == 0 ? 0 : model.reads_per_hour / 3600;
  const double shared =
      model.housing_watts(disks) + reads_per_second * model.read_seconds() *
                                       std::max(model.reading_watts - model.awake_watts, 0.0);
  use.watts_all_awake = shared + model.disk_watts(all, 0);
  const double waking =
      reads_per_second * use.wakes_per_read * model.spin_up_watts * model.spin_up_seconds;
  // Under so many reads that waking costs more than it saves, the disks are left awake.
  use.watts = std::min(shared + model.disk_watts(use.awake_disks, all - use.awake_disks) + waking,
                       use.watts_all_awake);
  return use;
}

}  // namespace shardwell::reliability
