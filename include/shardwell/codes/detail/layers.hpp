#pragma once

// The structure of a LESS code, and its encoder. docs/formats/less.md defines the construction.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/block_map.hpp"
#include "shardwell/codes/detail/parity_checks.hpp"
#include "shardwell/codes/detail/sub_block_repair.hpp"
#include "shardwell/gf/detail/arithmetic.hpp"

namespace shardwell::detail {

/// A code whose blocks have `a` sub-blocks each and fall into a + 1 groups. Each group has a layer:
/// all the sub-blocks of its own blocks, and one of every other block. A layer is a stripe of a
/// Reed-Solomon code with m checks, so it alone can rebuild a block of its group.
///
/// Sub-block j of block i has the number i * a + j. Immutable, and safe to share between threads.
class Layers final : public BlockMap {
 public:
  /// The points are powers of `generator`.
  Layers(std::size_t k, std::size_t m, std::size_t sub_blocks, std::uint32_t generator,
         const Arithmetic& field)
      : k_{k}, m_{m}, sub_blocks_{sub_blocks}, weights_((k + m) * sub_blocks, 1) {
    // The largest groups come last, so that the parity falls into as few groups as possible.
    for (std::size_t group = sub_blocks + 1; group-- > 0;) {
      for (std::size_t slot = group; slot < k + m; slot += sub_blocks + 1) {
        groups_.push_back(group);
        for (std::size_t j = 0; j < sub_blocks; ++j) {
          points_.push_back(field.pow(generator, slot * sub_blocks + j));
        }
      }
    }
    solve_for_parity(field);
    compile_steps(field);
  }

  [[nodiscard]] std::size_t sub_blocks() const noexcept { return sub_blocks_; }
  [[nodiscard]] std::size_t group_of(std::size_t block) const noexcept { return groups_[block]; }

  /// The sub-blocks that `block` has in the layer of `group`.
  [[nodiscard]] SubBlockRun run_in(std::size_t group, std::size_t block) const noexcept {
    if (groups_[block] == group) return {0, sub_blocks_};
    return {group < sub_blocks_ ? group : groups_[block], 1};
  }

  /// The Reed-Solomon code that the sub-blocks of each layer form.
  [[nodiscard]] WeightedPoints weighted_points() const noexcept { return {points_, weights_}; }

  /// A row for each sub-block of parity, and a column for each sub-block of data.
  [[nodiscard]] gf::Matrix matrix() const override { return parity_; }

  /// Encodes a stripe.
  void apply(std::span<const Block> data, std::span<const MutableBlock> parity) const override {
    StripeParts in;
    ParityParts out;
    encode_sub_blocks(cut_blocks(data, sub_blocks_, in.data()),
                      cut_blocks(parity, sub_blocks_, out.data()));
  }

  /// Encodes a stripe whose sub-blocks lie apart. The caller has checked them.
  void encode_sub_blocks(std::span<const Block> data, std::span<const MutableBlock> parity) const {
    StripeParts in;
    ParityParts out;
    for (std::size_t at = 0; at < data[0].size(); at += kTileBytes) {
      const std::size_t size = std::min(kTileBytes, data[0].size() - at);
      for (const Step& step : steps_) {
        for (std::size_t i = 0; i < step.reads.size(); ++i) {
          const std::size_t part = step.reads[i];
          in[i] = (part < data.size() ? data[part] : parity[part - data.size()]).subspan(at, size);
        }
        for (std::size_t i = 0; i < step.writes.size(); ++i) {
          out[i] = parity[step.writes[i] - data.size()].subspan(at, size);
        }
        step.apply({in.data(), step.reads.size()}, {out.data(), step.writes.size()},
                   data[0].size());
      }
    }
  }

 private:
  /// Most sub-blocks are read by two steps. In tiles, the second finds them in the cache.
  static constexpr std::size_t kTileBytes = 16384;

  /// Computes some sub-blocks of parity, from data and from parity of earlier steps.
  struct Step {
    std::vector<std::size_t> reads;
    std::vector<std::size_t> writes;
    gf::RegionMap map;

    /// Computes one tile of sub-blocks of `whole_bytes`.
    void apply(std::span<const Block> in, std::span<const MutableBlock> out,
               std::size_t whole_bytes) const {
      if (whole_bytes <= kTileBytes) return map.apply(in, out);
      // The whole length decides whether to prefetch. Later steps read the output, so it is cached.
      simd::Variant variant = simd::variant_for(map.shape(whole_bytes));
      variant.streaming = false;
      map.apply(in, out, variant);
    }
  };

  [[nodiscard]] bool is_in_layer(std::size_t group, std::size_t part) const noexcept {
    const SubBlockRun run = run_in(group, part / sub_blocks_);
    return run.count > 1 || run.first == part % sub_blocks_;
  }

  /// Every sub-block is in two layers, so the checks of the last are the sum of the others'.
  void solve_for_parity(const Arithmetic& field) {
    gf::Matrix rows(m_ * sub_blocks_, points_.size());
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      for (std::size_t part = 0; part < rows.cols(); ++part) {
        if (is_in_layer(r / m_, part)) rows(r, part) = field.pow(points_[part], r % m_);
      }
    }
    parity_ = gf::Matrix(m_ * sub_blocks_, k_ * sub_blocks_);
    ParityChecks checks{std::move(rows), field};
    for (std::size_t r = 0; r < parity_.rows(); ++r) checks.solve_for(parity_.cols() + r);
    for (std::size_t r = 0; r < parity_.rows(); ++r) {
      std::copy_n(checks.solution(r).begin(), parity_.cols(), parity_.row(r).begin());
    }
  }

  /// Encodes layer by layer, which takes half the products of the whole matrix. That works if the
  /// parity is in two groups at most: each layer in turn then has m sub-blocks that are not known.
  void compile_steps(const Arithmetic& field) {
    std::vector<char> is_known(points_.size());
    std::fill_n(is_known.begin(), parity_.cols(), char{1});
    const bool is_layered = groups_[k_] <= 1;
    steps_ = std::vector<Step>(is_layered ? sub_blocks_ : 1);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      Step& step = steps_[i];
      for (std::size_t part = 0; part < points_.size(); ++part) {
        if (is_layered && !is_in_layer(sub_blocks_ - i, part)) continue;
        (std::exchange(is_known[part], char{1}) != 0 ? step.reads : step.writes).push_back(part);
      }
      const RepairRoles roles{step.reads, step.writes, step.writes};
      step.map = field.compile(is_layered ? field.interpolate(weighted_points(), roles) : parity_);
    }
  }

  std::size_t k_;
  std::size_t m_;
  std::size_t sub_blocks_;
  std::vector<std::size_t> groups_;
  std::vector<std::uint32_t> points_;
  std::vector<std::uint32_t> weights_;
  gf::Matrix parity_;
  std::vector<Step> steps_;
};

}  // namespace shardwell::detail
