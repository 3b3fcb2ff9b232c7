#pragma once

// Checks and labels the locations that become archives in a new vault, a recovery or a rebuild.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/device/detail/location.hpp"
#include "shardwell/vault/detail/archives.hpp"

namespace shardwell::detail::vault {

/// Throws InvalidArgument if the two locations are the same or nested. Whoever controls the outer
/// location would hold the contents of both.
inline void require_disjoint(const std::string& first, const std::string& second) {
  const std::string one = real_location(first);
  const std::string other = real_location(second);
  if (one == other)
    throw InvalidArgument{first + " is used twice. Each archive needs its own place"};
  if (one.starts_with(other) || other.starts_with(one)) {
    throw InvalidArgument{"of " + first + " and " + second +
                          ", one is inside the other. Each needs its own place"};
  }
}

inline bool is_blank(const Device& device) {
  return std::ranges::all_of(device.list(""),
                             [](const std::string& name) { return name == "lost+found"; });
}

/// Labels each location, and then runs `finish`. If anything fails, the labels are removed again.
template <class Finish>
void label_archives(const Settings& settings, const DeviceOpener& open, Finish finish) {
  std::vector<std::shared_ptr<Device>> labelled;
  try {
    for (const std::string& location : settings.locations) {
      const std::shared_ptr<Device> device = open(location);
      device->prepare();
      if (!is_blank(*device)) {
        throw Error{"cannot use " + location + " as an archive: it is not empty"};
      }
      write_device_label(*device, Label{settings.shape, labelled.size()});
      labelled.push_back(device);
    }
    finish();
  } catch (const Error&) {
    for (const auto& device : labelled) device->remove(kLabelName);
    throw;
  }
}

/// Reads the labels at `locations` and returns settings that list each location under its archive
/// number. The vault is the `known` one or else the one that most labels name, and a label of any
/// other vault is an error. Archives that were not found keep their `known` locations.
inline Settings identify(const std::vector<std::string>& locations,
                         const std::optional<Settings>& known, const DeviceOpener& open) {
  std::vector<Label> labels;
  std::vector<std::string> places;
  std::string problems;
  for (const std::string& location : locations) {
    const std::string place = absolute_location(location);
    if (std::ranges::count(places, place) != 0) continue;
    if (const ArchiveProbe probe = probe_archive(place, open); probe.label) {
      labels.push_back(*probe.label);
      places.push_back(place);
    } else {
      problems += "\n" + place + ": " + probe.problem;
    }
  }
  if (labels.empty()) throw NotFound{"none of the locations is a vault's archive" + problems};
  const auto votes = [&](const Label& label) {
    return std::ranges::count(labels, label.shape, &Label::shape);
  };
  const Shape shape = known ? known->shape : std::ranges::max(labels, {}, votes).shape;
  Settings given{shape, std::vector<std::string>(shape.archives)};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].shape != shape) {
      throw InvalidArgument{places[i] + " belongs to another vault. Leave it out"};
    }
    std::string& place = given.locations[labels[i].number];
    if (!place.empty()) {
      throw InvalidArgument{place + " and " + places[i] + " both claim to be archive " +
                            std::to_string(labels[i].number) + ". Leave one out"};
    }
    place = places[i];
  }
  if (!known && labels.size() < shape.layout.quorum()) {
    throw Unrecoverable{"nothing can be recovered from fewer than " +
                        std::to_string(shape.layout.quorum()) + " of this vault's archives, and " +
                        std::to_string(labels.size()) + " were found" + problems};
  }
  for (std::size_t i = 0; known && i < shape.archives; ++i) {
    if (given.locations[i].empty() && std::ranges::count(places, known->locations[i]) == 0) {
      given.locations[i] = known->locations[i];
    }
  }
  return given;
}

/// Makes `location` the place of archive `number`, and labels it. The location must be blank or be
/// that archive already, because any other archive would end up holding the shards of two.
inline void adopt(Archives& archives, std::size_t number, const std::string& location,
                  const DeviceOpener& open) {
  for (const Archive& other : archives.all) {
    if (other.label.number != number && !other.location.empty()) {
      require_disjoint(location, other.location);
    }
  }
  const ArchiveProbe probe = probe_archive(location, open);
  const Archive target{archives.all[number].label, location, probe.device};
  if (probe.label != target.label) {
    probe.device->prepare();
    const auto is_own = [&](const StripeId& stripe) { return target.read(stripe).has_value(); };
    const bool only_label = probe.device->list("") == std::vector<std::string>{kLabelName};
    if (probe.label ||
        !(is_blank(*probe.device) || only_label || std::ranges::any_of(target.stripes(), is_own))) {
      throw Error{"cannot rebuild onto " + location + ": it is not empty, and is not archive " +
                  std::to_string(number)};
    }
    write_device_label(*probe.device, target.label);
  }
  archives.all[number] = target;
}

}  // namespace shardwell::detail::vault
