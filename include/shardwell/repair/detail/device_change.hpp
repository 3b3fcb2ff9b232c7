#pragma once

// What the changes of devices have in common: finding the device that a user names, and the steps
// that begin and end a change.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "shardwell/device/detail/location.hpp"
#include "shardwell/pool/detail/device_locations.hpp"
#include "shardwell/pool/detail/pool.hpp"
#include "shardwell/pool/detail/pool_state.hpp"

namespace shardwell::detail {

/// A device as a user names it: by its number, or by its last location.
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

  /// Returns the index of the member with this name, or kNowhere. A device that stays is preferred
  /// to one that is leaving. Throws InvalidArgument if the name is ambiguous, as between device 1
  /// and a device in a folder named 1.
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

  /// Like `find`, but throws NotFound if no device has this name.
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

/// Returns a member's record in `config`. Throws if another command has dropped it meanwhile.
inline DeviceRecord& record_in(Config& config, const Member& member) {
  const auto found = std::ranges::find(config.devices, member.id, &DeviceRecord::id);
  if (found != config.devices.end()) return *found;
  throw Error{"another command has just dropped the device " + member.location};
}

/// Returns the index of the device that is present at `location`, or kNowhere.
inline std::size_t present_at(const PoolState& state, const std::string& location) {
  return state.index_if([&](const Member& member) {
    return member.device && is_same_place(member.location, location);
  });
}

/// Begins an operation on the pool. If `location` was made a device through another STORE, adds it
/// to the store file in `folder` and refreshes. Throws if it is a copy of a device that is present.
inline void discover_member(Pool& pool, const std::string& folder, const std::string& location) {
  pool.devices().begin();
  const auto state = pool.state();
  if (present_at(*state, location) != kNowhere) return;
  const DeviceProbe there = probe_device(location, pool.settings().open);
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

/// Ends a change of devices. It gives each device every record, removes the second copies of
/// records that only a lone device needs, and updates the STORE's list of locations.
inline void finish_device_change(Pool& pool, const std::string& folder) {
  pool.refresh();
  pool.catalog().replicate();
  pool.refresh();
  const auto state = pool.state();
  if (count_present(state->members) > 1) {
    pool.devices().on_working_devices(*state, [&](std::size_t index, Device& device) {
      const auto& handle = state->members[index].device;
      for (const auto& [id, copies] : state->catalog.listing().records()) {
        for (const RecordFile& file : state->catalog.listing().files_on(handle, id)) {
          if (file.is_second && (state->catalog.is_obsolete(id) ||
                                 get_record(device, RecordFile{id, file.page}.path(), id))) {
            device.remove(file.path());
          }
        }
      }
    });
  }
  tidy_locations(folder, *state);
}

/// Validates a device's properties, and makes its location absolute.
inline DeviceSpec absolute_spec(DeviceSpec spec) {
  spec.properties.check();
  spec.location = absolute_locations({spec.location}).front();
  return spec;
}

/// Returns the index of the device that has this number and is not leaving, or kNowhere. During a
/// replacement, the old device and the new one share a number.
inline std::size_t replacement_of(const PoolState& state, std::size_t number) {
  return state.index_if(
      [&](const Member& member) { return member.number == number && !member.leaving; });
}

/// Throws if the device that `replacement_of` finds for this number is missing.
inline void require_replacement_present(const PoolState& state, std::size_t number) {
  const std::size_t replacement = replacement_of(state, number);
  if (replacement == kNowhere || state.members[replacement].device) return;
  throw Error{describe(state.members, replacement) + " is missing: " +
              state.members[replacement].absence + "\nBring it back, and run the command again"};
}

}  // namespace shardwell::detail
