#pragma once

// Plans and runs one repair after another, in memory that is set aside once.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/codes/block_indices.hpp"
#include "shardwell/codes/detail/engine.hpp"
#include "shardwell/codes/detail/parity_checks.hpp"
#include "shardwell/codes/detail/parity_update.hpp"
#include "shardwell/codes/detail/planner.hpp"
#include "shardwell/codes/repair_plan.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/compiled_matrix.hpp"
#include "shardwell/simd/detail/uninitialized_allocator.hpp"

namespace shardwell::detail {

/// Holds the plan for one pattern of losses at a time. Unlike Planner it never searches for fewer
/// reads, because the blocks are in memory already. Not safe to share between threads.
class RepairSolver {
 public:
  /// The caller keeps `engine` alive.
  explicit RepairSolver(const Engine& engine)
      : engine_{&engine},
        kernels_{engine.arithmetic()},
        compiled_{kernels_.multipliers.get()},
        is_gone_(engine.n()),
        order_(engine.n()),
        planned_(engine.n()),
        unread_(engine.m()) {
    const std::size_t rows = engine.m() * engine.sub_blocks();
    if (engine.weighted_points().points.empty()) {
      checks_ = all_checks_ = engine.checks();
      checks_->reserve();
      reserve(rows, engine.n() * engine.sub_blocks());
    } else {
      derive_encoding_weights();
      std::size_t by_matrix = 0;
      while (by_matrix < rows && !engine.fft().always_repairs(by_matrix + 1)) ++by_matrix;
      reserve(by_matrix, engine.k());
      if (engine.fft().code()) reserve_for_fft(engine.fft().code()->size());
    }
  }

  /// Plans to rebuild `lost` without `unavailable`, unless that is the plan already. Throws
  /// InvalidArgument for a bad index, and Unrecoverable if there is no way.
  void plan(BlockIndices lost, BlockIndices unavailable) {
    const std::size_t planned_rebuilds = rebuild_count_;
    const std::size_t planned_gone = gone_count_;
    sort_blocks(lost, unavailable);
    is_planned_ &= rebuild_count_ == planned_rebuilds && gone_count_ == planned_gone;
    for (std::size_t i = 0; i < gone_count_; ++i)
      is_planned_ &= std::exchange(planned_[i], order_[i]) == order_[i];
    if (is_planned_) return;
    if (rebuild_count_ != 0) checks_ ? plan_by_elimination() : plan_reed_solomon();
    is_planned_ = true;
  }

  /// The lost blocks, without repeats.
  [[nodiscard]] BlockIndices rebuilds() const noexcept {
    return std::span{order_}.first(rebuild_count_);
  }
  /// The blocks that are neither lost nor unavailable, in ascending order.
  [[nodiscard]] BlockIndices survivors() const noexcept {
    return std::span{order_}.subspan(gone_count_);
  }

  /// Computes the sub-blocks of rebuilds() from those of survivors(). The caller has checked them.
  void apply(std::span<const Block> in, std::span<const MutableBlock> out) const {
    if (out.empty() || out[0].empty()) return;
    in = in.first(columns_);
    if (uses_fft_) return engine_->fft().code()->run(route_, in, out);
    if (kernels_.multipliers) return compiled_.run({in, out, false, kernels_.layout});
    engine_->arithmetic().multiply_matrix({entries_.data(), out.size(), columns_, columns_}, in,
                                          out, false);
  }

 private:
  /// Above this, the FFT's locator is the quicker way to a matrix.
  static constexpr std::size_t kFewLosses = 4;

  void reserve(std::size_t rows, std::size_t columns) {
    entries_.resize(rows * columns);
    if (kernels_.multipliers) compiled_.reserve(rows, columns);
  }

  void reserve_for_fft(std::size_t points) {
    logs_.reserve(2 * points);
    route_.reserve(points);
  }

