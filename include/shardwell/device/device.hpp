#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell {

struct DeviceSpace {
  std::uint64_t free_bytes = 0;
  std::uint64_t total_bytes = 0;
};

/// Where a store keeps objects: the only code that touches its media.
///
/// An object's name is `name` or `folder/name`. Every method is safe from many threads, and from
/// many processes on one medium. An absent object is NotFound. Any other failure is another Error,
/// and is never taken for absence.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device(Device&&) = delete;
  Device& operator=(const Device&) = delete;
  Device& operator=(Device&&) = delete;
  virtual ~Device() = default;

  /// Makes an absent medium ready for a new store. Nothing else ever creates one.
  virtual void prepare() = 0;

  /// Stores or replaces an object. Readers see all of it or none; it is durable on return.
  virtual void put(const std::string& name, Block bytes) = 0;

  /// Like `put`, but returns false and changes nothing if the object exists.
  virtual bool create(const std::string& name, Block bytes) = 0;

  /// Fills `out` from `offset`. An object that is too short is an error.
  virtual void get(const std::string& name, std::uint64_t offset, MutableBlock out) const = 0;

  /// The whole object, or its first `most_bytes` if it is longer.
  [[nodiscard]] virtual Buffer get_start(const std::string& name, std::size_t most_bytes) const {
    Buffer bytes(std::min<std::uint64_t>(size_bytes(name), most_bytes));
    get(name, 0, bytes);
    return bytes;
  }

  /// Drops any copy in memory of an object, or of each one in a folder ("" for the top), so that
  /// the next read of it comes from the medium. What is absent or unreadable is left for that read
  /// to report.
  virtual void uncache(const std::string& /*name*/) const {}

  /// It may miss what another process has done since `list` last named the object.
  [[nodiscard]] virtual std::uint64_t size_bytes(const std::string& name) const = 0;

  /// The names in `folder` ("" for the top), without it and in no order. An absent folder is
  /// empty; an absent medium is NotFound.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) const = 0;

  /// Does nothing if the object is absent. It is durable on return.
  virtual void remove(const std::string& name) = 0;

  /// Frees what unfinished puts left in `folder`. A put that is still running is unharmed.
  virtual void sweep(const std::string& /*folder*/) {}

  /// Nothing, if the medium has no limit or does not tell.
  [[nodiscard]] virtual std::optional<DeviceSpace> space() const { return std::nullopt; }

  /// Whether a removed object still takes up space, as an old version in a bucket does.
  [[nodiscard]] virtual bool keeps_removed() const { return false; }

  /// Devices that would fail together, such as folders on one disk, give the same name.
  [[nodiscard]] virtual std::string disk() const = 0;

  /// Whether each call is a round trip. A store then makes many at once, and as few as it can.
  [[nodiscard]] virtual bool is_remote() const { return false; }

  /// How long reads have lately had to wait, or infinity while the device is out of reach. It
  /// answers at once. A store reads around a device that lags far behind the others.
  [[nodiscard]] virtual double lag_seconds() const { return 0; }
};

/// Turns a location into a Device, without touching the medium.
using DeviceOpener = std::function<std::shared_ptr<Device>(const std::string& location)>;

namespace detail {
inline bool is_url(std::string_view location) {
  return location.find("://") != std::string_view::npos;
}
}  // namespace detail

}  // namespace shardwell
