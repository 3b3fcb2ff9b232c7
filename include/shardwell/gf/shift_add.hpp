#pragma once

// The reference field backend.

#include <cstdint>

#include "shardwell/gf/detail/backend.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/polynomial.hpp"

namespace shardwell::gf {
namespace detail {

template <unsigned W, std::uint64_t Poly>
class ShiftAddMethod : public Modulus<W, Poly> {
 public:
  using Modulus<W, Poly>::Modulus;

  [[nodiscard]] std::uint64_t product(std::uint64_t a, std::uint64_t b) const noexcept {
    return product_modulo(a, b, this->polynomial());
  }

  [[nodiscard]] std::uint64_t inverse(std::uint64_t a) const noexcept {
    return euclid(a, this->polynomial()).factor;
  }
};

}  // namespace detail

/// Multiplies as the definition says, one bit at a time and with no table. It is the slowest
/// backend, and the oracle for the others.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using ShiftAdd = detail::Backend<detail::ShiftAddMethod<W, Poly>>;

}  // namespace shardwell::gf
