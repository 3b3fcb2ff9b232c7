#pragma once

// Measures how discs of one radius overlap. Their circles cut the surface into cells, each of which
// is inside one set of discs. An event that is centred in a cell takes just the centres of that
// set.
//
// A cell's area is a sum over the arcs that bound it, as in the shoelace formula, so even a sliver
// is measured exactly. That matters, because a sliver that takes many nodes can be most of the
// risk.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <numbers>
#include <span>
#include <vector>

#include "shardwell/reliability/position.hpp"

namespace shardwell::reliability::detail {

/// A vector in space. Those of length one are the points of a sphere.
struct Vector3 {
  double x = 0;
  double y = 0;
  double z = 0;

  Vector3 operator+(const Vector3& b) const noexcept { return {x + b.x, y + b.y, z + b.z}; }
  Vector3 operator-(const Vector3& b) const noexcept { return {x - b.x, y - b.y, z - b.z}; }
  Vector3 operator*(double scale) const noexcept { return {x * scale, y * scale, z * scale}; }
  [[nodiscard]] double dot(const Vector3& b) const noexcept { return x * b.x + y * b.y + z * b.z; }
  [[nodiscard]] double length() const noexcept { return std::sqrt(dot(*this)); }
  [[nodiscard]] Vector3 cross(const Vector3& b) const noexcept {
    return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x};
  }
};

/// Returns the area of a triangle on the unit sphere, which is negative if it runs clockwise. The
/// differences keep a small triangle precise.
inline double triangle_area(const Vector3& a, const Vector3& b, const Vector3& c) noexcept {
  return 2 * std::atan2(a.dot((b - a).cross(c - a)), 1 + a.dot(b) + b.dot(c) + c.dot(a));
}

class Overlaps {
 public:
  /// For each set of discs, the area that is in those and no others, as a share of one disc.
  using Shares = std::map<std::vector<std::size_t>, double>;

  /// There must be at least one centre, all of one kind and all different. On the Earth, a disc
  /// must be smaller than a hemisphere.
  Overlaps(std::span<const Position> centres, double radius_meters)
      : angle_{radius_meters / (centres[0].is_on_earth() ? kEarthRadiusMeters : kFlatRadiusMeters)},
        disc_area_{2 * kTurn * std::pow(std::sin(angle_ / 2), 2)} {
    for (const Position& centre : centres) centres_.push_back(on_sphere(centre));
    for (std::size_t disc = 0; disc < centres_.size(); ++disc) add_circle(disc);
    std::erase_if(shares_, [](const auto& cell) { return cell.second < kRounding; });
  }

  [[nodiscard]] const Shares& shares() const noexcept { return shares_; }

 private:
  // A map is treated as a patch of a sphere so large that its curvature is lost in rounding.
  static constexpr double kFlatRadiusMeters = 0x1p60;
  static constexpr double kTurn = 2 * std::numbers::pi;
  // Circles that touch, or that meet three at a point, leave cells that have no real area.
  static constexpr double kRounding = 1e-9;

  /// The part of a circle that is inside another disc: `half_width` to each side of `bearing`.
  struct Cover {
    std::size_t disc;
    double bearing;
    double half_width;
  };

  static Vector3 on_sphere(const Position& at) noexcept {
    if (!at.is_on_earth())
      return {at.east() / kFlatRadiusMeters, at.north() / kFlatRadiusMeters, 1};
    const double latitude = at.north() * kRadiansPerDegree;
    const double longitude = at.east() * kRadiansPerDegree;
    return {std::cos(latitude) * std::cos(longitude), std::cos(latitude) * std::sin(longitude),
            std::sin(latitude)};
  }

  /// Returns what covers the circle of `disc`. Bearings turn from the axis `u` towards `v`.
  [[nodiscard]] std::vector<Cover> covers_of(std::size_t disc, const Vector3& u,
                                             const Vector3& v) const {
    std::vector<Cover> covers;
    for (std::size_t other = 0; other < centres_.size(); ++other) {
      const Vector3 chord = centres_[other] - centres_[disc];
      const double half_way = std::asin(std::min(chord.length() / 2, 1.0));
      if (other == disc || half_way >= angle_) continue;
      covers.push_back({other, std::atan2(chord.dot(v), chord.dot(u)),
                        std::acos(std::min(std::tan(half_way) / std::tan(angle_), 1.0))});
    }
    return covers;
  }

  /// Cuts the circle of `disc` wherever another crosses it, and adds each arc.
  void add_circle(std::size_t disc) {
    const Vector3& centre = centres_[disc];
    const Vector3 across =
        centre.cross(std::abs(centre.x) < 0.5 ? Vector3{1, 0, 0} : Vector3{0, 0, 1});
    const Vector3 u = across * (1 / across.length());
    const Vector3 v = centre.cross(u);
    const auto point = [&](double bearing) {
      return centre * std::cos(angle_) +
             (u * std::cos(bearing) + v * std::sin(bearing)) * std::sin(angle_);
    };
    const std::vector<Cover> covers = covers_of(disc, u, v);
    std::vector<double> cuts{-kTurn / 2, kTurn / 2};
    for (const Cover& cover : covers) {
      cuts.push_back(std::remainder(cover.bearing - cover.half_width, kTurn));
      cuts.push_back(std::remainder(cover.bearing + cover.half_width, kTurn));
    }
    std::ranges::sort(cuts);
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      const double middle = (cuts[i - 1] + cuts[i]) / 2;
      std::vector<std::size_t> others;
      for (const Cover& cover : covers) {
        const double off = std::abs(std::remainder(middle - cover.bearing, kTurn));
        if (off < cover.half_width) others.push_back(cover.disc);
      }
      add_arc(disc, others, point(cuts[i - 1]), point(cuts[i]), cuts[i] - cuts[i - 1]);
    }
  }

  /// An arc of `disc` bounds two cells: that of the `others` outside it, and that of the `others`
  /// and `disc` inside it. Each gets the area that the arc sweeps, seen from its first centre.
  void add_arc(std::size_t disc, std::vector<std::size_t>& others, const Vector3& from,
               const Vector3& to, double width) {
    const double segment = disc_area_ * width / kTurn - triangle_area(centres_[disc], from, to);
    const auto swept = [&] {
      return (triangle_area(centres_[others[0]], from, to) + segment) / disc_area_;
    };
    if (!others.empty()) shares_[others] -= swept();
    others.insert(std::ranges::upper_bound(others, disc), disc);
    shares_[others] += swept();
  }

  double angle_;  // The radius of a disc on the unit sphere.
  double disc_area_;
  std::vector<Vector3> centres_;
  Shares shares_;
};

}  // namespace shardwell::reliability::detail
