#pragma once

// Parses numbers, sizes, shares and durations as people type them: "8 TB", "1.5%", "1d12h". C++,
// Python and the command line all use these parsers, so they all accept the same units.
//
// Letter case and spaces are ignored. The `bare` parameter is the unit to assume for a number that
// has none. A parser throws InvalidArgument, with an example, for text that it cannot read. No
// result is negative or infinite.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail::quantity {

/// Wider than double on most platforms, so that 0.405% rounds to the same double as 0.00405 does.
using Number = long double;

/// A number and the unit that follows it.
struct Term {
  Number number = 0;
  std::string unit;  ///< In lower case.
};

/// Throws InvalidArgument with a message that quotes `text` and goes on with `cause`.
[[noreturn]] inline void refuse(std::string_view text, const std::string& cause) {
  throw InvalidArgument{"'" + std::string{text.substr(0, 60)} + "' " + cause};
}

/// Reads a number such as "12", ".5" or "1.5e-3" from the start of the C string `text`, which has
/// no spaces. Returns the rest of the text, or null if there is no number or it is out of range.
///
/// libc++ has no std::from_chars for this type. std::strtold expects the locale's decimal point, so
/// it is given the digits alone, with an exponent that makes up for the point.
inline const char* read_decimal(const char* text, Number& number) {
  constexpr long kFarOutOfRange = 1'000'000;
  std::string digits;
  long exponent = 0;
  for (; *text >= '0' && *text <= '9'; ++text) digits += *text;
  if (*text == '.') {
    for (++text; *text >= '0' && *text <= '9'; ++text, --exponent) digits += *text;
  }
  if (digits.empty()) return nullptr;
  if (*text == 'e') {
    char* rest = nullptr;
    exponent += std::clamp(std::strtol(text + 1, &rest, 10), -kFarOutOfRange, kFarOutOfRange);
    if (rest != text + 1) text = rest;
  }
  digits += 'e' + std::to_string(exponent);
  errno = 0;
  number = std::strtold(digits.c_str(), nullptr);
  return errno == 0 ? text : nullptr;
}

/// Splits `text` into terms, such as "1d" and "12h". Returns none if the text is malformed.
inline std::vector<Term> terms(std::string_view text, std::string_view bare = "") {
  constexpr std::size_t kLongestBytes = 200;
  constexpr Number kLargest = 1e200;
  const auto starts_number = [](char c) { return c == '.' || (c >= '0' && c <= '9'); };
  if (text.size() > kLongestBytes) return {};
  const std::string plain = fold_case_and_spaces(text);
  const char* const end = plain.data() + plain.size();
  std::vector<Term> found;
  for (const char* at = plain.data() + (plain.starts_with('+') ? 1 : 0); at != end;) {
    Number number = 0;
    const char* const unit = read_decimal(at, number);
    if (unit == nullptr || number > kLargest) return {};
    at = std::find_if(unit, end, starts_number);
    if (unit == at && (at != end || !found.empty())) return {};
    found.push_back({number, unit == at ? fold_case_and_spaces(bare) : std::string{unit, at}});
  }
  return found;
}

/// The only term of `text`, or nothing if it is malformed or has several.
inline std::optional<Term> term(std::string_view text, std::string_view bare = "") {
  const std::vector<Term> found = terms(text, bare);
  return found.size() == 1 ? std::optional{found.front()} : std::nullopt;
}

/// Parses a number that has no unit. The error says that the text "is not " + `expected`.
inline double plain_number(std::string_view text, const std::string& expected) {
  const auto found = term(text);
  if (!found || !found->unit.empty()) refuse(text, "is not " + expected);
  return static_cast<double>(found->number);
}

/// The bytes in a lower-case `unit`, or zero if it is not a unit of size. kB, MB and so on are
/// decimal. K, Ki and KiB are binary.
inline Number bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") return 1;
  const std::size_t place = std::string_view{"kmgtp"}.find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (place == std::string_view::npos) return 0;
  const Number step = rest == "b" ? 1000 : rest.empty() || rest == "i" || rest == "ib" ? 1024 : 0;
  Number bytes = step;
  for (std::size_t i = 0; i < place; ++i) bytes *= step;
  return bytes;
}

