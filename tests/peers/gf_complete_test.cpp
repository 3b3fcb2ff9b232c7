// Every backend against GF-Complete, wherever GF-Complete has the same representation.

#include <gtest/gtest.h>

#include <memory>

#include "gf/samples.hpp"

extern "C" {
#include <gf_complete.h>
}

namespace shardwell::gf::test {
namespace {

class GfComplete {
 public:
  /// With a `ground`, it is GF-Complete's composite field over that. Zero is its default
  /// polynomial.
  explicit GfComplete(unsigned width, std::uint64_t polynomial = 0,
                      std::unique_ptr<GfComplete> ground = nullptr)
      : ground_{std::move(ground)} {
    const int method = ground_ ? GF_MULT_COMPOSITE : GF_MULT_DEFAULT;
    if (gf_init_hard(&field_, static_cast<int>(width), method, GF_REGION_DEFAULT, GF_DIVIDE_DEFAULT,
                     polynomial, ground_ ? 2 : 0, 0, ground_ ? &ground_->field_ : nullptr,
                     nullptr) == 0) {
      throw Error{"GF-Complete refuses a field of width " + std::to_string(width)};
    }
  }
  GfComplete(const GfComplete&) = delete;
  GfComplete& operator=(const GfComplete&) = delete;
  ~GfComplete() { gf_free(&field_, 0); }

  void expect_same_as(const AnyField& ours) {
    SCOPED_TRACE(label(ours));
    for (const auto& [a, b] : pairs(ours.width())) {
      ASSERT_EQ(ours.mul(a, b), field_.multiply.w32(&field_, a, b)) << a << " * " << b;
      if (b == 0) continue;
      ASSERT_EQ(ours.div(a, b), field_.divide.w32(&field_, a, b)) << a << " / " << b;
    }
    for (const std::uint32_t c : elements(ours.width())) {
      ASSERT_TRUE(c == 0 || ours.inv(c) == field_.inverse.w32(&field_, c)) << "1 / " << c;
      expect_same_regions(ours, c);
    }
  }

 private:
  void expect_same_regions(const AnyField& ours, std::uint32_t c) {
    constexpr int kBytes = 524;
    Bytes in = noise(kBytes, c % 1000);
    for (const bool accumulate : {false, true}) {
      Bytes theirs = noise(kBytes, 1000);
      Bytes out = theirs;
      field_.multiply_region.w32(&field_, in.data(), theirs.data(), c, kBytes, accumulate ? 1 : 0);
      accumulate ? ours.multiply_add(in, c, out) : ours.multiply(in, c, out);
      ASSERT_EQ(out, theirs) << "a region times " << c;
    }
  }

  gf_t field_{};
  std::unique_ptr<GfComplete> ground_;
};

std::unique_ptr<GfComplete> composite_over(std::unique_ptr<GfComplete> ground, unsigned width,
                                           std::uint64_t s = 0) {
  return std::make_unique<GfComplete>(width, s, std::move(ground));
}

TEST(GfCompleteFields, MatchEveryPolynomialBackend) {
  for (const AnyField& field : every_backend()) {
    if (!is_composite(field.name())) GfComplete{field.width()}.expect_same_as(field);
  }
}

TEST(GfCompleteFields, MatchEveryQuadraticCompositeBackend) {
  for (const AnyField& field : every_backend()) {
    const unsigned w = field.width();
    if (field.name() == "composite-nested") {
      // It has no default extension over GF((2^4)^2).
      auto half = composite_over(std::make_unique<GfComplete>(w / 4), w / 2);
      composite_over(std::move(half), w, w == 16 ? 0x14 : 0)->expect_same_as(field);
    } else if (is_composite(field.name()) && field.name() != "composite-quartic") {
      composite_over(std::make_unique<GfComplete>(w / 2), w)->expect_same_as(field);
    }
  }
}

TEST(GfCompleteFields, MatchUnderOtherPolynomials) {
  using Choice = std::pair<unsigned, std::uint64_t>;
  for (const auto& [w, p] : {Choice{4, 0x19}, {8, 0x187}, {16, 0x1002D}, {32, 0x1000000C5}}) {
    for (const std::string& name : backend_names(w)) {
      if (is_composite(name)) continue;
      GfComplete{w, w == 32 ? p & UINT32_MAX : p}.expect_same_as(
          make_field(w, name, {.polynomial = p}));
    }
  }
}

}  // namespace
}  // namespace shardwell::gf::test
