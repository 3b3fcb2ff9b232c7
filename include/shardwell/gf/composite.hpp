#pragma once

// Composite fields, which represent GF(2^w) as polynomials over a smaller field. They need more
// arithmetic than the other backends, but much smaller tables.

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "shardwell/core/detail/hints.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/gf/detail/backend.hpp"
#include "shardwell/gf/detail/checked_field.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/polynomial.hpp"
#include "shardwell/gf/scalar.hpp"

namespace shardwell::gf {

/// The free coefficients of the polynomial that extends a ground field: x^2 + s x + 1 at degree 2,
/// x^4 + x^2 + s x + t at degree 4. All zeros stands for the smallest irreducible one.
struct Extension {
  std::uint32_t s = 0;
  std::uint32_t t = 0;

  bool operator==(const Extension&) const = default;
};

namespace detail {

/// Arithmetic on polynomials over `Ground` modulo an Extension. A polynomial is an integer that
/// holds its coefficients side by side, the constant term lowest.
template <Field Ground, unsigned Degree>
class ExtensionRing {
  static_assert(Degree == 2 || Degree == 4, "a composite field has degree 2 or 4");
  using Coefficient = typename Ground::Element;
  static constexpr unsigned kBits = Ground::kWidth;

 public:
  static constexpr unsigned kWidth = kBits * Degree;

  ExtensionRing(Ground ground, Extension extension)
      : ground_{std::move(ground)},
        s_{static_cast<Coefficient>(extension.s)},
        t_{static_cast<Coefficient>(extension.t)} {}

  /// A product takes five multiplications in the ground field at degree 2, and 22 at degree 4.
  [[nodiscard]] std::uint64_t product(std::uint64_t a, std::uint64_t b) const {
    std::array<Coefficient, 2 * Degree - 1> terms{};
    SHARDWELL_UNROLL(16)
    for (unsigned i = 0; i < Degree * Degree; ++i) {
      terms[i / Degree + i % Degree] ^= ground_.mul(at(a, i / Degree), at(b, i % Degree));
    }
    SHARDWELL_UNROLL(3)
    for (unsigned i = 2 * Degree - 2; i >= Degree; --i) {
      terms[i - 2] ^= terms[i];
      terms[i - Degree + 1] ^= ground_.mul(s_, terms[i]);
      if constexpr (Degree == 4) terms[i - Degree] ^= ground_.mul(t_, terms[i]);
    }
    std::uint64_t packed = 0;
    SHARDWELL_UNROLL(4)
    for (unsigned i = 0; i < Degree; ++i) packed |= std::uint64_t{terms[i]} << (i * kBits);
    return packed;
  }

  /// Inverts `a` by Euclid's extended algorithm. Returns zero if `a` shares a factor with the
  /// modulus.
  [[nodiscard]] std::uint64_t inverse(std::uint64_t a) const {
    Bezout high{modulus(), 0};
    Bezout low{a, 1};
    while (low.divisor >> kBits != 0) {
      const unsigned high_degree = degree_of(high.divisor) / kBits;
      const unsigned low_degree = degree_of(low.divisor) / kBits;
      const unsigned shift = (high_degree - low_degree) * kBits;
      const auto ratio = ground_.div(at(high.divisor, high_degree), at(low.divisor, low_degree));
      high.divisor ^= scaled(low.divisor, ratio) << shift;
      high.factor ^= scaled(low.factor, ratio) << shift;
      if (high.divisor < low.divisor) std::swap(high, low);
    }
    return low.divisor == 0 ? 0 : scaled(low.factor, ground_.inv(at(low.divisor, 0)));
  }

  /// Whether the modulus is irreducible, by Ben-Or's test over a ground field of q elements: it
  /// shares no factor with x^(q^i) + x for any i up to half its degree.
  [[nodiscard]] bool is_field() const {
    constexpr std::uint64_t kX = std::uint64_t{1} << kBits;
    std::uint64_t x_power = kX;
    for (unsigned i = 1; i <= Degree / 2; ++i) {
      for (unsigned bit = 0; bit < kBits; ++bit) x_power = product(x_power, x_power);
      if (inverse(x_power ^ kX) == 0) return false;
    }
    return true;
  }

 private:
  static Coefficient at(std::uint64_t polynomial, unsigned index) noexcept {
    return static_cast<Coefficient>(polynomial >> (index * kBits) & largest_element(kBits));
  }

