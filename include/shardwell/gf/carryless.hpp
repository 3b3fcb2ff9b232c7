#pragma once

// The field backend that uses carry-less multiplication and Barrett reduction.

#include <array>
#include <cstddef>
#include <cstdint>

#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/detail/backend.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/polynomial.hpp"
#include "shardwell/simd/detail/clmul.hpp"

namespace shardwell::gf {
namespace detail {

template <unsigned W, std::uint64_t Poly>
class CarrylessMethod : public Modulus<W, Poly> {
 public:
  using Modulus<W, Poly>::Modulus;

  [[nodiscard]] std::uint64_t product(std::uint64_t a, std::uint64_t b) const noexcept {
    return kernels_->multiply(a, b, modulus_);
  }

  [[nodiscard]] std::uint64_t inverse(std::uint64_t a) const noexcept {
    return euclid(a, this->polynomial()).factor;
  }

  void region(Block in, std::uint64_t c, MutableBlock out, bool accumulate) const noexcept {
    constexpr std::size_t kGroup = simd::detail::kClmulGroupBytes;
    constexpr std::uint64_t kLanes = UINT64_MAX / ((std::uint64_t{1} << W) + 1);
    const simd::detail::BarrettScale scale{W, this->polynomial(), c, ratio(c), kLanes};
    kernels_->multiply_groups(in.data(), out.data(), in.size() / kGroup, scale, accumulate);

    const std::size_t tail_bytes = in.size() % kGroup;
    if (tail_bytes == 0) return;
    std::array<std::byte, kGroup> from{};
    std::array<std::byte, kGroup> to{};
    copy_bytes(in.last(tail_bytes), from);
    if (accumulate) copy_bytes(out.last(tail_bytes), to);
    kernels_->multiply_groups(from.data(), to.data(), 1, scale, true);
    copy_bytes(Block{to}.first(tail_bytes), out.last(tail_bytes));
  }

 private:
  /// Returns `a` times x^W, divided by the polynomial and rounded down. `a` has degree W or less.
  [[nodiscard]] std::uint64_t ratio(std::uint64_t a) const noexcept {
    std::uint64_t quotient = 0;
    for (unsigned step = 0; step <= W; ++step) {
      const std::uint64_t bit = a >> W;
      quotient = quotient << 1U | bit;
      a = (a ^ this->polynomial() * bit) << 1U;
    }
    return quotient;
  }

  const simd::detail::ClmulKernels* kernels_ = &simd::detail::active_clmul();
  simd::detail::BarrettModulus modulus_{W, this->polynomial(), ratio(std::uint64_t{1} << W)};
};

}  // namespace detail

/// A backend that needs three carry-less multiplies per product and no table, for any polynomial.
/// It uses PCLMULQDQ on x86 and PMULL on Arm where the CPU has them, and integer multiplies
/// elsewhere.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using Carryless = detail::Backend<detail::CarrylessMethod<W, Poly>>;

}  // namespace shardwell::gf
