#pragma once

// Adds one block to many, each time multiplied by another constant, with nothing compiled
// beforehand.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"
#include "shardwell/simd/detail/multipliers.hpp"
#include "shardwell/simd/detail/pass.hpp"

namespace shardwell::simd::detail {

/// A constant for each output, `stride` apart.
struct Column {
  const std::uint32_t* first = nullptr;
  std::size_t stride = 1;
};

/// The ColumnKernels that share some rows. One takes them all, unless there are whole groups and a
/// few more. Then the few come first, and a second kernel takes the groups.
class RowGroups {
 public:
  RowGroups() = default;
  /// There is at least one row. `is_led` says that the first row's constant is one.
  RowGroups(const KernelSet& kernels, std::size_t rows, bool is_led) {
    const std::size_t few = rows % kernels.max_column_rows;
    for_groups_ = kernels.add_column[kernels.max_column_rows - 1];
    for_first_ = few == 0 ? for_groups_
                          : (is_led ? kernels.xor_led_add_column : kernels.add_column)[few - 1];
    first_rows_ = few == 0 ? rows : few;
    first_map_bytes_ = first_rows_ * form_bytes(kernels.form);
  }

  /// `out` has a block for each row.
  SHARDWELL_ALWAYS_INLINE void add(const std::byte* in, const std::byte* other,
                                   const std::byte* maps, std::span<const MutableBlock> out,
                                   std::size_t size) const {
    if (out.size() == first_rows_) [[likely]]
      return for_first_(in, other, maps, out, size);
    for_first_(in, other, maps, out.first(first_rows_), size);
    for_groups_(in, other, maps + first_map_bytes_, out.subspan(first_rows_), size);
  }

 private:
  std::size_t first_rows_ = 0;
  std::size_t first_map_bytes_ = 0;
  ColumnKernel for_first_ = nullptr;
  ColumnKernel for_groups_ = nullptr;
};

/// Reads the input from memory once: it goes in strips, which stay in the first cache while the
/// outputs go by. Safe to share between threads.
class ColumnAdder {
 public:
  /// The caller keeps `multipliers` alive.
  ColumnAdder(const KernelSet& kernels, const Multipliers& multipliers, WordLayout layout)
      : kernels_{&kernels}, multipliers_{&multipliers}, layout_{layout} {}

  /// Adds the XOR of one or two inputs, times each constant of `column`, to that row's output. The
  /// output of a zero is not touched, and may be empty. The caller has checked the blocks.
  SHARDWELL_NOINLINE void add(Column column, std::span<const Block> in,
                              std::span<const MutableBlock> out) const {
    const std::size_t size = in[0].size();
    const bool is_bytes = multipliers_->word_bytes() == 1 && size >= kernels_->vector_bytes;
    if (is_bytes && out.size() <= kernels_->max_column_rows)
      return add_to_bytes(column, in, out, 0, size);
    for (std::size_t begin = 0, end = 0; begin != size; begin = end) {
      end = size - begin < kStripBytes + kLineBytes ? size : begin + kStripBytes;
      if (is_bytes) {
        add_to_bytes(column, in, out, begin, end);
      } else {
        add_row_by_row(column, in, out, begin, end);
      }
    }
  }

 private:
  static constexpr std::size_t kStripBytes = 8192;
  static constexpr std::size_t kBatchRows = 12;

  void add_to_bytes(Column column, std::span<const Block> in, std::span<const MutableBlock> out,
                    std::size_t begin, std::size_t end) const {
    std::array<std::byte, kBatchRows * form_bytes(Form::kNibbles)> maps;
    std::array<std::uint32_t, kBatchRows> constants;
    std::array<MutableBlock, kBatchRows> blocks;
    for (std::size_t r = 0; r < out.size();) {
      std::size_t count = 0;
      for (; r < out.size() && count < kBatchRows; ++r) {
        constants[count] = column.first[r * column.stride];
        if (constants[count] != 0) blocks[count++] = out[r].subspan(begin);
      }
      if (count == 0) return;
      multipliers_->expand({constants.data(), count, 1, 0}, kernels_->form, maps.data());
      RowGroups{*kernels_, count, false}.add(&in[0][begin],
                                             in.size() == 2 ? &in[1][begin] : nullptr, maps.data(),
                                             {blocks.data(), count}, end - begin);
    }
  }

