#pragma once

// Floods, fires and earthquakes: events that destroy everything within a radius.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/reliability/assumptions.hpp"
#include "shardwell/reliability/detail/overlaps.hpp"
#include "shardwell/reliability/failure_domain.hpp"
#include "shardwell/reliability/position.hpp"

namespace shardwell::reliability {

/// The most different positions, and the most kinds of event, in one model.
inline constexpr std::size_t kMaxPositions = 128;
inline constexpr std::size_t kMaxEvents = 16;

/// A kind of event that comes at random times, and destroys every device within a radius of its
/// centre.
struct RegionalEvent {
  double radius_meters = 0;

  /// How many times a year any one point is struck: 0.01 for a hundred-year flood. So the figure
  /// does not depend on how large an area the devices cover.
  double per_year = 0;

  /// The mean time until what it destroyed is replaced and rebuilt.
  double repair_hours = Assumptions{}.site_repair_hours;

  /// The centre of every such event, as for a volcano. Without it, each is centred anywhere with
  /// equal chance.
  std::optional<Position> at{};

  /// Throws InvalidArgument if a figure is out of range.
  void check() const {
    detail::check_between(radius_meters, 0.1, 5e6, "an event's radius, in metres,");
    detail::check_between(per_year, 1e-9, 1e4, "the events a year");
    detail::check_between(repair_hours, 1e-6, 1e15, "the hours to repair after an event");
  }

  /// Returns how many times a year it strikes `position`.
  [[nodiscard]] double strikes_per_year(const Position& position) const {
    return !at || distance_meters(*at, position) <= radius_meters ? per_year : 0;
  }
};

namespace detail {

/// The blocks that are at each of the different positions.
struct Places {
  explicit Places(std::span<const Position> of_blocks) {
    constexpr double kSameMeters = 1e-3;
    for (std::size_t block = 0; block < of_blocks.size(); ++block) {
      const auto same = std::ranges::find_if(positions, [&](const Position& position) {
        return distance_meters(position, of_blocks[block]) < kSameMeters;
      });
      const auto place = static_cast<std::size_t>(same - positions.begin());
      if (place == kMaxPositions) {
        shardwell::detail::refuse({"regional events take at most ", kMaxPositions, " positions"});
      }
      if (place == positions.size()) {
        positions.push_back(of_blocks[block]);
        blocks.emplace_back();
      }
      blocks[place].push_back(block);
    }
  }

  /// Returns the sets of places that `event` can take, each with its share of `event.per_year`.
  [[nodiscard]] Overlaps::Shares taken_by(const RegionalEvent& event) const {
    if (positions.empty()) return {};
    if (!event.at) return Overlaps{positions, event.radius_meters}.shares();
    std::vector<std::size_t> within;
    for (std::size_t place = 0; place < positions.size(); ++place) {
      if (event.strikes_per_year(positions[place]) > 0) within.push_back(place);
    }
    if (within.empty()) return {};
    return {{within, 1.0}};
  }

  std::vector<Position> positions;
  std::vector<std::vector<std::size_t>> blocks;
};

/// Throws InvalidArgument if there are too many `events`, or one is invalid.
inline void check_events(std::span<const RegionalEvent> events) {
  if (events.size() > kMaxEvents) {
    shardwell::detail::refuse(
        {"give at most ", kMaxEvents, " kinds of event, not ", events.size()});
  }
  for (const RegionalEvent& event : events) event.check();
}

}  // namespace detail

/// Returns a failure domain for each set of blocks that one of the `events` can take at once, with
/// the rate at which it takes just those. Block i is at `positions[i]`. Give them to `yearly_loss`
/// beside the domains of the disks.
///
/// Throws InvalidArgument for an invalid event, for positions of both kinds, and for more than
/// kMaxPositions or kMaxEvents.
[[nodiscard]] inline std::vector<FailureDomain> regional_domains(
    std::span<const Position> positions, std::span<const RegionalEvent> events) {
  detail::check_events(events);
  std::vector<FailureDomain> domains;
  if (events.empty()) return domains;
  const detail::Places places{positions};
  for (const RegionalEvent& event : events) {
    for (const auto& [taken, share] : places.taken_by(event)) {
      std::vector<std::size_t> blocks;
      for (const std::size_t place : taken) {
        blocks.insert(blocks.end(), places.blocks[place].begin(), places.blocks[place].end());
      }
      std::ranges::sort(blocks);
      domains.push_back({std::move(blocks), event.per_year * share, event.repair_hours});
    }
  }
  return domains;
}

/// Returns a description of `event` in words.
[[nodiscard]] inline std::string describe(const RegionalEvent& event) {
  using detail::number_text;
  std::string where = " strike each point";
  if (const auto& at = event.at) {
    where = at->is_on_earth()
                ? " strike at " + number_text(at->north()) + ", " + number_text(at->east())
                : " strike at x=" + number_text(at->east()) + ", y=" + number_text(at->north());
  }
  return shardwell::detail::join({"events of radius ", detail::distance_text(event.radius_meters),
                                  where, " ", number_text(event.per_year),
                                  " times a year, repaired in ",
                                  detail::time_text(event.repair_hours)});
}

}  // namespace shardwell::reliability
