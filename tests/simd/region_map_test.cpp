#include "shardwell/gf/region_map.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

#include "shardwell/gf/shift_add.hpp"
#include "shardwell/gf/simd.hpp"
#include "simd/guarded_page.hpp"
#include "simd/oracle.hpp"

namespace shardwell::simd::test {
namespace {

std::vector<Block> as_inputs(const std::vector<Bytes>& blocks) {
  return {blocks.begin(), blocks.end()};
}
std::vector<MutableBlock> as_outputs(std::vector<Bytes>& blocks) {
  return {blocks.begin(), blocks.end()};
}

/// Checks the field's regions, in place too, and a matrix compiled over it.
template <class Field>
void expect_the_oracles_bytes(const Field& field, const Words& words, std::size_t size = 768) {
  std::mt19937 random{4};
  const auto in = random_blocks(3, size, random);
  gf::Matrix matrix = dense_matrix(3, 3, words.width, random);
  matrix(0, 0) = matrix(0, 1) = matrix(1, 0) = 0;
  matrix(0, 2) = 1;
  auto out = random_blocks(3, size, random);
  const auto sums = words.accumulate(matrix, in, out);
  const gf::RegionMap map = gf::compile(field, matrix);
  map.accumulate(as_inputs(in), as_outputs(out));
  EXPECT_EQ(out, sums) << words.width;
  map.apply(as_inputs(in), as_outputs(out));
  EXPECT_EQ(out, words.accumulate(matrix, in, {3, Bytes(size)})) << words.width;

  for (const std::uint32_t c : {0U, 1U, 2U, matrix(2, 2)}) {
    Bytes product(size);
    words.multiply_add(in[0], c, product);
    Bytes region = in[0];
    field.multiply(region, static_cast<typename Field::Element>(c), region);
    EXPECT_EQ(region, product) << words.width << " " << c;
    field.multiply_add(in[0], static_cast<typename Field::Element>(c), region);
    EXPECT_EQ(region, Bytes(size)) << words.width << " " << c;
  }
}

TEST(RegionMap, GivesTheOraclesBytesInEveryFieldAndLayout) {
  expect_the_oracles_bytes(gf::Simd<4>{}, {4, 0x13});
  expect_the_oracles_bytes(gf::Simd<8>{}, {8, 0x11D});
  expect_the_oracles_bytes(gf::Simd<16, 0x1100B, gf::Layout::kPlanes>{},
                           {16, 0x1100B, WordLayout::kPlanes});
  expect_the_oracles_bytes(gf::Simd<32>{}, {32, 0x100400007});
}

TEST(RegionMap, GivesTheOraclesBytesOnBlocksLongEnoughToBeAligned) {
  expect_the_oracles_bytes(gf::Simd<8>{}, {8, 0x11D}, 20'001);
}

TEST(RegionMap, GivesTheOraclesBytesWhereItPrefetchesAcrossInputs) {
  const Words words{8, 0x11D};
  std::mt19937 random{5};
  for (const std::size_t columns : {std::size_t{4}, detail::kMaxPassColumns}) {
    const auto in = random_blocks(columns, 2049, random);
    const gf::Matrix matrix = dense_matrix(5, columns, words.width, random);
    auto out = random_blocks(5, 2049, random);
    const auto sums = words.accumulate(matrix, in, out);
    gf::compile(gf::Simd<8>{}, matrix).accumulate(as_inputs(in), as_outputs(out));
    EXPECT_EQ(out, sums) << columns;
  }
}

TEST(RegionMap, TakesAnyPolynomialAndAnyBackend) {
  using Base = gf::ShiftAdd<8, gf::kRuntimePolynomial>;
  expect_the_oracles_bytes(gf::Vectorized{Base{0x11B}}, {8, 0x11B});
  expect_the_oracles_bytes(Base{0x11B}, {8, 0x11B});
}

TEST(RegionMap, OutlivesItsField) {
  using Base = gf::ShiftAdd<8, gf::kRuntimePolynomial>;
  const gf::RegionMap map = gf::compile(gf::Vectorized{Base{0x11B}}, gf::Matrix{{0x83}});
  std::vector<Bytes> out{Bytes(1)};
  map.apply(as_inputs({{std::byte{0x57}}}), as_outputs(out));
  EXPECT_EQ(out[0][0], std::byte{0xC1});  // The example in the AES standard.
}

TEST(RegionMap, NeverReadsAColumnOfZerosAndClearsARowOfThem) {
  const Bytes ones(300, std::byte{1});
  const std::vector<Block> in{{}, ones};
  std::vector<Bytes> out(3, ones);
  gf::compile(gf::Simd<8>{}, gf::Matrix{{0, 9}, {0, 1}, {0, 0}}).apply(in, as_outputs(out));
  EXPECT_EQ(out, (std::vector{Bytes(300, std::byte{9}), ones, Bytes(300)}));
}

TEST(RegionMap, TakesEmptyMatricesAndEmptyBlocks) {
  std::vector<Bytes> out{Bytes(5, std::byte{1})};
  gf::RegionMap{}.apply({}, {});
  gf::compile(gf::Simd<8>{}, gf::Matrix(0, 1)).apply(as_inputs(out), {});
  gf::compile(gf::Simd<8>{}, gf::Matrix{{7}})
      .apply(std::vector<Block>(1), std::vector<MutableBlock>(1));
  gf::compile(gf::Simd<8>{}, gf::Matrix(1, 0)).apply({}, as_outputs(out));
  EXPECT_EQ(out[0], Bytes(5));
}

TEST(RegionMap, RefusesBadArgumentsBeforeWriting) {
  EXPECT_THROW(gf::compile(gf::Simd<8>{}, gf::Matrix{{1, 256}}), InvalidArgument);
  const gf::Simd<16, 0x1100B, gf::Layout::kPlanes> planes;
  const gf::RegionMap map = gf::compile(planes, gf::Matrix{{3, 0}, {0, 1}});
  const auto refuses = [&](const std::vector<std::size_t>& in_sizes,
                           const std::vector<std::size_t>& out_sizes) {
    std::vector<Bytes> in;
    std::vector<Bytes> out;
    for (const std::size_t size : in_sizes) in.emplace_back(size, std::byte{1});
    for (const std::size_t size : out_sizes) out.emplace_back(size, std::byte{2});
    const auto before = out;
    EXPECT_THROW(map.apply(as_inputs(in), as_outputs(out)), InvalidArgument);
    EXPECT_EQ(out, before);
  };
  refuses({128}, {128, 128});
  refuses({128, 128}, {128});
  refuses({0, 128}, {128, 128});
  refuses({128, 0}, {128, 128});
  refuses({128, 128}, {128, 256});
  refuses({130, 130}, {130, 130});
  Bytes region(130);
  EXPECT_THROW(planes.multiply(region, 3, region), InvalidArgument);
  EXPECT_THROW(gf::Simd<4>{}.multiply(region, 16, region), InvalidArgument);
}

// Unlike a fence of known bytes, this catches a stray read without a sanitizer.
TEST(RegionMap, StaysWithinBlocksThatBorderOnUnmappedPages) {
  const GuardedPage pages[4];
  const MutableBlock rooms[] = {pages[0].bytes(), pages[1].bytes(), pages[2].bytes(),
                                pages[3].bytes()};
  const std::size_t page = rooms[0].size();
  std::ranges::fill(rooms[0], std::byte{2});
  std::ranges::fill(rooms[1], std::byte{1});
  const gf::RegionMap map = gf::compile(gf::Simd<8>{}, gf::Matrix{{3, 8}, {0, 1}});
  for (const Isa isa : available_isas()) {
    for (std::size_t size = 1; size <= 600; ++size) {
      for (const std::size_t at : {std::size_t{0}, page - size}) {
        const Block in[] = {rooms[0].subspan(at, size), rooms[1].subspan(at, size)};
        const MutableBlock out[] = {rooms[2].subspan(at, size), rooms[3].subspan(at, size)};
        out[0].back() = std::byte{0};
        map.apply(in, out, {.isa = isa, .prefetch_bytes = 512, .streaming = size % 2 == 0});
        ASSERT_EQ(out[0].back(), std::byte{6 ^ 8});
      }
    }
  }
}

}  // namespace
}  // namespace shardwell::simd::test
