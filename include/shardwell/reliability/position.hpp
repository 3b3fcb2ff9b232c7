#pragma once

// Where a device is, and how far it is from another.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "shardwell/reliability/distribution.hpp"

namespace shardwell::reliability {

/// The mean radius of the Earth. Taking it for a sphere changes a distance by at most 0.6%.
inline constexpr double kEarthRadiusMeters = 6'371'008.8;

/// A point on a flat map or on the Earth. The two kinds cannot be compared with each other.
class Position {
 public:
  /// The origin of a flat map.
  Position() = default;

  /// Returns a point of a flat map. Throws InvalidArgument if it is over 10^9 m from an axis.
  [[nodiscard]] static Position on_map(double x_meters, double y_meters) {
    detail::check_between(x_meters, -1e9, 1e9, "x, in metres,");
    detail::check_between(y_meters, -1e9, 1e9, "y, in metres,");
    return {x_meters, y_meters, false};
  }

  /// Returns a point of the Earth, from degrees north and east. Throws InvalidArgument if they are
  /// out of range.
  [[nodiscard]] static Position on_earth(double latitude, double longitude) {
    detail::check_between(latitude, -90, 90, "a latitude");
    detail::check_between(longitude, -180, 180, "a longitude");
    return {longitude, latitude, true};
  }

  [[nodiscard]] bool is_on_earth() const noexcept { return is_on_earth_; }
  /// The x in metres, or the longitude in degrees.
  [[nodiscard]] double east() const noexcept { return east_; }
  /// The y in metres, or the latitude in degrees.
  [[nodiscard]] double north() const noexcept { return north_; }

  friend bool operator==(const Position&, const Position&) = default;

 private:
  Position(double east, double north, bool is_on_earth)
      : east_{east}, north_{north}, is_on_earth_{is_on_earth} {}

  double east_ = 0;
  double north_ = 0;
  bool is_on_earth_ = false;
};

namespace detail {

inline constexpr double kRadiansPerDegree = std::numbers::pi / 180;

/// Returns text such as "30 m" or "1.5 km".
inline std::string distance_text(double meters) {
  return meters < 1000 ? number_text(meters) + " m" : number_text(meters / 1000) + " km";
}

}  // namespace detail

/// Returns the length of the straight line, or of the great circle, from `a` to `b`. Throws
/// InvalidArgument if only one of them is on the Earth.
[[nodiscard]] inline double distance_meters(const Position& a, const Position& b) {
  if (a.is_on_earth() != b.is_on_earth()) {
    shardwell::detail::refuse({"give all positions as latitude and longitude, or all as x and y"});
  }
  const double east = b.east() - a.east();
  const double north = b.north() - a.north();
  if (!a.is_on_earth()) return std::hypot(east, north);
  const auto haversine = [](double degrees) {
    return std::pow(std::sin(degrees * detail::kRadiansPerDegree / 2), 2);
  };
  const double narrowing = std::cos(a.north() * detail::kRadiansPerDegree) *
                           std::cos(b.north() * detail::kRadiansPerDegree);
  const double whole = std::min(haversine(north) + narrowing * haversine(east), 1.0);
  return 2 * kEarthRadiusMeters * std::asin(std::sqrt(whole));
}

}  // namespace shardwell::reliability
