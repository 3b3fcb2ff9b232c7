#pragma once

// Views of the encoded bands that a Schedule holds.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

namespace shardwell::simd::detail {

/// A group of matrix rows that need multiplication and read mostly the same columns, so that a
/// kernel can compute them in one pass over the inputs.
///
/// A Band is a view of 32-bit words: a header, then the output index of each row, and then, for
/// each column that is not all zeros, its input index and its constants.
struct Band {
  /// The lead is a row that a kernel computes with XOR alone, which saves one row of
  /// multiplications.
  enum class Lead : std::uint8_t {
    kNothing,
    kFirstRow,   ///< The first row has only zeros and ones.
    kSumOfRows,  ///< The sum of all rows does, as in a repair that reads an XOR parity.
  };

  static constexpr std::size_t kHeaderWords = 5;

  explicit Band(const std::uint32_t* at)
      : outputs{at + kHeaderWords},
        rows{at[0]},
        columns{at[1]},
        plain_columns{at[2]},
        omitted_columns{at[3]},
        lead{static_cast<Lead>(at[4])} {}

  [[nodiscard]] std::size_t column_stride() const { return 1 + rows; }
  [[nodiscard]] const std::uint32_t* column(std::size_t c) const {
    return outputs + rows + c * column_stride();
  }
  [[nodiscard]] std::size_t input(std::size_t c) const { return *column(c); }
  [[nodiscard]] std::uint32_t constant(std::size_t r, std::size_t c) const {
    return column(c)[1 + r];
  }

  const std::uint32_t* outputs;
  std::size_t rows;
  std::size_t columns;
  std::size_t plain_columns;    ///< The number of leading columns that are all ones.
  std::size_t omitted_columns;  ///< The number that are zero in the lead. If any, none is plain.
  Lead lead;
};

/// A range of bands that lie one after another in memory. It also serves as its own iterator.
class Bands {
 public:
  explicit Bands(std::span<const std::uint32_t> words) : words_{words} {}

  [[nodiscard]] Bands begin() const { return *this; }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }
  [[nodiscard]] bool empty() const { return words_.empty(); }
  bool operator==(std::default_sentinel_t /*end*/) const { return empty(); }
  Band operator*() const { return Band{words_.data()}; }
  Bands& operator++() {
    const Band band = **this;
    words_ = {band.column(band.columns), words_.data() + words_.size()};
    return *this;
  }

 private:
  std::span<const std::uint32_t> words_;
};

}  // namespace shardwell::simd::detail
