// A user's own backend is tested before a code computes with it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "codes/stripe.hpp"
#include "shardwell/gf/any_field.hpp"
#include "shardwell/gf/shift_add.hpp"

namespace shardwell::codes_test {
namespace {

enum class Flaw : std::uint8_t {
  kNone,
  kOneProduct,
  kOneQuotient,
  kOneInverse,
  kPowerOfZero,
  kShortExponent,
  kSkipsTail,
  kSkipsAlignedTail,
  kSkipsUnalignedHead,
  kWritesPastTheEnd,
  kAssignsTimesOne,
  kLeavesTimesZero,
  kShortLength,
  kClearsFirst,
};

/// A backend as a user might write it: ours, with at most one flaw.
template <unsigned W, std::uint64_t Poly = gf::kDefaultPolynomial<W>>
class Flawed : public gf::Scalar<W, Poly> {
  using Right = gf::Scalar<W, Poly>;

 public:
  using Element = gf::ElementOf<W>;

  explicit Flawed(Flaw flaw = Flaw::kNone) : flaw_{flaw} {}

  [[nodiscard]] Element mul(Element a, Element b) const {
    return flaw_ == Flaw::kOneProduct && a == 11 && b == 1 ? 0 : Right::mul(a, b);
  }
  [[nodiscard]] Element div(Element a, Element b) const {
    return flaw_ == Flaw::kOneQuotient && a == 11 && b == 1 ? 0 : Right::div(a, b);
  }
  [[nodiscard]] Element inv(Element a) const {
    return flaw_ == Flaw::kOneInverse && a == 13 ? 1 : Right::inv(a);
  }
  [[nodiscard]] Element pow(Element a, std::uint64_t n) const {
    if (flaw_ == Flaw::kPowerOfZero && a == 0) return 0;
    return Right::pow(a, flaw_ == Flaw::kShortExponent ? n & 0xFFFFFFFFU : n);
  }

  void multiply(Block in, Element c, MutableBlock out) const {
    if (flaw_ == Flaw::kLeavesTimesZero && c == 0) return;
    if (flaw_ == Flaw::kClearsFirst) std::ranges::fill(out, std::byte{0});
    Right::multiply(in, c, out);
    if (flaw_ == Flaw::kWritesPastTheEnd && out.size() % 16 != 0)
      out.data()[out.size()] = std::byte{0};
  }

  void multiply_add(Block in, Element c, MutableBlock out) const {
    if (flaw_ == Flaw::kAssignsTimesOne && c == 1) return Right::multiply(in, c, out);
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(out.data()) % 32 == 0;
    std::size_t size = in.size();
    if (flaw_ == Flaw::kSkipsTail || (flaw_ == Flaw::kSkipsAlignedTail && is_aligned)) {
      size -= size % 32;
    }
    if (flaw_ == Flaw::kShortLength) size %= 65536;
    if (flaw_ == Flaw::kSkipsUnalignedHead && !is_aligned && size != 0) size -= sizeof(Element);
    Right::multiply_add(in.first(size), c, out.first(size));
  }

