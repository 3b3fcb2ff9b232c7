#pragma once

// Which backend computes a code, and the check that it cannot change the code's bytes.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "shardwell/codes/detail/arithmetic.hpp"
#include "shardwell/codes/detail/backend_check.hpp"
#include "shardwell/codes/detail/indirect_field.hpp"
#include "shardwell/codes/detail/words.hpp"
#include "shardwell/codes/family.hpp"
#include "shardwell/codes/field_spec.hpp"
#include "shardwell/gf/composite.hpp"
#include "shardwell/gf/simd.hpp"

namespace shardwell {
namespace gf {
class AnyField;
}

template <class Backend>
concept CodeBackend = std::same_as<Backend, gf::AnyField> || gf::Field<Backend>;

namespace detail {

using OwnedArithmetic = std::unique_ptr<const Arithmetic>;

template <CodeBackend Backend>
OwnedArithmetic arithmetic_of(const Backend& backend) {
  if constexpr (gf::Field<Backend>) {
    return OwnedArithmetic{new BackendArithmetic<Backend>{backend, Backend::kWidth}};
  } else {
    return OwnedArithmetic{new BackendArithmetic<Backend>{backend, backend.width()}};
  }
}

template <unsigned W>
IndirectField indirect_field(const FieldSpec& field) {
  if constexpr (W > 4) {
    if (field.composite) return IndirectField::over<gf::DefaultComposite<W>>(field);
  }
  return IndirectField::over<gf::Scalar<W>>(field);
}

inline OwnedArithmetic default_arithmetic(const FieldSpec& field) {
  if (field.fingerprint != 0) {
    refuse({"field=", kFingerprintPrefix, field.fingerprint,
            " is not built in. Give the code the "
            "backend that it was made with"});
  }
  if (field == FieldSpec{.width = 8}) return arithmetic_of(gf::Simd<8>{});
  const IndirectField backend = field.width == 4    ? indirect_field<4>(field)
                                : field.width == 8  ? indirect_field<8>(field)
                                : field.width == 16 ? indirect_field<16>(field)
                                                    : indirect_field<32>(field);
  return OwnedArithmetic{new BackendArithmetic<IndirectField>{backend, field.width}};
}

/// FNV-1a over the products of single bits, which fix all the others. Never zero.
inline std::uint32_t fingerprint_of(const Arithmetic& field) {
  std::uint32_t digest = 2166136261U;
  for (unsigned i = 0; i < field.width(); ++i) {
    for (unsigned j = 0; j <= i; ++j) {
      const std::uint32_t product = field.mul(1U << i, 1U << j);
      for (unsigned shift = 0; shift < 32; shift += 8) {
        digest = (digest ^ (product >> shift & 0xFFU)) * 16777619U;
      }
    }
  }
  return std::max(digest, 1U);
}

/// Whether `backend` multiplies a region as if its words lay where `field` says.
inline bool has_layout(const Arithmetic& backend, const FieldSpec& field) {
  std::array<std::byte, 256> in{};
  std::array<std::byte, 256> out{};
  for (std::size_t i = 0; i < in.size(); ++i) in.at(i) = static_cast<std::byte>(i * 167 + i / 3);
  const std::uint32_t factor = 0x9E3779B9U >> (32 - field.width);
  backend.multiply_add(in, factor, out);
  for (std::size_t byte = 0; byte < in.size(); ++byte) {
    const std::uint32_t product = backend.mul(read_word(field, in, {byte}), factor);
    if (read_word(field, out, {byte}) != product) return false;
  }
  return true;
}

inline FieldSpec identify(const Arithmetic& backend) {
  FieldSpec field{.width = backend.width()};
  if (!has_layout(backend, field)) field.layout = gf::Layout::kPlanes;
  if (!has_layout(backend, field)) {
    refuse({"this backend's region products do not match its products of single elements"});
  }
  const std::uint32_t fingerprint = fingerprint_of(backend);
  if (fingerprint == fingerprint_of(*default_arithmetic(field))) return field;
  field.composite = field.width > 4;
  if (fingerprint == fingerprint_of(*default_arithmetic(field))) return field;
  return {.width = field.width, .layout = field.layout, .fingerprint = fingerprint};
}

}  // namespace detail

/// The FieldSpec that a family must be given to be computed by `backend`. A backend that is not the
/// library's own is tested first, and InvalidArgument names the operation that is wrong.
template <CodeBackend Backend>
FieldSpec field_spec_of(const Backend& backend) {
  const FieldSpec field = detail::identify(*detail::arithmetic_of(backend));
  if constexpr (std::same_as<Backend, gf::AnyField>) {
    if (holds_built_in(backend)) return field;
  }
  if constexpr (!gf::detail::kIsBuiltIn<Backend>) detail::BackendCheck{backend, field}.run();
  return field;
}

namespace detail {

/// The arithmetic for `family` when its user asks for `backend`.
template <CodeBackend Backend>
OwnedArithmetic checked_arithmetic(const Family& family, const Backend& backend) {
  if (family.is_xor()) return default_arithmetic(family.field());
  if (const FieldSpec field = field_spec_of(backend); field != family.field()) {
    refuse({"this backend computes in another field than ", quote(family.spec()),
            " names, so it would give other bytes. If you want those, add to the spec: ",
            field_options(field, 0).substr(1)});
  }
  return arithmetic_of(backend);
}

}  // namespace detail
}  // namespace shardwell
