#pragma once

// Enumerates all the erasures of one size, to count the survivable and the minimal ones.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/reliability/detail/erasure_oracle.hpp"

namespace shardwell::reliability::detail {

/// The number of ways to choose `size` of `count`: exact below 2^53 / count, and infinite past the
/// range of a double.
inline double binomial(std::size_t count, std::size_t size) noexcept {
  if (size > count) return 0;
  double ways = 1;
  for (std::size_t i = 0; i < size && i < count - size; ++i) {
    ways = ways * static_cast<double>(count - i) / static_cast<double>(i + 1);
  }
  return ways;
}

/// Visits every erasure of one size, skipping those whose first blocks are already fatal. The
/// constructor does the work, and leaves the results in the public members.
class ErasureWalk {
 public:
  /// The walk gives up when the oracle's steps pass `last_step`, and keeps `most_kept` minimal
  /// erasures at most.
  ErasureWalk(ErasureOracle& oracle, std::size_t size, std::uint64_t last_step,
              std::size_t most_kept, Progress* progress = nullptr)
      : oracle_{&oracle},
        n_{oracle.code().n()},
        path_(size),
        last_step_{last_step},
        most_kept_{most_kept},
        progress_{progress} {
    oracle.clear();
    finished = extend(0, 0);
  }

  bool finished = false;
  std::uint64_t survived = 0;
  std::uint64_t minimal = 0;
  std::vector<std::vector<std::size_t>> kept;

 private:
  bool extend(std::size_t depth, std::size_t first) {
    const std::size_t more = path_.size() - depth - 1;
    if (progress_ != nullptr) progress_->advance();
    for (std::size_t block = first; block + more < n_; ++block) {
      if (oracle_->steps() > last_step_) return false;
      path_[depth] = block;
      if (oracle_->lose(block)) {
        if (more == 0) ++survived;
        if (more != 0 && !extend(depth + 1, block + 1)) return false;
        oracle_->restore();
      } else if (more == 0 && oracle_->was_minimal() && ++minimal <= most_kept_) {
        kept.push_back(path_);
      }
    }
    return true;
  }

  ErasureOracle* oracle_;
  std::size_t n_;
  std::vector<std::size_t> path_;
  std::uint64_t last_step_;
  std::size_t most_kept_;
  Progress* progress_;
};

}  // namespace shardwell::reliability::detail
