#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/arithmetic.hpp"
#include "shardwell/codes/detail/block_checks.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/matrix.hpp"
#include "shardwell/gf/region_map.hpp"

namespace shardwell {

/// The default bound on a search, in matrix entries touched: some tens of milliseconds.
inline constexpr std::uint64_t kDefaultSearchSteps = std::uint64_t{1} << 24U;

struct RepairOptions {
  /// Blocks that must not be read, and need not be rebuilt.
  std::vector<std::size_t> unavailable{};

  /// What it costs to read each of the n blocks, in any unit: finite and not negative. Empty means
  /// that all cost the same.
  std::vector<double> costs{};

  /// How long to look for the cheapest plan. Zero takes the first. MDS codes need no search.
  std::uint64_t search_steps = kDefaultSearchSteps;
};

namespace detail {
class Planner;
}

/// How to rebuild some blocks from some others. It does not change once made, serves any number of
/// stripes and threads at once, and may outlive its Code.
class RepairPlan {
 public:
  /// The blocks to read, in ascending order.
  [[nodiscard]] std::span<const std::size_t> reads() const noexcept {
    return {blocks_.data(), matrix_.cols()};
  }

  /// The blocks that it rebuilds, in the order in which they were asked for.
  [[nodiscard]] std::span<const std::size_t> rebuilds() const noexcept {
    return {blocks_.data() + matrix_.cols(), matrix_.rows()};
  }

  /// True if no plan costs less. False if the search ran out of steps: the plan is then a
  /// heuristic one, which is just as correct.
  [[nodiscard]] bool is_minimal() const noexcept { return is_minimal_; }

  /// A row for each rebuilt block and a column for each read.
  [[nodiscard]] const gf::Matrix& matrix() const noexcept { return matrix_; }

  /// Takes the blocks of `reads()` and fills those of `rebuilds()`, each in that order. Allocates
  /// nothing. The rules for the buffers are those of Code::encode_blocks.
  void execute(std::span<const Block> in, std::span<const MutableBlock> out) const {
    if (in.size() != matrix_.cols() || out.size() != matrix_.rows()) [[unlikely]] {
      detail::refuse({"this plan reads ", matrix_.cols(), " blocks and rebuilds ", matrix_.rows(),
                      ", but was given ", in.size(), " and ", out.size()});
    }
    if (out.empty()) return;
    detail::check_blocks(in, out, word_bytes_);
    map_.apply(in, out);
  }

 private:
  friend class detail::Planner;

  RepairPlan(std::vector<std::size_t> blocks, gf::Matrix matrix, const detail::Arithmetic& field,
             std::size_t word_bytes, bool is_minimal)
      : blocks_{std::move(blocks)},
        matrix_{std::move(matrix)},
        map_{field.compile(matrix_)},
        word_bytes_{word_bytes},
        is_minimal_{is_minimal} {}

  std::vector<std::size_t> blocks_;  // The reads, then the rebuilds, in one allocation.
  gf::Matrix matrix_;
  gf::RegionMap map_;
  std::size_t word_bytes_;
  bool is_minimal_;
};

}  // namespace shardwell