  void add_row_by_row(Column column, std::span<const Block> in, std::span<const MutableBlock> out,
                      std::size_t begin, std::size_t end) const {
    const Strip strip{0, end - begin, {.accumulate = true, .layout = layout_}};
    alignas(kLineBytes) std::array<std::byte, kStripBytes + kLineBytes> room;
    Block term = in[0].subspan(begin, strip.end);
    if (in.size() == 2) {
      const std::array<std::uint32_t, 4> row{0, 2, 0, 1};
      const std::array<Block, 2> both{term, in[1].subspan(begin, strip.end)};
      const MutableBlock sum{room.data(), strip.end};
      kernels_->xor_rows(row, both.data(), &sum, {}, 0, strip.end);
      term = sum;
    }
    std::array<std::byte, kMaxConstantBytes> maps;
    const Piece piece{.rows = 1, .columns = 1, .maps = maps.data()};
    const PassKernel scale = kernels_->for_words(multipliers_->word_bytes()).scale;
    for (std::size_t r = 0; r < out.size(); ++r) {
      const std::uint32_t constant = column.first[r * column.stride];
      if (constant == 0) continue;
      multipliers_->expand({&constant, 1, 1, 1}, kernels_->form, maps.data());
      const MutableBlock block = out[r].subspan(begin, strip.end);
      run_pass(*kernels_, scale, piece, &term, &block, strip);
    }
  }

  const KernelSet* kernels_;
  const Multipliers* multipliers_;
  WordLayout layout_;
};

/// The columns of a small matrix with their maps at hand, which spares a packet all the work of
/// ColumnAdder but the arithmetic. Safe to share between threads.
class PacketColumns {
 public:
  /// The most entries in the matrix.
  static constexpr std::size_t kMaxEntries = 2048;

  /// Creates a table that takes nothing.
  PacketColumns() = default;

  /// `entries` is row-major and has no zero, and the field's words are one byte.
  PacketColumns(const KernelSet& kernels, const Multipliers& multipliers,
                const std::uint32_t* entries, std::size_t rows, std::size_t columns)
      : rows_{rows},
        columns_{columns},
        column_bytes_{rows * form_bytes(kernels.form)},
        maps_(columns * column_bytes_) {
    bool is_led = true;
    for (std::size_t c = 0; c < columns; ++c) {
      multipliers.expand({entries + c, 1, rows, columns}, kernels.form, &maps_[c * column_bytes_]);
      is_led &= entries[c] == 1;
    }
    groups_ = {kernels, rows, is_led};
  }

  /// Whether add() takes these.
  [[nodiscard]] bool takes(std::size_t column, std::size_t outputs,
                           std::size_t size) const noexcept {
    return column < columns_ && outputs == rows_ && size >= kLineBytes && size <= kMaxBytes;
  }

  /// Does what ColumnAdder::add() does.
  SHARDWELL_ALWAYS_INLINE void add(std::size_t column, std::span<const Block> in,
                                   std::span<const MutableBlock> out) const {
    const std::byte* const maps = maps_.data() + column * column_bytes_;
    const std::byte* const other = in.size() == 2 ? in[1].data() : nullptr;
    groups_.add(in[0].data(), other, maps, out, in[0].size());
  }

 private:
  static constexpr std::size_t kMaxBytes = 8192;

  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  RowGroups groups_;
  std::size_t column_bytes_ = 0;
  std::vector<std::byte> maps_;
};

}  // namespace shardwell::simd::detail