  [[nodiscard]] std::uint64_t modulus() const noexcept {
    const std::uint64_t rest = Degree == 2 ? 1 : std::uint64_t{1} << (2 * kBits) | t_;
    return std::uint64_t{1} << kWidth | std::uint64_t{s_} << kBits | rest;
  }

  [[nodiscard]] std::uint64_t scaled(std::uint64_t polynomial, Coefficient c) const {
    std::uint64_t result = 0;
    for (unsigned i = 0; polynomial >> (i * kBits) != 0; ++i) {
      result |= std::uint64_t{ground_.mul(at(polynomial, i), c)} << (i * kBits);
    }
    return result;
  }

  Ground ground_;
  Coefficient s_;
  Coefficient t_;
};

}  // namespace detail

/// Whether `extension` is irreducible over `ground`. Throws InvalidArgument if a coefficient is
/// not an element of it.
template <unsigned Degree, class Ground>
bool is_irreducible(const Ground& ground, Extension extension) {
  using Checked = detail::CheckedField<Ground>;
  detail::check_element(extension.s, Checked::kWidth);
  detail::check_element(extension.t, Checked::kWidth);
  if (Degree == 2 && extension.t != 0) {
    throw InvalidArgument{"an extension of degree 2 is x^2 + s x + 1; leave t zero"};
  }
  return detail::ExtensionRing<Checked, Degree>{ground, extension}.is_field();
}

/// Returns the irreducible extension of `ground` with the smallest s, and then the smallest t.
/// Throws InvalidArgument if there is none, which means that `ground` is not a field.
template <unsigned Degree, class Ground>
Extension find_extension(const Ground& ground) {
  const std::uint32_t largest = detail::largest_element(detail::CheckedField<Ground>::kWidth);
  for (std::uint32_t s = 1; s <= largest; ++s) {
    for (std::uint32_t t = 0; t <= (Degree == 2 ? 0 : largest); ++t) {
      if (is_irreducible<Degree>(ground, {s, t})) return {s, t};
    }
  }
  throw InvalidArgument{"the ground backend has no irreducible extension, so it is not a field"};
}

/// A backend for GF((2^l)^Degree), built on any backend `Ground` for GF(2^l), which may itself be a
/// Composite. `Degree` is 2 or 4.
///
/// The low l bits of an element are its constant term. This representation of the field differs
/// from that of the other backends, so its products differ too. With the default extensions of
/// degree 2 over the default polynomials, the products equal GF-Complete's.
template <class Ground, unsigned Degree = 2, Extension Coefficients = Extension{}>
class Composite
    : public detail::Backend<detail::ExtensionRing<detail::CheckedField<Ground>, Degree>> {
  using Base = detail::CheckedField<Ground>;
  using Ring = detail::ExtensionRing<Base, Degree>;

 public:
  /// Both constructors throw InvalidArgument if the extension is reducible over the ground field.
  Composite() : detail::Backend<Ring>{Ring{Base{}, default_extension()}} {}
  explicit Composite(const Ground& ground, Extension extension = Coefficients)
      : detail::Backend<Ring>{Ring{ground, checked(ground, extension)}} {}

 private:
  static Extension default_extension() {
    static const Extension extension = checked(Base{}, Coefficients);
    return extension;
  }

  static Extension checked(const Base& ground, Extension extension) {
    if (extension == Extension{}) return find_extension<Degree>(ground);
    if (is_irreducible<Degree>(ground, extension)) return extension;
    throw InvalidArgument{"the polynomial " + text(extension) + " is reducible over this " +
                          detail::field_name(Base::kWidth) + ". Use an irreducible one, such as " +
                          text(find_extension<Degree>(ground))};
  }

  static std::string text(Extension extension) {
    const std::string linear = "x^2 + " + detail::polynomial_text(extension.s) + " x + ";
    return Degree == 2 ? linear + "1" : "x^4 + " + linear + detail::polynomial_text(extension.t);
  }
};

namespace detail {
template <class Ground, unsigned Degree, Extension Coefficients>
inline constexpr bool kIsBuiltIn<Composite<Ground, Degree, Coefficients>> = kIsBuiltIn<Ground>;
}  // namespace detail

/// What `field=composite` means in a code spec: GF((2^(W/2))^2), for W = 8, 16 and 32.
template <unsigned W>
using DefaultComposite = Composite<Scalar<W / 2>>;

}  // namespace shardwell::gf
