#pragma once

// The parts of a Status that need only the pool: its devices, and how many losses the data on them
// survives.

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "shardwell/pool/detail/survival.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell::detail {

/// Returns the status of each member of the pool. It marks missing devices, but not damaged ones.
inline std::vector<DeviceStatus> describe_devices(const PoolState& state) {
  std::vector<DeviceStatus> devices(state.members.size());
  for (const auto& [arena, where] : state.arenas) {
    state.for_each_shard(arena,
                         [&](std::size_t index, const std::string&, std::uint64_t size_bytes) {
                           devices[index].used_bytes += size_bytes;
                         });
  }
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const Member& member = state.members[index];
    DeviceStatus& device = devices[index];
    device.number = member.number;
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

/// Keeps the `survives_*` fields of a Status at the minimum over all the placements that are added.
/// The caller fills in `status.devices` first, and keeps `status` alive.
class MarginTracker {
 public:
  explicit MarginTracker(Status& status) : status_{&status} {
    const std::vector<DeviceStatus>& devices = status.devices;
    const auto first = [&](auto key, const DeviceStatus& device) {
      return static_cast<std::size_t>(std::ranges::find(devices, key(device), key) -
                                      devices.begin());
    };
    for (const DeviceStatus& device : devices) {
      disks_.push_back(first([](const DeviceStatus& one) { return one.disk; }, device));
      sites_.push_back(first([](const DeviceStatus& one) { return one.properties.site; }, device));
    }
    status.survives_devices = status.survives_disks = INT_MAX;
    status.survives_sites = status.survives_shards = INT_MAX;
  }

  /// Accounts for an object of `code` whose shards are at `where`. A margin below `floor` counts as
  /// `floor`.
  void add(const Code& code, const Placement& where, int floor) {
    if (!added_.emplace(code.spec(), where, floor).second) return;
    const auto lower = [&](int& least, int found) {
      least = std::min(least, std::max(found, floor));
    };
    const auto grouped = [&](const std::vector<std::size_t>& groups) {
      Placement merged = where;
      for (std::size_t& index : merged) index = index == kNowhere ? index : groups[index];
      return margin_of(code, merged).devices;
    };
    const Margin margin = margin_of(code, where);
    lower(status_->survives_devices, margin.devices);
    lower(status_->survives_shards, margin.shards);
    lower(status_->survives_disks, grouped(disks_));
    lower(status_->survives_sites, grouped(sites_));
  }

 private:
  Status* status_;
  // For each device, the index of the first device on the same disk, and at the same site.
  std::vector<std::size_t> disks_;
  std::vector<std::size_t> sites_;
  std::set<std::tuple<std::string, Placement, int>> added_;
};

}  // namespace shardwell::detail
