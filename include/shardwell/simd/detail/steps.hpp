#pragma once

// Cuts the bands of a schedule into pieces that the kernels of one instruction set can run.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/band.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"
#include "shardwell/simd/detail/multipliers.hpp"
#include "shardwell/simd/detail/schedule.hpp"
#include "shardwell/simd/shape.hpp"

namespace shardwell::simd::detail {

/// One call of a kernel, complete but for the addresses of the blocks. It points into its Schedule.
struct Step {
  Piece piece;
  PassKernel kernel = nullptr;
  const std::uint32_t* outputs = nullptr;  ///< The index of each row's block.
  const std::uint32_t* inputs = nullptr;   ///< That of each column's block, `input_stride` apart.
  std::size_t input_stride = 0;
  std::size_t map_bytes = 0;  ///< The length of `piece.maps`.
  /// Whether the inputs are consecutive blocks, and the outputs too.
  bool is_in_order = false;
  bool is_first = true;  ///< No earlier step has written its outputs.
  bool is_last = true;   ///< No later step adds to them.
};

/// Yields the steps of a schedule's bands. Columns are the outer loop, so that the inputs stay in
/// cache while the rows go by.
class Steps {
 public:
  struct Range {
    std::size_t first, count;

    /// How many indices of this range are below `end`.
    [[nodiscard]] std::size_t among_first(std::size_t end) const {
      return std::min(count, end - std::min(first, end));
    }
  };

  /// Splits `first` to `end` into the fewest nearly equal parts of at most `limit`, and returns the
  /// first part.
  static Range next_part(std::size_t first, std::size_t end, std::size_t limit) {
    const std::size_t left = end - first;
    if (left <= limit) return {first, left};
    const std::size_t parts = (left + limit - 1) / limit;
    return {first, (left + parts - 1) / parts};
  }

  /// The caller keeps `schedule`, `kernels` and `multipliers` alive.
  Steps(const Schedule& schedule, const KernelSet& kernels, const Multipliers& multipliers,
        const Variant& variant)
      : bands_{schedule.bands()},
        kernels_{&kernels},
        multipliers_{&multipliers},
        max_rows_{variant.tile_rows == 0 ? kMaxPassRows : variant.tile_rows},
        max_columns_{max_pass_columns(multipliers.word_bytes())} {
    if (variant.tile_columns != 0) max_columns_ = std::min(max_columns_, variant.tile_columns);
  }

  [[nodiscard]] bool empty() const { return bands_.empty(); }

  /// Whether the first band is one step, and has `outputs` rows.
  [[nodiscard]] bool is_one_for(std::size_t outputs) const {
    const Band band = *bands_;
    return band.rows == outputs && band.rows <= max_rows(band) && band.columns <= max_columns_;
  }

  /// Returns the next step, and writes its maps, of at most kMaxPassMapBytes, to `maps`.
  SHARDWELL_NOINLINE Step next(std::byte* maps) {
    const Band band = *bands_;
    const Range columns = next_part(column_, band.columns, max_columns_);
    const Range rows = next_part(row_, band.rows, max_rows(band));
    const Step step = make_step(band, rows, columns, maps);
    row_ += rows.count;
    if (row_ == band.rows) {
      row_ = 0;
      column_ = step.is_last ? 0 : column_ + columns.count;
      if (step.is_last) ++bands_;
    }
    return step;
  }

 private:
  static bool ascends_by_one(const std::uint32_t* indices, std::size_t count, std::size_t stride) {
    for (std::size_t i = 1; i < count; ++i) {
      if (indices[i * stride] != indices[0] + i) return false;
    }
    return true;
  }

  [[nodiscard]] const WordKernels& word_kernels() const {
    return kernels_->for_words(multipliers_->word_bytes());
  }

  /// The most rows for the next step.
  [[nodiscard]] std::size_t max_rows(const Band& band) const {
    const std::size_t led = std::min(max_rows_, kernels_->max_xor_led_rows);
    const bool leads = band.lead == Band::Lead::kSumOfRows
                           ? band.rows <= led
                           : band.lead == Band::Lead::kFirstRow && row_ == 0;
    return leads ? led : std::min(max_rows_, word_kernels().max_rows);
  }

  Step make_step(const Band& band, Range rows, Range columns, std::byte* maps) const {
    const bool summed = band.lead == Band::Lead::kSumOfRows && rows.count == band.rows;
    const bool led =
        summed || (band.lead == Band::Lead::kFirstRow && rows.first == 0 && rows.count > 1);
    Piece piece{.rows = rows.count,
                .columns = columns.count,
                .plain_columns = columns.among_first(band.plain_columns),
                .maps = maps,
                .lead_omits = columns.among_first(band.omitted_columns),
                .lead_is_sum = summed};
    const PassKernel kernel = kernels_->choose(piece, multipliers_->word_bytes(), led);
    const std::size_t plain = piece.plain_columns;
    const std::size_t unmapped = led ? 1 : 0;
    const std::size_t mapped = (rows.count - unmapped) * (columns.count - plain);
    if (mapped != 0) {
      const std::uint32_t* const first = band.column(columns.first + plain) + 1 + rows.first;
      multipliers_->expand(
          {first + unmapped, rows.count - unmapped, columns.count - plain, band.column_stride()},
          kernels_->form, maps);
    }
    return {.piece = piece,
            .kernel = kernel,
            .outputs = band.outputs + rows.first,
            .inputs = band.column(columns.first),
            .input_stride = band.column_stride(),
            .map_bytes = mapped * multipliers_->constant_bytes(kernels_->form),
            .is_in_order =
                ascends_by_one(band.outputs + rows.first, rows.count, 1) &&
                ascends_by_one(band.column(columns.first), columns.count, band.column_stride()),
            .is_first = columns.first == 0,
            .is_last = columns.first + columns.count == band.columns};
  }

  Bands bands_;
  const KernelSet* kernels_;
  const Multipliers* multipliers_;
  std::size_t max_rows_;
  std::size_t max_columns_;
  std::size_t row_ = 0;
  std::size_t column_ = 0;
};

}  // namespace shardwell::simd::detail