  /// Lists in `order_` the lost blocks, then the unavailable ones and then the survivors.
  void sort_blocks(BlockIndices lost, BlockIndices unavailable) {
    const std::size_t n = engine_->n();
    check_indices(lost, n);
    check_indices(unavailable, n);
    std::size_t count = 0;
    for (const std::size_t block : lost) {
      if (std::exchange(is_gone_[block], 1U) == 0) order_[count++] = block;
    }
    rebuild_count_ = count;
    for (const std::size_t block : unavailable) {
      if (std::exchange(is_gone_[block], 1U) == 0) order_[count++] = block;
    }
    gone_count_ = count;
    for (std::size_t block = 0; count < n; ++block) {
      order_[count] = block;  // Overwritten if the block is gone, which spares a branch.
      count += 1 - is_gone_[block];
    }
    for (std::size_t i = 0; i < gone_count_; ++i) is_gone_[order_[i]] = 0;
  }

  /// Leaves it to Planner to throw Unrecoverable, with all the facts.
  [[noreturn]] SHARDWELL_NOINLINE void fail() const {
    const auto unavailable = std::span{order_}.first(gone_count_).subspan(rebuild_count_);
    const RepairOptions options{.unavailable = {unavailable.begin(), unavailable.end()},
                                .search_steps = 0};
    static_cast<void>(Planner{*engine_, rebuilds(), options}.plan());
    throw Error{"a repair has a plan but no solution"};
  }

  /// Reads the first k survivors. This is where a Reed-Solomon repair picks its method.
  void plan_reed_solomon() {
    if (gone_count_ > engine_->m()) fail();
    columns_ = engine_->k();
    const FftChoice& fft = engine_->fft();
    uses_fft_ = fft.tries(rebuild_count_) &&
                fft.keeps(rebuild_count_, fft.code()->plan(roles(), logs_, route_));
    if (uses_fft_) return;
    if (gone_count_ == 1 && order_[0] < columns_) return plan_from_first_parity(order_[0]);
    const Arithmetic& field = engine_->arithmetic();
    const WeightedPoints code = engine_->weighted_points();
    const std::span entries{entries_.data(), rebuild_count_ * columns_};
    const std::span<const std::size_t> reads = survivors().first(columns_);
    const std::span<const std::size_t> gone_data = list_gone_data();
    if (2 * gone_data.size() < engine_->m() && (gone_data.size() <= kFewLosses || !fft.code())) {
      // Encoding leaves the parity unread, and this repair differs from it in only a few blocks.
      field.write_interpolation({code.points, encoding_weights_}, {reads, {}, rebuilds()},
                                {gone_data, reads.last(gone_data.size())}, entries);
    } else if (const RepairRoles all = roles(); fft.code()) {
      fft.code()->write_matrix(all, logs_, entries.data());
    } else {
      field.write_interpolation(code, all, {all.unread, {}}, entries);
    }
    compile(rebuild_count_);
  }

  /// The commonest repair needs no interpolation: it solves the first parity's row for `lost`.
  void plan_from_first_parity(std::size_t lost) {
    // A row of ones has the same solution for every block.
    if (holds_sum_of_all_) return;
    const Arithmetic& field = engine_->arithmetic();
    for (std::size_t c = 0; c + 1 < columns_; ++c) entries_[c] = first_row_[c < lost ? c : c + 1];
    entries_[columns_ - 1] = 1;
    field.scale({entries_.data(), columns_}, field.inv(first_row_[lost]));
    compile(1);
    holds_sum_of_all_ = first_row_is_ones_;
  }

  /// Returns the data blocks that are gone, in `unread_`.
  std::span<const std::size_t> list_gone_data() {
    std::size_t count = 0;
    for (std::size_t i = 0; i < gone_count_; ++i) {
      if (order_[i] < engine_->k()) unread_[count++] = order_[i];
    }
    return {unread_.data(), count};
  }

