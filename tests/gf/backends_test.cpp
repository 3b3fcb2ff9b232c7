// What is particular to one backend, or to the templates.

#include <gtest/gtest.h>

#include <thread>

#include "gf/samples.hpp"

namespace shardwell::gf::test {
namespace {

using testing::ElementsAre;

static_assert(Field<ShiftAdd<32>> && Field<FullTable<4>> && Field<Composite<Carryless<8>, 4>>);
static_assert(!Field<AnyField> && !Field<int>);

Bytes from_hex(const std::string& text) {
  Bytes bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(text.substr(at, 2), nullptr, 16)));
  }
  return bytes;
}

// Figures 2 and 3 of Plank, Greenan and Miller, "Screaming Fast Galois Field Arithmetic".
TEST(PublishedValues, HoldForEveryBackendThatIsNotComposite) {
  for (const AnyField& field : every_backend()) {
    if (is_composite(field.name())) continue;
    if (field.width() == 4) {
      Bytes bytes = from_hex("391d9f5aaaab15c363e07c43fb831623");
      field.multiply(bytes, 7, bytes);
      EXPECT_EQ(bytes, from_hex("9a75ab833334782919c062f9b4d971e9")) << label(field);
    } else if (field.width() == 8) {
      EXPECT_EQ(field.mul(7, 0x0A), 0x36U) << label(field);
      EXPECT_EQ(field.mul(7, 0xA0), 0x47U) << label(field);
    }
  }
}

// FIPS 197, section 4.2.
TEST(PublishedValues, HoldForAPolynomialGivenAsATemplateArgument) {
  EXPECT_EQ((ShiftAdd<8, 0x11B>{}.mul(0x57, 0x83)), 0xC1);
  EXPECT_EQ((FullTable<8, 0x11B>{}.mul(0x57, 0x83)), 0xC1);
  EXPECT_EQ((Log<8, 0x11B>{}.mul(0x57, 0x13)), 0xFE);
  EXPECT_EQ((Carryless<8, 0x11B>{}.mul(0x57, 0x13)), 0xFE);
}

TEST(BackendNames, ListEveryMethodThatSuitsAWidth) {
  EXPECT_THAT(backend_names(4), ElementsAre("shift-add", "table", "left-right", "log", "log-folded",
                                            "log-doubled", "log-branchless", "carryless", "simd"));
  EXPECT_THAT(backend_names(32),
              ElementsAre("shift-add", "carryless", "simd", "composite", "composite-log",
                          "composite-simd", "composite-quartic", "composite-nested"));
  EXPECT_THAT(backend_names(16, Layout::kPlanes), ElementsAre("simd", "composite-simd"));
  EXPECT_EQ(every_backend().size(), 9U + 13U + 14U + 8U);
}

TEST(MakeField, SaysWhatWouldDo) {
  EXPECT_THAT([] { make_field(7); }, refuses("4, 8, 16 or 32 bits wide, not 7"));
  EXPECT_THAT([] { make_field(32, "log"); }, refuses("Choose from shift-add, carryless, simd"));
  EXPECT_THAT([] { make_field(8, "simd", {.layout = Layout::kPlanes}); }, refuses("16 or 32"));
  EXPECT_THAT([] { make_field(16, "composite", {.polynomial = 0x1100B}); }, refuses("degree 8"));
  EXPECT_THAT([] { make_field(32, "simd", {.polynomial = 0x400007}); }, refuses("0x100400007"));
  EXPECT_THAT([] { make_field(8, "simd", {.polynomial = 0x1100B}); }, refuses("degree is not 8"));
  for (const std::string& name : backend_names(4)) {
    EXPECT_THAT([&] { make_field(4, name, {.polynomial = 0x15}); },
                refuses("reducible. Use an irreducible one, such as 0x19"));
  }
}

TEST(MakeField, GivesPlanesInWhichEachByteOfAWordIs64Apart) {
  for (const std::string& name : backend_names(16, Layout::kPlanes)) {
    const AnyField field = make_field(16, name, {.layout = Layout::kPlanes});
    Bytes bytes(128);
    bytes[5] = std::byte{0x34};
    bytes[69] = std::byte{0x12};
    field.multiply(bytes, 0xBEEF, bytes);
    EXPECT_EQ(std::to_integer<unsigned>(bytes[69]) << 8U | std::to_integer<unsigned>(bytes[5]),
              field.mul(0x1234, 0xBEEF));
  }
}

TEST(TypedBackend, RefusesAByteThatIsNotAnElementAtWidthFour) {
  const FullTable<4> field;
  EXPECT_THAT([&] { return field.mul(16, 1); }, refuses("16 is not an element of GF(2^4)"));
  EXPECT_THAT([&] { return field.inv(255); }, refuses("255 is not an element"));
  EXPECT_THAT([&] { field.multiply({}, 16, {}); }, refuses("16 is not an element"));
}

