#pragma once

#include <cstdint>
#include <memory>

#include "shardwell/codes/detail/words.hpp"
#include "shardwell/gf/region_map.hpp"
#include "shardwell/gf/simd.hpp"

namespace shardwell::detail {

/// gf::Vectorized with its base and layout chosen at run time. Any program that parses a spec needs
/// eleven fields, and one type for ten of them saves it seconds of compiling. Regions are just as
/// fast; a single product costs an indirect call.
class IndirectField {
 public:
  template <gf::Field Base>
  static IndirectField over(const FieldSpec& field) {
    // Never destroyed, so that it outlives every static object and every thread that uses it.
    static const auto* const multipliers =
        new simd::detail::Multipliers{Base::kWidth, &product<Base>};
    return {field, multipliers, product<Base>, quotient<Base>};
  }

  [[nodiscard]] std::uint32_t mul(std::uint32_t a, std::uint32_t b) const { return product_(a, b); }
  [[nodiscard]] std::uint32_t div(std::uint32_t a, std::uint32_t b) const {
    return quotient_(a, b);
  }

  [[nodiscard]] std::uint32_t pow(std::uint32_t a, std::uint64_t exponent) const {
    return gf::detail::power<std::uint32_t>(a, exponent, 1, product_);
  }

  /// The caller has checked the regions.
  void multiply_add(Block in, std::uint32_t factor, MutableBlock out) const {
    if (in.empty()) return;
    const simd::Variant variant = simd::variant_for({field_.width, 1, 1, in.size()});
    const simd::detail::Blocks blocks{{&in, 1}, {&out, 1}, true, is_split()};
    simd::detail::Runner{simd::detail::checked_kernels(variant.isa), variant, multipliers_, blocks}
        .scale(factor);
  }

  [[nodiscard]] gf::detail::RegionMethod region_method() const {
    return {field_.width, group_bytes(field_), {std::shared_ptr<void>{}, multipliers_}, is_split()};
  }

 private:
  using Operation = std::uint32_t (*)(std::uint32_t, std::uint32_t);

  IndirectField(const FieldSpec& field, const simd::detail::Multipliers* multipliers,
                Operation multiply, Operation divide)
      : field_{field}, multipliers_{multipliers}, product_{multiply}, quotient_{divide} {}

  [[nodiscard]] bool is_split() const noexcept { return field_.layout == gf::Layout::kPlanes; }

  template <gf::Field Base>
  static const Base& base() {
    static const Base* const instance = new Base;
    return *instance;
  }

  template <gf::Field Base, class Element = typename Base::Element>
  static std::uint32_t product(std::uint32_t a, std::uint32_t b) {
    return base<Base>().mul(static_cast<Element>(a), static_cast<Element>(b));
  }

  template <gf::Field Base, class Element = typename Base::Element>
  static std::uint32_t quotient(std::uint32_t a, std::uint32_t b) {
    return base<Base>().div(static_cast<Element>(a), static_cast<Element>(b));
  }

  FieldSpec field_;
  const simd::detail::Multipliers* multipliers_;
  Operation product_;
  Operation quotient_;
};

}  // namespace shardwell::detail
