#pragma once

// The list of named backends, which Python, the tuner and the conformance tests all use.

#include <cstdint>
#include <string_view>

#include "shardwell/gf/carryless.hpp"
#include "shardwell/gf/composite.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/log_table.hpp"
#include "shardwell/gf/product_table.hpp"
#include "shardwell/gf/scalar.hpp"
#include "shardwell/gf/shift_add.hpp"
#include "shardwell/gf/simd.hpp"

namespace shardwell::gf {

/// The name of the backend that `make_field` creates by default.
inline constexpr std::string_view kDefaultBackend = "simd";

namespace detail {

/// Makes a backend `F` whose innermost field takes its polynomial at run time.
template <class F>
struct Recipe {
  using Type = F;
  static constexpr unsigned kPolynomialDegree = F::kWidth;
  static constexpr Layout kLayout = Layout::kStandard;
  static F make(std::uint64_t polynomial) { return F{polynomial}; }
};

template <class F, class Inner, Layout L>
struct WrapperRecipe {
  using Type = F;
  static constexpr unsigned kPolynomialDegree = Recipe<Inner>::kPolynomialDegree;
  static constexpr Layout kLayout = L;
  static F make(std::uint64_t polynomial) { return F{Recipe<Inner>::make(polynomial)}; }
};

template <class Ground, unsigned Degree>
struct Recipe<Composite<Ground, Degree>>
    : WrapperRecipe<Composite<Ground, Degree>, Ground, Layout::kStandard> {};

template <class Base, Layout L>
struct Recipe<Vectorized<Base, L>> : WrapperRecipe<Vectorized<Base, L>, Base, L> {};

/// Whether a backend can stand in for the default one: it is neither composite nor in planes.
template <class R>
inline constexpr bool kGivesDefaultResults =
    R::kPolynomialDegree == R::Type::kWidth && R::kLayout == Layout::kStandard;

template <unsigned W, class Visitor>
void visit_polynomial_backends(const Visitor& visit) {
  constexpr std::uint64_t kAny = kRuntimePolynomial;
  visit("shift-add", Recipe<ShiftAdd<W, kAny>>{});
  if constexpr (W <= 8) visit("table", Recipe<FullTable<W, kAny>>{});
  if constexpr (W <= 16) {
    visit("left-right", Recipe<LeftRight<W, kAny>>{});
    visit("log", Recipe<Log<W, kAny>>{});
    visit("log-folded", Recipe<LogFolded<W, kAny>>{});
    visit("log-doubled", Recipe<LogDoubled<W, kAny>>{});
    visit("log-branchless", Recipe<LogBranchless<W, kAny>>{});
  }
  visit("carryless", Recipe<Carryless<W, kAny>>{});
  visit("simd", Recipe<Simd<W, kAny>>{});
  if constexpr (W >= 16) visit("simd", Recipe<Simd<W, kAny, Layout::kPlanes>>{});
}

template <unsigned W, class Visitor>
void visit_composite_backends(const Visitor& visit) {
  constexpr std::uint64_t kAny = kRuntimePolynomial;
  using Quadratic = Composite<Scalar<W / 2, kAny>>;
  visit("composite", Recipe<Quadratic>{});
  if constexpr (W <= 16) visit("composite-table", Recipe<Composite<FullTable<W / 2, kAny>>>{});
  visit("composite-log", Recipe<Composite<Log<W / 2, kAny>>>{});
  visit("composite-simd", Recipe<Vectorized<Quadratic>>{});
  if constexpr (W >= 16) {
    using Quarter = Scalar<W / 4, kAny>;
    visit("composite-simd", Recipe<Vectorized<Quadratic, Layout::kPlanes>>{});
    visit("composite-quartic", Recipe<Composite<Quarter, 4>>{});
    visit("composite-nested", Recipe<Composite<Composite<Quarter>>>{});
  }
}

/// Calls `visit(name, recipe)` for each backend of each width and layout.
template <class Visitor>
void visit_backends(const Visitor& visit) {
  visit_polynomial_backends<4>(visit);
  visit_polynomial_backends<8>(visit);
  visit_composite_backends<8>(visit);
  visit_polynomial_backends<16>(visit);
  visit_composite_backends<16>(visit);
  visit_polynomial_backends<32>(visit);
  visit_composite_backends<32>(visit);
}

}  // namespace detail
}  // namespace shardwell::gf
