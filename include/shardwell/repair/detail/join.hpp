#pragma once

// Finding the device that a user names, and making a medium a device of a store.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/ordered_log.hpp"
#include "shardwell/pool/detail/device_locations.hpp"
#include "shardwell/repair/detail/journal_scrub.hpp"
#include "shardwell/repair/detail/reshaping.hpp"

namespace shardwell::detail {

/// A device's number, or its last location.
class DeviceName {
 public:
  explicit DeviceName(std::string_view text) : text_{text} {
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc{} && end == text.data() + text.size()) {
      number_ = number;
    } else {
      location_ = absolute_location(DeviceSpec::parse(text).location);
    }
  }

  [[nodiscard]] bool names(const DeviceRecord& device) const {
    return number_ ? device.number == *number_ : is_same_place(device.location, location_);
  }

  /// Of one that leaves and one that stays, the latter. kNowhere if none has the name. Throws if it
  /// could mean two that stay, such as device 1 and the one in a folder named 1.
  [[nodiscard]] std::size_t find(const PoolState& state) const {
    std::size_t found = kNowhere;
    for (std::size_t i = 0; i < state.members.size(); ++i) {
      if (names(state.members[i]) && (found == kNowhere || state.members[found].leaving)) found = i;
    }
    const std::string folder = number_ ? absolute_location(text_) : location_;
    for (std::size_t i = 0; found != kNowhere && i < state.members.size(); ++i) {
      const Member& other = state.members[i];
      if (other.number == state.members[found].number || other.leaving ||
          !is_same_place(other.location, folder)) {
        continue;
      }
      throw InvalidArgument{text_ + " could mean " + describe(state.members, found) + " or " +
                            describe(state.members, i) + ". Name it by its " +
                            (number_ ? "whole path" : "number")};
    }
    return found;
  }

  [[nodiscard]] std::size_t require(const PoolState& state) const {
    if (const std::size_t found = find(state); found != kNowhere) return found;
    std::string message = "the store has no device " + text_ + ". It has:";
    for (std::size_t i = 0; i < state.members.size(); ++i)
      message += "\n" + describe(state.members, i);
    throw NotFound{message};
  }

 private:
  std::string text_;
  std::optional<std::size_t> number_;
  std::string location_;
};

inline DeviceRecord& record_in(Config& config, const Member& member) {
  const auto found = std::ranges::find(config.devices, member.id, &DeviceRecord::id);
  if (found != config.devices.end()) return *found;
  throw Error{"another command has just dropped the device " + member.location};
}

/// The device that is present at a location, or kNowhere.
inline std::size_t present_at(const PoolState& state, const std::string& location) {
  const auto found = std::ranges::find_if(state.members, [&](const Member& member) {
    return member.device && is_same_place(member.location, location);
  });
  return found == state.members.end() ? kNowhere : state.index_of(found->id);
}

