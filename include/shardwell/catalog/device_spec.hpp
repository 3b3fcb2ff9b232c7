#pragma once

// How a user describes a device to a store: its location, and optional properties.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/catalog/detail/device_spec_text.hpp"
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

inline void DeviceProperties::update(std::string_view text) {
  namespace parse = detail::device_text;
  DeviceProperties next = *this;
  std::set<std::string> given;
  while (!parse::trimmed(text).empty()) {
    const std::string_view part = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    const std::size_t sign = part.find('=');
    const std::string key = parse::normal_key(part.substr(0, sign));
    if (sign == std::string_view::npos || std::ranges::count(parse::kKeys, key) == 0) {
      detail::quantity::refuse(
          part, "is not one of capacity=SIZE, site=NAME, read-cost=NUMBER and afr=PERCENT%");
    }
    if (!given.insert(key).second) throw InvalidArgument{key + " is given twice"};
    const std::string_view value = parse::trimmed(part.substr(sign + 1));
    const auto unless_empty = [&](auto read) {
      return value.empty() ? std::nullopt : std::optional{read(value)};
    };
    if (key == "capacity") next.capacity_bytes = unless_empty(parse::capacity);
    if (key == "site") next.site = value;
    if (key == "read-cost") next.read_cost = unless_empty(parse::read_cost);
    if (key == "afr") next.afr = unless_empty(parse::afr);
  }
  next.check();
  *this = std::move(next);
}

inline void DeviceProperties::check() const {
  namespace parse = detail::device_text;
  if (capacity_bytes && (*capacity_bytes == 0 || *capacity_bytes > parse::kMaxCapacityBytes)) {
    throw InvalidArgument{"a capacity must be from 1 byte to 1024 PiB"};
  }
  const auto is_reserved = [](unsigned char c) {
    return c < ' ' || c == ',' || c == '=' || c == '/';
  };
  if (site.size() > parse::kMaxSiteBytes || std::ranges::any_of(site, is_reserved) ||
      parse::trimmed(site) != site) {
    throw InvalidArgument{"a site's name has at most 64 bytes, and no comma, slash or '='"};
  }
  if (read_cost && !(*read_cost >= 0 && *read_cost <= parse::kMaxReadCost)) {
    throw InvalidArgument{"a read cost must be from 0 to 1e9"};
  }
  if (afr && !(*afr > 0 && *afr < 1)) {
    throw InvalidArgument{"a yearly failure rate must be above 0 and below 100%"};
  }
}

inline std::string DeviceProperties::text() const {
  using detail::device_text::shortest;
  std::string parts;
  if (capacity_bytes) parts += ",capacity=" + std::to_string(*capacity_bytes);
  if (!site.empty()) parts += ",site=" + site;
  if (read_cost) parts += ",read-cost=" + shortest(*read_cost);
  if (afr) {
    const bool is_tiny = *afr < detail::quantity::kLeastPercentAfr;
    parts += ",afr=" + (is_tiny ? shortest(*afr) : shortest(*afr * 100) + "%");
  }
  return parts.erase(0, 1);
}

inline DeviceSpec DeviceSpec::parse(std::string_view text) {
  // This comes first, because other messages quote the text.
  if (detail::device_text::has_password(text)) {
    throw InvalidArgument{
        "a device's URL has credentials in it, and would be written into the store. Give them in "
        "the environment or in the service's own configuration file"};
  }
  const std::size_t comma = detail::device_text::start_of_properties(text);
  DeviceSpec spec{std::string{text.substr(0, comma)}};
  if (comma == std::string_view::npos) return spec;
  try {
    spec.properties.update(text.substr(comma + 1));
  } catch (const InvalidArgument& error) {
    // The options of a URL have not been checked for secrets yet.
    const std::size_t options = spec.location.find('?', spec.location.find("://"));
    throw InvalidArgument{"device " + spec.location.substr(0, options) + ": " + error.what()};
  }
  return spec;
}

inline std::string DeviceSpec::text() const {
  const bool is_plain = detail::device_text::start_of_properties(location) == std::string::npos;
  const std::string suffix = properties.text();
  return location + (is_plain ? "" : "/") + (suffix.empty() ? "" : "," + suffix);
}

}  // namespace shardwell
