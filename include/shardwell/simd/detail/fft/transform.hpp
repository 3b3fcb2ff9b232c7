#pragma once

// The additive FFT of Lin, Chung and Han on a strip of many blocks: runs the butterfly kernels in
// an order that keeps their rows in the cache, and skips what is zero or not wanted.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "shardwell/core/detail/bit_length.hpp"
#include "shardwell/simd/detail/fft/kernel_set.hpp"
#include "shardwell/simd/detail/fft/rows.hpp"

namespace shardwell::simd::detail {

/// Transforms between the coefficients of a polynomial and its values on a coset. There is a row
/// for each of the 2^`layers` coefficients or values. One object serves one thread.
class StripTransform {
 public:
  /// The caller keeps `rows`, and all that it refers to, alive.
  StripTransform(const StripRows& rows, std::size_t layers) : rows_{rows}, layers_{layers} {}

  /// Interpolates the input blocks on `coset`, with zeros at its other points, in the rows `work`.
  /// If `sum` is not null, the coefficients are added to it instead of being left in `work`.
  void interpolate_blocks(const Coset& coset, std::byte* work, std::byte* sum) {
    inverse(start(coset, work), 0, sum);
  }

  /// Evaluates `coefficients` into the output blocks on `coset`. Overwrites `work`, which may be
  /// `coefficients`.
  void evaluate_blocks(const std::byte* coefficients, const Coset& coset, std::byte* work) {
    forward(start(coset, work), 0, coefficients);
  }

  /// Evaluates the coefficients in `work` on the coset at `first_point`, adds the input blocks
  /// there, multiplies each value by its entry in `factors`, and interpolates the products.
  void multiply_values(std::size_t first_point, std::span<const std::uint16_t> factors,
                       std::byte* work) {
    there_and_back(start({first_point, {0, factors.size()}}, work), 0, factors);
  }

 private:
  /// Rows up to this size are finished before the next are touched, since they fit the first cache.
  static constexpr std::size_t kLeafBytes = 32768;

  /// The layers that one kernel does.
  struct Stage {
    std::size_t first_layer;
    std::size_t layers;
    const FftWordKernels* kernels;

    [[nodiscard]] std::size_t group_rows() const {
      return std::size_t{1} << (first_layer + layers);
    }
  };

  /// Divides the layers into stages, and returns the index of the last.
  std::size_t start(const Coset& coset, std::byte* work) {
    coset_ = coset;
    work_ = work;
    const FftTables& tables = rows_.tables();
    // Layers whose skews are single bytes treat the two bytes of a word alike, at half the cost.
    std::size_t word_layers = tables.word_bytes == 1 ? 0 : layers_;
    if (tables.shear != nullptr) {
      const std::size_t last_point = coset.first_point + coset_.used.end - 1;
      word_layers = std::min<std::size_t>(layers_, shardwell::detail::bit_length(last_point >> 8U));
    }
    std::size_t count = 0;
    for (std::size_t layer = 0; layer < layers_; layer += stages_[count++].layers) {
      const FftWordKernels& kernels = tables.kernels->words[layer < word_layers ? 1 : 0];
      const std::size_t left = (layer < word_layers ? word_layers : layers_) - layer;
      const std::size_t stages = (left + kernels.max_layers - 1) / kernels.max_layers;
      // A small first stage has more empty groups to skip. A large one hides more of memory's
      // delay.
      const bool is_sparse = coset.sparse != PointRole::Kind::kNothing;
      stages_[count] = {layer, (is_sparse ? left : left + stages - 1) / stages, &kernels};
    }
    last_stage_ = count - 1;
    return last_stage_;
  }

  [[nodiscard]] bool is_leaf(std::size_t stage) const {
    return stage == 0 || stages_[stage].group_rows() * rows_.row_bytes() <= kLeafBytes;
  }

  /// Those of `rows` that are in a group of `stage` with some used row.
  [[nodiscard]] RowRange needed(std::size_t stage, RowRange rows) const {
    const std::size_t mask = stages_[stage].group_rows() - 1;
    return rows.within({coset_.used.begin & ~mask, (coset_.used.end + mask) & ~mask});
  }

  /// Those of `rows` that the first stage can read from blocks, or write to them, with no copy.
  [[nodiscard]] RowRange direct(RowRange rows) const {
    if (!coset_.is_plain || !rows_.can_skip_copies()) return {rows.end, rows.end};
    const std::size_t mask = stages_[0].group_rows() - 1;
    return rows.within({(coset_.used.begin + mask) & ~mask, coset_.used.end & ~mask});
  }

  /// Removes from `rows` its first run of groups of the first stage that have a block, and the
  /// groups before it. Returns that run.
  RowRange take_occupied(RowRange& rows) const {
    const std::size_t size = stages_[0].group_rows();
    const auto is_occupied = [&](std::size_t row) {
      return rows_.has_blocks(coset_, {row, row + size});
    };
    if (coset_.sparse == PointRole::Kind::kNothing) return std::exchange(rows, {});
    while (rows.size() != 0 && !is_occupied(rows.begin)) rows.begin += size;
    const std::size_t first = rows.begin;
    while (rows.size() != 0 && is_occupied(rows.begin)) rows.begin += size;
    return {first, rows.begin};
  }

