#pragma once

// How a user describes a device to a store: its location, and optional properties.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell {

/// What a store is told about a device. Every property is optional.
struct DeviceProperties {
  /// The most space that the store's shards may take on the device. By default, all that is free.
  std::optional<std::uint64_t> capacity_bytes{};
  /// Devices at one site may all be lost at once. The devices that name no site count as one site.
  std::string site{};
  /// The relative cost of reading a byte. The default is 1 for a folder, and 10 for a URL.
  std::optional<double> read_cost{};
  /// The annual failure rate: the chance that the device fails within a year, above 0 and below 1.
  std::optional<double> afr{};

  /// Sets the properties that are named in a text such as
  /// "capacity=4TB,site=home,read-cost=10,afr=1.5%". An empty value, as in "site=", restores the
  /// default. If the text is invalid, throws InvalidArgument and changes nothing.
  void update(std::string_view text);

  /// Throws InvalidArgument if a property is out of its range.
  void check() const;

  /// Returns the properties that are set, in the form that `update` takes.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const DeviceProperties&, const DeviceProperties&) = default;
};

/// A device as a user names it: "/mnt/a", or "/mnt/a,capacity=4TB,site=home".
struct DeviceSpec {
  std::string location;
  DeviceProperties properties{};

  /// Splits a text into a location and properties, which start at the first ",WORD=". To name a
  /// location that itself contains ",WORD=", end it with a slash. Throws InvalidArgument if a
  /// property is invalid, or if a URL contains a password.
  static DeviceSpec parse(std::string_view text);

  /// Returns the location and the properties in the form that `parse` takes.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const DeviceSpec&, const DeviceSpec&) = default;
};

}  // namespace shardwell

#include "shardwell/catalog/detail/device_spec_text.hpp"
