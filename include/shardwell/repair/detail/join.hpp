#pragma once

// Joining: making a new location a device of a store.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/ordered_log.hpp"
#include "shardwell/repair/detail/device_change.hpp"
#include "shardwell/repair/detail/journal_scrub.hpp"
#include "shardwell/repair/detail/protection_guard.hpp"

namespace shardwell::detail {

/// A location that has been checked, and is about to become a device.
class JoiningDevice {
 public:
  /// Throws unless the location is empty, or holds only what an unfinished join left. `replaced` is
  /// the device that it replaces, or null; if that one is missing, the location may be the same.
  JoiningDevice(Pool& pool, std::string folder, const DeviceSpec& spec, const Member* replaced)
      : pool_{&pool}, folder_{std::move(folder)} {
    const auto state = pool.state();
    state->catalog.require_readable();
    if (state->members.size() == kMaxDevices) throw Error{"a store has at most 4096 devices"};
    for (const Member& member : state->members) {
      const bool is_going = member.leaving || (replaced != nullptr && member.id == replaced->id);
      if (!member.device && !is_going && is_same_place(member.location, spec.location)) {
        const std::string number = std::to_string(member.number);
        throw InvalidArgument{spec.location + " is the place of device " + number +
                              ", which is missing: " + member.absence +
                              "\nTo rebuild it there, run: shardwell device replace STORE " +
                              number + " " + spec.location};
      }
      if (member.device || !is_going) check_apart(folder_, {member.location, spec.location});
    }
    check_apart(folder_, {spec.location});
    const DeviceProbe there = probe_device(spec.location, pool.settings().open);
    const bool is_ours = there.store == state->config.store;
    if (is_ours &&
        ((there.id && state->config.has_dropped(*there.id)) || holds_shards(*there.device))) {
      throw Error{spec.location +
                  " is no longer a device of this store, but still has its files. Give another "
                  "folder, or empty this one once a scrub has found no damage"};
    }
    check_new_device(spec.location, state->config.store, pool.settings().open);
    record = {there.id.value_or(random_id<DeviceId>()), 0, spec.location, spec.properties};
  }

  [[nodiscard]] Member as_member() const {
    return {record, pool_->settings().open(record.location)};
  }

  /// Returns a stand-in for judging the device before anything is written. A folder that does not
  /// exist yet takes the disk and free space of its nearest existing parent.
  [[nodiscard]] Member stand_in() const {
    Member member = as_member();
    if (dynamic_cast<const DirectoryDevice*>(member.device.get()) == nullptr) return member;
    std::string path = record.location;
    while (!status_of(path) && path != parent_path(path)) path = parent_path(path);
    member.device = std::make_shared<DirectoryDevice>(path);
    return member;
  }

  /// Writes the device's labels and a copy of the catalog, and lists it in the STORE. No writer
  /// uses it until a configuration names it.
  void prepare() const {
    const auto state = pool_->state();
    const Member member = as_member();
    member.device->prepare();
    write_device_label(*member.device, member.label(state->config.store));
    const RecordListing& listing = state->catalog.listing();
    const std::size_t devices = state->members.size() + 1;
    for (const auto& [id, copies] : listing.records()) {
      if (state->catalog.is_worth_copying(id))
        copy_record(*state, listing.files_due_on(nullptr, id, devices), *member.device);
    }
    add_location(folder_, record.location);
  }

  DeviceRecord record;

 private:
  Pool* pool_;
  std::string folder_;
};

/// Adds a device to the store, and returns its number. If it is a member already, it keeps its
/// number, its properties are updated, and any retirement of it is cancelled.
inline std::size_t add_device(Mover& mover, const std::string& folder, const DeviceSpec& given,
                              const std::optional<std::string>& code) {
  Pool& pool = mover.pool();
  const DeviceSpec spec = absolute_spec(given);
  discover_member(pool, folder, spec.location);
  const auto state = pool.state();
  std::size_t number = 0;
  if (const std::size_t index = present_at(*state, spec.location); index != kNowhere) {
    const Member& member = state->members[index];
    number = member.number;
    change_config(pool.catalog(), [&](Config& config) {
      DeviceRecord& record = record_in(config, member);
      if (record.leaving && std::ranges::count(config.devices, number, &DeviceRecord::number) > 1) {
        throw Error{describe(state->members, index) + " is being replaced. Finish that first"};
      }
      record.leaving = false;
      record.properties.update(spec.properties.text());
      ProtectionGuard{mover}.resize(config, nullptr, code);
    });
  } else {
    OrderedLog::leader(*state);
    JoiningDevice joining{pool, folder, spec, nullptr};
    const auto join = [&](Config& config) {
      if (config.find(joining.record.id) == nullptr) {
        joining.record.number = config.next_number();
        config.devices.push_back(joining.record);
        const Member member = joining.stand_in();
        ProtectionGuard{mover}.resize(config, &member, code);
      }
      number = config.find(joining.record.id)->number;
    };
    Config trial = state->config;
    join(trial);  // So that a refusal comes before anything is written.
    joining.prepare();
    change_config(pool.catalog(), join);
    add_location(folder, spec.location);  // Another command may have tidied the list meanwhile.
  }
  finish_device_change(pool, folder);
  JournalScrubber{pool, true}.run();  // It gets the volumes' journals too. A scrub reports faults.
  require_replacement_present(*pool.state(), number);
  return number;
}

}  // namespace shardwell::detail
