#pragma once

// Sorts a matrix into the work that the kernels do best. The result depends on no instruction set.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell::simd::detail {

/// Rows that need multiplication and read much the same columns. A view into a Schedule.
struct Band {
  /// What a kernel may compute by XOR alone, in place of the first row.
  enum class Lead : std::uint32_t {
    kNothing,
    kFirstRow,   ///< Its constants are zeros and ones.
    kSumOfRows,  ///< The constants of the sum are; so it is in a repair that uses an XOR parity.
  };
  static constexpr std::size_t kHeaderWords = 4;

  explicit Band(const std::uint32_t* at)
      : rows{at + kHeaderWords, at[0]},
        columns{rows.data() + rows.size(), at[1]},
        in_lead{columns.data() + columns.size()},
        constants{in_lead + columns.size()},
        plain_columns{at[2]},
        lead{at[3]} {}

  [[nodiscard]] const std::uint32_t* end() const {
    return constants + rows.size() * columns.size();
  }

  std::span<const std::uint32_t> rows;     ///< Their outputs.
  std::span<const std::uint32_t> columns;  ///< Their inputs. Columns of zeros are left out.
  const std::uint32_t* in_lead;            ///< For each column, whether the lead has it.
  const std::uint32_t* constants;          ///< Column by column.
  std::size_t plain_columns;               ///< This many, the first, are all ones.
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
    words_ = {(**this).end(), words_.data() + words_.size()};
    return *this;
  }

 private:
  std::span<const std::uint32_t> words_;
};

/// A matrix as bands, followed by the rows that are pure XOR. Building one allocates once.
class Schedule {
 public:
  Schedule() = default;

  /// `entries` is row-major. With `may_lead`, a band may take in a row of ones, or start from
  /// columns of ones; only the kernels for one-byte words gain by that.
  Schedule(std::span<const std::uint32_t> entries, std::size_t rows, std::size_t columns,
           bool may_lead)
      : words_(rows * (Band::kHeaderWords + 2 + 3 * columns)) {
    // The end of the allocation lists the rows of each kind while the front is written.
    const View matrix{entries.data(), columns};
    std::uint32_t* const order = words_.data() + words_.size() - rows;
    std::size_t general = 0;
    std::size_t first_xor = rows;
    for (std::uint32_t r = 0; r < rows; ++r) order[matrix.is_xor(r) ? --first_xor : general++] = r;

    std::span<std::uint32_t> xor_rows{order + first_xor, rows - first_xor};
    std::uint32_t* to = words_.data();
    for (std::size_t first = 0, end = 0; first < general; first = end) {
      while (++end < general && matrix.similar(order[first], order[end])) {
      }
      std::uint32_t* row = to + Band::kHeaderWords;
      const bool led = may_lead && take_lead(matrix, order[first], xor_rows);
      if (led) *row++ = xor_rows.front();
      if (led) xor_rows = xor_rows.subspan(1);
      row = std::copy(order + first, order + end, row);
      to = write_band(matrix, {to + Band::kHeaderWords, row}, led, may_lead, to);
    }
    band_words_ = static_cast<std::size_t>(to - words_.data());
    for (std::size_t i = xor_rows.size(); i-- > 0;) to = write_xor_row(matrix, xor_rows[i], to);
    words_.resize(static_cast<std::size_t>(to - words_.data()));
  }

  [[nodiscard]] Bands bands() const { return Bands{std::span{words_}.first(band_words_)}; }

  /// As an XorKernel takes them.
  [[nodiscard]] std::span<const std::uint32_t> xor_rows() const {
    return std::span{words_}.subspan(band_words_);
  }

  /// Whether the column has anything but zeros.
  [[nodiscard]] bool reads(std::size_t column) const {
    const auto among = [column](std::span<const std::uint32_t> columns) {
      return std::find(columns.begin(), columns.end(), column) != columns.end();
    };
    for (const Band& band : bands()) {
      if (among(band.columns)) return true;
    }
    for (auto rows = xor_rows(); !rows.empty(); rows = rows.subspan(2 + rows[1])) {
      if (among(rows.subspan(2, rows[1]))) return true;
    }
    return false;
  }

 private:
  struct View {
    const std::uint32_t* entries;
    std::size_t columns;

    [[nodiscard]] std::uint32_t at(std::size_t r, std::size_t c) const {
      return entries[r * columns + c];
    }

    [[nodiscard]] bool is_xor(std::size_t r) const {
      for (std::size_t c = 0; c < columns; ++c) {
        if (at(r, c) > 1) return false;
      }
      return true;
    }

    /// Whether `other` differs from `row` in at most a quarter as many columns as `row` reads.
    [[nodiscard]] bool similar(std::size_t row, std::size_t other) const {
      std::size_t read = 0;
      std::size_t differing = 0;
      for (std::size_t c = 0; c < columns; ++c) {
        read += at(row, c) != 0 ? 1U : 0U;
        differing += (at(row, c) != 0) != (at(other, c) != 0) ? 1U : 0U;
      }
      return 4 * differing <= read;
    }
  };

  /// Moves to the front of `xor_rows` one that can join the band of `row`, if there is one.
  static bool take_lead(const View& matrix, std::size_t row, std::span<std::uint32_t> xor_rows) {
    for (std::uint32_t& candidate : xor_rows) {
      if (!matrix.similar(row, candidate)) continue;
      std::swap(candidate, xor_rows.front());
      return true;
    }
    return false;
  }

  static std::uint32_t* write_band(const View& matrix, std::span<std::uint32_t> rows, bool led,
                                   bool may_lead, std::uint32_t* header) {
    std::uint32_t* const columns = rows.data() + rows.size();
    std::uint32_t count = 0;
    std::uint32_t plain = 0;
    std::uint32_t bits_of_sums = 0;
    for (std::uint32_t c = 0; c < matrix.columns; ++c) {
      std::uint32_t any = 0;
      std::uint32_t all = 1;
      std::uint32_t sum = 0;
      for (const std::uint32_t r : rows) {
        any |= matrix.at(r, c);
        all &= matrix.at(r, c);
        sum ^= matrix.at(r, c);
      }
      if (any == 0) continue;
      bits_of_sums |= sum;
      columns[count++] = c;
      if (may_lead && any == 1 && all == 1) std::swap(columns[plain++], columns[count - 1]);
    }
    const bool summed = may_lead && !led && bits_of_sums == 1;
    const Band::Lead lead = led      ? Band::Lead::kFirstRow
                            : summed ? Band::Lead::kSumOfRows
                                     : Band::Lead::kNothing;
    header[0] = static_cast<std::uint32_t>(rows.size());
    header[1] = count;
    header[2] = plain;
    header[3] = static_cast<std::uint32_t>(lead);

    std::uint32_t* to = columns + 2 * std::size_t{count};
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t sum = 0;
      for (const std::uint32_t r : rows) sum ^= * to++ = matrix.at(r, columns[i]);
      columns[count + i] = summed ? sum : matrix.at(rows[0], columns[i]);
    }
    return to;
  }

  static std::uint32_t* write_xor_row(const View& matrix, std::uint32_t row, std::uint32_t* to) {
    std::uint32_t count = 0;
    for (std::uint32_t c = 0; c < matrix.columns; ++c) {
      if (matrix.at(row, c) != 0) to[2 + count++] = c;
    }
    to[0] = row;
    to[1] = count;
    return to + 2 + count;
  }

  std::vector<std::uint32_t, ::shardwell::detail::UninitializedAllocator<std::uint32_t>> words_;
  std::size_t band_words_ = 0;
};

}  // namespace shardwell::simd::detail