 private:
  Flaw flaw_;
};

template <unsigned W>
void expect_flaws_refused() {
  const std::string spec = "rs:10+4,w=" + std::to_string(W);
  const auto refusal = [&](Flaw flaw) { return message_of([&] { Code{spec, Flawed<W>{flaw}}; }); };
  using testing::HasSubstr;
  EXPECT_EQ(Stripe(Code{spec, Flawed<W>{}}, 100), Stripe(Code{spec}, 100));
  EXPECT_THAT(refusal(Flaw::kOneProduct), HasSubstr("backend's mul(11, 1) gives 0, not 11"));
  EXPECT_THAT(refusal(Flaw::kOneQuotient), HasSubstr("backend's div(11, 1) gives 0, not 11"));
  EXPECT_THAT(refusal(Flaw::kOneInverse), HasSubstr("backend's inv(13) gives 1"));
  EXPECT_THAT(refusal(Flaw::kPowerOfZero), HasSubstr("backend's pow(0, 0) gives 0, not 1"));
  EXPECT_THAT(refusal(Flaw::kShortExponent), HasSubstr("backend's pow("));
  EXPECT_THAT(refusal(Flaw::kWritesPastTheEnd), HasSubstr("backend's multiply is wrong"));
  EXPECT_THAT(refusal(Flaw::kLeavesTimesZero), HasSubstr("multiply is wrong for the constant 0"));
  EXPECT_THAT(refusal(Flaw::kClearsFirst), HasSubstr("backend's multiply in place is wrong"));
  EXPECT_THAT(refusal(Flaw::kAssignsTimesOne), HasSubstr("add is wrong for the constant 1"));
  for (const Flaw flaw :
       {Flaw::kSkipsTail, Flaw::kSkipsAlignedTail, Flaw::kSkipsUnalignedHead, Flaw::kShortLength}) {
    EXPECT_THAT(refusal(flaw),
                testing::AnyOf(HasSubstr("multiply_add is wrong"), HasSubstr("region products")));
  }
}

TEST(UsersBackend, IsRefusedForAFlawInAnyOperation) {
  expect_flaws_refused<4>();
  expect_flaws_refused<8>();
  expect_flaws_refused<16>();
  expect_flaws_refused<32>();
}

TEST(UsersBackend, IsTestedHoweverItComesIn) {
  const Flawed<8> wrong{Flaw::kOneInverse};
  const auto expect_refused = [](const std::function<void()>& make) {
    EXPECT_THAT(message_of(make), testing::HasSubstr("backend's inv(13)"));
  };
  expect_refused([&] { Code{ReedSolomon{4, 2}, wrong}; });
  expect_refused([&] { LinearCode<Flawed<8>>{"rs:4+2", wrong}; });
  expect_refused([&] { Code{"rs:4+2", gf::AnyField{wrong, "simd"}}; });
  expect_refused([&] { Code{"rs:4+2", gf::Vectorized<Flawed<8>>{wrong}}; });
  expect_refused([&] { field_spec_of(wrong); });
  const gf::Composite<Flawed<8>> extended{Flawed<8>{Flaw::kOneProduct}};
  EXPECT_THROW((Code{"rs:4+2,w=16,field=composite", extended}), InvalidArgument);
}

TEST(UsersBackend, MayHaveAnyRepresentationAndLayout) {
  const Flawed<8, 0x11B> aes;
  EXPECT_EQ(field_spec_of(aes), field_spec_of(gf::ShiftAdd<8, 0x11B>{}));
  EXPECT_TRUE(field_spec_of(gf::Composite<Flawed<8>>{}).composite);
  const char* spec = "rs:4+2,w=16,layout=planes";
  const gf::Vectorized<Flawed<16>, gf::Layout::kPlanes> planes;
  EXPECT_EQ(Stripe(Code{spec, planes}, 256), Stripe(Code{spec}, 256));
}

/// Arithmetic modulo any polynomial of degree 8, which is a field only if that is irreducible.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a backend is used by its own type
struct Remainders : gf::ShiftAdd<8> {
  std::uint64_t polynomial = 0x11D;

  [[nodiscard]] Element mul(Element a, Element b) const {
    return static_cast<Element>(gf::detail::product_modulo(a, b, polynomial));
  }
  void multiply_add(Block in, Element c, MutableBlock out) const {
    for (std::size_t i = 0; i < in.size(); ++i) {
      out[i] ^= std::byte{mul(std::to_integer<Element>(in[i]), c)};
    }
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

TEST(UsersBackend, IsNoFieldExactlyIfItsPolynomialHasAFactor) {
  for (std::uint64_t polynomial = 0x100; polynomial < 0x200; ++polynomial) {
    const std::string message = message_of([&] { field_spec_of(Remainders{{}, polynomial}); });
    const bool is_field = message.find("not that of a field") == std::string::npos;
    EXPECT_EQ(is_field, gf::is_irreducible(polynomial)) << polynomial;
  }
}

// The library's own backends cost no test, and so make a Code as fast as the default does.
static_assert(gf::detail::kIsBuiltIn<gf::Vectorized<gf::DefaultComposite<16>>>);
static_assert(gf::detail::kIsBuiltIn<gf::ShiftAdd<32>> && !gf::detail::kIsBuiltIn<Flawed<8>>);

}  // namespace
}  // namespace shardwell::codes_test
