#pragma once

// The search behind a code's distance, and behind locating errors in codes other than Reed-Solomon.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/codes/detail/parity_checks.hpp"

namespace shardwell::detail {

/// Finds the smallest set of blocks whose columns in the unused parity checks are linearly
/// dependent. Losing such a set loses data, so its size is the code's distance. If a syndrome has
/// been eliminated from the checks first, the set is the blocks that explain that syndrome.
class DependentSetSearch {
 public:
  /// Tries subsets of `candidates` in order of size, up to `max_size`.
  DependentSetSearch(ParityChecks& checks, std::span<const std::size_t> candidates,
                     std::size_t max_size, std::uint64_t max_steps)
      : checks_{&checks}, last_step_{checks.steps() + max_steps} {
    while (cleared_ < max_size && !extend(candidates, cleared_ + 1) && !gave_up_) ++cleared_;
  }

  /// The set, or nothing if there is none that small or the search gave up.
  [[nodiscard]] const std::vector<std::size_t>& found() const noexcept { return found_; }

  /// No set of this size or less is dependent.
  [[nodiscard]] std::size_t cleared() const noexcept { return cleared_; }

  [[nodiscard]] bool gave_up() const noexcept { return gave_up_; }

 private:
  bool extend(std::span<const std::size_t> candidates, std::size_t count) {
    for (std::size_t i = 0; i + count <= candidates.size() && !gave_up_; ++i) {
      bool dependent = !checks_->can_remove(candidates[i]);
      if (!dependent && count > 1) {
        checks_->remove(candidates[i]);
        dependent = extend(candidates.subspan(i + 1), count - 1);
        checks_->undo();
        gave_up_ = !dependent && checks_->steps() > last_step_;
      }
      if (dependent) {
        found_.push_back(candidates[i]);
        return true;
      }
    }
    return false;
  }

  ParityChecks* checks_;
  std::uint64_t last_step_;
  std::size_t cleared_ = 0;
  std::vector<std::size_t> found_;
  bool gave_up_ = false;
};

}  // namespace shardwell::detail
