#pragma once

// Reads the positions and events of `shardwell._reliability.regions`, which plans and simulations
// both take.

#include <vector>

#include "shardwell/reliability/regional_event.hpp"
#include "support.hpp"

namespace shardwell::python {

inline double figure_of(py::handle object, const char* name) {
  return object.attr(name).cast<double>();
}

inline reliability::Position to_position(py::handle given) {
  if (given.attr("latitude").is_none()) {
    return reliability::Position::on_map(figure_of(given, "x_meters"),
                                         figure_of(given, "y_meters"));
  }
  return reliability::Position::on_earth(figure_of(given, "latitude"),
                                         figure_of(given, "longitude"));
}

inline std::vector<reliability::Position> to_positions(py::handle given) {
  std::vector<reliability::Position> positions;
  for (const py::handle one : given) positions.push_back(to_position(one));
  return positions;
}

inline reliability::RegionalEvent to_event(py::handle given) {
  reliability::RegionalEvent event{figure_of(given, "radius_meters"), figure_of(given, "per_year"),
                                   figure_of(given, "repair_hours")};
  if (const py::object at = given.attr("at"); !at.is_none()) event.at = to_position(at);
  event.check();
  return event;
}

inline std::vector<reliability::RegionalEvent> to_events(py::handle given) {
  std::vector<reliability::RegionalEvent> events;
  for (const py::handle one : given) events.push_back(to_event(one));
  return events;
}

/// These add their functions to the submodule `plan`.
void register_regions(py::module_& module);
void register_sensors(py::module_& module);

}  // namespace shardwell::python