/// If another STORE has made `location` a device, this one learns where it is. It ends with a look.
inline void look_for_member(Pool& pool, const std::string& folder, const std::string& location) {
  pool.devices().begin();
  const auto state = pool.state();
  if (present_at(*state, location) != kNowhere) return;
  const DeviceProbe there = look_at(location, pool.settings().open);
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

/// A medium that has been checked, and is about to become a device.
class Newcomer {
 public:
  /// It must be empty, or be what an unfinished attempt left. It may be where `replaced` was.
  Newcomer(Pool& pool, std::string folder, const DeviceSpec& spec, const Member* replaced)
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
    const DeviceProbe there = look_at(spec.location, pool.settings().open);
    const bool is_ours = there.store == state->config.store;
    if (is_ours && ((there.id && state->config.has_dropped(*there.id)) ||
                    !there.device->list(kArenaFolder).empty())) {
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

  /// For judging it before anything is written. A folder that is yet to be made is on the disk of
  /// the nearest that exists, and has its room.
  [[nodiscard]] Member supposed() const {
    Member member = as_member();
    if (dynamic_cast<const DirectoryDevice*>(member.device.get()) == nullptr) return member;
    std::string path = record.location;
    while (!status_of(path) && path != parent_path(path)) path = parent_path(path);
    member.device = std::make_shared<DirectoryDevice>(path);
    return member;
  }

  /// Gives it a label and the catalog, and lists it in the STORE. No one uses it before a
  /// configuration names it.
  void prepare() const {
    const auto state = pool_->state();
    const Member member = as_member();
    member.device->prepare();
    write_labels(*member.device, member.label(state->config.store));
    for (const auto& [id, copies] : state->catalog.holders()) {
      if (state->catalog.is_spent(id)) continue;
      if (const auto bytes = state->catalog.get(id)) member.device->put(record_path(id), *bytes);
    }
    add_location(folder_, record.location);
  }

  DeviceRecord record;

 private:
  Pool* pool_;
  std::string folder_;
};

/// What follows any change of devices: each has every record, as often as it should, and the STORE
/// lists them.
inline void settle(Pool& pool, const std::string& folder) {
  pool.refresh();
  pool.catalog().replicate();
  pool.refresh();
  const auto state = pool.state();
  if (count_present(state->members) > 1) {
    pool.devices().on_working_devices(*state, [&](std::size_t index, Device& device) {
      const auto& handle = state->members[index].device;
      for (const auto& [id, copies] : state->catalog.holders()) {
        const std::string second = record_path(id) + kCopySuffix;
        if (!state->catalog.lists(id, handle, second)) continue;
        if (state->catalog.is_spent(id) || get_record(device, record_path(id), id))
          device.remove(second);
      }
    });
  }
  tidy_locations(folder, *state);
}

inline DeviceSpec absolute_spec(DeviceSpec spec) {
  spec.properties.check();
  spec.location = absolute_locations({spec.location}).front();
  return spec;
}

/// The device that stays and has this number, or kNowhere.
inline std::size_t heir_of(const PoolState& state, std::size_t number) {
  const auto found = std::ranges::find_if(state.members, [&](const Member& member) {
    return member.number == number && !member.leaving;
  });
  return found == state.members.end() ? kNowhere : state.index_of(found->id);
}

/// Throws unless the device with this number, if one stays, is there to be written to.
inline void require_heir(const PoolState& state, std::size_t number) {
  const std::size_t heir = heir_of(state, number);
  if (heir == kNowhere || state.members[heir].device) return;
  throw Error{describe(state.members, heir) + " is missing: " + state.members[heir].absence +
              "\nBring it back, and run the command again"};
}

/// Returns its number. One that has it already keeps it, and stays if it was being retired.
inline std::size_t add_device(Mover& mover, const std::string& folder, const DeviceSpec& given,
                              const std::optional<std::string>& code) {
  Pool& pool = mover.pool();
  const DeviceSpec spec = absolute_spec(given);
  look_for_member(pool, folder, spec.location);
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
      Reshaping{mover}.resize(config, nullptr, code);
    });
  } else {
    OrderedLog::leader(*state);
    Newcomer newcomer{pool, folder, spec, nullptr};
    const auto join = [&](Config& config) {
      if (config.find(newcomer.record.id) == nullptr) {
        newcomer.record.number = config.next_number();
        config.devices.push_back(newcomer.record);
        const Member member = newcomer.supposed();
        Reshaping{mover}.resize(config, &member, code);
      }
      number = config.find(newcomer.record.id)->number;
    };
    Config trial = state->config;
    join(trial);  // So that a refusal comes before anything is written.
    newcomer.prepare();
    change_config(pool.catalog(), join);
    add_location(folder, spec.location);  // Another command may have tidied the list meanwhile.
  }
  settle(pool, folder);
  JournalScrubber{pool, true}.run();  // It gets the volumes' journals too. A scrub reports faults.
  require_heir(*pool.state(), number);
  return number;
}

}  // namespace shardwell::detail