  /// Lists the unread blocks in `unread_`, starting with the lost ones.
  RepairRoles roles() {
    const std::size_t k = engine_->k();
    for (std::size_t i = 0; i < unread_.size(); ++i)
      unread_[i] = order_[i < gone_count_ ? i : k + i];
    return {survivors().first(k), unread_, rebuilds()};
  }

  /// Solves the parity checks for every block that is gone. A survivor that the solutions do not
  /// need has a column of zeros, and is not read.
  void plan_by_elimination() {
    const std::size_t parts = engine_->sub_blocks();
    ParityChecks& checks = *checks_ = *all_checks_;
    std::size_t unwanted = 0;
    for (std::size_t i = gone_count_ * parts; i-- > 0;) {
      const bool is_solved = checks.solve_for(order_[i / parts] * parts + i % parts);
      if (i >= rebuild_count_ * parts) {
        unwanted += is_solved ? 1U : 0U;
      } else if (!is_solved) {
        fail();
      }
    }
    const std::size_t rows = rebuild_count_ * parts;
    columns_ = survivors().size() * parts;
    std::uint32_t* to = entries_.data();
    for (std::size_t r = 0; r < rows; ++r) {
      const std::span<const std::uint32_t> solution = checks.solution(unwanted + rows - 1 - r);
      for (const std::size_t block : survivors()) {
        for (std::size_t s = 0; s < parts; ++s) *to++ = solution[block * parts + s];
      }
    }
    compile(rows);
  }

  void compile(std::size_t rows) {
    holds_sum_of_all_ = false;
    if (kernels_.multipliers) compiled_.assign({entries_.data(), rows * columns_}, rows, columns_);
  }

  /// Computes each block's W of row_loops::interpolate for the repair that is encoding. The first
  /// row and the first column of the parity matrix give them.
  void derive_encoding_weights() {
    const Arithmetic& field = engine_->arithmetic();
    const std::span<const std::uint32_t> points = engine_->weighted_points().points;
    const std::size_t k = engine_->k();
    encoding_weights_.resize(engine_->n());
    first_row_.resize(k);
    for (std::size_t block = 0; block < engine_->n(); ++block) {
      const std::size_t data = block < k ? block : 0;
      const std::size_t parity = std::max(block, k);
      std::uint32_t room = 0;
      const std::uint32_t entry = engine_->column(data, parity - k, {&room, 1})(0, 0);
      if (block < k) first_row_[block] = entry;
      if (block < k && entry != 1) first_row_is_ones_ = false;
      const std::uint32_t ratio = field.mul(entry, points[data] ^ points[parity]);
      encoding_weights_[block] = block < k ? ratio : field.div(encoding_weights_[0], ratio);
    }
  }

  const Engine* engine_;
  KernelField kernels_;
  simd::detail::CompiledMatrix compiled_;
  std::vector<std::uint32_t, UninitializedAllocator<std::uint32_t>> entries_;
  std::size_t columns_ = 0;
  bool uses_fft_ = false;  // Whether the plan is `route_` instead of a matrix.
  Route route_;
  FftCode::Logs logs_;

  std::vector<std::uint32_t> is_gone_;  // All zeros between calls.
  std::vector<std::size_t> order_;
  std::size_t rebuild_count_ = 0;
  std::size_t gone_count_ = 0;
  std::vector<std::size_t> planned_;  // The start of `order_` when the plan was made.
  bool is_planned_ = false;
  std::vector<std::size_t> unread_;

  // For a generalised Reed-Solomon code.
  std::vector<std::uint32_t> encoding_weights_;
  std::vector<std::uint32_t> first_row_;  // Of the parity matrix.
  bool first_row_is_ones_ = true;
  bool holds_sum_of_all_ = false;  // Whether the matrix is one row of ones.

  // For any other code.
  std::optional<ParityChecks> all_checks_;
  std::optional<ParityChecks> checks_;
};

}  // namespace shardwell::detail
