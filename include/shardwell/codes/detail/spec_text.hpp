#pragma once

// Splits the text of a code spec into its parts. spec.hpp gives them their meaning for each family.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail {

/// Splits at each `separator`. Refuses more than `limit` parts, which `what` names.
inline std::vector<std::string_view> split_spec(std::string_view text, char separator,
                                                std::size_t limit, std::string_view what) {
  std::vector<std::string_view> parts;
  while (parts.size() < limit) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
  refuse({"it has more than ", limit, " ", what});
}

/// Parses a whole number of any size, in decimal or after 0x in hexadecimal. Returns its 32-bit
/// limbs, lowest first. `what` names the number in errors.
inline std::vector<std::uint32_t> parse_limbs(std::string_view text, std::string_view what) {
  constexpr std::size_t kLongestDecimal = 1000;  // Decimal takes quadratic time.
  const bool hex = text.starts_with("0x");
  const std::string_view digits = text.substr(hex ? 2 : 0);
  const std::string_view alphabet = kHexDigits.substr(0, hex ? 16 : 10);
  if (digits.empty() || digits.find_first_not_of(alphabet) != std::string_view::npos) {
    refuse({what, " must be a whole number, not ", quote(text)});
  }
  if (!hex && digits.size() > kLongestDecimal) {
    refuse({what, " has over ", kLongestDecimal, " digits. Write it in hexadecimal, after 0x"});
  }
  std::vector<std::uint32_t> limbs(digits.size() / 8 + 1);
  for (std::size_t i = 0; i < digits.size(); ++i) {
    std::uint64_t carry = alphabet.find(digits[i]);
    if (hex) {
      const std::size_t place = digits.size() - 1 - i;
      limbs[place / 8] |= static_cast<std::uint32_t>(carry << (place % 8 * 4));
      continue;
    }
    for (std::uint32_t& limb : limbs) {
      carry += std::uint64_t{limb} * 10;
      limb = static_cast<std::uint32_t>(carry);
      carry >>= 32U;
    }
  }
  while (limbs.size() > 1 && limbs.back() == 0) limbs.pop_back();
  return limbs;
}

inline std::uint32_t parse_number(std::string_view text, std::string_view what) {
  const std::vector<std::uint32_t> limbs = parse_limbs(text, what);
  if (limbs.size() > 1) refuse({what, " is far too large: ", quote(text)});
  return limbs[0];
}

/// A spec of the form `family:K[+M][,key=value]...`. Letter case and white space are ignored.
/// Methods throw InvalidArgument for a part that is missing or malformed.
class SpecText : Pinned {
 public:
  /// Room for the largest matrix that a spec can name.
  static constexpr std::size_t kMaxBytes = std::size_t{8} << 20U;

  explicit SpecText(std::string_view spec) {
    if (spec.size() > kMaxBytes) refuse({"it is longer than ", kMaxBytes, " bytes"});
    text_ = fold_case_and_spaces(spec);
    options_ = split_spec(text_, ',', 16, "options");
    const std::string_view head = options_.front();
    options_.erase(options_.begin());
    const std::size_t colon = head.find(':');
    if (colon == std::string_view::npos) {
      refuse({"a spec has the form family:K[+M][,key=value]..., such as rs:10+4"});
    }
    family_ = head.substr(0, colon);
    shape_ = head.substr(colon + 1);
  }

  [[nodiscard]] std::string_view family() const noexcept { return family_; }

  [[nodiscard]] std::size_t k() const {
    return parse_number(shape_.substr(0, shape_.find('+')), "K");
  }

  [[nodiscard]] bool has_m() const noexcept { return shape_.find('+') != std::string_view::npos; }

  [[nodiscard]] std::size_t m() const {
    if (!has_m()) refuse({family_, " needs the number of parity blocks too, written K+M"});
    return parse_number(shape_.substr(shape_.find('+') + 1), "M");
  }

  /// Refuses an option that is malformed, repeated, or not in `keys`, such as "w, field".
  void allow_only(std::string_view keys) const {
    for (const std::string_view& text : options_) {
      const std::string_view key = text.substr(0, text.find('='));
      if (key.empty() || key == text) refuse({"an option is key=value, not ", quote(text)});
      if (join({" ", keys, ","}).find(join({" ", key, ","})) == std::string::npos) {
        refuse(
            {family_, " has no option ", quote(key), ". It takes ", keys.empty() ? "none" : keys});
      }
      if (find(key) != &text) refuse({key, "= is given twice"});
    }
  }

  [[nodiscard]] std::optional<std::string_view> option(std::string_view key) const {
    const std::string_view* text = find(key);
    if (text == nullptr) return std::nullopt;
    return text->substr(key.size() + 1);
  }

  [[nodiscard]] std::string_view required(std::string_view key) const {
    const std::optional<std::string_view> value = option(key);
    if (!value) refuse({family_, " needs the option ", key, "="});
    return *value;
  }

  /// The position of the option's value in `names`, or zero if it is absent.
  [[nodiscard]] std::size_t choice(std::string_view key,
                                   std::span<const std::string_view> names) const {
    const std::string_view value = option(key).value_or(names[0]);
    std::string known;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i] == value) return i;
      known += join({i == 0 ? "" : ", ", names[i]});
    }
    refuse({key, "= is one of ", known, "; not ", quote(value)});
  }

 private:
  [[nodiscard]] const std::string_view* find(std::string_view key) const {
    for (const std::string_view& text : options_) {
      if (text.starts_with(key) && text.substr(key.size()).starts_with('=')) return &text;
    }
    return nullptr;
  }

  std::string text_;  // The views below point into it.
  std::string_view family_;
  std::string_view shape_;
  std::vector<std::string_view> options_;
};

}  // namespace shardwell::detail
