#pragma once

// The pieces from which device_spec.hpp parses and formats a device and its properties.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/quantity.hpp"

namespace shardwell::detail::device_text {

inline constexpr std::array<std::string_view, 4> kKeys{"capacity", "site", "read-cost", "afr"};
inline constexpr std::size_t kMaxSiteBytes = 64;
inline constexpr std::uint64_t kMaxCapacityBytes = std::uint64_t{1} << 60U;
inline constexpr double kMaxReadCost = 1e9;

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Normalises a key: trims it, makes it lower case, and turns underscores into hyphens.
inline std::string normal_key(std::string_view text) {
  std::string plain{trimmed(text)};
  for (char& c : plain) c = c == '_' ? '-' : to_lower(c);
  return plain;
}

inline std::uint64_t capacity(std::string_view text) { return quantity::size_bytes(text); }
inline double afr(std::string_view text) { return quantity::afr(text); }
inline double read_cost(std::string_view text) {
  return quantity::plain_number(text, "a read cost from 0 up, such as 10");
}

/// The shortest text that parses back to exactly `number`.
inline std::string shortest(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

/// Returns the index of the comma at which the properties start, or npos. A misspelt key counts as
/// a property, so that it is refused instead of becoming part of a folder's name.
inline std::size_t start_of_properties(std::string_view text) {
  if (text.ends_with('/')) return std::string_view::npos;
  for (auto comma = text.find(','); comma != std::string_view::npos;
       comma = text.find(',', comma + 1)) {
    const std::string_view rest = text.substr(comma + 1);
    const std::size_t end = rest.find_first_of("=,/");
    if (end == std::string_view::npos || rest[end] != '=') continue;
    if (rest.find('/') == std::string_view::npos) return comma;
    const std::string_view value = rest.substr(0, rest.find(','));
    if (normal_key(rest.substr(0, end)) == "site" && !value.ends_with('/'))
      return comma;  // A site with a slash in its name, which `check` will refuse.
  }
  return std::string_view::npos;
}

/// Whether `text` starts like PROTOCOL://USER:PASSWORD@, and not like PROTOCOL://HOST:PORT/.
inline bool has_password(std::string_view text) {
  const std::size_t start = text.find("://");
  if (start == std::string_view::npos) return false;
  const std::string_view rest = text.substr(start + 3);
  const std::size_t colon = rest.find_first_of(":/@[");
  if (colon == std::string_view::npos || rest[colon] != ':') return false;
  const std::size_t end = rest.find_first_not_of("0123456789", colon + 1);
  const bool is_port = end == std::string_view::npos || (end > colon + 1 && rest[end] == '/');
  return !is_port && rest.find('@') != std::string_view::npos;
}

}  // namespace shardwell::detail::device_text
