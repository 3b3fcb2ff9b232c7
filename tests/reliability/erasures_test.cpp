#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include "shardwell/reliability/detail/erasure_oracle.hpp"
#include "shardwell/reliability/minimal_erasures.hpp"

namespace shardwell::reliability {
namespace {

/// Whether the oracle accepts the loss of exactly these blocks.
bool survives(detail::ErasureOracle& oracle, BlockIndices lost) {
  oracle.clear();
  return std::ranges::all_of(lost, [&](std::size_t block) { return oracle.lose(block); });
}

using ErasureSets = std::vector<std::vector<std::size_t>>;

std::vector<std::size_t> blocks_in_mask(unsigned mask) {
  std::vector<std::size_t> blocks;
  for (; mask != 0; mask &= mask - 1) {
    blocks.push_back(static_cast<std::size_t>(std::countr_zero(mask)));
  }
  return blocks;
}

TEST(Erasures, AgreeWithTheDecoderOnEveryPattern) {
  for (const char* spec : {"rs:4+3", "xor:5,parity=7/11/29", "lrc:6+4,groups=2", "chain:5,d=3",
                           "rs:6+5,matrix=isal,allow=non-mds", "xor:3,parity=3/1"}) {
    const Code code{spec};
    detail::ErasureOracle oracle{code};
    std::vector<bool> survived;
    ErasureSets minimal;
    for (unsigned mask = 0; mask < 1U << code.n(); ++mask) {
      const std::vector<std::size_t> lost = blocks_in_mask(mask);
      survived.push_back(code.can_recover(lost));
      ASSERT_EQ(survives(oracle, lost), survived[mask]) << spec << " " << mask;
      bool is_minimal = !survived[mask];
      for (const std::size_t block : lost) is_minimal &= survived[mask ^ (1U << block)];
      if (is_minimal) minimal.push_back(lost);
    }
    ErasureSets listed = minimal_erasures(code).sets;
    std::sort(listed.begin(), listed.end());
    std::sort(minimal.begin(), minimal.end());
    EXPECT_EQ(listed, minimal) << spec;
  }
}

TEST(Erasures, TheOracleTakesMoreParitiesThanAWordHasBits) {
  for (const std::size_t k : {64U, 65U}) {
    detail::ErasureOracle oracle{Code{"chain:" + std::to_string(k) + ",d=3"}};
    for (std::size_t parity = 0; parity < k; ++parity) ASSERT_TRUE(oracle.lose(k + parity));
    EXPECT_FALSE(oracle.lose(7));
    EXPECT_FALSE(oracle.was_minimal());
    EXPECT_FALSE(survives(oracle, {7, k + 6, k + 7}));
    EXPECT_TRUE(oracle.was_minimal());
  }
}

TEST(Erasures, ListsThoseOfThePaper) {
  EXPECT_EQ(minimal_erasures(Code{"xor:6,parity=15/51"}, {.max_size = 2}).sets,
            (ErasureSets{{0, 1}, {2, 3}, {2, 6}, {3, 6}, {4, 5}, {4, 7}, {5, 7}}));
}

TEST(Erasures, AListEndsAtAWholeSize) {
  const Code code{"xor:16,parity=511/7711/26215/43691"};
  const MinimalErasures few = minimal_erasures(code, {.max_sets = 100});
  EXPECT_EQ(few.complete_to, 3U);
  EXPECT_EQ(few.sets.size(), 5U + 80U);
  EXPECT_EQ(minimal_erasures(code, {.steps = 2000}).complete_to, 2U);
}

}  // namespace
}  // namespace shardwell::reliability
