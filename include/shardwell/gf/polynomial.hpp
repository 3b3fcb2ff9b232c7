#pragma once

// Polynomials over GF(2), held in an integer whose bit i is the coefficient of x^i.

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/gf/field.hpp"

namespace shardwell::gf {
namespace detail {

/// The degree of a non-zero polynomial.
constexpr unsigned degree_of(std::uint64_t polynomial) noexcept {
  return static_cast<unsigned>(63 - std::countl_zero(polynomial));
}

/// Multiplies `a` by `b` modulo `modulus`, by shifting and adding. Both factors must have a lower
/// degree than `modulus`.
constexpr std::uint64_t product_modulo(std::uint64_t a, std::uint64_t b,
                                       std::uint64_t modulus) noexcept {
  const unsigned degree = degree_of(modulus);
  std::uint64_t product = 0;
  for (; b != 0; b >>= 1U) {
    product ^= a * (b & 1U);
    a <<= 1U;
    a ^= modulus * (a >> degree);
  }
  return product;
}

/// Square-and-multiply, for any associative `multiply` whose identity is `one`.
template <class T, class Multiply>
constexpr T power(T base, std::uint64_t exponent, T one, const Multiply& multiply) {
  T result = std::move(one);
  for (; exponent != 0; exponent >>= 1U) {
    if ((exponent & 1U) != 0) result = multiply(result, base);
    base = multiply(base, base);
  }
  return result;
}

struct Bezout {
  std::uint64_t divisor;  ///< The greatest common divisor.
  std::uint64_t factor;   ///< factor * a = divisor. If the divisor is 1, this inverts `a`.
};

/// Euclid's extended algorithm. `a` has a lower degree than `modulus`.
constexpr Bezout euclid(std::uint64_t a, std::uint64_t modulus) noexcept {
  Bezout high{modulus, 0};
  Bezout low{a, 1};
  while (low.divisor > 1) {
    const unsigned shift = degree_of(high.divisor) - degree_of(low.divisor);
    high = {high.divisor ^ (low.divisor << shift), high.factor ^ (low.factor << shift)};
    if (high.divisor < low.divisor) std::swap(high, low);
  }
  return low.divisor == 1 ? low : high;
}

/// Whether the powers of `element` are all the non-zero elements of the field that the
/// irreducible `modulus`, of degree 32 or less, defines.
constexpr bool generates(std::uint64_t element, std::uint64_t modulus) noexcept {
  const auto multiply = [modulus](std::uint64_t a, std::uint64_t b) {
    return product_modulo(a, b, modulus);
  };
  const std::uint64_t order = largest_element(degree_of(modulus));
  std::uint64_t rest = order;
  for (std::uint64_t prime = 3; rest > 1; prime += 2) {
    if (prime * prime > rest) prime = rest;
    if (rest % prime != 0) continue;
    if (power<std::uint64_t>(element, order / prime, 1, multiply) == 1) return false;
    while (rest % prime == 0) rest /= prime;
  }
  return element != 0;
}

inline std::string polynomial_text(std::uint64_t polynomial) {
  std::string digits;
  do {
    digits.insert(digits.begin(), kHexDigits[polynomial & 15U]);
    polynomial >>= 4U;
  } while (polynomial != 0);
  return "0x" + digits;
}

}  // namespace detail

/// Whether `polynomial` has a positive degree and no factor of a lower one, by Ben-Or's test:
/// x^(2^i) + x is the product of all irreducible polynomials whose degree divides i.
constexpr bool is_irreducible(std::uint64_t polynomial) noexcept {
  constexpr std::uint64_t kX = 2;
  if (polynomial < kX) return false;
  std::uint64_t power = kX;
  for (unsigned i = 1; i <= detail::degree_of(polynomial) / 2; ++i) {
    power = detail::product_modulo(power, power, polynomial);
    if (detail::euclid(power ^ kX, polynomial).divisor != 1) return false;
  }
  return true;
}

/// Whether `polynomial` is irreducible and x, the element 2, generates the field that it defines.
/// Throws InvalidArgument above degree 32.
constexpr bool is_primitive(std::uint64_t polynomial) {
  if (polynomial >> 33U != 0) {
    throw InvalidArgument{"primitivity is tested up to degree 32, and " +
                          detail::polynomial_text(polynomial) + " has a higher one"};
  }
  if (polynomial < 4) return polynomial == 3;
  return is_irreducible(polynomial) && detail::generates(2, polynomial);
}

/// Options for `find_irreducible`.
struct PolynomialSearch {
  std::uint64_t after = 0;  ///< Only larger polynomials count. Pass one result to get the next.
  bool primitive = false;   ///< Only primitive polynomials count.
};

/// Returns the smallest irreducible polynomial of `degree` that `search` allows, or nothing if
/// there is none. Throws InvalidArgument unless `degree` is 1 to 32.
constexpr std::optional<std::uint64_t> find_irreducible(unsigned degree,
                                                        PolynomialSearch search = {}) {
  if (degree < 1 || degree > 32) {
    throw InvalidArgument{"polynomials are searched at degrees 1 to 32, not " +
                          std::to_string(degree)};
  }
  const std::uint64_t first = std::uint64_t{1} << degree;
  if (search.after >= 2 * first) return std::nullopt;
  for (std::uint64_t at = search.after < first ? first : search.after + 1; at < 2 * first; ++at) {
    if (search.primitive ? is_primitive(at) : is_irreducible(at)) return at;
  }
  return std::nullopt;
}

namespace detail {

constexpr bool defines_field(std::uint64_t polynomial, unsigned width) noexcept {
  return polynomial >> width == 1 && is_irreducible(polynomial);
}

/// Throws InvalidArgument unless `polynomial` defines GF(2^width). The message suggests one that
/// does.
inline void check_polynomial(std::uint64_t polynomial, unsigned width) {
  if (defines_field(polynomial, width)) return;
  const std::string start =
      "the polynomial " + polynomial_text(polynomial) + " does not define " + field_name(width);
  const std::uint64_t completed = polynomial | std::uint64_t{1} << width;
  if (defines_field(completed, width)) {
    throw InvalidArgument{start + ": it lacks the term x^" + std::to_string(width) + ". Write " +
                          polynomial_text(completed)};
  }
  const std::string cause = polynomial >> width == 1
                                ? ": it is reducible"
                                : ": its degree is not " + std::to_string(width);
  const auto next = find_irreducible(width, {.after = polynomial});
  throw InvalidArgument{start + cause + ". Use an irreducible one, such as " +
                        polynomial_text(next.value_or(default_polynomial(width)))};
}

}  // namespace detail
}  // namespace shardwell::gf
