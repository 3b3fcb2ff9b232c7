// One suite for every named backend, against products computed from the definitions.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <tuple>

#include "gf/samples.hpp"
#include "simd/oracle.hpp"

namespace shardwell::gf::test {
namespace {

/// A field as a tower: a binary polynomial, then monic extensions by their lower coefficients.
struct Definition {
  unsigned ground_width;
  std::uint64_t polynomial;
  std::vector<std::vector<std::uint32_t>> extensions{};

  [[nodiscard]] std::uint32_t product(std::uint32_t a, std::uint32_t b) const {
    return product(a, b, extensions.size());
  }

  /// Horner's rule in `a`: multiply by x, reduce, and add one multiple of `b`.
  [[nodiscard]] std::uint32_t product(std::uint32_t a, std::uint32_t b, std::size_t level) const {
    if (level == 0) return simd::test::Words{ground_width, polynomial}.product(a, b);
    const auto& modulus = extensions[level - 1];
    std::size_t bits = ground_width;
    for (std::size_t i = 0; i + 1 < level; ++i) bits *= extensions[i].size();
    const auto digit = [&](std::uint64_t x, std::size_t i) {
      return static_cast<std::uint32_t>(x >> (i * bits) & ((1U << bits) - 1));
    };
    std::uint64_t sum = 0;
    for (std::size_t i = modulus.size(); i-- > 0;) {
      const std::uint32_t overflow = digit(sum, modulus.size() - 1);
      sum = sum << bits ^ std::uint64_t{overflow} << (bits * modulus.size());
      for (std::size_t j = 0; j < modulus.size(); ++j) {
        sum ^= (product(overflow, modulus[j], level - 1) ^
                product(digit(a, i), digit(b, j), level - 1))
               << (j * bits);
      }
    }
    return static_cast<std::uint32_t>(sum);
  }

