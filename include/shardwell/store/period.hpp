#pragma once

#include <cmath>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell {

/// A stretch of the calendar.
struct Period {
  int years = 0;
  int months = 0;
  int days = 0;
  std::int64_t seconds = 0;

  /// Reads a duration above zero, such as "1y6mo" or "36h". As in restic's rules, "m" is months
  /// too. Whole years, months, weeks and days follow the calendar. Throws InvalidArgument.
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

  /// The moment this long before `time`, in the local time zone.
  [[nodiscard]] Time before(Time time) const {
    // The calendar cannot tell apart the two hours that have one name when the clocks go back.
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