TEST(TypedBackend, KeepsTheTablesOfTwoPolynomialsApartAcrossThreads) {
  const auto check = [](std::uint64_t polynomial, std::uint8_t expected) {
    for (int i = 0; i < 20; ++i) {
      EXPECT_EQ((Log<8, kRuntimePolynomial>{polynomial}.mul(0x80, 2)), expected);
    }
  };
  std::thread first{check, 0x187U, std::uint8_t{0x87}};
  std::thread second{check, 0x187U, std::uint8_t{0x87}};
  check(0x11B, 0x1B);
  first.join();
  second.join();
}

// Whichever one this CPU uses, the conformance suite covers.
TEST(CarrylessMultiply, FallsBackToKernelsThatAgreeWithTheDefinition) {
  const auto& portable = simd::detail::clmul_portable::kKernels;
  // x^64 / (x^32 + x^22 + x^2 + x + 1), by long division.
  const simd::detail::BarrettModulus modulus{32, 0x100400007, 0x100401003};
  const ShiftAdd<32> oracle;
  for (const auto& [a, b] : pairs(32))
    ASSERT_EQ(portable.multiply(a, b, modulus), oracle.mul(a, b));
}

TEST(CompositeField, FindsTheExtensionsThatGfCompleteUses) {
  EXPECT_EQ(find_extension<2>(Scalar<4>{}).s, 2U);
  EXPECT_EQ(find_extension<2>(Scalar<8>{}).s, 3U);
  EXPECT_EQ(find_extension<2>(Scalar<16>{}).s, 2U);
  EXPECT_EQ(find_extension<2>(DefaultComposite<16>{}).s, 0x105U);
}

// A field of q elements has q / 2 irreducible x^2 + s x + 1: those without a root.
TEST(CompositeField, CallsAQuadraticIrreducibleIfItHasNoRoot) {
  const Scalar<8> ground;
  std::vector<bool> has_root(256);
  for (unsigned x = 1; x < 256; ++x) has_root[x ^ ground.inv(static_cast<std::uint8_t>(x))] = true;
  for (std::uint32_t s = 0; s < 256; ++s) EXPECT_EQ(is_irreducible<2>(ground, {s}), !has_root[s]);
  EXPECT_FALSE(has_root[0x3F]);
}

TEST(CompositeField, CallsAQuarticIrreducibleIfItHasNoFactor) {
  const Scalar<4> f;
  std::vector<bool> reducible(256);
  for (std::uint8_t a = 0; a < 16; ++a) {
    for (std::uint8_t b = 0; b < 16; ++b) {
      // The root a with s = b, and (x^2 + a x + b)(x^2 + a x + c), as the cubic term is zero.
      const auto c = static_cast<std::uint8_t>(1 ^ b ^ f.mul(a, a));
      reducible[16U * b + (f.pow(a, 4) ^ f.pow(a, 2) ^ f.mul(a, b))] = true;
      reducible[16U * f.mul(a, b ^ c) + f.mul(b, c)] = true;
    }
  }
  for (std::uint32_t i = 0; i < 256; ++i) {
    EXPECT_EQ(is_irreducible<4>(f, {i / 16, i % 16}), !reducible[i]) << i;
  }
}

TEST(CompositeField, TakesItsOwnExtensionAndRefusesAReducibleOne) {
  const Composite<Scalar<8>, 2, Extension{0x3F}> papers;
  EXPECT_EQ(papers.mul(0x100, 0x100), 0x3F01);
  const auto extend = [](Extension extension) { return DefaultComposite<16>{{}, extension}; };
  EXPECT_EQ(extend({0x3F}).mul(0x100, 0x100), 0x3F01);
  EXPECT_THAT([&] { extend({1}); }, refuses("reducible over this GF(2^8)"));
  EXPECT_THAT([&] { extend({256}); }, refuses("not an element"));
  EXPECT_THAT([&] { extend({3, 5}); }, refuses("leave t zero"));
}

TEST(FieldMatrix, IsRowMajorAndRefusesRaggedOrEnormousShapes) {
  const Matrix matrix{{1, 2, 3}, {4, 5, 6}};
  EXPECT_EQ(matrix(1, 0), 4U);
  EXPECT_EQ(Matrix::identity(2), (Matrix{{1, 0}, {0, 1}}));
  EXPECT_THAT([] { return (Matrix{{1, 2}, {3}}); }, refuses("one length"));
  EXPECT_THAT([] { return Matrix(SIZE_MAX / 2 + 2, 2); }, refuses("does not fit"));
}

}  // namespace
}  // namespace shardwell::gf::test
