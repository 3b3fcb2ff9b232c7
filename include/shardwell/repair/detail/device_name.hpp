#pragma once

// Finding the device that a user names in a command.

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "shardwell/device/detail/location.hpp"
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

}  // namespace shardwell::detail
