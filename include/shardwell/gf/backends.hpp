#pragma once

// Creates field backends by name. A source file that includes this header compiles every backend,
// which is slow, so codes.hpp leaves it out.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/gf/any_field.hpp"
#include "shardwell/gf/detail/registry.hpp"
#include "shardwell/gf/field.hpp"

namespace shardwell::gf {

/// Options for `make_field`.
struct FieldOptions {
  /// Replaces the default polynomial. For a composite backend it is that of the innermost ground
  /// field, which is then extended by the smallest irreducible polynomials.
  std::optional<std::uint64_t> polynomial = std::nullopt;

  /// Layout::kPlanes needs a width of 16 or 32 and a backend with SIMD regions.
  Layout layout = Layout::kStandard;
};

namespace detail {

struct NamedBackend {
  std::string_view name;
  unsigned width;
  unsigned polynomial_degree;
  Layout layout;
  AnyField (*make)(std::uint64_t polynomial, std::string_view name);
};

template <class Recipe>
AnyField make_erased(std::uint64_t polynomial, std::string_view name) {
  return AnyField{Recipe::make(polynomial), std::string{name}};
}

inline std::vector<NamedBackend> named_backends() {
  std::vector<NamedBackend> all;
  visit_backends([&all]<class R>(std::string_view name, R /*recipe*/) {
    all.push_back({name, R::Type::kWidth, R::kPolynomialDegree, R::kLayout, &make_erased<R>});
  });
  return all;
}

}  // namespace detail

/// Returns the names of the backends for GF(2^width). Those with "composite" in their name use
/// other representations of the field; all the rest give the same results. Throws InvalidArgument
/// unless `width` is 4, 8, 16 or 32.
inline std::vector<std::string> backend_names(unsigned width, Layout layout = Layout::kStandard) {
  detail::check_width(width);
  std::vector<std::string> names;
  for (const auto& backend : detail::named_backends()) {
    if (backend.width == width && backend.layout == layout) names.emplace_back(backend.name);
  }
  return names;
}

namespace detail {

inline NamedBackend find_backend(unsigned width, std::string_view name, Layout layout) {
  for (const auto& backend : named_backends()) {
    if (backend.width == width && backend.name == name && backend.layout == layout) {
      return backend;
    }
  }
  std::string choices;
  for (const auto& other : backend_names(width, layout)) {
    choices += (choices.empty() ? "Choose from " : ", ") + other;
  }
  throw InvalidArgument{field_name(width) + " has no backend \"" + std::string{name} + "\"" +
                        (layout == Layout::kPlanes ? " with the planes layout. " : ". ") +
                        (choices.empty() ? "Planes need a width of 16 or 32" : choices)};
}

}  // namespace detail

/// Creates the backend called `name` for GF(2^width). Throws InvalidArgument if there is no such
/// backend (the message lists the choices), or if the polynomial does not define the field.
inline AnyField make_field(unsigned width, std::string_view name = kDefaultBackend,
                           const FieldOptions& options = {}) {
  const detail::NamedBackend backend = detail::find_backend(width, name, options.layout);
  const unsigned degree = backend.polynomial_degree;
  if (degree != width && options.polynomial && *options.polynomial >> degree != 1) {
    throw InvalidArgument{"the backend \"" + std::string{name} + "\" builds " +
                          detail::field_name(width) + " on " + detail::field_name(degree) +
                          ", so its polynomial has degree " + std::to_string(degree) + ", as " +
                          detail::polynomial_text(default_polynomial(degree)) + " does"};
  }
  return backend.make(options.polynomial.value_or(default_polynomial(degree)), name);
}

}  // namespace shardwell::gf
