#pragma once

// Tracks which blocks are lost as parts fail, and whether the code survives that.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/reliability/detail/erasure_oracle.hpp"

namespace shardwell::reliability::detail {

/// A stack of the blocks that failed parts have taken down. Parts may share blocks.
class BlocksDown {
 public:
  explicit BlocksDown(const Code& code)
      : oracle_{code}, distance_{code.distance()}, is_down_(code.n()) {}

  [[nodiscard]] std::size_t count() const noexcept { return stack_.size(); }
  [[nodiscard]] const std::vector<std::size_t>& blocks() const noexcept { return stack_; }
  [[nodiscard]] std::uint64_t steps() const noexcept { return oracle_.steps(); }

  /// Pushes the blocks that are not down yet. Returns false if data is then lost, in which case the
  /// caller must undo the addition with `keep_first`.
  bool add(std::span<const std::size_t> blocks) {
    for (const std::size_t block : blocks) {
      if (is_down_[block] != 0) continue;
      is_down_[block] = 1;
      stack_.push_back(block);
    }
    // Fewer lost blocks than the code's distance are always survived, so the oracle is not asked.
    while (count() >= distance_ && oracle_.lost_count() < count()) {
      if (!oracle_.lose(stack_[oracle_.lost_count()])) return false;
    }
    return true;
  }

  void keep_first(std::size_t kept) noexcept {
    for (; stack_.size() > kept; stack_.pop_back()) is_down_[stack_.back()] = 0;
    while (oracle_.lost_count() > kept) oracle_.restore();
  }

  /// Whether adding `blocks` would lose data.
  [[nodiscard]] bool is_fatal(std::span<const std::size_t> blocks) {
    const std::size_t before = count();
    const bool survived = add(blocks);
    keep_first(before);
    return !survived;
  }

 private:
  ErasureOracle oracle_;
  std::size_t distance_;
  std::vector<char> is_down_;
  std::vector<std::size_t> stack_;
};

}  // namespace shardwell::reliability::detail
