#pragma once

// Adding, changing, replacing and retiring a store's devices.
//
// A device is named by its number or by its last location. All of these functions may run beside
// backups, restores and gc. If one is cancelled or killed, or a device fails under it, nothing is
// lost, and the same call continues where it stopped. A Progress may be null, and counts the bytes
// written.
//
// Unless `allow_weaker` is set, a change after which the store would survive the loss of fewer
// devices, disks or sites throws and changes nothing. A default code follows the number of devices.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/catalog/device_spec.hpp"
#include "shardwell/repair/moves.hpp"

namespace shardwell {

/// The options of `add_device`.
struct AddOptions {
  /// If set, the store's code from now on; an empty string selects the default. Old data gets it
  /// from `rebalance`.
  std::optional<std::string> code{};
  /// Allows a change after which the store survives fewer losses than now.
  bool allow_weaker = false;
};

/// The options of `set_device`.
struct SetOptions {
  /// Allows a change after which the store survives fewer losses than now.
  bool allow_weaker = false;
};

/// Returns every device of the store. Unlike Store::status, it does not say which are damaged, and
/// it works in a locked store.
std::vector<DeviceStatus> list_devices(const Store& store);

/// Adds a device, which is an empty folder or is made, and returns its number. New data goes there
/// at once, and old data when `rebalance` moves it. Adding a device that is being retired cancels
/// the retirement.
std::size_t add_device(Store& store, const DeviceSpec& device, const AddOptions& options = {});

/// Changes the properties that `changes` names, as DeviceProperties::update does. New data follows
/// them at once, and old data when `rebalance` moves it.
void set_device(Store& store, std::string_view device, std::string_view changes,
                const SetOptions& options = {});

/// Fills an empty `new_device` with the shards of `old_device`, copying those that can be read and
/// rebuilding the others. The new device inherits the number and, unless it states its own, the
/// site and the read cost. Nothing is removed from the old device, which is never used again.
///
/// If the old device is missing and some arenas cannot be rebuilt without it, the rest are rebuilt,
/// it stays in the store's list, and Unrecoverable is thrown.
MoveReport replace_device(Store& store, std::string_view old_device, const DeviceSpec& new_device,
                          const MoveOptions& options = {}, Progress* progress = nullptr);

/// Removes a device from the store. It works like `replace_device`, but the remaining devices take
/// the shards, and old data is recoded if the code changes. It throws if they lack the room.
MoveReport retire_device(Store& store, std::string_view device, const MoveOptions& options = {},
                         Progress* progress = nullptr);

/// Recodes and moves old data until it is coded and spread as new data would be, and each device
/// has its share. It needs every device. In a locked store it moves shards but does not recode.
MoveReport rebalance(Store& store, const MoveOptions& options = {}, Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/devices.hpp"
#endif
