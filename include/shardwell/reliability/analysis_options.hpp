#pragma once

// What `analyze` takes, and what it answers.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace shardwell::reliability {

struct AnalysisOptions {
  /// Bounds each search, at a nanosecond or two a step. The result never depends on the clock.
  std::uint64_t steps = std::uint64_t{1} << 28U;
  std::uint64_t seed = 0;
};

/// The erasures of one size.
struct ErasureTally {
  /// The share of them that lose data: an entry of the fault tolerance vector.
  double fatal_share = 0;

  /// How many are minimal: an entry of the minimal erasures vector. Infinite if it overflows.
  double minimal = 0;

  /// If not, both are estimates from a sample.
  bool is_exact = true;

  /// A 95% interval for `fatal_share`.
  double low = 0;
  double high = 0;
};

/// The fewest blocks that rebuild one, averaged over the blocks that can be rebuilt.
struct RecoverySize {
  double blocks = 0;

  /// If not, it is that of the best repairs found, and perhaps of a sample of the blocks.
  bool is_exact = true;
};

struct Analysis {
  /// Any `distance - 1` blocks can be lost. If it is not exact, the true one may be greater.
  std::size_t distance = 0;
  bool distance_is_exact = true;

  double overhead = 0;          ///< Bytes stored for each byte of data.
  double small_write_cost = 0;  ///< The parities that a data block is in, on average.
  RecoverySize recovery_size{};
  double read_load = 0;  ///< The share of each other device that a rebuild reads, on average.

  /// For 1 to m + 1 lost blocks.
  std::vector<ErasureTally> erasures{};
};

}  // namespace shardwell::reliability
