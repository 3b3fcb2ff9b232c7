#include <gtest/gtest.h>

#include <array>

#include "gf/samples.hpp"

namespace shardwell::gf::test {
namespace {

static_assert(is_irreducible(0x11B) && !is_primitive(0x11B) && is_primitive(0x11D));

std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  for (; b != 0; b >>= 1U, a <<= 1U) product ^= (b & 1U) != 0 ? a : 0;
  return product;
}

std::size_t count_found(unsigned degree, bool primitive) {
  std::size_t count = 0;
  for (auto at = find_irreducible(degree, {0, primitive}); at;
       at = find_irreducible(degree, {*at, primitive})) {
    ++count;
  }
  return count;
}

TEST(Irreducibility, AgreesWithASieveUpToDegreeEleven) {
  std::vector<bool> is_product(4096);
  for (std::uint64_t a = 2; a < 64; ++a) {
    for (std::uint64_t b = a; times(a, b) < 4096; ++b) is_product[times(a, b)] = true;
  }
  for (std::uint64_t p = 0; p < 4096; ++p)
    EXPECT_EQ(is_irreducible(p), p > 1 && !is_product[p]) << p;
}

TEST(Irreducibility, FindsFactorsOfHalfTheDegree) {
  EXPECT_FALSE(is_irreducible(times(0x1100B, 0x1002D)));
  EXPECT_FALSE(is_irreducible(times(0x1100B, 0x1100B)));
  EXPECT_FALSE(is_irreducible(times(0x100400007, 0x80000009)));
  EXPECT_TRUE(is_irreducible(0x8000000000000003));
}

TEST(Irreducibility, HoldsForTheDefaultsWhichArePrimitiveToo) {
  for (const unsigned width : {4U, 8U, 16U, 32U}) {
    EXPECT_TRUE(is_primitive(default_polynomial(width))) << width;
  }
}

// Gauss's formula (OEIS A001037), and phi(2^n - 1) / n (A011260).
TEST(PolynomialSearch, FindsAsManyAsThereAre) {
  constexpr std::array<std::size_t, 10> kIrreducible{2, 1, 2, 3, 6, 9, 18, 30, 56, 99};
  constexpr std::array<std::size_t, 10> kPrimitive{1, 1, 2, 2, 6, 6, 18, 16, 48, 60};
  for (unsigned degree = 1; degree <= 10; ++degree) {
    EXPECT_EQ(count_found(degree, false), kIrreducible.at(degree - 1)) << degree;
    EXPECT_EQ(count_found(degree, true), kPrimitive.at(degree - 1)) << degree;
  }
}

TEST(PolynomialSearch, StartsAtTheSmallestAndKnowsItsLimits) {
  EXPECT_EQ(find_irreducible(8), 0x11BU);
  EXPECT_EQ(find_irreducible(8, {.primitive = true}), 0x11DU);
  EXPECT_EQ(find_irreducible(32), 0x10000008DU);
  EXPECT_EQ(find_irreducible(8, {.after = UINT64_MAX}), std::nullopt);
  EXPECT_THAT([] { return find_irreducible(0); }, refuses("degrees 1 to 32"));
  EXPECT_THAT([] { return find_irreducible(33); }, refuses("degrees 1 to 32"));
  EXPECT_THAT([] { return is_primitive(0x200000001); }, refuses("up to degree 32"));
}

}  // namespace
}  // namespace shardwell::gf::test
