#pragma once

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

/// What a store is told about a device. Everything may be left unsaid.
struct DeviceProperties {
  /// The most that the store's shards may take there. Otherwise, whatever the medium has free.
  std::optional<std::uint64_t> capacity_bytes{};
  /// Devices at one site may all be lost at once. Those with none are together at one more.
  std::string site{};
  /// The cost of reading a byte, in any unit. Otherwise 1 for a folder, and 10 for a URL.
  std::optional<double> read_cost{};
  /// The chance that it fails within a year, above 0 and below 1.
  std::optional<double> afr{};

  /// Changes those that a text such as "capacity=4TB,site=home,read-cost=10,afr=1.5%" names. One
  /// with nothing after its "=" is unsaid again. Throws InvalidArgument, and then changes nothing.
  void update(std::string_view text);

  /// Throws InvalidArgument if one is out of its range.
  void check() const;

  /// In the form that `update` takes.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const DeviceProperties&, const DeviceProperties&) = default;
};

/// A device as a user names it: "/mnt/a", or "/mnt/a,capacity=4TB,site=home".
struct DeviceSpec {
  std::string location;
  DeviceProperties properties{};

  /// The properties start at the first ",WORD=". A location that has such a part of its own is
  /// written with a final slash. Throws InvalidArgument.
  static DeviceSpec parse(std::string_view text);

  /// In the form that `parse` takes.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const DeviceSpec&, const DeviceSpec&) = default;
};

}  // namespace shardwell

#include "shardwell/catalog/detail/device_spec_text.hpp"