  /// Describes `stage` on `rows`, which are whole groups, in place.
  [[nodiscard]] Butterflies job(std::size_t stage, RowRange rows) const {
    const Stage& at = stages_[stage];
    const FftTables& tables = rows_.tables();
    const std::size_t point = coset_.first_point + rows.begin;
    std::byte* const first = work_ + rows.begin * rows_.row_bytes();
    return {.in = first,
            .out = first,
            .block_offset = rows_.offset(),
            .piece_bytes = rows_.row_bytes() << at.first_layer,
            .groups = rows.size() >> (at.first_layer + at.layers),
            .skews = tables.skews + point * tables.constant_bytes(),
            .skew_stride = tables.constant_bytes() << at.first_layer,
            .starts_at_zero = point == 0};
  }

  /// Interpolates the group of `stage` that starts at row `first`.
  void inverse(std::size_t stage, std::size_t first, std::byte* sum) {
    const RowRange rows{first, first + stages_[stage].group_rows()};
    if (needed(stage, rows).size() == 0) return rows_.clear(work_, rows);
    if (!is_leaf(stage)) {
      for (std::size_t row = first; row != rows.end; row += stages_[stage - 1].group_rows()) {
        inverse(stage - 1, row, sum);
      }
      return run_inverse(stage, rows, nullptr, sum);
    }
    const RowRange from_blocks = direct(rows);
    for (const RowRange part : {RowRange{first, from_blocks.begin}, {from_blocks.end, rows.end}}) {
      rows_.import_blocks(coset_, part, work_);
      for (RowRange left = needed(0, part); left.size() != 0;) {
        run_inverse(0, take_occupied(left), nullptr, sum);
      }
    }
    if (from_blocks.size() != 0) {
      run_inverse(0, from_blocks, rows_.input_at(coset_.first_point + from_blocks.begin), sum);
    }
    for (std::size_t next = 1; next <= stage; ++next) {
      run_inverse(next, needed(next, rows), nullptr, sum);
    }
  }

  void run_inverse(std::size_t stage, RowRange rows, const Block* blocks, std::byte* sum) const {
    if (rows.size() == 0) return;
    Butterflies butterflies = job(stage, rows);
    butterflies.in_blocks = blocks;
    if (stage == last_stage_ && sum != nullptr) {
      butterflies.out = sum;
      butterflies.accumulate = true;
    }
    stages_[stage].kernels->inverse[stages_[stage].layers - 1](butterflies);
  }

  /// Evaluates the group of `stage` that starts at row `first`.
  void forward(std::size_t stage, std::size_t first, const std::byte* coefficients) {
    const RowRange rows{first, first + stages_[stage].group_rows()};
    if (needed(stage, rows).size() == 0) return;
    if (!is_leaf(stage)) {
      run_forward(stage, rows, coefficients, nullptr);
      for (std::size_t row = first; row != rows.end; row += stages_[stage - 1].group_rows()) {
        forward(stage - 1, row, coefficients);
      }
      return;
    }
    for (std::size_t next = stage; next != 0; --next) {
      run_forward(next, needed(next, rows), coefficients, nullptr);
    }
    const RowRange to_blocks = direct(rows);
    if (to_blocks.size() != 0) {
      run_forward(0, to_blocks, coefficients,
                  rows_.output_at(coset_.first_point + to_blocks.begin));
    }
    for (const RowRange part : {RowRange{first, to_blocks.begin}, {to_blocks.end, rows.end}}) {
      for (RowRange left = needed(0, part); left.size() != 0;) {
        run_forward(0, take_occupied(left), coefficients, nullptr);
      }
      rows_.export_blocks(work_, coset_, part.within(coset_.used));
    }
  }

  void run_forward(std::size_t stage, RowRange rows, const std::byte* coefficients,
                   const MutableBlock* blocks) const {
    if (rows.size() == 0) return;
    Butterflies butterflies = job(stage, rows);
    butterflies.out_blocks = blocks;
    if (stage == last_stage_) butterflies.in = coefficients;
    stages_[stage].kernels->forward[stages_[stage].layers - 1](butterflies);
  }

  /// Does `multiply_values` for the group of `stage` that starts at row `first`.
  void there_and_back(std::size_t stage, std::size_t first,
                      std::span<const std::uint16_t> factors) {
    const RowRange rows{first, first + stages_[stage].group_rows()};
    const std::size_t lowest = is_leaf(stage) ? 0 : stage;
    for (std::size_t next = stage + 1; next-- > lowest;) run_forward(next, rows, work_, nullptr);
    if (is_leaf(stage)) {
      rows_.import_blocks(coset_, rows, work_, true);
      rows_.scale(work_, rows, factors);
    } else {
      for (std::size_t row = first; row != rows.end; row += stages_[stage - 1].group_rows()) {
        there_and_back(stage - 1, row, factors);
      }
    }
    for (std::size_t next = lowest; next <= stage; ++next)
      run_inverse(next, rows, nullptr, nullptr);
  }

  const StripRows& rows_;
  std::size_t layers_;

  // The transform that is under way.
  Coset coset_;
  std::byte* work_ = nullptr;
  std::array<Stage, 16> stages_{};
  std::size_t last_stage_ = 0;
};

}  // namespace shardwell::simd::detail
