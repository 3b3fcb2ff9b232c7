#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

namespace shardwell::simd::detail {

/// Rows of a matrix that need multiplication and read much the same columns.
///
/// It is a view of 32-bit words: a header; the output of each row; and for each column that is not
/// all zeros, its input and its constants.
struct Band {
  /// What a kernel may compute by XOR alone, in place of the first row.
  enum class Lead : std::uint8_t {
    kNothing,
    kFirstRow,   ///< Its constants are zeros and ones.
    kSumOfRows,  ///< The constants of the sum are; so it is in a repair that reads an XOR parity.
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
  std::size_t plain_columns;    ///< This many, the first, are all ones.
  std::size_t omitted_columns;  ///< Or else this many, the first, are zero in the lead.
  Lead lead;
};

/// Bands that lie one after another. It is its own iterator.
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
