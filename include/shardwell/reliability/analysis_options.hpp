#pragma once

// The options and the result of `analyze`.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::reliability {

/// Limits the work of `analyze`, and seeds its sampling.
struct AnalysisOptions {
  /// The most steps for each search. A step takes a nanosecond or two. Counting steps and not time
  /// makes the result the same on every machine.
  std::uint64_t steps = std::uint64_t{1} << 28U;
  std::uint64_t seed = 0;
};

/// Statistics of the erasures of one size. An erasure is a set of lost blocks.
struct ErasureTally {
  /// The fraction of the erasures that lose data: an entry of the fault tolerance vector.
  double fatal_share = 0;

  /// The number of erasures that lose data and contain no smaller one that does: an entry of the
  /// minimal erasures vector. It is infinite if it overflows.
  double minimal = 0;

  /// False if `fatal_share` and `minimal` are estimated from a sample.
  bool is_exact = true;

  /// A 95% interval for `fatal_share`.
  double low = 0;
  double high = 0;
};

/// The fewest blocks that must be read to rebuild one, averaged over the blocks that can be
/// rebuilt.
struct RecoverySize {
  double blocks = 0;

  /// False if the search for the cheapest repair was cut short, or covered only a sample of blocks.
  bool is_exact = true;
};

/// The result of `analyze`.
struct Analysis {
  /// Any `distance - 1` blocks can be lost. Unless `distance_is_exact`, this is only a lower bound.
  std::size_t distance = 0;
  bool distance_is_exact = true;

  double overhead = 0;  ///< Bytes stored for each byte of data.
  /// The mean number of parity blocks that change when one data block does.
  double small_write_cost = 0;
  RecoverySize recovery_size{};
  double read_load = 0;  ///< The share of each other device that a rebuild reads, on average.

  /// Entry i describes the erasures of i + 1 blocks, up to m + 1.
  std::vector<ErasureTally> erasures{};
};

}  // namespace shardwell::reliability
