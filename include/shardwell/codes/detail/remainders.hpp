#pragma once

// The arithmetic of algebraic signatures: it reduces a long polynomial over a code's field GF(2^w)
// modulo a polynomial of degree 64 / w.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/detail/arithmetic.hpp"
#include "shardwell/gf/matrix.hpp"
#include "shardwell/gf/region_map.hpp"

namespace shardwell::detail {

/// GF(2^64) as an extension of a code's field. An element packs its coefficients, lowest first.
class ExtensionField {
 public:
  /// The modulus is x^degree plus the first multiple of kStep that makes it primitive.
  explicit ExtensionField(const Arithmetic& base) : base_{&base}, width_{base.width()} {
    while (!x_is_primitive()) modulus_ += kStep;
  }

  [[nodiscard]] std::size_t degree() const { return 64 / width_; }

  [[nodiscard]] std::uint32_t coefficient(std::uint64_t a, std::size_t i) const {
    return static_cast<std::uint32_t>(a >> (i * width_) & ((std::uint64_t{1} << width_) - 1));
  }

  [[nodiscard]] std::uint64_t times_x(std::uint64_t a) const {
    return a << width_ ^ scale(modulus_, coefficient(a, degree() - 1));
  }

  [[nodiscard]] std::uint64_t mul(std::uint64_t a, std::uint64_t b) const {
    std::uint64_t product = 0;
    for (std::size_t i = degree(); i-- > 0;)
      product = times_x(product) ^ scale(a, coefficient(b, i));
    return product;
  }

  [[nodiscard]] std::uint64_t x_to(std::uint64_t exponent) const {
    std::uint64_t power = 1;
    for (unsigned bit = 64; bit-- > 0;) {
      power = mul(power, power);
      if ((exponent >> bit & 1U) != 0) power = times_x(power);
    }
    return power;
  }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;

  [[nodiscard]] std::uint64_t scale(std::uint64_t a, std::uint32_t factor) const {
    std::uint64_t product = 0;
    for (std::size_t i = 0; i < degree() && factor != 0; ++i) {
      product |= std::uint64_t{base_->mul(coefficient(a, i), factor)} << (i * width_);
    }
    return product;
  }

  /// Only in a field can an element have order 2^64 - 1, so this proves irreducibility too.
  [[nodiscard]] bool x_is_primitive() const {
    constexpr std::array<std::uint64_t, 7> kPrimes{3, 5, 17, 257, 641, 65537, 6700417};
    return x_to(UINT64_MAX) == 1 &&
           std::ranges::none_of(kPrimes, [&](auto prime) { return x_to(UINT64_MAX / prime) == 1; });
  }

  const Arithmetic* base_;
  unsigned width_;
  std::uint64_t modulus_ = kStep;
};

/// Shortens a polynomial, whose coefficients are the words of a block, and keeps its remainder.
///
/// The block is cut into rows of L words. Row r stands for x^(rL) times a short polynomial, and
/// x^(rL) is a known sum of c_i x^i, so a matrix product sends the row, times c_i, to accumulator
/// i. That is the work that the kernels do for parity. Accumulator i then stands for itself times
/// x^i.
class PolynomialFold {
 public:
  static constexpr std::size_t kRows = 32;

  PolynomialFold(const Arithmetic& base, const ExtensionField& field, std::size_t word_bytes,
                 std::size_t row_words)
      : degree_{field.degree()},
        word_bytes_{word_bytes},
        row_bytes_{row_words * word_bytes},
        zeros_(row_bytes_, std::byte{0}) {
    // Columns for kRows rows, and for the accumulators of all the rows above them.
    gf::Matrix matrix(degree_, kRows + degree_);
    const std::uint64_t row_shift = field.x_to(row_words);
    std::uint64_t power = 1;
    for (std::size_t c = 0; c < matrix.cols(); ++c) {
      for (std::size_t i = 0; i < degree_; ++i) matrix(i, c) = field.coefficient(power, i);
      power = c < kRows ? field.mul(power, row_shift) : field.times_x(power);
    }
    map_ = base.compile(matrix);
  }

  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

  /// Returns a polynomial with the same remainder as `block`, whose length is one row plus `degree
  /// - 1` words.
  [[nodiscard]] Buffer apply(Block block) const {
    const std::size_t state_bytes = degree_ * row_bytes_;
    Buffer work(2 * state_bytes + row_bytes_);
    MutableBlock above = MutableBlock{work}.first(state_bytes);
    MutableBlock sums = MutableBlock{work}.subspan(state_bytes, state_bytes);
    std::ranges::fill(above, std::byte{0});
    std::array<Block, kRows + kMostDegree> in;
    std::array<MutableBlock, kMostDegree> out;
    const std::size_t pass_bytes = kRows * row_bytes_;
    for (std::size_t pass = (block.size() + pass_bytes - 1) / pass_bytes; pass-- > 0;) {
      for (std::size_t r = 0; r < kRows; ++r) {
        in[r] = row(block, pass * pass_bytes + r * row_bytes_, MutableBlock{work}.last(row_bytes_));
      }
      for (std::size_t i = 0; i < degree_; ++i) {
        in[kRows + i] = above.subspan(i * row_bytes_, row_bytes_);
        out[i] = sums.subspan(i * row_bytes_, row_bytes_);
      }
      map_.apply({in.data(), kRows + degree_}, {out.data(), degree_});
      std::swap(above, sums);
    }
    return overlap(above);
  }

 private:
  static constexpr std::size_t kMostDegree = 16;

  /// The row at `start`, padded with zeros in `spare` if the block ends within it.
  [[nodiscard]] Block row(Block block, std::size_t start, MutableBlock spare) const {
    if (start >= block.size()) return zeros_;
    if (block.size() - start >= row_bytes_) return block.subspan(start, row_bytes_);
    copy_bytes(zeros_, spare);
    copy_bytes(block.subspan(start), spare);
    return spare;
  }

  /// Adds the accumulators in `sums` together, with accumulator i shifted by i words.
  [[nodiscard]] Buffer overlap(Block sums) const {
    const std::size_t size = row_bytes_;
    Buffer folded(size + (degree_ - 1) * word_bytes_);
    std::ranges::fill(folded, std::byte{0});
    for (std::size_t i = 0; i < degree_; ++i) {
      std::byte* to = &folded[i * word_bytes_];
      const std::byte* from = &sums[i * size];
      std::size_t at = 0;
      for (; at + 8 <= size; at += 8) {
        std::uint64_t a = 0;
        std::uint64_t b = 0;
        std::memcpy(&a, to + at, 8);
        std::memcpy(&b, from + at, 8);
        a ^= b;
        std::memcpy(to + at, &a, 8);
      }
      for (; at < size; ++at) to[at] ^= from[at];
    }
    return folded;
  }

  std::size_t degree_;
  std::size_t word_bytes_;
  std::size_t row_bytes_;
  std::vector<std::byte> zeros_;
  gf::RegionMap map_;
};

}  // namespace shardwell::detail
