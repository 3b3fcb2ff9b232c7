#pragma once

// Runs every kernel of a set once against the scalar ones, so that a faulty compiler, emulator or
// CPU is found before it touches data.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd/detail/byte_map.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"

namespace shardwell::simd::detail {

class SelfCheck {
 public:
  SelfCheck(const KernelSet& tested, const KernelSet& scalar) : tested_{tested}, scalar_{scalar} {
    for (std::byte& byte : in_) byte = static_cast<std::byte>(next_random());
    for (ByteMap& map : maps_) {
      for (std::uint8_t& image : map) image = next_random();
    }
  }

  [[nodiscard]] bool passes() {
    bool good = twice_agrees() && xor_agrees();
    if (tested_.dot_small != nullptr) {
      good = good && agrees(tested_.dot_small, {1, 2, kSmallColumns, 0}) &&
             agrees(tested_.xor_led_small, {1, 2, kSmallColumns, 1});
    }
    for (std::size_t rows = 2; rows <= tested_.max_xor_led_rows; ++rows) {
      good = good && agrees(tested_.xor_led_dot[rows - 1], {1, rows, kColumns, 1});
    }
    for (std::size_t rows = 1; rows <= tested_.max_column_rows; ++rows) {
      good = good && column_agrees(tested_.add_column[rows - 1], rows, false) &&
             column_agrees(tested_.xor_led_add_column[rows - 1], rows, true);
    }
    for (const std::size_t planes : {1U, 2U, 4U}) {
      const WordKernels& kernels = tested_.for_words(planes);
      for (const WordLayout layout :
           {WordLayout::kStandard, WordLayout::kPlanes, WordLayout::kPlanes32}) {
        if (layout == WordLayout::kPlanes && planes == 1) continue;
        if (layout == WordLayout::kPlanes32 && planes != 2) continue;
        good = good && agrees(kernels.scale, {planes, 1, 1, 0, layout});
        for (std::size_t rows = 1; rows <= kernels.max_rows; ++rows) {
          good = good && agrees(kernels.dot[rows - 1], {planes, rows, kColumns, 0, layout});
        }
      }
    }
    return good;
  }

 private:
  static constexpr std::size_t kColumns = 3;  // A pair and an odd one.
  static constexpr std::size_t kMaps = kColumns * kMaxPassRows * 4 * 4;
  static constexpr ByteMap kIdentity{1, 2, 4, 8, 16, 32, 64, 128};
  using Unit = std::array<std::byte, kUnitBytes>;

  struct Trial {
    std::size_t planes, rows, columns, xor_rows;
    WordLayout layout = WordLayout::kStandard;
  };

  std::uint8_t next_random() {
    state_ = state_ * 1664525U + 1013904223U;
    return static_cast<std::uint8_t>(state_ >> 24U);
  }

  /// Runs `kernel` on the rows from `first` to `end`, with maps for those from `mapped` on.
  void run(PassKernel kernel, Form form, const Trial& trial, std::array<std::size_t, 3> rows,
           Unit* out) {
    const auto [first, mapped, end] = rows;
    const Piece piece{.rows = end - first, .columns = trial.columns, .maps = forms_.data()};
    std::byte* to = forms_.data();
    for (std::size_t term = 0; term < trial.columns * trial.planes; ++term) {
      for (std::size_t i = mapped * trial.planes; i < end * trial.planes; ++i) {
        const ByteMap& map = maps_[term * trial.rows * trial.planes + i];
        write_form(i < trial.xor_rows ? kIdentity : map, form, to);
        to += form_bytes(form);
      }
    }
    // An odd length makes the last vectors overlap.
    call(kernel, piece, &out[first], {.layout = trial.layout},
         trial.layout == WordLayout::kStandard ? kUnitBytes - 4 : kUnitBytes);
  }

  void call(PassKernel kernel, const Piece& piece, Unit* units, const Access& access,
            std::size_t size) const {
    std::array<Block, kSmallColumns> in;
    std::array<MutableBlock, kMaxPassRows> out;
    for (std::size_t c = 0; c < in.size(); ++c) in[c] = {&in_[c * kUnitBytes], size};
    for (std::size_t r = 0; r < piece.rows; ++r) out[r] = {units[r].data(), size};
    kernel(piece, in.data(), out.data(), access, 0, size);
  }

  bool agrees(PassKernel kernel, const Trial& trial) {
    std::array<Unit, kMaxPassRows> got{};
    std::array<Unit, kMaxPassRows> expected{};
    run(kernel, tested_.form, trial, {0, trial.xor_rows, trial.rows}, got.data());
    const PassKernel one_row = scalar_.for_words(trial.planes).dot[0];
    for (std::size_t r = 0; r < trial.rows; ++r) {
      run(one_row, scalar_.form, trial, {r, r, r + 1}, expected.data());
    }
    return std::memcmp(got.data(), expected.data(), sizeof got) == 0;
  }

  [[nodiscard]] bool twice_agrees() const {
    const Doubling by{0x8000800080008000, 0x100B100B100B100B, 16};
    Unit got{};
    Unit expected{};
    call(tested_.twice, {.rows = 1, .doubling = &by}, &got, {}, kUnitBytes);
    call(scalar_.twice, {.rows = 1, .doubling = &by}, &expected, {}, kUnitBytes);
    return got == expected;
  }

  [[nodiscard]] bool column_agrees(ColumnKernel kernel, std::size_t rows, bool is_led) {
    std::array<Unit, kMaxColumnRows> sums{};
    std::array<MutableBlock, kMaxColumnRows> out;
    // The scalar kernel adds each row once, and the tested one again, which should leave zeros.
    for (std::size_t r = 0; r < rows; ++r) {
      const ByteMap& map = r == 0 && is_led ? kIdentity : maps_[r];
      std::byte* const form = &forms_[r * form_bytes(tested_.form)];
      out[r] = sums[r];
      write_form(map, scalar_.form, form);
      scalar_.add_column[0](in_.data(), &in_[kUnitBytes], form, {&out[r], 1}, kUnitBytes - 1);
      write_form(map, tested_.form, form);
    }
    kernel(in_.data(), &in_[kUnitBytes], forms_.data(), {out.data(), rows}, kUnitBytes - 1);
    const decltype(sums) zeros{};
    return std::memcmp(sums.data(), zeros.data(), sizeof sums) == 0;
  }

  [[nodiscard]] bool xor_agrees() const {
    const std::array<std::uint32_t, 4> row{0, 2, 0, 1};
    const std::array<Block, 2> in{Block{in_}, Block{in_}.subspan(kUnitBytes)};
    std::array<std::byte, 2 * kUnitBytes - 1> got{};
    auto expected = got;
    const std::array<MutableBlock, 2> out{got, expected};
    tested_.xor_rows(row, in.data(), out.data(), {}, 0, got.size());
    scalar_.xor_rows(row, in.data(), &out[1], {}, 0, got.size());
    return got == expected;
  }

  const KernelSet& tested_;
  const KernelSet& scalar_;
  std::uint32_t state_ = 1;
  std::array<std::byte, kSmallColumns * kUnitBytes> in_{};
  std::array<ByteMap, kMaps> maps_{};
  std::array<std::byte, kMaps * form_bytes(Form::kNibbles)> forms_{};
};

}  // namespace shardwell::simd::detail
