#pragma once

#include <random>
#include <vector>

#include "shardwell/gf/region_map.hpp"
#include "simd/oracle.hpp"

/// Whether a matrix compiled over `Field` gives the oracle's bytes.
template <class Field>
bool is_right() {
  using namespace shardwell;
  using namespace shardwell::simd::test;
  std::mt19937 random{5};
  const Words words{Field::kWidth, gf::kDefaultPolynomial<Field::kWidth>};
  const gf::Matrix matrix = dense_matrix(4, 5, words.width, random);
  const std::vector<Bytes> in = random_blocks(5, 1000, random);
  const std::vector<Bytes> zeros(4, Bytes(1000));
  std::vector<Bytes> out = zeros;
  gf::compile(Field{}, matrix)
      .apply(std::vector<Block>(in.begin(), in.end()),
             std::vector<MutableBlock>(out.begin(), out.end()));
  return out == words.accumulate(matrix, in, zeros);
}

bool is_right_in_other_file();
