#pragma once

#include <cmath>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell {

/// A length of time in calendar units, so that "one month" depends on the date it is counted from.
/// The fields add up.
struct Period {
  int years = 0;
  int months = 0;
  int days = 0;
  std::int64_t seconds = 0;

  /// Parses a positive duration, such as "1y6mo" or "36h". As in restic's retention rules, "m" also
  /// means months. Whole years, months, weeks and days follow the calendar, and the rest becomes
  /// seconds. Throws InvalidArgument if `text` is not such a duration.
  static Period parse(std::string_view text) {
    namespace quantity = detail::quantity;
    constexpr int kLargestNumber = 1'000'000;
    const auto refuse = [text] {
      quantity::refuse(text,
                       "is not a period, such as 1y6m. The units are s, min, h, d, w, "
                       "m or mo (months) and y");
    };
    Period period;
    for (const auto& [number, name] : quantity::terms(text)) {
      const std::int64_t unit = quantity::seconds_in(name == "m" ? "mo" : name);
      if (unit == 0 || number > kLargestNumber) refuse();
      const int whole = unit < quantity::kDaySeconds ? 0 : static_cast<int>(number);
      if (unit == quantity::kYearSeconds) {
        period.years += whole;
      } else if (unit == quantity::kMonthSeconds) {
        period.months += whole;
      } else {
        period.days += whole * static_cast<int>(unit / quantity::kDaySeconds);
      }
      period.seconds += std::llround((number - whole) * static_cast<quantity::Number>(unit));
    }
    if (period == Period{}) refuse();
    return period;
  }

  /// Returns the moment that is this period before `time`, by the local time zone's calendar.
  [[nodiscard]] Time before(Time time) const {
    // Avoid the calendar if possible: a local time is ambiguous when daylight saving ends.
    if (years == 0 && months == 0 && days == 0) return {time.seconds - seconds, time.nanoseconds};
    std::tm local = detail::local_calendar(time);
    local.tm_year -= years;
    local.tm_mon -= months;
    local.tm_mday -= days;
    local.tm_isdst = -1;
    return {std::mktime(&local) - seconds, time.nanoseconds};
  }

  friend bool operator==(const Period&, const Period&) = default;
};

}  // namespace shardwell
