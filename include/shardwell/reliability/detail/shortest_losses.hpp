#pragma once

// Guides rare-event sampling towards the smallest fatal erasures of a code.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/reliability/detail/random.hpp"
#include "shardwell/reliability/minimal_erasures.hpp"

namespace shardwell::reliability::detail {

/// Tells whether a set of lost blocks is part of one of a code's smallest fatal erasures. In a
/// sparse code few sets are, so the sampler must favour them. A wrong answer makes sampling slower,
/// but does not bias it.
class ShortestLosses {
 public:
  explicit ShortestLosses(const Code& code) : distance_{code.distance()} {
    if (engine_of(code).is_mds() || distance_ > kMaxBits) return;
    Random random{0, 0};
    for (std::size_t block = 0; block < code.n(); ++block) keys_.push_back(random.bits());
    const ErasureLimits limits{.max_size = distance_,
                               .max_sets = std::size_t{1} << (kMaxBits - distance_),
                               .steps = std::uint64_t{1} << 28U};
    for (const std::vector<std::size_t>& set : minimal_erasures(code, limits).sets) {
      const std::size_t first = subsets_.size();
      subsets_.push_back(0);
      for (const std::size_t block : set) {
        const std::size_t end = subsets_.size();
        for (std::size_t i = first; i < end; ++i) subsets_.push_back(subsets_[i] ^ keys_[block]);
      }
    }
    std::ranges::sort(subsets_);
    subsets_.erase(std::unique(subsets_.begin(), subsets_.end()), subsets_.end());
  }

  /// Returns whether `blocks` are a proper subset of a smallest fatal erasure. Always returns true
  /// if those were not listed, as for an MDS code.
  [[nodiscard]] bool is_on_path(std::span<const std::size_t> blocks) const noexcept {
    if (subsets_.empty()) return true;
    if (blocks.size() >= distance_) return false;
    std::uint64_t key = 0;
    for (const std::size_t block : blocks) key ^= keys_[block];
    return std::ranges::binary_search(subsets_, key);
  }

  [[nodiscard]] std::size_t distance() const noexcept { return distance_; }

 private:
  static constexpr std::size_t kMaxBits = 19;

  std::size_t distance_;
  std::vector<std::uint64_t> keys_;
  // The subsets of those erasures, each as the XOR of its blocks' keys.
  std::vector<std::uint64_t> subsets_;
};

}  // namespace shardwell::reliability::detail
