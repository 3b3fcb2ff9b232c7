#pragma once

// A fast, incremental test of whether a code survives the loss of some blocks.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"

namespace shardwell::reliability::detail {

/// Answers `Code::can_recover` for millions of patterns, without allocating. It holds a stack of
/// lost blocks, so that patterns with a common prefix share their work.
///
/// A loss is survived if the lost blocks' columns of the parity-check matrix are linearly
/// independent. Not thread-safe: give each thread its own copy.
class ErasureOracle {
 public:
  explicit ErasureOracle(Code code) : code_{std::move(code)}, m_{code_.m()} {
    if (engine_of(code_).is_mds()) return;
    if (engine_of(code_).is_xor() && m_ <= 64) {
      method_ = Method::kBits;
      bit_columns_.resize(code_.n());
      for (std::size_t block = 0; block < code_.n(); ++block) {
        for (std::size_t r = 0; r < m_; ++r) bit_columns_[block] |= Bits{check(r, block)} << r;
      }
      bit_basis_.resize(m_ + 1);
    } else {
      method_ = Method::kField;
      basis_ = gf::Matrix(m_ + 1, m_);
      factors_ = gf::Matrix(m_ + 1, m_ + 1);
      pivots_.resize(m_ + 1);
    }
  }

  [[nodiscard]] const Code& code() const noexcept { return code_; }

  /// Pushes `block`, which is below n and not on the stack, if the data survives that too.
  /// Otherwise returns false and leaves the stack as it was.
  [[nodiscard]] bool lose(std::size_t block) {
    ++steps_;
    const bool survived = method_ == Method::kCount  ? lost_ < m_
                          : method_ == Method::kBits ? reduce_bits(block)
                                                     : reduce(block);
    if (survived) ++lost_;
    return survived;
  }

  /// Call this straight after `lose` has returned false. Returns whether the refused block and the
  /// stack are a minimal erasure: one that is survived if any one of its blocks comes back.
  [[nodiscard]] bool was_minimal() {
    if (method_ == Method::kCount) return true;
    if (method_ == Method::kBits) {
      return static_cast<std::size_t>(std::popcount(bit_basis_[lost_].made_of)) == lost_;
    }
    // Back substitution turns the factors of the basis into those of the lost blocks.
    const shardwell::detail::Arithmetic& field = engine_of(code_).arithmetic();
    const std::span<std::uint32_t> mix = factors_.row(lost_);
    for (std::size_t i = lost_; i-- > 0;) {
      if (mix[i] == 0) return false;
      field.add_scaled(factors_.row(i).first(i), mix[i], mix.first(i));
      steps_ += kCallSteps + i;
    }
    return true;
  }

  /// Pops the latest lost block.
  void restore() noexcept { --lost_; }
  void clear() noexcept { lost_ = 0; }
  [[nodiscard]] std::size_t lost_count() const noexcept { return lost_; }

  /// The work done so far, in steps of a nanosecond or two: the unit in which searches are bounded.
  [[nodiscard]] std::uint64_t steps() const noexcept { return steps_; }

 private:
  using Bits = std::uint64_t;
  enum class Method : std::uint8_t { kCount, kBits, kField };
  struct BitVector {
    Bits value = 0;
    Bits pivot = 0;
    Bits made_of = 0;  // A bit for each stack position whose column is part of `value`.
  };
  static constexpr std::uint64_t kCallSteps = 4;

  [[nodiscard]] std::uint32_t check(std::size_t row, std::size_t block) const noexcept {
    const std::size_t k = code_.k();
    return block < k ? code_.parity_matrix()(row, block) : std::uint32_t{block == k + row};
  }

  bool reduce_bits(std::size_t block) noexcept {
    BitVector* const basis = bit_basis_.data();
    Bits value = bit_columns_[block];
    Bits made_of = 0;
    for (std::size_t i = 0; i < lost_; ++i) {
      const Bits used = (value & basis[i].pivot) != 0 ? ~Bits{0} : 0;
      value ^= basis[i].value & used;
      made_of ^= basis[i].made_of & used;
    }
    steps_ += lost_ + 2;
    if (value != 0) made_of |= Bits{1} << lost_;
    basis[lost_] = {.value = value, .pivot = value & (~value + 1), .made_of = made_of};
    return value != 0;
  }

  bool reduce(std::size_t block) {
    const shardwell::detail::Arithmetic& field = engine_of(code_).arithmetic();
    const std::span<std::uint32_t> column = basis_.row(lost_);
    for (std::size_t r = 0; r < m_; ++r) column[r] = check(r, block);
    steps_ += 2 * m_ + lost_ + kCallSteps;
    for (std::size_t i = 0; i < lost_; ++i) {
      const std::uint32_t entry = column[pivots_[i]];
      const std::uint32_t factor = entry == 0 ? 0 : field.div(entry, basis_(i, pivots_[i]));
      factors_(lost_, i) = factor;
      if (factor == 0) continue;
      field.add_scaled(basis_.row(i), factor, column);
      steps_ += (2 * kCallSteps + m_) * std::max(1U, field.width() / 8);
    }
    std::size_t pivot = 0;
    while (pivot < m_ && column[pivot] == 0) ++pivot;
    pivots_[lost_] = pivot;
    return pivot < m_;
  }

  Code code_;
  std::size_t m_;
  Method method_ = Method::kCount;
  std::size_t lost_ = 0;
  std::uint64_t steps_ = 0;
  std::vector<Bits> bit_columns_;
  std::vector<BitVector> bit_basis_;
  gf::Matrix basis_;    // Row i is the i-th lost column after elimination by the earlier rows.
  gf::Matrix factors_;  // Row i holds the multiples of the earlier rows that were subtracted.
  std::vector<std::size_t> pivots_;
};

}  // namespace shardwell::reliability::detail
