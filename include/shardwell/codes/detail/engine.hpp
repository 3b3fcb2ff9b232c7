#pragma once

// The state behind a Code, and the linear algebra that is the same for every family.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/block_indices.hpp"
#include "shardwell/codes/detail/block_map.hpp"
#include "shardwell/codes/detail/dependent_set.hpp"
#include "shardwell/codes/detail/fft/fft_choice.hpp"
#include "shardwell/codes/detail/layers.hpp"
#include "shardwell/codes/detail/parity_checks.hpp"
#include "shardwell/codes/detail/plan_cache.hpp"
#include "shardwell/codes/detail/words.hpp"
#include "shardwell/codes/family.hpp"
#include "shardwell/core/detail/lazy.hpp"
#include "shardwell/gf/detail/arithmetic.hpp"

namespace shardwell {
class Code;
}

namespace shardwell::detail {

/// A systematic linear code over one backend. All the copies of a Code share one Engine, which is
/// safe to use from many threads.
class Engine {
 public:
  Engine(const Family& family, SharedArithmetic arithmetic, Algorithm algorithm)
      : spec_{family.spec()},
        field_{family.field()},
        arithmetic_{std::move(arithmetic)},
        sub_blocks_{family.sub_blocks()},
        word_bytes_{group_bytes(field_) * sub_blocks_},
        k_{family.k()},
        m_{family.m()},
        form_{family.cauchy_form(*arithmetic_)},
        fft_{family, form_, *arithmetic_, algorithm},
        faster_encoder_{fft_.encoder()},
        is_mds_{family.distance() == family.m() + 1},
        is_xor_{family.is_xor()},
        distance_{Distance{static_cast<std::uint32_t>(family.distance().value_or(0)), true}} {
    layers_ = family.new_layers(*arithmetic_);
    if (layers_ != nullptr) faster_encoder_.reset(static_cast<const BlockMap*>(layers_));
    if (!faster_encoder_) {
      parity_ = family.parity(*arithmetic_);
      encoder_ = arithmetic_->compile(parity_);
    }
    weights_ = fft_.code() ? fft_.code()->weights() : derive_weights();
    // The kernels build a field's tables on first use. Use them now, so that encoding never does.
    std::array<std::byte, 256> word{};
    arithmetic_->multiply_add(word, 3, word);
  }

  [[nodiscard]] const std::string& spec() const noexcept { return spec_; }
  [[nodiscard]] const FieldSpec& field() const noexcept { return field_; }
  [[nodiscard]] const Arithmetic& arithmetic() const noexcept { return *arithmetic_; }
  [[nodiscard]] const SharedArithmetic& shared_arithmetic() const noexcept { return arithmetic_; }
  [[nodiscard]] std::size_t word_bytes() const noexcept { return word_bytes_; }
  [[nodiscard]] const FftChoice& fft() const noexcept { return fft_; }
  [[nodiscard]] std::size_t k() const noexcept { return k_; }
  [[nodiscard]] std::size_t m() const noexcept { return m_; }
  [[nodiscard]] std::size_t n() const noexcept { return k() + m(); }

  /// The parts that a block is cut into. Sub-block j of block i is row or column i * sub_blocks() +
  /// j of parity() and checks().
  [[nodiscard]] std::size_t sub_blocks() const noexcept { return sub_blocks_; }
  /// Null unless a block has several sub-blocks.
  [[nodiscard]] const Layers* layers() const noexcept { return layers_; }
  /// Where lane_code_of() keeps its result.
  [[nodiscard]] const Lazy<std::shared_ptr<const Code>>& lanes() const noexcept { return lanes_; }

  /// Throws InvalidArgument if the code is too wide to have a matrix.
  [[nodiscard]] const gf::Matrix& parity() const {
    if (!faster_encoder_) return parity_;
    return matrix_of_faster_.get([this] { return faster_encoder_->matrix(); });
  }

  [[nodiscard]] Algorithm algorithm() const noexcept {
    return faster_encoder_ ? faster_encoder_->algorithm() : Algorithm::kMatrix;
  }

  /// Computes the parity of `data`. The caller has checked the blocks.
  void encode(std::span<const Block> data, std::span<const MutableBlock> parity) const {
    if (faster_encoder_) return faster_encoder_->apply(data, parity);
    encoder_.apply_checked(data, parity);
  }

  /// Returns `room.size()` entries of column `index` of parity(), from `first_row` on. They may be
  /// written to `room`.
  [[nodiscard]] gf::MatrixView column(std::size_t index, std::size_t first_row,
                                      std::span<std::uint32_t> room) const {
    if (!fft_.encoder()) return parity().view().part(first_row, index, room.size(), 1);
    for (std::size_t i = 0; i < room.size(); ++i)
      room[i] = fft_.code()->coefficient(first_row + i, index);
    return {room.data(), room.size(), 1, 1};
  }

  /// Whether parity block `row`, counted from zero, depends on data block `block`.
  [[nodiscard]] bool covers(std::size_t row, std::size_t block) const noexcept {
    return is_mds_ || parity_(row, block) != 0;
  }

  /// Whether the family proves that any k blocks give the data.
  [[nodiscard]] bool is_mds() const noexcept { return is_mds_; }
  [[nodiscard]] bool is_xor() const noexcept { return is_xor_; }

