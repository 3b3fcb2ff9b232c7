#pragma once

// Field backends that look products up in a table, whole or in two parts.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "shardwell/gf/detail/backend.hpp"
#include "shardwell/gf/detail/shared_tables.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/polynomial.hpp"

namespace shardwell::gf {
namespace detail {

/// Has one row for each element `a`. The other factor is cut into `Parts` slices of bits, and the
/// row holds `a` times every value of each slice. A row is contiguous, so multiplying a region by a
/// constant touches little memory.
template <unsigned W, unsigned Parts>
struct ProductTables {
  static_assert(W / Parts <= 8, "the table would take 8 GiB or more; use another backend");

  using Element = ElementOf<W>;
  static constexpr unsigned kPartBits = W / Parts;
  static constexpr std::size_t kElements = std::size_t{1} << W;
  static constexpr std::size_t kPartValues = std::size_t{1} << kPartBits;
  static constexpr std::size_t kRowLength = Parts * kPartValues;

  explicit ProductTables(std::uint64_t polynomial) {
    for (std::size_t a = 1; a < kElements; ++a) {
      inverses[a] = static_cast<Element>(euclid(a, polynomial).factor);
      if (const std::size_t rest = a & (a - 1); rest != 0) {
        add_rows(row(rest), row(a ^ rest), &products[a * kRowLength]);
        continue;
      }
      for (std::size_t i = 0; i < kRowLength; ++i) {
        const std::uint64_t b = (i % kPartValues) << (i / kPartValues * kPartBits);
        products[a * kRowLength + i] = static_cast<Element>(product_modulo(a, b, polynomial));
      }
    }
  }

  [[nodiscard]] const Element* row(std::size_t a) const noexcept {
    return &products[a * kRowLength];
  }

  static void add_rows(const Element* x, const Element* y, Element* sum) noexcept {
    for (std::size_t i = 0; i < kRowLength; ++i) sum[i] = x[i] ^ y[i];
  }

  std::array<Element, kElements * kRowLength> products{};
  std::array<Element, kElements> inverses{};
};

template <unsigned W, std::uint64_t Poly, unsigned Parts>
class ProductTableMethod : public Modulus<W, Poly> {
  using Element = ElementOf<W>;
  using Tables = ProductTables<W, Parts>;

 public:
  using Modulus<W, Poly>::Modulus;

  [[nodiscard]] auto times(Element c) const noexcept {
    return [row = tables_->row(c)](Element a) -> Element {
      if constexpr (Parts == 1) {
        return row[a];
      } else {
        return row[a % Tables::kPartValues] ^ row[Tables::kPartValues + a / Tables::kPartValues];
      }
    };
  }

  [[nodiscard]] Element product(Element a, Element b) const noexcept { return times(a)(b); }
  [[nodiscard]] Element inverse(Element a) const noexcept { return tables_->inverses[a]; }

 private:
  std::shared_ptr<const Tables> tables_ = shared_tables<Tables, Poly>(this->polynomial());
};

}  // namespace detail

/// A backend with one look-up per product, in a table of every product: 256 bytes at w = 4, and 64
/// KiB at w = 8.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using FullTable = detail::Backend<detail::ProductTableMethod<W, Poly, 1>>;

/// A backend with one look-up for each half of a factor. Its table takes 128 bytes at w = 4, 8 KiB
/// at w = 8, and 64 MiB at w = 16.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using LeftRight = detail::Backend<detail::ProductTableMethod<W, Poly, 2>>;

}  // namespace shardwell::gf
