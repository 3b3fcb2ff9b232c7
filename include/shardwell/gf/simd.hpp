#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/region_map.hpp"
#include "shardwell/gf/scalar.hpp"
#include "shardwell/simd/detail/multipliers.hpp"
#include "shardwell/simd/detail/runner.hpp"
#include "shardwell/simd/variant.hpp"

namespace shardwell::gf {

/// The field of any backend `Base`, with regions multiplied by the SIMD kernels. Single elements
/// are left to `Base`. No address and no branch depends on the contents of a region.
///
/// Under Layout::kPlanes a region is groups of 64 words. A group holds the lowest byte of each of
/// its words, then the next byte of each, and so on, whatever the instruction set.
template <Field Base, Layout L = Layout::kStandard>
  requires(L == Layout::kStandard || Base::kWidth > 8)
class Vectorized {
 public:
  using Element = typename Base::Element;
  static constexpr unsigned kWidth = Base::kWidth;
  static constexpr Layout kLayout = L;
  /// The length of a region is a multiple of this: one word, or one group of planes.
  static constexpr std::size_t kWordBytes =
      sizeof(Element) * (L == Layout::kPlanes ? simd::detail::kGroupWords : 1);

  /// Shares its tables with every other default-constructed one.
  Vectorized() : multipliers_{std::shared_ptr<void>{}, &default_multipliers()} {}

  /// Shares its tables with its copies.
  explicit Vectorized(Base base)
      : base_{std::move(base)},
        multipliers_{std::make_shared<Multipliers>(kWidth, product(base_))} {}

  [[nodiscard]] Element mul(Element a, Element b) const { return base_.mul(a, b); }
  [[nodiscard]] Element div(Element a, Element b) const { return base_.div(a, b); }
  [[nodiscard]] Element inv(Element a) const { return base_.inv(a); }
  [[nodiscard]] Element pow(Element a, std::uint64_t n) const { return base_.pow(a, n); }

  /// Multiplication by two has a kernel of its own, which is used wherever it is the faster.
  void multiply(Block in, Element c, MutableBlock out) const { scale(in, c, out, false); }
  void multiply_add(Block in, Element c, MutableBlock out) const { scale(in, c, out, true); }

  /// For compile().
  [[nodiscard]] detail::RegionMethod region_method() const {
    return {kWidth, kWordBytes, multipliers_, L == Layout::kPlanes};
  }

 private:
  using Multipliers = simd::detail::Multipliers;

  static Multipliers::Product product(const Base& base) {
    return [base](std::uint32_t a, std::uint32_t b) -> std::uint32_t {
      return base.mul(static_cast<Element>(a), static_cast<Element>(b));
    };
  }

  static const Multipliers& default_multipliers() {
    // Never destroyed, so that it outlives every static object and every thread that uses it.
    static const auto* const multipliers = new Multipliers{kWidth, product(Base{})};
    return *multipliers;
  }

  void scale(Block in, Element c, MutableBlock out, bool accumulate) const {
    detail::check_element(c, kWidth);
    detail::check_region(in, out, kWordBytes);
    if (in.empty()) return;
    const simd::Variant variant = simd::variant_for({kWidth, 1, 1, in.size()});
    const simd::detail::Blocks blocks{{&in, 1}, {&out, 1}, accumulate, L == Layout::kPlanes};
    simd::detail::Runner{simd::detail::checked_kernels(variant.isa), variant, multipliers_.get(),
                         blocks}
        .scale(c);
  }

  Base base_;
  std::shared_ptr<const Multipliers> multipliers_;
};

namespace detail {
template <Field Base, Layout L>
inline constexpr bool kIsBuiltIn<Vectorized<Base, L>> = kIsBuiltIn<Base>;
}  // namespace detail

/// The default backend.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>, Layout L = Layout::kStandard>
using Simd = Vectorized<Scalar<W, Poly>, L>;

}  // namespace shardwell::gf