  /// Empty unless this is a generalised Reed-Solomon code.
  [[nodiscard]] WeightedPoints weighted_points() const noexcept { return {form_.points, weights_}; }

  [[nodiscard]] PlanCache& plans() const noexcept { return plans_; }

  [[nodiscard]] ParityChecks checks() const {
    return ParityChecks::of_code(parity(), *arithmetic_);
  }

  struct alignas(8) Distance {
    std::uint32_t at_least;  // Zero until it has been searched for.
    bool exact;
  };

  /// Returns the family's stated distance, or searches for it on first use. Threads that race each
  /// search, and store the same answer.
  [[nodiscard]] Distance distance() const {
    if (distance_.load().at_least == 0) distance_ = search_distance();
    return distance_;
  }

  /// Returns `blocks` sorted and without repeats. Throws InvalidArgument if one is out of range.
  [[nodiscard]] std::vector<std::size_t> distinct(BlockIndices blocks) const {
    check_indices(blocks, n());
    std::vector<char> seen(n());
    for (const std::size_t block : blocks) seen[block] = 1;
    std::vector<std::size_t> sorted;
    sorted.reserve(std::min(blocks.size(), n()));
    for (std::size_t block = 0; block < n(); ++block) {
      if (seen[block] != 0) sorted.push_back(block);
    }
    return sorted;
  }

  /// Returns the blocks that are not in `excluded`, in ascending order. Throws as `distinct` does.
  [[nodiscard]] std::vector<std::size_t> all_except(BlockIndices excluded) const {
    check_indices(excluded, n());
    std::vector<std::size_t> blocks = first_combination(n());
    for (const std::size_t block : excluded) blocks[block] = n();
    std::erase(blocks, n());
    return blocks;
  }

  /// Those of `lost` that the other blocks do not determine, in ascending order.
  [[nodiscard]] std::vector<std::size_t> undetermined(BlockIndices lost) const {
    std::vector<std::size_t> blocks = distinct(lost);
    if (is_mds_) return blocks.size() > m() ? blocks : std::vector<std::size_t>{};

    gf::Matrix columns(m(), blocks.size());
    for (std::size_t r = 0; r < m(); ++r) {
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        columns(r, i) =
            blocks[i] < k() ? parity_(r, blocks[i]) : std::uint32_t{blocks[i] == k() + r};
      }
    }
    ParityChecks equations{std::move(columns), *arithmetic_};
    std::vector<std::size_t> solved;
    for (std::size_t i = blocks.size(); i-- > 0;) {
      if (equations.solve_for(i)) solved.push_back(i);
    }
    // A solution is of use only if no other lost block is left in it.
    for (std::size_t s = 0; s < solved.size(); ++s) {
      const auto row = equations.solution(s);
      if (std::count(row.begin(), row.end(), 0U) + 1 == std::ssize(row)) blocks[solved[s]] = n();
    }
    std::erase(blocks, n());
    return blocks;
  }

 private:
  static constexpr std::uint64_t kDistanceSteps = std::uint64_t{1} << 27U;

  [[nodiscard]] Distance search_distance() const {
    // A data block and the parities that cover it are a fatal loss, so the search stops below that.
    std::size_t fewest_parities = m();
    for (std::size_t j = 0; j < k(); ++j) {
      std::size_t count = 0;
      for (std::size_t r = 0; r < m(); ++r) count += parity_(r, j) != 0 ? 1U : 0U;
      fewest_parities = std::min(fewest_parities, count);
    }
    if (k() == 1) return {static_cast<std::uint32_t>(fewest_parities + 1), true};
    ParityChecks equations = checks();
    const DependentSetSearch search{equations, first_combination(n()), fewest_parities,
                                    kDistanceSteps};
    return {static_cast<std::uint32_t>(search.cleared() + 1), !search.gave_up()};
  }

  /// Computes the weights of a generalised Reed-Solomon code, and nothing for any other. Encoding
  /// is the repair of all parity from all data, so its W in row_loops::interpolate is one over the
  /// scale.
  [[nodiscard]] std::vector<std::uint32_t> derive_weights() const {
    std::vector<std::uint32_t> weights = form_.scales;
    for (std::size_t block = 0; block < weights.size(); ++block) {
      for (std::size_t other = k(); other < n(); ++other) {
        if (other == block) continue;
        weights[block] =
            arithmetic_->mul(weights[block], form_.points[block] ^ form_.points[other]);
      }
      weights[block] = arithmetic_->inv(weights[block]);
    }
    return weights;
  }

  std::string spec_;
  FieldSpec field_;
  SharedArithmetic arithmetic_;
  std::size_t sub_blocks_;
  std::size_t word_bytes_;
  std::size_t k_;
  std::size_t m_;
  CauchyForm form_;
  FftChoice fft_;
  std::shared_ptr<const BlockMap> faster_encoder_;  // If set, `parity_` and `encoder_` are empty.
  const Layers* layers_ = nullptr;                  // Owned by `faster_encoder_`.
  Lazy<gf::Matrix> matrix_of_faster_;
  Lazy<std::shared_ptr<const Code>> lanes_;
  gf::Matrix parity_;
  gf::RegionMap encoder_;
  std::vector<std::uint32_t> weights_;
  bool is_mds_;
  bool is_xor_;
  mutable std::atomic<Distance> distance_;
  mutable PlanCache plans_{PlanCache::kMaxCapacity};
};

}  // namespace shardwell::detail