  bool operator<(const Definition& other) const {
    return std::tie(ground_width, polynomial, extensions) <
           std::tie(other.ground_width, other.polynomial, other.extensions);
  }
};

/// As docs/reference/fields.md states them.
Definition definition_of(const AnyField& field) {
  const std::map<unsigned, std::uint64_t> polynomials{
      {4, 0x13}, {8, 0x11D}, {16, 0x1100B}, {32, 0x100400007}};
  const unsigned w = field.width();
  if (!is_composite(field.name())) return {w, polynomials.at(w)};
  if (field.name() == "composite-quartic") {
    return w == 16 ? Definition{4, 0x13, {{4, 2, 1, 0}}} : Definition{8, 0x11D, {{8, 3, 1, 0}}};
  }
  if (field.name() == "composite-nested") {
    return w == 16 ? Definition{4, 0x13, {{1, 2}, {1, 0x14}}}
                   : Definition{8, 0x11D, {{1, 3}, {1, 0x105}}};
  }
  return {w / 2, polynomials.at(w / 2), {{1, w == 16 ? 3U : 2U}}};
}

struct Product {
  std::uint32_t a, b, product;
};

const std::vector<Product>& products_in(const AnyField& field) {
  static std::map<Definition, std::vector<Product>> known;
  const Definition definition = definition_of(field);
  std::vector<Product>& products = known[definition];
  if (products.empty()) {
    for (const auto& [a, b] : pairs(field.width())) {
      products.push_back({a, b, definition.product(a, b)});
    }
  }
  return products;
}

/// `sum` plus `in` times `c`, word by word.
Bytes plus_product(const AnyField& field, Block in, std::uint32_t c, Bytes sum) {
  const std::size_t word_bytes = (field.width() + 7) / 8;
  for (std::size_t at = 0; at < in.size(); at += word_bytes) {
    std::uint32_t x = 0;
    for (std::size_t b = word_bytes; b-- > 0;) x = x << 8U | std::to_integer<unsigned>(in[at + b]);
    x = field.width() == 4 ? field.mul(x >> 4U, c) << 4U | field.mul(x & 15U, c) : field.mul(x, c);
    for (std::size_t b = 0; b < word_bytes; ++b) sum[at + b] ^= static_cast<std::byte>(x >> 8 * b);
  }
  return sum;
}

TEST(EveryBackend, MultipliesAndDividesAsItsFieldIsDefined) {
  for (const AnyField& field : every_backend()) {
    for (const auto& [a, b, product] : products_in(field)) {
      if (field.mul(a, b) == product && (b == 0 || field.div(product, b) == a)) continue;
      FAIL() << label(field) << ": " << a << " * " << b << " is " << product;
    }
  }
}

TEST(EveryBackend, SatisfiesTheFieldLaws) {
  for (const AnyField& f : every_backend()) {
    const auto values = elements(f.width());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint32_t a = values[i];
      const std::uint32_t b = values[(7 * i + 3) % values.size()];
      const std::uint32_t c = values[(11 * i + 5) % values.size()];
      ASSERT_EQ(f.mul(a, 1), a) << label(f);
      ASSERT_EQ(f.mul(a, b), f.mul(b, a)) << label(f);
      ASSERT_EQ(f.mul(f.mul(a, b), c), f.mul(a, f.mul(b, c))) << label(f);
      ASSERT_EQ(f.mul(a, b ^ c), f.mul(a, b) ^ f.mul(a, c)) << label(f);
      ASSERT_TRUE(a == 0 || f.mul(a, f.inv(a)) == 1) << label(f) << ": " << a;
    }
  }
}

TEST(EveryBackend, RaisesToPowersByRepeatedMultiplication) {
  for (const AnyField& field : every_backend()) {
    const std::uint64_t period = top_of(field.width());
    const auto values = elements(field.width());
    for (const std::uint32_t a : {0U, 1U, 2U, values[values.size() - 2], values.back()}) {
      std::uint32_t power = 1;
      for (std::uint64_t n = 0; n < 20; ++n, power = field.mul(power, a)) {
        ASSERT_EQ(field.pow(a, n), power) << label(field) << ": " << a << "^" << n;
      }
      ASSERT_EQ(field.pow(a, period), a == 0 ? 0U : 1U) << label(field);
      ASSERT_EQ(field.pow(a, period - 1), a == 0 ? 0U : field.inv(a)) << label(field);
      // 2^w - 1 divides 2^64 - 1.
      ASSERT_EQ(field.pow(a, UINT64_MAX - period + 1), a) << label(field);
    }
  }
}

TEST(EveryBackend, MultipliesRegionsOfAnyLengthAndAlignment) {
  const Bytes source = noise(300, 1);
  const Bytes before = noise(300, 2);
  for (const AnyField& field : every_backend()) {
    const std::size_t word_bytes = (field.width() + 7) / 8;
    const auto constants = elements(field.width());
    for (std::size_t i = 0; i < 19; ++i) {
      const std::size_t size = i == 18 ? 268 : i * word_bytes;
      const std::uint32_t c = constants[i < 15 ? constants.size() - 1 - i : i - 15];
      const Block in = Block{source}.subspan(i % 5, size);
      const auto offset = static_cast<std::ptrdiff_t>(i % 7);
      const Bytes product = plus_product(field, in, c, Bytes(size));

      Bytes expected = before;
      std::ranges::copy(product, expected.begin() + offset);
      Bytes out = before;
      field.multiply(in, c, MutableBlock{out}.subspan(i % 7, size));
      ASSERT_EQ(out, expected) << label(field) << ", " << size << " bytes times " << c;

      for (std::size_t at = 0; at < size; ++at) expected[i % 7 + at] ^= before[i % 7 + at];
      out = before;
      field.multiply_add(in, c, MutableBlock{out}.subspan(i % 7, size));
      ASSERT_EQ(out, expected) << label(field) << ", " << size << " bytes times " << c;
    }
  }
}

TEST(EveryBackend, MultipliesARegionInPlace) {
  for (const AnyField& field : every_backend()) {
    const Bytes original = noise(76, 3);
    Bytes bytes = original;
    field.multiply(bytes, 13, bytes);
    EXPECT_EQ(bytes, plus_product(field, original, 13, Bytes(76))) << label(field);
    bytes = original;
    field.multiply_add(bytes, 13, bytes);
    EXPECT_EQ(bytes, plus_product(field, original, 13, original)) << label(field);
  }
}

TEST(EveryBackend, CompilesAMatrix) {
  const Bytes x = noise(40, 4);
  const Bytes y = noise(40, 5);
  for (const AnyField& field : every_backend()) {
    Bytes p = noise(40, 6);
    Bytes q = noise(40, 7);
    field.compile(Matrix{{1, 1}, {7, 9}})
        .apply(std::array<Block, 2>{x, y}, std::array<MutableBlock, 2>{p, q});
    EXPECT_EQ(p, plus_product(field, x, 1, y)) << label(field);
    EXPECT_EQ(q, plus_product(field, x, 7, plus_product(field, y, 9, Bytes(40)))) << label(field);
  }
}

TEST(EveryBackend, RefusesDivisionByZeroAndElementsOutOfRange) {
  for (const AnyField& field : every_backend()) {
    SCOPED_TRACE(label(field));
    EXPECT_THAT([&] { return field.div(0, 0); }, refuses("division by zero"));
    EXPECT_THAT([&] { return field.inv(0); }, refuses("division by zero"));
    if (field.width() == 32) continue;
    const std::uint32_t beyond = 1U << field.width();
    const auto refusal = refuses(std::to_string(beyond) + " is not an element");
    EXPECT_THAT([&] { return field.mul(1, beyond); }, refusal);
    EXPECT_THAT([&] { return field.div(beyond, 1); }, refusal);
    EXPECT_THAT([&] { return field.pow(beyond, 1); }, refusal);
    EXPECT_THAT([&] { field.multiply({}, beyond, {}); }, refusal);
  }
}

TEST(EveryBackend, RefusesABadRegionAndWritesNothing) {
  for (const AnyField& field : every_backend()) {
    SCOPED_TRACE(label(field));
    Bytes bytes = noise(32, 8);
    const MutableBlock all{bytes};
    EXPECT_THAT([&] { field.multiply(all.first(8), 3, all.last(4)); }, refuses("one length"));
    EXPECT_THAT([&] { field.multiply_add(all.first(20), 3, all.last(20)); }, refuses("overlap"));
    if (field.width() > 8) {
      EXPECT_THAT([&] { field.multiply(all.first(7), 3, all.last(7)); }, refuses("whole words"));
    }
    EXPECT_EQ(bytes, noise(32, 8));
  }
}

// 0x1F and 0x11B are not primitive, and the others have nearly every term.
TEST(EveryBackend, TakesAnotherPolynomial) {
  const std::map<unsigned, std::uint64_t> others{
      {4, 0x1F}, {8, 0x11B}, {16, 0x1FFED}, {32, 0x1FFFFFFF5}};
  for (const AnyField& usual : every_backend()) {
    Definition definition = definition_of(usual);
    definition.polynomial = others.at(definition.ground_width);
    const AnyField field =
        make_field(usual.width(), usual.name(), {.polynomial = definition.polynomial});
    const auto values = elements(field.width());
    for (const std::uint32_t a : values) {
      // Below the ground field's size, a composite's products are the ground field's.
      const std::uint32_t x = a & top_of(definition.ground_width);
      const std::uint32_t y = values.back() & top_of(definition.ground_width);
      ASSERT_EQ(field.mul(x, y), definition.product(x, y, 0)) << label(field);
      ASSERT_TRUE(a == 0 || field.mul(a, field.inv(a)) == 1) << label(field) << ": " << a;
    }
    Bytes out(36);
    field.multiply(noise(36, 9), values.back(), out);
    EXPECT_EQ(out, plus_product(field, noise(36, 9), values.back(), Bytes(36))) << label(field);
  }
}

}  // namespace
}  // namespace shardwell::gf::test