/// Parses a size, which must be below 2^63 bytes.
inline std::uint64_t size_bytes(std::string_view text, std::string_view bare = "") {
  const auto found = term(text, bare);
  if (!found || bytes_in(found->unit) == 0) refuse(text, "is not a size, such as 16KiB or 8TB");
  const Number bytes = std::round(found->number * bytes_in(found->unit));
  if (bytes >= 0x1p63) refuse(text, "is too large a size");
  return static_cast<std::uint64_t>(bytes);
}

/// Parses a fraction from 0 to 1, written as "1.5%" or "0.015".
inline double share(std::string_view text, std::string_view bare = "") {
  const auto found = term(text, bare);
  const bool is_percent = found && (found->unit == "%" || found->unit == "percent");
  if (!found || !(is_percent || found->unit.empty())) {
    refuse(text, "is not a rate, such as 1.5% or 0.015");
  }
  const Number part = found->number / (is_percent ? 100 : 1);
  if (part > 1) refuse(text, "is more than 100%. Give a rate such as 1.5% or 0.015");
  return static_cast<double>(part);
}

/// A failure rate of this or more that has no unit is more likely a percentage than a fraction.
inline constexpr double kLeastPercentAfr = 0.1;

/// Parses an annual failure rate. From kLeastPercentAfr up, it must be written with a %.
inline double afr(std::string_view text, std::string_view bare = "") {
  const double rate = share(text, bare);
  if (rate >= kLeastPercentAfr && term(text, bare)->unit.empty()) {
    refuse(text, "is ambiguous. Write it with a %, as in 1.5%");
  }
  return rate;
}

inline constexpr std::int64_t kHourSeconds = 3600;
inline constexpr std::int64_t kDaySeconds = 24 * kHourSeconds;
inline constexpr std::int64_t kYearSeconds = 8766 * kHourSeconds;
inline constexpr std::int64_t kMonthSeconds = kYearSeconds / 12;

/// The seconds in a lower-case `unit`, or zero if it is not a unit of time. "m" is not accepted,
/// because it could mean minutes or months.
inline std::int64_t seconds_in(std::string_view unit) {
  struct Unit {
    std::array<std::string_view, 5> names;
    std::int64_t seconds;
  };
  static constexpr std::array<Unit, 7> kUnits{{
      {{"s", "sec", "secs", "second", "seconds"}, 1},
      {{"min", "mins", "minute", "minutes"}, 60},
      {{"h", "hr", "hrs", "hour", "hours"}, kHourSeconds},
      {{"d", "day", "days"}, kDaySeconds},
      {{"w", "wk", "wks", "week", "weeks"}, 7 * kDaySeconds},
      {{"mo", "month", "months"}, kMonthSeconds},
      {{"y", "yr", "yrs", "year", "years"}, kYearSeconds},
  }};
  for (const auto& [names, seconds] : kUnits) {
    if (!unit.empty() && std::ranges::count(names, unit) != 0) return seconds;
  }
  return 0;
}

/// Parses a duration such as "1d12h", and returns it in units of `unit_seconds`. Zero may be
/// written without a unit.
inline double duration(std::string_view text, std::int64_t unit_seconds,
                       std::string_view bare = "") {
  const std::vector<Term> found = terms(text, bare);
  bool is_known = !found.empty();
  Number seconds = 0;
  for (const auto& [number, unit] : found) {
    is_known = is_known && (seconds_in(unit) != 0 || (unit.empty() && number == 0));
    seconds += number * static_cast<Number>(seconds_in(unit));
  }
  if (!is_known) {
    refuse(text, "is not a duration, such as 36h or 6.5d. The units are s, min, h, d, w, mo and y");
  }
  return static_cast<double>(seconds / static_cast<Number>(unit_seconds));
}

}  // namespace shardwell::detail::quantity
