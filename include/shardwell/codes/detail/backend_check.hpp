#pragma once

// Tests a user's field backend before a code trusts it with data. `Backend` is always Arithmetic:
// the check is a template only so that a program with no backend of its own compiles none of it.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "shardwell/codes/detail/fused_check.hpp"
#include "shardwell/codes/detail/message.hpp"
#include "shardwell/codes/detail/words.hpp"
#include "shardwell/codes/field_spec.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/detail/arithmetic.hpp"
#include "shardwell/gf/polynomial.hpp"

namespace shardwell::detail {

/// Multiplication distributes over XOR, so the products of single bits determine every other
/// result. The check takes those products from the backend, proves that they define a field, and
/// then compares each operation with the result that they imply. `run` throws InvalidArgument at
/// the first difference.
template <class Backend>
class BackendCheck {
 public:
  BackendCheck(const Backend& backend, const FieldSpec& field)
      : backend_{&backend}, field_{field}, largest_{gf::detail::largest_element(field.width)} {
    for (unsigned i = 0; i < field_.width; ++i) {
      for (unsigned j = 0; j < field_.width; ++j) {
        bit_products_.at(i).at(j) = backend.mul(1U << i, 1U << j) & largest_;
      }
    }
  }

  void run() const {
    if (backend_->is_tested()) return;
    if (!is_ring() || !has_inverses()) {
      refuse(
          {"this backend's mul is not that of a field: check that its polynomial is "
           "irreducible, and that products are reduced by it"});
    }
    check_elements();
    check_regions();
    if (backend_->is_fused()) FusedCheck{*backend_, group_bytes(field_)}.run();
    backend_->mark_tested();
  }

 private:
  /// A linear map, as the image of each bit.
  using BitImages = std::array<std::uint32_t, 32>;

  /// Which bytes of a buffer are given to an operation: how many, and how far past an aligned
  /// address the input and the output start.
  struct Span {
    std::size_t size_bytes = 0;
    std::size_t in_offset = 0;
    std::size_t out_offset = 0;
  };

  /// Input, and what it should become when multiplied by `factor`.
  struct Sample {
    std::uint32_t factor = 0;
    std::vector<std::byte> words{};
    std::vector<std::byte> products{};
  };

  static constexpr std::size_t kAlignment = 64;
  /// Longer than four of the widest vectors, so that an unrolled loop meets every remainder.
  static constexpr std::size_t kShortBytes = 320;
  static constexpr std::size_t kLongBytes = 65536;

  /// Returns pseudo-random bits. For the numbers 0 to 2^w - 1, the low w bits are all different.
  static std::uint32_t scattered(std::size_t number) noexcept {
    return static_cast<std::uint32_t>(number) * 0x9E3779B9U + 0x7F4A7C15U;
  }

  static std::uint32_t image(const BitImages& map, std::uint32_t value) noexcept {
    std::uint32_t sum = 0;
    for (; value != 0; value &= value - 1) {
      sum ^= map[static_cast<std::size_t>(std::countr_zero(value))];
    }
    return sum;
  }

  static unsigned rank(BitImages map) noexcept {
    unsigned count = 0;
    for (std::size_t i = 0; i < map.size(); ++i) {
      if (map[i] != 0) ++count;
      for (std::size_t j = i + 1; j < map.size(); ++j) map[j] = std::min(map[j], map[j] ^ map[i]);
    }
    return count;
  }

  [[nodiscard]] BitImages times(std::uint32_t factor) const noexcept {
    BitImages map{};
    for (unsigned i = 0; i < field_.width; ++i) map[i] = image(bit_products_[i], factor);
    return map;
  }

  [[nodiscard]] std::uint32_t product(std::uint32_t a, std::uint32_t b) const noexcept {
    std::uint32_t sum = 0;
    for (; a != 0; a &= a - 1) {
      sum ^= image(bit_products_[static_cast<std::size_t>(std::countr_zero(a))], b);
    }
    return sum;
  }

