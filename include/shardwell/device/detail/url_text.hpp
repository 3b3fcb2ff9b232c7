#pragma once

// The characters of URLs: their classes, and percent-encoding (RFC 3986).

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

constexpr bool is_ascii_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr bool is_ascii_letter(char c) noexcept { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_ascii_control(char c) noexcept {
  return static_cast<unsigned char>(c) < 0x20 || c == 0x7F;
}

/// Whether `text` has only ASCII letters, digits and characters of `others`.
inline bool is_alphanumeric_or(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char c) {
    return is_ascii_letter(c) || is_ascii_digit(c) || others.find(c) != std::string_view::npos;
  });
}

inline std::string lower_case(std::string_view text) {
  std::string lower{text};
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

/// The text before and after the first `separator`. If there is none, all of it comes before.
inline std::pair<std::string_view, std::string_view> split_once(std::string_view text,
                                                                std::string_view separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

/// The parts of `text` between each `separator`, the empty ones too.
inline std::vector<std::string_view> split_at_each(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; (at = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(at + 1)) {
    parts.push_back(text.substr(0, at));
  }
  parts.push_back(text);
  return parts;
}

/// Encodes every byte but the unreserved characters and those in `kept`.
inline std::string percent_encoded(std::string_view text, std::string_view kept = "") {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_alphanumeric_or({&c, 1}, "-._~") || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += {'%', kDigits[byte >> 4U], kDigits[byte & 15U]};
    }
  }
  return encoded;
}

/// Decodes each %XX. A percent sign that starts none stands for itself.
inline std::string percent_decoded(std::string_view text) {
  const auto digit = [&](std::size_t at) {
    return at < text.size() ? kHexDigits.find(to_lower(text[at])) : std::string_view::npos;
  };
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%' && digit(at + 1) < 16 && digit(at + 2) < 16) {
      decoded += static_cast<char>(digit(at + 1) * 16 + digit(at + 2));
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

}  // namespace shardwell::detail
