#pragma once

// The probability distributions of times to failure and to repair, and their text form.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/codes/detail/spec_text.hpp"
#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/reliability/failure_domain.hpp"

namespace shardwell::reliability {
namespace detail {

inline std::string number_text(double value) {
  std::array<char, 32> text{};
  const auto end =
      std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, 10);
  return {text.data(), end.ptr};
}

/// Returns a time as "30y", "6.5d" or "12h": in the largest unit that gives a round number.
inline std::string time_text(double hours) {
  if (hours >= kHoursPerYear && std::fmod(hours, kHoursPerYear / 2) == 0) {
    return number_text(hours / kHoursPerYear) + "y";
  }
  if (hours >= 48 && std::fmod(hours, 12) == 0) return number_text(hours / 24) + "d";
  return number_text(hours) + "h";
}

/// Throws InvalidArgument, naming `what`, if `value` is out of range or NaN.
inline void check_between(double value, double least, double most, std::string_view what) {
  if (value >= least && value <= most) return;
  shardwell::detail::refuse({what, " must be from ", number_text(least), " to ", number_text(most),
                             ", not ", number_text(value)});
}

}  // namespace detail

/// The distribution of a time to failure or to repair, in hours: a fixed time (the location) plus a
/// Weibull variate. A shape above one models wear-out, a shape of one is the exponential
/// distribution, and a shape below one models infant mortality. The constructors and factories
/// throw InvalidArgument for a number that is out of range.
class Distribution {
 public:
  /// A fixed time of zero.
  Distribution() = default;

  /// Parses `exp:MEAN`, `weibull:SCALE,SHAPE[,LOCATION]`, `fixed:HOURS`, or `afr:1.5%` for an
  /// exponential with that annual failure rate. A time may have a unit, as in 6.5d. A percentage
  /// alone stands for `afr:`, and a time with its unit for `exp:`. Case and spaces are ignored. A
  /// rate of 0.1 or more without a percent sign is refused, since it was probably meant as a
  /// percentage.
  explicit Distribution(std::string_view text);

  /// Returns a Weibull distribution, delayed by `location_hours`. `shape` is from 0.2 to 20.
  [[nodiscard]] static Distribution weibull(double scale_hours, double shape,
                                            double location_hours = 0) {
    detail::check_between(scale_hours, kShortest, kLongest, "the scale or mean, in hours,");
    detail::check_between(shape, 0.2, 20, "the shape");
    Distribution made = fixed(location_hours);
    made.scale_ = scale_hours;
    made.shape_ = shape;
    return made;
  }
  /// Returns the exponential distribution with this mean.
  [[nodiscard]] static Distribution exponential(double mean_hours) {
    return weibull(mean_hours, 1);
  }
  /// Returns the exponential distribution with this annual failure rate: 0.015 is 1.5%.
  [[nodiscard]] static Distribution afr(double rate) {
    detail::check_between(rate, 1e-10, 1, "an annual failure rate (0.015 or 1.5%)");
    return exponential(kHoursPerYear / rate);
  }
  /// Returns the distribution that always gives `hours`.
  [[nodiscard]] static Distribution fixed(double hours) {
    detail::check_between(hours, 0, kLongest, "a time in hours");
    Distribution made;
    made.location_ = hours;
    return made;
  }

  [[nodiscard]] double scale_hours() const noexcept { return scale_; }
  [[nodiscard]] double shape() const noexcept { return shape_; }
  [[nodiscard]] double location_hours() const noexcept { return location_; }
  [[nodiscard]] bool is_fixed() const noexcept { return scale_ == 0; }
  [[nodiscard]] bool is_exponential() const noexcept {
    return !is_fixed() && shape_ == 1 && location_ == 0;
  }
  [[nodiscard]] double mean_hours() const noexcept {
    return location_ + scale_ * std::tgamma(1 + 1 / shape_);
  }

  /// Returns the cumulative hazard, or "wear", at `hours`: the chance of lasting longer is
  /// exp(-wear). It must not be called on a fixed distribution.
  [[nodiscard]] double wear_at(double hours) const noexcept {
    const double scaled = std::max(hours - location_, 0.0) / scale_;
    return shape_ == 1 ? scaled : std::pow(scaled, shape_);
  }

  /// Returns the inverse of `wear_at`. Given an exponential variate with a mean of one, it returns
  /// a sample of this distribution.
  [[nodiscard]] double hours_at(double wear) const noexcept {
    return location_ + scale_ * (shape_ == 1 ? wear : std::pow(wear, 1 / shape_));
  }

  /// Returns the failure rate per hour at the age `hours`, which is the derivative of `wear_at`.
  [[nodiscard]] double hazard_at(double hours) const noexcept {
    if (hours < location_) return 0;
    if (shape_ == 1) return 1 / scale_;
    return shape_ / scale_ * std::pow(std::max((hours - location_) / scale_, 1e-30), shape_ - 1);
  }

  /// Returns the text that the constructor parses, with ten significant digits.
  [[nodiscard]] std::string text() const {
    if (is_fixed()) return "fixed:" + detail::time_text(location_);
    if (is_exponential()) return "exp:" + detail::time_text(scale_);
    return "weibull:" + detail::time_text(scale_) + "," + detail::number_text(shape_) +
           (location_ == 0 ? "" : "," + detail::time_text(location_));
  }

  friend bool operator==(const Distribution&, const Distribution&) = default;

 private:
  static constexpr double kShortest = 1e-6;
  static constexpr double kLongest = 1e15;

  static Distribution parse(std::string_view text);

  double scale_ = 0;
  double shape_ = 1;
  double location_ = 0;
};

inline Distribution Distribution::parse(std::string_view text) {
  namespace quantity = shardwell::detail::quantity;
  const auto hours = [](std::string_view time) {
    return quantity::duration(time, quantity::kHourSeconds, "h");
  };
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    const std::string_view name = text.substr(0, colon);
    const auto parts = shardwell::detail::split_spec(text.substr(colon + 1), ',', 8, "numbers");
    if (parts.size() == 1) {
      if (name == "exp" || name == "exponential") return exponential(hours(parts[0]));
      if (name == "fixed") return fixed(hours(parts[0]));
      if (name == "afr") return afr(quantity::afr(parts[0]));
    } else if (name == "weibull" && parts.size() <= 3) {
      return weibull(hours(parts[0]), quantity::plain_number(parts[1], "a number"),
                     parts.size() == 3 ? hours(parts[2]) : 0);
    }
  } else if (const auto terms = quantity::terms(text); !terms.empty() && !terms[0].unit.empty()) {
    return text.ends_with('%') ? afr(quantity::afr(text)) : exponential(hours(text));
  }
  shardwell::detail::refuse(
      {"write a yearly rate such as 1.5%, a mean time such as 7d, exp:MEAN, "
       "weibull:SCALE,SHAPE[,LOCATION] or fixed:TIME"});
}

inline Distribution::Distribution(std::string_view text) {
  try {
    *this = parse(shardwell::detail::fold_case_and_spaces(text));
  } catch (const InvalidArgument& error) {
    shardwell::detail::refuse(
        {shardwell::detail::quote(text), " is not a distribution: ", error.what()});
  }
}

}  // namespace shardwell::reliability