  /// Whether multiplication is commutative and associative, with 1 as its identity.
  [[nodiscard]] bool is_ring() const noexcept {
    const auto& table = bit_products_;
    for (unsigned i = 0; i < field_.width; ++i) {
      if (table[0][i] != 1U << i) return false;
      for (unsigned j = 0; j < field_.width; ++j) {
        if (table[i][j] != table[j][i]) return false;
        for (unsigned k = 0; k < i; ++k) {
          if (image(table[k], table[i][j]) != image(table[i], table[j][k])) return false;
        }
      }
    }
    return true;
  }

  /// Berlekamp's test: such a ring is a field if only 0 has the square 0, and only 0 and 1 are
  /// their own squares.
  [[nodiscard]] bool has_inverses() const noexcept {
    BitImages square{};
    BitImages square_plus_self{};
    for (unsigned i = 0; i < field_.width; ++i) {
      square[i] = bit_products_[i][i];
      square_plus_self[i] = square[i] ^ 1U << i;
    }
    return rank(square) == field_.width && rank(square_plus_self) == field_.width - 1;
  }

  static void expect(std::string_view operation, std::uint32_t a, std::uint64_t b,
                     std::uint32_t found, std::uint32_t right) {
    if (found == right) return;
    refuse({"this backend's ", operation, "(", a, ", ", b, ") gives ", found, ", not ", right,
            ". Fix it, or leave it out to use the default"});
  }

  void check_pair(std::uint32_t a, std::uint32_t b) const {
    const std::uint32_t right = product(a, b);
    expect("mul", a, b, backend_->mul(a, b), right);
    if (b != 0) expect("div", right, b, backend_->div(right, b), a);
  }

  void check_inverse(std::uint32_t a) const {
    if (a == 0) return;
    const std::uint32_t found = backend_->inv(a);
    if (found <= largest_ && product(a, found) == 1) return;
    refuse({"this backend's inv(", a, ") gives ", found,
            ", which is not the inverse. Fix it, or leave it out to use the default"});
  }

  void check_powers(std::uint32_t a) const {
    const auto multiply = [this](std::uint32_t x, std::uint32_t y) { return product(x, y); };
    const std::uint64_t period = largest_;
    const std::array<std::uint64_t, 10> exponents{
        0, 1, 2, 3, period - 1, period, period + 1, scattered(a), (1ULL << 32U) + 1, UINT64_MAX};
    for (const std::uint64_t exponent : exponents) {
      const std::uint64_t reduced = exponent == 0 ? 0 : (exponent - 1) % period + 1;
      expect("pow", a, exponent, backend_->pow(a, exponent),
             gf::detail::power<std::uint32_t>(a, reduced, 1, multiply));
    }
  }

  /// Tests every pair of elements up to w = 8, every element at w = 16, and a sample at w = 32.
  void check_elements() const {
    const std::uint32_t low = std::min(largest_, 255U);
    for (std::uint32_t a = 0; a <= low; ++a) {
      check_inverse(a);
      for (std::uint32_t b = 0; b <= (field_.width <= 8 ? low : 2); ++b) {
        check_pair(a, b);
        if (field_.width > 8) check_pair(b, largest_ - a);
      }
      if (field_.width <= 8 || a < 16) check_powers(a);
    }
    const std::size_t samples = field_.width == 16 ? 65536 : field_.width == 32 ? 2048 : 0;
    for (std::size_t i = 0; i < samples; ++i) {
      const std::uint32_t a = scattered(i) & largest_;
      check_pair(a, scattered(a) & largest_);
      check_inverse(a);
      if (i < 16) check_powers(a);
    }
  }

  [[nodiscard]] Sample sample(std::uint32_t factor, std::size_t size_bytes) const {
    Sample made{factor, std::vector<std::byte>(size_bytes), std::vector<std::byte>(size_bytes)};
    for (std::size_t i = 0; i < size_bytes; ++i) {
      made.words[i] = static_cast<std::byte>(scattered(i) + i / 256);
    }
    const BitImages map = times(factor);
    for (std::size_t i = 0; i < size_bytes; ++i) {
      const std::size_t plane = i % group_bytes(field_) / group_words(field_);
      std::uint32_t bits = image(map, read_word(field_, made.words, {i})) >> 8 * plane;
      if (field_.width == 4) bits |= image(map, read_word(field_, made.words, {i, 4})) << 4U;
      made.products[i] = static_cast<std::byte>(bits);
    }
    return made;
  }

