#pragma once

// Drives the kernels over blocks of any length and alignment, strip by strip and without
// allocating.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"
#include "shardwell/simd/detail/multipliers.hpp"
#include "shardwell/simd/detail/pass.hpp"
#include "shardwell/simd/detail/schedule.hpp"
#include "shardwell/simd/detail/steps.hpp"
#include "shardwell/simd/shape.hpp"

namespace shardwell::simd::detail {

/// One application of a schedule, or of one constant, to blocks.
class Runner {
 public:
  /// The caller keeps all the arguments alive. If `multipliers` is null, only the rows that are
  /// pure XOR are run.
  Runner(const KernelSet& kernels, const Variant& variant, const Multipliers* multipliers,
         const Blocks& blocks)
      : kernels_{kernels},
        variant_{variant},
        multipliers_{multipliers},
        blocks_{blocks},
        size_{blocks.out[0].size()},
        tail_{size_} {
    if (size_ >= kAlignFromBytes || variant.streaming) align();
  }

  /// `ready` is empty, or holds the schedule's steps for these kernels and this variant.
  void run(const Schedule& schedule, std::span<const Step> ready = {}) const {
    const bool makes_steps = multipliers_ != nullptr && ready.empty();
    const std::size_t length = strip_bytes(schedule);
    for (Strip strip = strip_at(0, length); strip.begin != size_;
         strip = strip_at(strip.end, length)) {
      for (const Step& step : ready) run_step(kernels_, step, blocks_, strip);
      if (makes_steps && multipliers_->word_bytes() == 1) {
        make_and_run_steps<kMaxBytePassMapBytes>(schedule, strip);
      } else if (makes_steps) {
        make_and_run_steps<kMaxPassMapBytes>(schedule, strip);
      }
      if (schedule.xor_rows().empty()) continue;
      const Access access = xors_by_rows() ? Access{blocks_.accumulate} : strip.access;
      kernels_.xor_rows(schedule.xor_rows(), blocks_.in.data(), blocks_.out.data(), access,
                        strip.begin, strip.end);
    }
  }

  /// Multiplies the one input by `constant` into the one output, which may be the same block.
  void scale(std::uint32_t constant) const {
    // Doubling beats the byte maps only where those are many or slow.
    const bool slow_maps = kernels_.form == Form::kImages ||
                           (multipliers_->word_bytes() > 1 && kernels_.form == Form::kNibbles);
    const auto& doubling = multipliers_->doubling();
    const bool doubles =
        constant == 2 && doubling && slow_maps && blocks_.layout == WordLayout::kStandard;
    std::array<std::byte, kMaxConstantBytes> maps;
    if (!doubles) multipliers_->expand({&constant, 1, 1, 1}, kernels_.form, maps.data());
    const Piece piece{
        .rows = 1, .columns = 1, .maps = maps.data(), .doubling = doubles ? &*doubling : nullptr};
    const PassKernel kernel =
        doubles ? kernels_.twice : kernels_.for_words(multipliers_->word_bytes()).scale;
    for (Strip strip = strip_at(0, size_); strip.begin != size_;
         strip = strip_at(strip.end, size_)) {
      run_pass(kernels_, kernel, piece, blocks_.in.data(), blocks_.out.data(), strip);
    }
  }

 private:
  static constexpr std::size_t kAlignFromBytes = 16384;
  /// Short enough that the inputs of one row of XOR are still in the cache for the next.
  static constexpr std::size_t kXorStripBytes = 8192;

  /// Not inlined, so that only the calls that need room for maps take it from the stack.
  template <std::size_t MapBytes>
  SHARDWELL_NOINLINE void make_and_run_steps(const Schedule& schedule, const Strip& strip) const {
    alignas(kLineBytes) std::array<std::byte, MapBytes> maps;
    Steps steps{schedule, kernels_, *multipliers_, variant_};
    while (!steps.empty()) run_step(kernels_, steps.next(maps.data()), blocks_, strip);
  }

  /// Ends the head on a cache-line boundary of the first output. That aligns the body of that
  /// block, and of every block with the same misalignment. The body streams only if all the outputs
  /// are aligned, and then ends on a boundary too. A head or a tail is at least one line long, so
  /// that it needs no padding.
  void align() {
    const auto gap = [](MutableBlock block) {
      return (0 - reinterpret_cast<std::uintptr_t>(block.data())) % kLineBytes;
    };
    const std::size_t head = gap(blocks_.out[0]);
    const std::size_t word_bytes = multipliers_ == nullptr ? 1 : multipliers_->word_bytes();
    if (size_ < kUnitBytes || head % word_bytes != 0) return;
    if (head != 0 && blocks_.layout != WordLayout::kStandard) return;
    head_ = head == 0 ? 0 : head + kLineBytes;
    streams_ = variant_.streaming && !blocks_.accumulate;
    for (const MutableBlock block : blocks_.out) streams_ &= gap(block) == head;
    const std::size_t rest = (size_ - head_) % kLineBytes;
    if (streams_ && rest != 0) tail_ = size_ - rest - kLineBytes;
  }

  /// The head, the tail, or about `length` bytes of the body between them.
  [[nodiscard]] Strip strip_at(std::size_t begin, std::size_t length) const {
    Access access{.accumulate = blocks_.accumulate,
                  .layout = blocks_.layout,
                  .prefetch_bytes = variant_.prefetch_bytes};
    if (begin < head_) return {begin, head_, access};
    if (begin >= tail_) return {begin, size_, access};
    access.streaming = streams_;
    return {begin, tail_ - begin < length + kLineBytes ? tail_ : begin + length, access};
  }

  /// How much of each block all the passes finish before they move on.
  [[nodiscard]] std::size_t strip_bytes(const Schedule& schedule) const {
    if (multipliers_ == nullptr || schedule.bands().empty())
      return xors_by_rows() ? kXorStripBytes : size_;
    if (Steps{schedule, kernels_, *multipliers_, variant_}.is_one_for(blocks_.out.size()))
      return size_;
    const std::size_t wanted = std::max<std::size_t>(1, std::min(variant_.tile_bytes, size_));
    return (wanted + kUnitBytes - 1) / kUnitBytes * kUnitBytes;
  }

  /// Whether the XOR kernel takes one row at a time, as it does unless it prefetches or streams.
  /// That is faster than reading the inputs of several rows side by side.
  [[nodiscard]] bool xors_by_rows() const {
    const bool has_too_many_inputs =
        variant_.tile_columns != 0 && blocks_.in.size() > variant_.tile_columns;
    return has_too_many_inputs || (blocks_.out.size() > 1 && !streams_);
  }

  const KernelSet& kernels_;
  const Variant& variant_;
  const Multipliers* multipliers_;
  const Blocks& blocks_;
  std::size_t size_;
  std::size_t head_ = 0;  ///< Where the body begins.
  std::size_t tail_;      ///< Where it ends.
  bool streams_ = false;
};

}  // namespace shardwell::simd::detail
