#pragma once

// Deleting the shards of arenas, and what killed writers left behind.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "shardwell/catalog/detail/round_trips.hpp"
#include "shardwell/pool/detail/device_set.hpp"

namespace shardwell::detail {

struct RemovedShards {
  std::uint64_t size_bytes = 0;
  std::uint64_t retained_bytes = 0;  ///< The part that devices keep as old versions.
};

/// Deletes every shard of `arenas` that `state` lists. All devices must be present in `state`. It
/// calls `before_each` before each batch of arenas. In a dry run it only adds up the sizes.
inline RemovedShards remove_shards(DeviceSet& devices, const PoolState& state,
                                   const std::set<ArenaId>& arenas, bool dry_run,
                                   Progress& progress, const std::function<void()>& before_each) {
  constexpr std::size_t kBatchArenas = 256;
  std::vector<bool> keeps_removed(state.members.size());
  for (std::size_t i = 0; i < keeps_removed.size(); ++i)
    keeps_removed[i] = state.members[i].device->keeps_removed();
  RemovedShards removed;
  for (auto arena = arenas.begin(); arena != arenas.end();) {
    std::vector<std::vector<std::string>> names(state.members.size());
    for (std::size_t count = 0; count < kBatchArenas && arena != arenas.end(); ++count) {
      progress.advance();
      for (const auto& [position, index] : state.copies(*arena))
        names[index].push_back(shard_path(*arena, position));
      ++arena;
    }
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::uint64_t size = total_size(*state.members[index].device, names[index]);
      removed.size_bytes += size;
      if (keeps_removed[index]) removed.retained_bytes += size;
    }
    if (dry_run) continue;
    before_each();
    devices.on_devices(
        state, [&](std::size_t index, Device& device) { device.remove_many(names[index]); });
  }
  return removed;
}

/// Removes the temporary files that killed writers left on the devices.
inline void sweep_devices(DeviceSet& devices, const PoolState& state) {
  devices.on_devices(state, [](std::size_t, Device& device) {
    for (const char* folder : {"", kArenaFolder, kTableFolder}) device.sweep(folder);
    std::vector<std::string> inner = shard_subfolders(device.list(kFanOutFolder));
    std::ranges::copy(record_folders(device), std::back_inserter(inner));
    for (const std::string& folder : inner) {
      try {
        device.sweep(folder);
      } catch (const IoError& error) {
        if (!is_no_folder(error)) throw;
      }
    }
  });
}

}  // namespace shardwell::detail