  /// Runs `operation(in, out)` and checks the result. Guard bytes on both sides of `out` catch a
  /// write out of bounds.
  template <class Operation>
  static void check_region(std::string_view name, bool adds, const Sample& sample, Span span,
                           const Operation& operation) {
    const std::size_t room = span.size_bytes + 4 * kAlignment;
    const auto start = [](const std::vector<std::byte>& buffer, std::size_t offset) {
      return 2 * kAlignment - reinterpret_cast<std::uintptr_t>(buffer.data()) % kAlignment + offset;
    };
    std::vector<std::byte> input(room, std::byte{0x3B});
    std::vector<std::byte> output(room, std::byte{0xA5});
    std::vector<std::byte> right = output;
    const std::size_t out_start = start(output, span.out_offset);
    const MutableBlock in{&input[start(input, span.in_offset)], span.size_bytes};
    copy_bytes(Block{sample.words}.first(span.size_bytes), in);
    for (std::size_t i = 0; i < span.size_bytes; ++i) {
      right[out_start + i] = sample.products[i] ^ (adds ? output[out_start + i] : std::byte{0});
    }
    operation(in, MutableBlock{&output[out_start], span.size_bytes});
    if (as_text(output) == as_text(right)) return;
    refuse({"this backend's ", name, " is wrong for the constant ", sample.factor, " and ",
            span.size_bytes, " bytes, with the input ", span.in_offset, " and the output ",
            span.out_offset, " bytes past a multiple of ", kAlignment,
            ". Fix it, or leave it out to use the default"});
  }

  void check_span(const Sample& sample, Span span) const {
    const std::uint32_t c = sample.factor;
    check_region("multiply", false, sample, span,
                 [&](Block in, MutableBlock out) { backend_->multiply(in, c, out); });
    check_region("multiply_add", true, sample, span,
                 [&](Block in, MutableBlock out) { backend_->multiply_add(in, c, out); });
  }

  /// Tests the other two ways to multiply a region: in place, and through a compiled matrix.
  void check_other_forms(const Sample& sample) const {
    const Span span{sample.words.size(), 0, 0};
    check_region("multiply in place", false, sample, span, [&](Block in, MutableBlock out) {
      copy_bytes(in, out);
      backend_->multiply(out, sample.factor, out);
    });
    if (backend_->is_fused()) return;  // FusedCheck tests what the matrix would be compiled for.
    gf::Matrix matrix(1, 1);
    matrix.row(0)[0] = sample.factor;
    const gf::RegionMap map = backend_->compile(matrix);
    check_region("compiled matrix", false, sample, span,
                 [&](Block in, MutableBlock out) { map.apply({&in, 1}, {&out, 1}); });
  }

  void check_regions() const {
    const std::size_t step = group_bytes(field_);
    const std::size_t short_bytes = (kShortBytes / step + 1) * step;
    // Every constant up to w = 8, and a sample above.
    for (std::size_t i = 0; i <= std::min(largest_, 255U); ++i) {
      check_span(sample(scattered(i) & largest_, short_bytes), {short_bytes, i % kAlignment, 0});
    }
    // Backends often have a path of their own for 0, 1 and 2.
    for (const std::uint32_t factor : {0U, 1U, 2U, largest_ - 2}) {
      const Sample one = sample(factor, short_bytes);
      for (std::size_t size = 0; size <= short_bytes; size += step) {
        const std::size_t turn = size / step;
        check_span(one, {size, 0, 0});
        check_span(one, {size, turn / 2 % kAlignment, turn * 5 % kAlignment});
      }
      check_other_forms(one);
    }
    const Sample large = sample(largest_ - 2, kLongBytes + short_bytes);
    check_span(large, {large.words.size(), 1, 1});
  }

  const Backend* backend_;
  FieldSpec field_;
  std::uint32_t largest_;
  std::array<BitImages, 32> bit_products_{};
};

}  // namespace shardwell::detail
