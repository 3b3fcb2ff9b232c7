// The functions of devices.hpp, each of which hands its work to the pool.

#include "shardwell/archive/detail/membership.hpp"
#include "shardwell/pool/detail/rebalance.hpp"

namespace shardwell {

SHARDWELL_INLINE std::vector<DeviceStatus> list_devices(const Store& store) {
  detail::Pool& pool = detail::session_of(store)->pool();
  pool.begin();
  return detail::describe_devices(*pool.survey());
}

SHARDWELL_INLINE std::size_t add_device(Store& store, const DeviceSpec& device) {
  detail::Session& session = *detail::session_of(store);
  return detail::add_device(session.pool(), session.folder(), device);
}

SHARDWELL_INLINE void set_device(Store& store, std::string_view device, std::string_view changes) {
  DeviceProperties{}.update(changes);
  detail::Pool& pool = detail::session_of(store)->pool();
  pool.begin();
  const auto seen = pool.survey();
  const detail::Member& member = seen->members[detail::DeviceName{device}.require(*seen)];
  detail::change_config(pool, [&](detail::Config& config) {
    detail::record_in(config, member).properties.update(changes);
  });
}

SHARDWELL_INLINE MoveReport replace_device(Store& store, std::string_view old_device,
                                           const DeviceSpec& new_device, const MoveOptions& options,
                                           Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  detail::Mover mover{session.pool(), options, session.threads(), detail::or_unwatched(progress)};
  return detail::Departure{mover, session.folder()}.replace(old_device, new_device);
}

SHARDWELL_INLINE MoveReport retire_device(Store& store, std::string_view device,
                                          const MoveOptions& options, Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  detail::Mover mover{session.pool(), options, session.threads(), detail::or_unwatched(progress)};
  return detail::Departure{mover, session.folder()}.retire(device);
}

SHARDWELL_INLINE MoveReport rebalance(Store& store, const MoveOptions& options,
                                      Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  detail::Mover mover{session.pool(), options, session.threads(), detail::or_unwatched(progress)};
  session.pool().begin();
  return detail::rebalance(mover);
}

}  // namespace shardwell
