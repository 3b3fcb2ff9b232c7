#pragma once

// A store's devices over the years.
//
// A device is named by its number or by its last location. All of these may run beside backups,
// restores and gc. If one is cancelled or killed, or a device fails under it, nothing is lost, and
// the same call goes on from where it stopped. A Progress may be null, and counts bytes written.
//
// Unless it is given `allow_weaker`, none of them leaves the store surviving fewer devices, disks
// or sites than before: it throws instead, and changes nothing. A default code follows the number
// of devices.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/catalog/device_spec.hpp"
#include "shardwell/repair/moves.hpp"

namespace shardwell {

struct AddOptions {
  /// The store's code from now on, or empty for the default. `rebalance` gives it to old data.
  std::optional<std::string> code{};
  bool allow_weaker = false;
};

struct SetOptions {
  bool allow_weaker = false;
};

/// Which devices there are. Unlike Store::status, it does not say which have damage.
std::vector<DeviceStatus> list_devices(const Store& store);

/// Makes an empty folder, which is made if absent, a device, and returns its number. New data goes
/// there at once, and old data when `rebalance` moves it. To add a device that is being retired
/// calls that off.
std::size_t add_device(Store& store, const DeviceSpec& device, const AddOptions& options = {});

/// Changes the properties that `changes` names, as DeviceProperties::update does. New data follows
/// them at once, and old data when `rebalance` moves it.
void set_device(Store& store, std::string_view device, std::string_view changes,
                const SetOptions& options = {});

/// Fills an empty `new_device` with the shards of `old_device`: copied where they can be read, and
/// otherwise rebuilt. It takes the number, and unless it has its own the site and the read cost.
/// Nothing is removed from the old device, which is never used again. If it is missing and some
/// arenas cannot be rebuilt without it, the rest are, it stays listed, and Unrecoverable is thrown.
MoveReport replace_device(Store& store, std::string_view old_device, const DeviceSpec& new_device,
                          const MoveOptions& options = {}, Progress* progress = nullptr);

/// Like `replace_device`, but the other devices take the shards, and old data is recoded if the
/// code changes. It refuses if they lack the room.
MoveReport retire_device(Store& store, std::string_view device, const MoveOptions& options = {},
                         Progress* progress = nullptr);

/// Recodes and moves old data until it is coded and spread as new data would be, and each device
/// has its share. It needs every device. In a store that is locked, it only moves.
MoveReport rebalance(Store& store, const MoveOptions& options = {}, Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/devices.hpp"
#endif
