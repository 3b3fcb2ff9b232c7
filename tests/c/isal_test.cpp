// libshardwell_isal against the definitions of its functions, on every platform.
// tests/python/project/test_isal_replacement.py compares it with ISA-L itself.

#include <isa-l/erasure_code.h>
#include <isa-l/gf_vect_mul.h>
#include <isa-l/raid.h>

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

#include "c/support.hpp"

namespace shardwell::c_test {
namespace {

unsigned char** as_isal(void** blocks) { return reinterpret_cast<unsigned char**>(blocks); }

struct Coefficients {
  /// Ones and zeros take other kernels, so `pattern` puts some in.
  Coefficients(int column_count, int row_count, unsigned pattern)
      : k{column_count},
        rows{row_count},
        columns{static_cast<std::size_t>(k)},
        matrix{random_bytes(columns * static_cast<std::size_t>(rows), pattern)},
        tables(32 * matrix.size()) {
    for (std::size_t i = 0; i < matrix.size(); ++i) {
      if ((pattern & 1U) != 0 && i < columns) matrix[i] = 1;
      if ((pattern & 2U) != 0 && i % columns < 1 + pattern % 3) matrix[i] = 1;
      if (pattern % 7 == 0) matrix[i] &= 1U;
    }
    // The tables are used from a copy, after the original is gone.
    Bytes original(tables.size());
    ec_init_tables(k, rows, matrix.data(), original.data());
    tables = original;
  }

  [[nodiscard]] std::vector<Bytes> times(const std::vector<Bytes>& in) const {
    std::vector<Bytes> out;
    for (std::size_t i = 0; i < matrix.size(); i += columns) {
      out.push_back(combination(&matrix[i], columns, in));
    }
    return out;
  }

  int k, rows;
  std::size_t columns;
  Bytes matrix, tables;
};

void check_encoding(int k, int rows, int size, unsigned pattern) {
  SCOPED_TRACE(testing::Message() << k << "+" << rows << " of " << size << ", " << pattern);
  Coefficients code{k, rows, pattern};
  const auto length = static_cast<std::size_t>(size);
  Blocks in{code.columns, length}, out{static_cast<std::size_t>(rows), length, 2};
  const std::vector<Bytes> expected = code.times(in.bytes);
  ec_encode_data(size, k, rows, code.tables.data(), as_isal(in.at.data()), as_isal(out.at.data()));
  ASSERT_TRUE(out.bytes == expected);

  // Adding every column once more leaves zeros.
  for (std::size_t c = 0; c < code.columns; ++c) {
    ec_encode_data_update(size, k, rows, static_cast<int>(c), code.tables.data(),
                          in.bytes[c].data(), as_isal(out.at.data()));
  }
  for (const Bytes& block : out.bytes) ASSERT_TRUE(block == Bytes(length));

  if (rows > std::min(k, 6)) return;
  ec_encode_data(size, k, rows, code.tables.data(), as_isal(in.at.data()), as_isal(in.at.data()));
  ASSERT_TRUE(std::equal(expected.begin(), expected.end(), in.bytes.begin())) << "in place";
}

TEST(Isal, EncodesAnyShapeAndLength) {
  std::mt19937 random{1};
  const auto up_to = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
  for (unsigned pattern = 0; pattern < 120; ++pattern) {
    const int k = up_to(pattern % 10 == 0 ? 80 : 12);
    const int rows = up_to(pattern % 3 == 0 ? 20 : 4);
    check_encoding(k, rows, up_to(pattern % 5 == 0 ? 70 : 700), pattern);
  }
  check_encoding(4, 2, 1200, 1);
  check_encoding(70, 2, 5000, 3);
  check_encoding(2, 14, 20001, 4);
  check_encoding(3, 2, 250001, 3);  // Long enough for the matrix to be compiled.
}

TEST(Isal, InvertsEveryChoiceOfCauchyRowsAndNoSingularMatrix) {
  Bytes generator(7 * 4), inverse(16);
  gf_gen_cauchy1_matrix(generator.data(), 7, 4);
  EXPECT_EQ(times(generator[5 * 4 + 2], 5 ^ 2), 1);
  std::vector<bool> is_kept{false, false, false, true, true, true, true};
  do {
    std::vector<Bytes> rows;
    Bytes square;
    for (std::size_t r = 0; r < 7; ++r) {
      if (!is_kept[r]) continue;
      rows.emplace_back(&generator[4 * r], &generator[4 * r] + 4);
      square.insert(square.end(), rows.back().begin(), rows.back().end());
    }
    ASSERT_EQ(gf_invert_matrix(square.data(), inverse.data(), 4), 0);
    for (std::size_t r = 0; r < 4; ++r) {
      EXPECT_THAT(combination(&inverse[4 * r], 4, rows),
                  ElementsAre(r == 0, r == 1, r == 2, r == 3));
    }
  } while (std::next_permutation(is_kept.begin(), is_kept.end()));

  Bytes singular{3, 5, times(3, 9), times(5, 9)};
  EXPECT_EQ(gf_invert_matrix(singular.data(), inverse.data(), 2), -1);
}

TEST(Isal, MakesAndChecksRaidParity) {
  const std::uint8_t ones[] = {1, 1, 1, 1, 1}, powers[] = {1, 2, 4, 8, 16};
  Blocks blocks{7, 4160};
  void** const at = blocks.at.data();
  ASSERT_EQ(xor_gen(6, 4160, at), 0);
  EXPECT_EQ(blocks.bytes[5], combination(ones, 5, blocks.bytes));
  EXPECT_EQ(xor_check(6, 4160, at), 0);
  EXPECT_NE(pq_check(7, 4160, at), 0);
  ASSERT_EQ(pq_gen(7, 4160, at), 0);
  EXPECT_EQ(blocks.bytes[6], combination(powers, 5, blocks.bytes));
  EXPECT_EQ(pq_check(7, 4160, at), 0);
  blocks.bytes[2].back() ^= 1U;
  EXPECT_NE(xor_check(6, 4160, at), 0);
  EXPECT_NE(pq_check(7, 4160, at), 0);
  EXPECT_NE(pq_gen(3, 4160, at), 0);
  EXPECT_NE(pq_gen(7, 33, at), 0);
}

}  // namespace
}  // namespace shardwell::c_test
