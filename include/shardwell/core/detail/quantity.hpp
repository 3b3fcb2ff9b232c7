#pragma once

// Sizes, shares and durations as people type them: "8 TB", "1.5%", "1d12h". Letter case and spaces
// are ignored. In each parser `bare` is the unit of a number that has none, and what cannot be read
// is an InvalidArgument that shows a right form. No result is negative or infinite.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "shardwell/core/error.hpp"

namespace shardwell::detail::quantity {

/// It has bits to spare, so that 0.405% comes to the same double as 0.00405.
using Number = long double;

struct Term {
  Number number = 0;
  std::string unit;  ///< In lower case.
};

[[noreturn]] inline void refuse(std::string_view text, const std::string& cause) {
  throw InvalidArgument{"'" + std::string{text.substr(0, 60)} + "' " + cause};
}

/// Each number of `text`, with what follows it. Nothing unless it starts with a number.
inline std::vector<Term> terms(std::string_view text, std::string_view bare = "") {
  constexpr std::size_t kLongestBytes = 200;
  constexpr Number kLargest = 1e200;
  const auto squeezed = [](std::string_view given) {
    std::string plain;
    for (const char c : given) {
      if (c == ' ' || (c >= '\t' && c <= '\r')) continue;
      plain += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    return plain;
  };
  const auto starts_number = [](char c) { return c == '.' || (c >= '0' && c <= '9'); };
  if (text.size() > kLongestBytes) return {};
  const std::string plain = squeezed(text);
  const char* const end = plain.data() + plain.size();
  std::vector<Term> found;
  for (const char* at = plain.data() + (plain.starts_with('+') ? 1 : 0); at != end;) {
    Number number = 0;
    const auto [unit, error] = std::from_chars(at, end, number);
    if (!starts_number(*at) || error != std::errc{} || number > kLargest) return {};
    at = std::find_if(unit, end, starts_number);
    if (unit == at && (at != end || !found.empty())) return {};
    found.push_back({number, unit == at ? squeezed(bare) : std::string{unit, at}});
  }
  return found;
}

inline std::optional<Term> term(std::string_view text, std::string_view bare = "") {
  const std::vector<Term> found = terms(text, bare);
  return found.size() == 1 ? std::optional{found.front()} : std::nullopt;
}

/// Zero if it is no unit of size. kB, MB and so on are decimal. K, Ki and KiB are binary.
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

/// Below 2^63.
inline std::uint64_t size_bytes(std::string_view text, std::string_view bare = "") {
  const auto found = term(text, bare);
  if (!found || bytes_in(found->unit) == 0) refuse(text, "is not a size, such as 16KiB or 8TB");
  const Number bytes = std::round(found->number * bytes_in(found->unit));
  if (bytes >= 0x1p63) refuse(text, "is too large a size");
  return static_cast<std::uint64_t>(bytes);
}

/// From 0 to 1.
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

/// From here up, a bare failure rate is more likely a percentage than a fraction.
inline constexpr double kLeastPercentAfr = 0.1;

/// An annual failure rate.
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

/// Zero if it is no unit of time. "m" is none, since it may be minutes or months.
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

/// A sum of terms, in units of `unit_seconds`. Zero needs no unit.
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
