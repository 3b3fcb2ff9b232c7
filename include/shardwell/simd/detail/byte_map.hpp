#pragma once

// A GF(2)-linear map from bytes to bytes, and the forms in which instruction sets want it.
//
// Multiplying by a constant is linear over GF(2) in every field and representation. On words of P
// bytes it is therefore P x P such maps, one from each byte of the word to each byte of the
// product.

#include <array>
#include <cstddef>
#include <cstdint>

namespace shardwell::simd::detail {

/// Element i is the image of bit i.
using ByteMap = std::array<std::uint8_t, 8>;

enum class Form : std::uint8_t {
  kImages,   ///< The ByteMap itself.
  kNibbles,  ///< The images of the 16 low nibbles and then of the 16 high ones, for byte shuffles.
  kAffine,   ///< GFNI's bit matrix: byte 7 - i selects the bits whose sum is bit i of the image.
};
inline constexpr std::size_t kForms = 3;

constexpr std::size_t form_bytes(Form form) noexcept { return form == Form::kNibbles ? 32 : 8; }

/// Writes form_bytes(form) bytes. The form of a sum of maps is the XOR of their forms.
inline void write_form(const ByteMap& map, Form form, std::byte* to) noexcept {
  for (unsigned at = 0; at < form_bytes(form); ++at) {
    unsigned value = 0;
    if (form == Form::kImages) {
      value = map[at];
    } else if (form == Form::kNibbles) {
      for (unsigned bit = 0; bit < 4; ++bit) value ^= (at >> bit & 1U) * map[at / 16 * 4 + bit];
    } else {
      for (unsigned bit = 0; bit < 8; ++bit) value |= (unsigned{map[bit]} >> (7 - at) & 1U) << bit;
    }
    to[at] = static_cast<std::byte>(value);
  }
}

}  // namespace shardwell::simd::detail
