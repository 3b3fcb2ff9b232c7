#pragma once

// What an encrypted store takes from someone who has no password: the replacement of devices, and
// nothing else. Such records are unsigned, so anyone who can write to a device can make them.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/config.hpp"

namespace shardwell::detail {

/// Whether `after` has the settings of `before`, and as many devices for new data at each site.
/// Since a location counts only if a STORE lists it, a forged replacement gives missing devices,
/// which stop gc and show in every command, and never weaker protection that goes unnoticed.
inline bool only_replaces_devices(const Config& before, const Config& after) {
  Config rest = after;
  rest.position = before.position;
  rest.devices = before.devices;
  rest.dropped = before.dropped;
  if (rest.encode() != before.encode()) return false;
  const auto seats = [](const Config& config) {
    std::multiset<std::pair<std::size_t, std::string>> taken;
    for (const DeviceRecord& device : config.devices) {
      if (!device.leaving) taken.emplace(device.number, device.properties.site);
    }
    return taken;
  };
  const auto is_fair = [&](const DeviceRecord& device) {
    const DeviceRecord* same = before.find(device.id);
    if (same == nullptr) return !before.has_dropped(device.id);
    return same->number == device.number && same->properties == device.properties;
  };
  const auto is_accounted_for = [&](const DeviceRecord& device) {
    return after.find(device.id) != nullptr ||
           std::ranges::count(after.devices, device.number, &DeviceRecord::number) != 0;
  };
  return seats(before) == seats(after) && std::ranges::all_of(after.devices, is_fair) &&
         std::ranges::all_of(before.devices, is_accounted_for);
}

}  // namespace shardwell::detail
