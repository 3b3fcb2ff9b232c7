#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/matrix.hpp"
#include "shardwell/gf/region_map.hpp"

namespace shardwell::gf {

/// Any backend of any width, chosen at run time, as by `make_field`. Its operations are those of
/// the Field concept, with the same errors, and each costs one virtual call more. Cheap to copy and
/// safe to share between threads.
class AnyField {
 public:
  template <Field F>
  explicit AnyField(F backend, std::string name = "custom")
      : self_{static_cast<const Erased*>(new Model<F>{std::move(backend), std::move(name)})} {}

  [[nodiscard]] unsigned width() const noexcept { return self_->width; }
  [[nodiscard]] const std::string& name() const noexcept { return self_->name; }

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

  /// `gf::compile` on the backend inside.
  [[nodiscard]] RegionMap compile(const Matrix& matrix) const {
    if (auto method = self_->kernel_method()) return {std::move(*method), matrix};
    const auto multiply = [self = self_](Block in, std::uint32_t c, MutableBlock out, bool add) {
      add ? self->multiply_add(in, c, out) : self->multiply(in, c, out);
    };
    return {{.width = width(), .word_bytes = (width() + 7) / 8, .multiply = multiply}, matrix};
  }

  /// For the library's own use.
  friend bool holds_built_in(const AnyField& field) noexcept { return field.self_->is_built_in; }

 private:
  struct Erased {
    Erased(unsigned bits, bool built_in, std::string label)
        : width{bits}, is_built_in{built_in}, name{std::move(label)} {}
    Erased(const Erased&) = delete;
    Erased& operator=(const Erased&) = delete;
    virtual ~Erased() = default;

    [[nodiscard]] virtual std::uint32_t mul(std::uint32_t a, std::uint32_t b) const = 0;
    [[nodiscard]] virtual std::uint32_t div(std::uint32_t a, std::uint32_t b) const = 0;
    [[nodiscard]] virtual std::uint32_t inv(std::uint32_t a) const = 0;
    [[nodiscard]] virtual std::uint32_t pow(std::uint32_t a, std::uint64_t exponent) const = 0;
    virtual void multiply(Block in, std::uint32_t c, MutableBlock out) const = 0;
    virtual void multiply_add(Block in, std::uint32_t c, MutableBlock out) const = 0;
    [[nodiscard]] virtual std::optional<detail::RegionMethod> kernel_method() const = 0;

    unsigned width;
    bool is_built_in;
    std::string name;
  };

  template <Field F>
  struct Model final : Erased {
    Model(F field, std::string label)
        : Erased{F::kWidth, detail::kIsBuiltIn<F>, std::move(label)}, backend{std::move(field)} {}

    static auto narrow(std::uint32_t a) noexcept { return static_cast<typename F::Element>(a); }

    [[nodiscard]] std::uint32_t mul(std::uint32_t a, std::uint32_t b) const override {
      return backend.mul(narrow(a), narrow(b));
    }
    [[nodiscard]] std::uint32_t div(std::uint32_t a, std::uint32_t b) const override {
      return backend.div(narrow(a), narrow(b));
    }
    [[nodiscard]] std::uint32_t inv(std::uint32_t a) const override {
      return backend.inv(narrow(a));
    }
    [[nodiscard]] std::uint32_t pow(std::uint32_t a, std::uint64_t exponent) const override {
      return backend.pow(narrow(a), exponent);
    }
    void multiply(Block in, std::uint32_t c, MutableBlock out) const override {
      backend.multiply(in, narrow(c), out);
    }
    void multiply_add(Block in, std::uint32_t c, MutableBlock out) const override {
      backend.multiply_add(in, narrow(c), out);
    }
    [[nodiscard]] std::optional<detail::RegionMethod> kernel_method() const override {
      if constexpr (requires { backend.region_method(); }) {
        return backend.region_method();
      } else {
        return std::nullopt;
      }
    }

    F backend;
  };

  [[nodiscard]] std::uint32_t checked(std::uint32_t a) const {
    detail::check_element(a, width());
    return a;
  }

  std::shared_ptr<const Erased> self_;
};

}  // namespace shardwell::gf
