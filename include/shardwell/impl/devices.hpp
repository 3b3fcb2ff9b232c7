#pragma once

// The definitions of the functions in archive/devices.hpp.

#include "shardwell/archive/devices.hpp"
#include "shardwell/repair/detail/decommission.hpp"
#include "shardwell/store/detail/device_status.hpp"
#include "shardwell/store/detail/recode_old_data.hpp"

namespace shardwell {

SHARDWELL_INLINE std::vector<DeviceStatus> list_devices(const Store& store) {
  detail::Pool& pool = detail::session_of(store)->pool();
  const detail::FullListing everything{pool.devices()};
  pool.devices().begin();
  return detail::describe_devices(*pool.state());
}

SHARDWELL_INLINE std::size_t add_device(Store& store, const DeviceSpec& device,
                                        const AddOptions& options) {
  detail::Session& session = *detail::session_of(store);
  const detail::FullListing everything{session.pool().devices()};
  detail::Mover mover{
      session.pool(), {.allow_weaker = options.allow_weaker}, 1, detail::no_progress()};
  return detail::add_device(mover, session.folder(), device, options.code);
}

SHARDWELL_INLINE void set_device(Store& store, std::string_view device, std::string_view changes,
                                 const SetOptions& options) {
  // Reject malformed changes before any device is read.
  DeviceProperties{}.update(changes);
  detail::Pool& pool = detail::session_of(store)->pool();
  const detail::FullListing everything{pool.devices()};
  pool.devices().begin();
  const auto state = pool.state();
  const detail::Member& member = state->members[detail::DeviceName{device}.require(*state)];
  detail::Mover mover{pool, {.allow_weaker = options.allow_weaker}, 1, detail::no_progress()};
  detail::change_config(pool.catalog(), [&](detail::Config& config) {
    detail::record_in(config, member).properties.update(changes);
    detail::ProtectionGuard{mover}.change_properties(config);
  });
}

SHARDWELL_INLINE MoveReport replace_device(Store& store, std::string_view old_device,
                                           const DeviceSpec& new_device, const MoveOptions& options,
                                           Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  const detail::FullListing everything{session.pool().devices()};
  detail::Mover mover{session.pool(), options, session.threads(), detail::or_no_progress(progress)};
  MoveReport report = detail::Decommission{mover, session.folder()}.replace(old_device, new_device);
  if (!options.dry_run) detail::record_moves(session);
  return report;
}

SHARDWELL_INLINE MoveReport retire_device(Store& store, std::string_view device,
                                          const MoveOptions& options, Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  const detail::FullListing everything{session.pool().devices()};
  session.pool().devices().begin();
  const auto retire = [&](const MoveOptions& how, Progress* watched) {
    detail::Mover mover{session.pool(), how, session.threads(), detail::or_no_progress(watched)};
    MoveReport done = detail::Decommission{mover, session.folder()}.retire(
        device, [&](const std::string& code) { detail::recode_old_data(session, mover, code); });
    if (!how.dry_run) detail::record_moves(session);
    return done;
  };
  const auto has_journals = [&](const auto& kind) {
    return kind->has_journals(*session.catalog().state());
  };
  if (options.dry_run || session.locked() || std::ranges::none_of(session.kinds(), has_journals))
    return retire(options, progress);
  MoveOptions trial = options;
  trial.dry_run = true;
  retire(trial, nullptr);  // Any refusal comes before the journals are packed.
  detail::pack_journals(session);
  MoveReport report = retire(options, progress);
  detail::pack_journals(session);
  return report;
}

SHARDWELL_INLINE MoveReport rebalance(Store& store, const MoveOptions& options,
                                      Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  const detail::FullListing everything{session.pool().devices()};
  detail::Mover mover{session.pool(), options, session.threads(), detail::or_no_progress(progress)};
  MoveReport report = detail::recode_and_rebalance(session, mover);
  if (options.dry_run) return report;
  detail::pack_journals(session);
  detail::record_moves(session);
  return report;
}

}  // namespace shardwell
