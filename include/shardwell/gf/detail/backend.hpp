#pragma once

// The code that all the built-in field backends share.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/polynomial.hpp"

namespace shardwell::gf::detail {

/// Builds a complete Field from one method of multiplication, and checks all arguments.
///
/// `Method` must have the static `kWidth` and `product(a, b)`. It may also have any of these, to
/// replace the generic version: `inverse(a)`, `quotient(a, b)`, `power(a, n)`, `times(c)` (which
/// returns a function that multiplies by c) and `region(in, c, out, accumulate)`. `Method` is given
/// only valid arguments: never a zero divisor, and in `power` neither a zero base nor an exponent
/// of 2^w - 1 or more.
template <class Method>
class Backend {
 public:
  static constexpr unsigned kWidth = Method::kWidth;
  using Element = ElementOf<kWidth>;

  Backend() = default;

  /// Exists only for a backend whose polynomial argument is kRuntimePolynomial. Throws
  /// InvalidArgument unless `polynomial` defines the field.
  explicit Backend(std::uint64_t polynomial)
    requires std::constructible_from<Method, std::uint64_t>
      : method_{polynomial} {}

  explicit Backend(Method method) : method_{std::move(method)} {}

  [[nodiscard]] Element mul(Element a, Element b) const {
    check(a);
    check(b);
    return static_cast<Element>(method_.product(a, b));
  }

  [[nodiscard]] Element div(Element a, Element b) const {
    if constexpr (requires { method_.quotient(a, b); }) {
      check(a);
      check_divisor(b);
      return static_cast<Element>(method_.quotient(a, b));
    } else {
      return mul(a, inv(b));
    }
  }

  [[nodiscard]] Element inv(Element a) const {
    check_divisor(a);
    if constexpr (requires { method_.inverse(a); }) {
      return static_cast<Element>(method_.inverse(a));
    } else if constexpr (requires { method_.quotient(a, a); }) {
      return static_cast<Element>(method_.quotient(1, a));
    } else {
      return pow(a, kOrder - 1);
    }
  }

  /// Anything to the power zero is one.
  [[nodiscard]] Element pow(Element a, std::uint64_t exponent) const {
    check(a);
    if (a == 0) return exponent == 0 ? 1 : 0;
    exponent %= kOrder;
    if constexpr (requires { method_.power(a, exponent); }) {
      return static_cast<Element>(method_.power(a, exponent));
    } else {
      return power<Element>(a, exponent, 1, [this](Element x, Element y) { return mul(x, y); });
    }
  }

  void multiply(Block in, Element c, MutableBlock out) const { region<false>(in, c, out); }
  void multiply_add(Block in, Element c, MutableBlock out) const { region<true>(in, c, out); }

 private:
  static constexpr std::uint64_t kOrder = largest_element(kWidth);

  static void check([[maybe_unused]] Element a) {
    if constexpr (kWidth == 4) check_element(a, kWidth);
  }

  static void check_divisor(Element a) {
    check(a);
    if (a == 0) fail_division_by_zero(kWidth);
  }

  [[nodiscard]] auto times(Element c) const {
    if constexpr (requires { method_.times(c); }) {
      return method_.times(c);
    } else {
      return [this, c](Element a) { return method_.product(c, a); };
    }
  }

  template <bool Accumulate>
  void region(Block in, Element c, MutableBlock out) const {
    check(c);
    check_region(in, out, sizeof(Element));
    if constexpr (requires { method_.region(in, c, out, Accumulate); }) {
      method_.region(in, c, out, Accumulate);
    } else {
      const auto times_c = times(c);
      for (std::size_t at = 0; at < in.size(); at += sizeof(Element)) {
        auto word = scale(times_c, load_little<Element>(&in[at]));
        if constexpr (Accumulate) word ^= load_little<Element>(&out[at]);
        store_little(&out[at], word);
      }
    }
  }

  template <class Times>
  static Element scale(const Times& times_c, Element word) {
    if constexpr (kWidth == 4) {
      const auto high = static_cast<unsigned>(times_c(static_cast<Element>(word >> 4U)));
      return static_cast<Element>(high << 4U | times_c(static_cast<Element>(word & 15U)));
    } else {
      return static_cast<Element>(times_c(word));
    }
  }

  Method method_;
};

template <class Method>
inline constexpr bool kIsBuiltIn<Backend<Method>> = true;

/// Holds a method's polynomial. That is `Poly`, unless `Poly` is kRuntimePolynomial, in which case
/// the constructor takes it.
template <unsigned W, std::uint64_t Poly>
class Modulus {
  static_assert(defines_field(Poly, W),
                "the polynomial must be irreducible and include its term x^W, as 0x11D does");

 public:
  static constexpr unsigned kWidth = W;
  [[nodiscard]] static constexpr std::uint64_t polynomial() noexcept { return Poly; }
};

template <unsigned W>
class Modulus<W, kRuntimePolynomial> {
 public:
  static constexpr unsigned kWidth = W;

  Modulus() = default;
  explicit Modulus(std::uint64_t polynomial) : polynomial_{polynomial} {
    check_polynomial(polynomial, W);
  }

  [[nodiscard]] std::uint64_t polynomial() const noexcept { return polynomial_; }

 private:
  std::uint64_t polynomial_ = kDefaultPolynomial<W>;
};

}  // namespace shardwell::gf::detail
