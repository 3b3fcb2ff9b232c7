#pragma once

// The steps that joining and decommissioning a device have in common.

#include <algorithm>
#include <cstddef>
#include <string>

#include "shardwell/pool/detail/device_locations.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// Returns a member's record in `config`. Throws if another command has dropped it meanwhile.
inline DeviceRecord& record_in(Config& config, const Member& member) {
  const auto found = std::ranges::find(config.devices, member.id, &DeviceRecord::id);
  if (found != config.devices.end()) return *found;
  throw Error{"another command has just dropped the device " + member.location};
}

/// Returns the index of the device that is present at `location`, or kNowhere.
inline std::size_t present_at(const PoolState& state, const std::string& location) {
  const auto found = std::ranges::find_if(state.members, [&](const Member& member) {
    return member.device && is_same_place(member.location, location);
  });
  return found == state.members.end() ? kNowhere : state.index_of(found->id);
}

/// Begins an operation on the pool. If `location` was made a device through another STORE, adds it
/// to the store file in `folder` and refreshes. Throws if it is a copy of a device that is present.
inline void discover_member(Pool& pool, const std::string& folder, const std::string& location) {
  pool.devices().begin();
  const auto state = pool.state();
  if (present_at(*state, location) != kNowhere) return;
  const DeviceProbe there = probe_device(location, pool.settings().open);
  if (there.store != state->config.store || !there.id || state->config.find(*there.id) == nullptr)
    return;
  const std::size_t index = state->index_of(*there.id);
  if (state->members[index].device) {
    throw Error{location + " is a copy of " + describe(state->members, index) +
                ". Give another folder, or empty this one once a scrub has found no damage"};
  }
  add_location(folder, location);
  pool.refresh();
}

/// Ends a change of devices. It gives each device every record, removes the second copies of
/// records that only a lone device needs, and updates the STORE's list of locations.
inline void finish_device_change(Pool& pool, const std::string& folder) {
  pool.refresh();
  pool.catalog().replicate();
  pool.refresh();
  const auto state = pool.state();
  if (count_present(state->members) > 1) {
    pool.devices().on_working_devices(*state, [&](std::size_t index, Device& device) {
      const auto& handle = state->members[index].device;
      for (const auto& [id, copies] : state->catalog.listed_copies()) {
        const std::string second = record_path(id) + kCopySuffix;
        if (!state->catalog.lists(id, handle, second)) continue;
        if (state->catalog.is_obsolete(id) || get_record(device, record_path(id), id))
          device.remove(second);
      }
    });
  }
  tidy_locations(folder, *state);
}

/// Validates a device's properties, and makes its location absolute.
inline DeviceSpec absolute_spec(DeviceSpec spec) {
  spec.properties.check();
  spec.location = absolute_locations({spec.location}).front();
  return spec;
}

/// Returns the index of the device that has this number and is not leaving, or kNowhere. During a
/// replacement, the old device and the new one share a number.
inline std::size_t replacement_of(const PoolState& state, std::size_t number) {
  const auto found = std::ranges::find_if(state.members, [&](const Member& member) {
    return member.number == number && !member.leaving;
  });
  return found == state.members.end() ? kNowhere : state.index_of(found->id);
}

/// Throws if the device that `replacement_of` finds for this number is missing.
inline void require_replacement_present(const PoolState& state, std::size_t number) {
  const std::size_t replacement = replacement_of(state, number);
  if (replacement == kNowhere || state.members[replacement].device) return;
  throw Error{describe(state.members, replacement) + " is missing: " +
              state.members[replacement].absence + "\nBring it back, and run the command again"};
}

}  // namespace shardwell::detail
