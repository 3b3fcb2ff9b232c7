#pragma once

// Array codes, flattened so that each cell of the array is a block of its own. Each family takes
// its smallest array that holds K data blocks and numbers the cells row by row. Unused cells count
// as zeros, and a parity that covers only unused cells is dropped.

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/codes/family.hpp"

namespace shardwell {
namespace detail {

/// The smallest odd prime p whose array, of `cells(p)` data blocks, holds `k`.
inline std::size_t array_prime(std::size_t k, std::size_t (*cells)(std::size_t)) {
  for (std::size_t p = 3;; p += 2) {
    std::size_t factor = 3;
    while (p % factor != 0) factor += 2;
    if (factor == p && cells(p) >= k) return p;
  }
}

/// The base of the array families. A subclass says which parities cover which cells.
class FlattenedArray : public Family {
 protected:
  struct Array {
    std::size_t columns;
    std::size_t parities;
    /// Whether a parity covers the data cell at `row` and `column`.
    bool (*covers)(std::size_t columns, std::size_t parity, std::size_t row, std::size_t column);
  };

  FlattenedArray(std::string_view name, std::size_t k, std::size_t distance,
                 Array (*array_for)(std::size_t k))
      : FlattenedArray{name, k, distance, flatten(k, array_for)} {}

  /// EVENODD's array, with p-1 parities in each of `Directions`: rows, diagonals, anti-diagonals.
  template <std::size_t Directions>
  static Array evenodd_array(std::size_t k) {
    const std::size_t p = array_prime(k, [](std::size_t q) { return (q - 1) * q; });
    return {p, Directions * (p - 1), evenodd_covers};
  }

  /// Diagonal p-1 has no parity of its own, and is added to all the others of its direction.
  static bool evenodd_covers(std::size_t p, std::size_t parity, std::size_t row,
                             std::size_t column) noexcept {
    const std::size_t line = parity % (p - 1);
    if (parity < p - 1) return row == line;
    const std::size_t diagonal = (parity < 2 * (p - 1) ? row + column : row + p - column) % p;
    return diagonal == line || diagonal == p - 1;
  }

 private:
  struct Flattened {
    Array array;
    std::vector<std::size_t> parities;
  };

  FlattenedArray(std::string_view name, std::size_t k, std::size_t distance, Flattened flattened)
      : Family{describe_xor(join({name, ":", k}), k, flattened.parities.size(), distance)},
        flattened_{std::move(flattened)} {}

  static bool covers_block(const Array& array, std::size_t parity, std::size_t block) {
    return array.covers(array.columns, parity, block / array.columns, block % array.columns);
  }

  static Flattened flatten(std::size_t k, Array (*array_for)(std::size_t)) {
    check_data_blocks(k);
    Flattened flattened{array_for(k), {}};
    for (std::size_t parity = 0; parity < flattened.array.parities; ++parity) {
      std::size_t block = 0;
      while (block < k && !covers_block(flattened.array, parity, block)) ++block;
      if (block < k) flattened.parities.push_back(parity);
      if (flattened.parities.size() * k > kMaxCoefficients) {
        refuse({"K times M is at most ", kMaxCoefficients,
                ", which allows a flattened array code about 4800 data blocks, not ", k});
      }
    }
    return flattened;
  }

  [[nodiscard]] gf::Matrix parity(const Arithmetic& /*field*/) const override {
    gf::Matrix rows(m(), k());
    for (std::size_t r = 0; r < m(); ++r) {
      for (std::size_t j = 0; j < k(); ++j) {
        rows(r, j) = covers_block(flattened_.array, flattened_.parities[r], j) ? 1 : 0;
      }
    }
    return rows;
  }

  Flattened flattened_;
};

}  // namespace detail

/// `spc:K`: the simple product code on a square. Row parities, then column parities.
class SimpleProduct final : public detail::FlattenedArray {
 public:
  explicit SimpleProduct(std::size_t k) : FlattenedArray{"spc", k, 3, array_for} {}

 private:
  static Array array_for(std::size_t k) {
    std::size_t side = 1;
    while (side * side < k) ++side;
    return {side, 2 * side, covers};
  }

  static bool covers(std::size_t side, std::size_t parity, std::size_t row, std::size_t column) {
    return parity == row || parity == side + column;
  }
};

/// `rdp:K`: row-diagonal parity on p-1 rows of p-1 blocks. Row parities, then diagonal parities.
class Rdp final : public detail::FlattenedArray {
 public:
  explicit Rdp(std::size_t k) : FlattenedArray{"rdp", k, 3, array_for} {}

 private:
  static Array array_for(std::size_t k) {
    const std::size_t p = detail::array_prime(k, [](std::size_t q) { return (q - 1) * (q - 1); });
    return {p - 1, 2 * (p - 1), covers};
  }

  /// A diagonal also runs through one row parity, in column p-1, and so covers that whole row.
  static bool covers(std::size_t side, std::size_t parity, std::size_t row, std::size_t column) {
    if (parity < side) return parity == row;
    const std::size_t p = side + 1;
    return (row + column) % p == parity - side || (row + side) % p == parity - side;
  }
};

/// `evenodd:K`: EVENODD on p-1 rows of p blocks. Row parities, then diagonal parities.
class EvenOdd final : public detail::FlattenedArray {
 public:
  explicit EvenOdd(std::size_t k) : FlattenedArray{"evenodd", k, 3, evenodd_array<2>} {}
};

/// `xcode:K`: X-code on p-2 rows of p blocks. Parities of slope 1, then of slope -1.
class XCode final : public detail::FlattenedArray {
 public:
  explicit XCode(std::size_t k) : FlattenedArray{"xcode", k, 3, array_for} {}

 private:
  static Array array_for(std::size_t k) {
    const std::size_t p = detail::array_prime(k, [](std::size_t q) { return (q - 2) * q; });
    return {p, 2 * p, covers};
  }

  static bool covers(std::size_t p, std::size_t parity, std::size_t row, std::size_t column) {
    return parity < p ? column == (parity + row + 2) % p : (column + row + 2) % p == parity - p;
  }
};

/// `star:K`: EVENODD and its anti-diagonal parities, which survive a third loss.
class Star final : public detail::FlattenedArray {
 public:
  explicit Star(std::size_t k) : FlattenedArray{"star", k, 4, evenodd_array<3>} {}
};

}  // namespace shardwell
