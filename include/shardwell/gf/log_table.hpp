#pragma once

// Field backends that multiply by adding logarithms, for w = 4, 8 and 16.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "shardwell/gf/detail/backend.hpp"
#include "shardwell/gf/detail/shared_tables.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/polynomial.hpp"

namespace shardwell::gf {
namespace detail {

/// How a sum of two logarithms becomes an index of the antilog table.
enum class LogWrap : std::uint8_t {
  kSubtract,  ///< Compare with the group's order and subtract it.
  kFold,      ///< Add the carry back in, without a branch.
  kDoubled,   ///< Use the sum as it is, because the table holds two periods.
  kSentinel,  ///< As kDoubled, and log 0 is so large that any sum with it lands among zeros.
};

template <unsigned W, LogWrap Wrap>
struct LogTables {
  static_assert(W <= 16, "log tables of GF(2^32) would take 32 GiB; use Carryless or Composite");

  static constexpr std::size_t kOrder = largest_element(W);
  static constexpr bool kHasSentinel = Wrap == LogWrap::kSentinel;
  static constexpr std::size_t kPowers = Wrap < LogWrap::kDoubled ? kOrder + 1 : 2 * kOrder;
  using Log = std::conditional_t<kHasSentinel, ElementOf<2 * W>, ElementOf<W>>;

  explicit LogTables(std::uint64_t polynomial) {
    // x itself generates the field only if the polynomial is primitive.
    std::uint64_t generator = 2;
    while (!generates(generator, polynomial)) ++generator;
    std::uint64_t element = 1;
    for (std::size_t exponent = 0; exponent < kPowers; ++exponent) {
      antilog[exponent] = static_cast<ElementOf<W>>(element);
      if (exponent < kOrder) log[element] = static_cast<Log>(exponent);
      element = product_modulo(element, generator, polynomial);
    }
    if constexpr (kHasSentinel) log[0] = kPowers;
  }

  std::array<Log, kOrder + 1> log{};
  std::array<ElementOf<W>, kHasSentinel ? 2 * kPowers + 1 : kPowers> antilog{};
};

template <unsigned W, std::uint64_t Poly, LogWrap Wrap>
class LogMethod : public Modulus<W, Poly> {
  using Element = ElementOf<W>;
  using Tables = LogTables<W, Wrap>;

 public:
  using Modulus<W, Poly>::Modulus;

  [[nodiscard]] Element product(Element a, Element b) const noexcept {
    if (!Tables::kHasSentinel && b == 0) return 0;
    return times_power(*tables_, a, tables_->log[b]);
  }

  [[nodiscard]] Element quotient(Element a, Element b) const noexcept {
    return times_power(*tables_, a, Tables::kOrder - tables_->log[b]);
  }

  [[nodiscard]] Element power(Element a, std::uint64_t exponent) const noexcept {
    return tables_->antilog[tables_->log[a] * exponent % Tables::kOrder];
  }

  [[nodiscard]] auto times(Element c) const noexcept {
    return [tables = tables_.get(), c, log_c = tables_->log[c]](Element a) {
      return !Tables::kHasSentinel && c == 0 ? Element{0} : times_power(*tables, a, log_c);
    };
  }

 private:
  /// `a` times the generator to the power `exponent`.
  static Element times_power(const Tables& tables, Element a, std::size_t exponent) noexcept {
    if (!Tables::kHasSentinel && a == 0) return 0;
    std::size_t sum = tables.log[a] + exponent;
    if constexpr (Wrap == LogWrap::kSubtract) sum -= sum >= Tables::kOrder ? Tables::kOrder : 0;
    if constexpr (Wrap == LogWrap::kFold) sum = (sum & Tables::kOrder) + (sum >> W);
    return tables.antilog[sum];
  }

  std::shared_ptr<const Tables> tables_ = shared_tables<Tables, Poly>(this->polynomial());
};

}  // namespace detail

/// The textbook backend: a product takes two tests for zero, three look-ups and a reduction of the
/// sum of the logarithms.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using Log = detail::Backend<detail::LogMethod<W, Poly, detail::LogWrap::kSubtract>>;

/// Huang and Xu's variant of Log, which reduces the sum with a mask and a shift.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using LogFolded = detail::Backend<detail::LogMethod<W, Poly, detail::LogWrap::kFold>>;

/// A variant of Log that doubles the antilog table, so that the sum needs no reduction.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using LogDoubled = detail::Backend<detail::LogMethod<W, Poly, detail::LogWrap::kDoubled>>;

/// Broder's variant of Log, whose antilog table is four times as large, so that it needs neither a
/// reduction nor a test for zero.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using LogBranchless = detail::Backend<detail::LogMethod<W, Poly, detail::LogWrap::kSentinel>>;

}  // namespace shardwell::gf
