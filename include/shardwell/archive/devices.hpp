#pragma once

// A store's devices over the years.
//
// A device is named by its number or by its last location. All of these may run beside backups,
// restores and gc. If one is cancelled or killed, or a device fails under it, nothing is lost, and
// the same call goes on from where it stopped. A Progress may be null, and counts bytes written.

#include <cstddef>
#include <string_view>
#include <vector>

#include "shardwell/archive/detail/membership.hpp"
#include "shardwell/archive/store.hpp"
#include "shardwell/pool/detail/rebalance.hpp"
#include "shardwell/pool/device_spec.hpp"
#include "shardwell/pool/moves.hpp"

namespace shardwell {

/// Which devices there are. Unlike Store::status, it does not say which have damage.
inline std::vector<DeviceStatus> list_devices(const Store& store) {
  detail::Pool& pool = detail::session_of(store)->pool();
  pool.begin();
  return detail::describe_devices(*pool.survey());
}

/// Makes an empty folder, which is made if absent, a device, and returns its number. New data goes
/// there at once, and old data when `rebalance` moves it. To add a device that is being retired
/// calls that off.
inline std::size_t add_device(Store& store, const DeviceSpec& device) {
  detail::Session& session = *detail::session_of(store);
  return detail::add_device(session.pool(), session.folder(), device);
}

/// Changes the properties that `changes` names, as DeviceProperties::update does. New data follows
/// them at once, and old data when `rebalance` moves it.
inline void set_device(Store& store, std::string_view device, std::string_view changes) {
  DeviceProperties{}.update(changes);
  detail::Pool& pool = detail::session_of(store)->pool();
  pool.begin();
  const auto seen = pool.survey();
  const detail::Member& member = seen->members[detail::DeviceName{device}.require(*seen)];
  detail::change_config(pool, [&](detail::Config& config) {
    detail::record_in(config, member).properties.update(changes);
  });
}

/// Fills an empty `new_device` with the shards of `old_device`: copied where they can be read, and
/// otherwise rebuilt. It takes the number, and unless it has its own the site and the read cost.
/// Nothing is removed from the old device, which is never used again. If it is missing and some
/// arenas cannot be rebuilt without it, the rest are, it stays listed, and Unrecoverable is thrown.
inline MoveReport replace_device(Store& store, std::string_view old_device,
                                 const DeviceSpec& new_device, const MoveOptions& options = {},
                                 Progress* progress = nullptr) {
  detail::Session& session = *detail::session_of(store);
  Progress unwatched;
  detail::Mover mover{session.pool(), options, session.threads(),
                      progress != nullptr ? *progress : unwatched};
  return detail::Departure{mover, session.folder()}.replace(old_device, new_device);
}

/// Like `replace_device`, but the other devices take the shards. It refuses if they lack the room,
/// or would not survive the loss of one more.
inline MoveReport retire_device(Store& store, std::string_view device,
                                const MoveOptions& options = {}, Progress* progress = nullptr) {
  detail::Session& session = *detail::session_of(store);
  Progress unwatched;
  detail::Mover mover{session.pool(), options, session.threads(),
                      progress != nullptr ? *progress : unwatched};
  return detail::Departure{mover, session.folder()}.retire(device);
}

/// Moves shards until each arena is spread over devices and sites as new data would be, and each
/// device has its share. It needs every device.
inline MoveReport rebalance(Store& store, const MoveOptions& options = {},
                            Progress* progress = nullptr) {
  detail::Session& session = *detail::session_of(store);
  Progress unwatched;
  detail::Mover mover{session.pool(), options, session.threads(),
                      progress != nullptr ? *progress : unwatched};
  session.pool().begin();
  return detail::rebalance(mover);
}

}  // namespace shardwell
