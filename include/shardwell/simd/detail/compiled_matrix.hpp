#pragma once

// A matrix that is compiled once, and then takes short blocks straight to a kernel.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/pass.hpp"
#include "shardwell/simd/detail/runner.hpp"
#include "shardwell/simd/detail/schedule.hpp"
#include "shardwell/simd/detail/steps.hpp"
#include "shardwell/simd/detail/uninitialized_allocator.hpp"
#include "shardwell/simd/variant.hpp"

namespace shardwell::simd::detail {

/// A Schedule with its steps and their maps worked out for the active instruction set, unless they
/// would take too much room. On a packet, working them out takes longer than running them.
class CompiledMatrix {
 public:
  /// Creates a matrix with no rows. The caller keeps `multipliers` alive. If it is null, only the
  /// rows that are pure XOR are run.
  explicit CompiledMatrix(const Multipliers* multipliers = nullptr) : multipliers_{multipliers} {}

  // The steps point into the schedule and the maps, so a copy needs steps of its own.
  CompiledMatrix(const CompiledMatrix& other)
      : multipliers_{other.multipliers_}, shape_{other.shape_}, schedule_{other.schedule_} {
    make_steps();
  }
  CompiledMatrix& operator=(const CompiledMatrix& other) { return *this = CompiledMatrix{other}; }
  CompiledMatrix(CompiledMatrix&&) noexcept = default;
  CompiledMatrix& operator=(CompiledMatrix&&) noexcept = default;
  ~CompiledMatrix() = default;

  /// Makes room, so that assigning a matrix of at most this size allocates nothing.
  void reserve(std::size_t rows, std::size_t columns) {
    schedule_.reserve(rows, columns);
    if (multipliers_ == nullptr) return;
    steps_.reserve(most_steps(rows, columns));
    maps_.reserve(std::min(kMaxMapBytes, map_bytes(rows, columns)));
  }

  /// Replaces the matrix. `entries` is row-major, and holds elements of the field.
  void assign(std::span<const std::uint32_t> entries, std::size_t rows, std::size_t columns) {
    shape_ = {multipliers_ == nullptr ? 8 : multipliers_->width(), columns, rows, 0};
    schedule_.assign(entries, rows, columns, multipliers_ != nullptr && shape_.width <= 8);
    make_steps();
  }

  [[nodiscard]] const Schedule& schedule() const noexcept { return schedule_; }

  /// Multiplies blocks that the caller has checked, and that are not empty.
  void run(const Blocks& blocks) const {
    const Shape shape{shape_.width, shape_.inputs, shape_.outputs, blocks.out[0].size()};
    if (kernels_ == nullptr || !is_short_and_untuned(shape)) return look_up_and_run(blocks, shape);
    if (only_step_ == nullptr) return run_whole(blocks);
    run_pass(*kernels_, only_step_->kernel, only_step_->piece, blocks.in.data(), blocks.out.data(),
             {0, shape.block_bytes, {.accumulate = blocks.accumulate, .layout = blocks.layout}});
  }

  /// Runs `variant` instead of the one that variant_for() chooses.
  SHARDWELL_NOINLINE void run(const Blocks& blocks, const Variant& variant) const {
    const KernelSet& kernels = checked_kernels(variant.isa);
    const bool has_steps = &kernels == kernels_ && variant.tile_rows == 0 &&
                           (variant.tile_columns == 0 || variant.tile_columns >= shape_.inputs);
    const bool is_plain = has_steps && variant.prefetch_bytes == 0 && !variant.streaming;
    if (is_plain && blocks.out[0].size() <= std::min(variant.tile_bytes, kShortBytes))
      return run_whole(blocks);
    Runner{kernels, variant, multipliers_, blocks}.run(
        schedule_, {steps_.data(), has_steps ? steps_.size() : 0});
  }

 private:
  static constexpr std::size_t kMaxMapBytes = 32768;

  /// Runs the steps that are kept, with the blocks as one strip.
  SHARDWELL_NOINLINE void run_whole(const Blocks& blocks) const {
    const Strip all{
        0, blocks.out[0].size(), {.accumulate = blocks.accumulate, .layout = blocks.layout}};
    for (const Step& step : steps_) run_step(*kernels_, step, blocks, all);
    if (schedule_.xor_rows().empty()) return;
    kernels_->xor_rows(schedule_.xor_rows(), blocks.in.data(), blocks.out.data(), all.access, 0,
                       all.end);
  }

  SHARDWELL_NOINLINE void look_up_and_run(const Blocks& blocks, const Shape& shape) const {
    run(blocks, variant_for(shape));
  }

  [[nodiscard]] std::size_t map_bytes(std::size_t rows, std::size_t columns) const {
    return rows * columns * multipliers_->constant_bytes(active_kernels().form);
  }

  [[nodiscard]] std::size_t most_steps(std::size_t rows, std::size_t columns) const {
    const std::size_t steps = rows * (columns / max_pass_columns(multipliers_->word_bytes()) + 1);
    return std::min(steps, kMaxMapBytes / form_bytes(Form::kImages));
  }

  SHARDWELL_NOINLINE void make_steps() {
    kernels_ = nullptr;
    only_step_ = nullptr;
    steps_.clear();
    if (multipliers_ == nullptr) return;
    if (!schedule_.bands().empty()) {
      const std::size_t bytes = map_bytes(shape_.outputs, shape_.inputs);
      if (bytes > kMaxMapBytes) return;
      maps_.resize(bytes);
      std::byte* maps = maps_.data();
      for (Steps steps{schedule_, active_kernels(), *multipliers_, {}}; !steps.empty();) {
        maps += steps_.emplace_back(steps.next(maps)).map_bytes;
      }
    }
    kernels_ = &active_kernels();
    if (steps_.size() == 1 && steps_[0].is_in_order && steps_[0].piece.rows == shape_.outputs &&
        steps_[0].piece.columns == shape_.inputs) {
      only_step_ = steps_.data();
    }
  }

  const Multipliers* multipliers_;
  const KernelSet* kernels_ = nullptr;  ///< Those of `steps_`, or null if the steps are not kept.
  const Step* only_step_ = nullptr;     ///< Set if one step takes all the blocks as they are given.
  Shape shape_{8, 0, 0, 0};
  Schedule schedule_;
  std::vector<Step> steps_;
  std::vector<std::byte, ::shardwell::detail::UninitializedAllocator<std::byte>> maps_;
};

}  // namespace shardwell::simd::detail
