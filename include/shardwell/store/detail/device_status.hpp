#pragma once

// The part of a Status that needs only the pool: its devices.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/pool/detail/space.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell::detail {

/// Returns the bytes that each device's shards take.
inline std::vector<std::uint64_t> used_bytes(const PoolState& state) {
  std::vector<std::vector<std::string>> flat(state.members.size());
  for (std::size_t row = 0; row < state.arenas().flat_count(); ++row) {
    const ArenaId& arena = state.arenas().arena(row);
    for (const auto& [position, index] : state.copies(arena))
      flat[index].push_back(shard_path(arena, position));
  }
  std::vector<std::uint64_t> used(state.members.size());
  parallel_for(used.size(), threads_to_ask(state.members), [&](std::size_t index) {
    const auto& device = state.members[index].device;
    if (!device) return;
    used[index] = total_size(*device, flat[index]);
    if (state.arenas().flat_count() != state.arenas().size())
      used[index] += try_value([&] { return fanned_out_bytes(*device); }).value_or(0);
  });
  return used;
}

/// Returns the status of each member of the pool. It marks missing devices, but not damaged ones.
inline std::vector<DeviceStatus> describe_devices(const PoolState& state) {
  std::vector<DeviceStatus> devices(state.members.size());
  const std::vector<std::uint64_t> used = used_bytes(state);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const Member& member = state.members[index];
    DeviceStatus& device = devices[index];
    device.number = member.number;
    device.used_bytes = used[index];
    device.location = member.location;
    device.detail = member.absence;
    device.properties = member.properties;
    device.read_cost = member.read_cost();
    device.leaving = member.leaving;
    if (!member.device) {
      device.state = DeviceStatus::State::kMissing;
      continue;
    }
    device.disk = member.device->disk();
    device.space = space_of(*member.device);
    if (const auto& capacity = member.properties.capacity_bytes) {
      const std::uint64_t left = *capacity - std::min(*capacity, device.used_bytes);
      if (!device.space || left < device.space->free_bytes) device.space = {left, *capacity};
    }
  }
  return devices;
}

}  // namespace shardwell::detail
