#pragma once

// Turns the constants of a field into the byte maps that the kernels apply.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/byte_map.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"

namespace shardwell::simd::detail {

/// The most that Multipliers::constant_bytes() can be.
inline constexpr std::size_t kMaxConstantBytes = 16 * form_bytes(Form::kNibbles);

/// A rectangle of constants within a matrix that is stored column by column.
struct Constants {
  const std::uint32_t* first;
  std::size_t rows;
  std::size_t columns;
  std::size_t column_stride;
};

/// The byte maps of every constant of one field, derived from the field's product function alone.
/// Safe to share between threads.
///
/// A constant's maps are linear in the constant. So there is one table for each byte of a constant,
/// and its maps are the XOR of one entry from each. The tables of a Form are built on first use.
class Multipliers {
 public:
  using Product = std::function<std::uint32_t(std::uint32_t, std::uint32_t)>;

  /// `width` is 4, 8, 16 or 32.
  Multipliers(unsigned width, Product product)
      : width_{width}, product_{std::move(product)}, doubling_{find_doubling()} {}

  [[nodiscard]] unsigned width() const noexcept { return width_; }
  [[nodiscard]] std::size_t word_bytes() const noexcept { return (width_ + 7) / 8; }

  /// The room that the maps of one constant take.
  [[nodiscard]] std::size_t constant_bytes(Form form) const noexcept {
    return word_bytes() * word_bytes() * form_bytes(form);
  }

  /// Present if multiplying by two is a shift, as it is in a polynomial basis.
  [[nodiscard]] const std::optional<Doubling>& doubling() const noexcept { return doubling_; }

  /// Writes the maps of `constants`, which are elements of the field, in the order of Piece::maps.
  void expand(const Constants& constants, Form form, std::byte* to) const {
    if (form == Form::kNibbles) {
      expand_words<form_bytes(Form::kNibbles)>(constants, tables(form), to);
    } else {
      expand_words<form_bytes(Form::kImages)>(constants, tables(form), to);
    }
  }

 private:
  template <std::size_t MapBytes>
  void expand_words(const Constants& constants, const std::byte* tables, std::byte* to) const {
    if (width_ <= 8) return expand_planes<MapBytes, 1>(constants, tables, to);
    if (width_ == 16) return expand_planes<MapBytes, 2>(constants, tables, to);
    expand_planes<MapBytes, 4>(constants, tables, to);
  }

  template <std::size_t MapBytes, std::size_t P>
  static void expand_planes(Constants constants, const std::byte* tables, std::byte* to) {
    constexpr std::size_t kRunBytes = P * MapBytes;  // From one input byte to every output byte.
    for (std::size_t term = 0; term < constants.columns * P; ++term) {
      const std::uint32_t* const column = constants.first + term / P * constants.column_stride;
      const std::byte* const runs = tables + term % P * kRunBytes;
      for (std::size_t r = 0; r < constants.rows; ++r, to += kRunBytes) {
        std::array<std::uint64_t, kRunBytes / 8> sum{};
        for (std::size_t digit = 0; digit < P; ++digit) {
          const std::size_t entry = digit * 256 + (column[r] >> 8 * digit & 255U);
          decltype(sum) run;
          std::memcpy(run.data(), runs + entry * P * kRunBytes, kRunBytes);
          for (std::size_t i = 0; i < sum.size(); ++i) sum[i] ^= run[i];
        }
        std::memcpy(to, sum.data(), kRunBytes);
      }
    }
  }

  const std::byte* tables(Form form) const {
    const auto index = static_cast<std::size_t>(form);
    const std::byte* const ready = ready_[index].load(std::memory_order_acquire);
    return ready != nullptr ? ready : make_ready(form);
  }

  SHARDWELL_NOINLINE const std::byte* make_ready(Form form) const {
    const auto index = static_cast<std::size_t>(form);
    const std::scoped_lock lock{mutex_};
    if (tables_[index].empty()) tables_[index] = build_tables(form);
    ready_[index].store(tables_[index].data(), std::memory_order_release);
    return tables_[index].data();
  }

  [[nodiscard]] std::vector<std::byte> build_tables(Form form) const {
    const std::size_t entry_bytes = constant_bytes(form);
    std::vector<std::byte> tables(word_bytes() * 256 * entry_bytes);
    for (unsigned bit = 0; bit < width_; ++bit) {
      std::byte* const table = &tables[bit / 8 * 256 * entry_bytes];
      const std::size_t power = std::size_t{1} << bit % 8;
      std::byte* const entry = table + power * entry_bytes;
      write_maps(1U << bit, form, entry);
      for (std::size_t lower = 1; lower < power; ++lower) {
        std::memcpy(entry + lower * entry_bytes, entry, entry_bytes);
        xor_into({entry + lower * entry_bytes, entry_bytes}, table + lower * entry_bytes);
      }
    }
    return tables;
  }

  void write_maps(std::uint32_t constant, Form form, std::byte* to) const {
    for (unsigned from = 0; from < word_bytes(); ++from) {
      std::array<std::uint32_t, 8> images{};
      for (unsigned bit = 0; bit < 8; ++bit) {
        // At width 4, the second half of the byte is another word.
        const unsigned position = 8 * from + bit;
        images[bit] = product_(constant, 1U << position % width_) << position / width_ * width_;
      }
      for (unsigned into = 0; into < word_bytes(); ++into, to += form_bytes(form)) {
        ByteMap map{};
        for (unsigned bit = 0; bit < 8; ++bit) {
          map[bit] = static_cast<std::uint8_t>(images[bit] >> 8 * into);
        }
        write_form(map, form, to);
      }
    }
  }

  [[nodiscard]] std::optional<Doubling> find_doubling() const {
    const std::uint32_t top = 1U << (width_ - 1);
    for (std::uint32_t bit = 1; bit != top; bit *= 2) {
      if (product_(2, bit) != 2 * bit) return std::nullopt;
    }
    const std::uint64_t ones = ~std::uint64_t{0} / (2 * std::uint64_t{top} - 1);
    return Doubling{ones * top, ones * product_(2, top), width_};
  }

  unsigned width_;
  Product product_;
  std::optional<Doubling> doubling_;
  mutable std::mutex mutex_;
  mutable std::array<std::vector<std::byte>, kForms> tables_;
  mutable std::array<std::atomic<const std::byte*>, kForms> ready_{};
};

}  // namespace shardwell::simd::detail
