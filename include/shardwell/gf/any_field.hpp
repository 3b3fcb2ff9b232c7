#pragma once

// A field backend whose type is chosen at run time.

#include <cstdint>
#include <string>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/detail/arithmetic.hpp"
#include "shardwell/gf/detail/checked_field.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/matrix.hpp"
#include "shardwell/gf/region_map.hpp"

namespace shardwell::gf {

/// Holds any backend of any width, such as one from `make_field`. It has the operations of the
/// Field concept, with the same errors, and each costs one extra virtual call. It is cheap to copy
/// and safe to share between threads.
class AnyField {
 public:
  /// Wraps `backend`, which must satisfy the Field concept. `name` is only a label.
  template <class F>
  explicit AnyField(F backend, std::string name = "custom")
      : self_{detail::share_arithmetic(
            new detail::BackendArithmetic<detail::CheckedField<F>>{std::move(backend)})},
        name_{std::move(name)},
        is_built_in_{detail::kIsBuiltIn<F>} {}

  /// The number of bits in an element: 4, 8, 16 or 32.
  [[nodiscard]] unsigned width() const noexcept { return self_->width(); }
  /// The backend's name, as given to the constructor or to `make_field`.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  [[nodiscard]] std::uint32_t mul(std::uint32_t a, std::uint32_t b) const {
    return self_->mul(checked(a), checked(b));
  }
  [[nodiscard]] std::uint32_t div(std::uint32_t a, std::uint32_t b) const {
    return self_->div(checked(a), checked(b));
  }
  [[nodiscard]] std::uint32_t inv(std::uint32_t a) const { return self_->inv(checked(a)); }
  [[nodiscard]] std::uint32_t pow(std::uint32_t a, std::uint64_t exponent) const {
    return self_->pow(checked(a), exponent);
  }

  void multiply(Block in, std::uint32_t c, MutableBlock out) const {
    self_->multiply(in, checked(c), out);
  }
  void multiply_add(Block in, std::uint32_t c, MutableBlock out) const {
    self_->multiply_add(in, checked(c), out);
  }

  /// Compiles `matrix` for the wrapped backend. See `gf::compile`.
  [[nodiscard]] RegionMap compile(const Matrix& matrix) const { return self_->compile(matrix); }

  // For the library's own use.
  friend detail::SharedArithmetic arithmetic_of(const AnyField& field) { return field.self_; }
  friend bool is_built_in(const AnyField& field) noexcept { return field.is_built_in_; }

 private:
  [[nodiscard]] std::uint32_t checked(std::uint32_t a) const {
    detail::check_element(a, width());
    return a;
  }

  detail::SharedArithmetic self_;
  std::string name_;
  bool is_built_in_;
};

}  // namespace shardwell::gf
