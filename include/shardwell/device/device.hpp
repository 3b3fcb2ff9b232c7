#pragma once

// Device is the interface through which stores and vaults reach their storage. To add a kind of
// device, such as a new object store:
//
//   1. Derive from Device and implement its eight pure virtual methods. device/memory.hpp is the
//      shortest example, and device/directory.hpp shows how to be atomic and durable. A device only
//      stores bytes under names: checksums, redundancy and encryption are added above it.
//   2. Override the optional methods that apply to the medium, such as `is_remote` and `space`.
//   3. Return the device from a DeviceOpener, and pass that as `open_device` in StoreOptions or to
//      Vault. It receives every location, so let it return a DirectoryDevice for a plain path.
//   4. Add the device to the AnyDevice suite of tests/device/any_device.hpp, which checks the
//      contract below.
//
// device/s3.hpp is a device over a network. Those for other URLs are in python/shardwell/_remote.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "shardwell/core/bytes.hpp"
#include "shardwell/dedup/backing.hpp"

namespace shardwell {

/// The free and total space of a device's medium.
struct DeviceSpace {
  std::uint64_t free_bytes = 0;
  std::uint64_t total_bytes = 0;
};

/// A Backing that a store or a vault can keep shards on. Backing has most of the contract, and five
/// of the methods that every device must implement.
class Device : public Backing {
 public:
  // Methods that every device must implement, beside those of Backing.

  /// Creates the medium, such as the folder, if it is absent. It is called when a location first
  /// becomes a device. No other method may create the medium, or an unmounted disk would be
  /// silently replaced by an empty folder.
  virtual void prepare() = 0;

  /// Like `put`, but returns false and changes nothing if the object exists. Of several concurrent
  /// calls for one name, at most one may return true: a store orders its commits by this.
  virtual bool create(const std::string& name, Block bytes) = 0;

  /// Names the hardware under the device. Devices that would fail together, such as two folders on
  /// one disk, must return the same name, so that they are not counted as independent.
  [[nodiscard]] virtual std::string disk() const = 0;

  // Optional methods. The defaults suit a local medium with no size limit.

  /// Returns the medium's space, which guides the placement of new data, or nothing if it is
  /// unlimited or unknown.
  [[nodiscard]] virtual std::optional<DeviceSpace> space() const { return std::nullopt; }

  /// Returns whether a removed object still takes up space, as in a bucket that keeps old versions.
  [[nodiscard]] virtual bool keeps_removed() const { return false; }

  /// Returns how long recent reads have waited, or infinity while the device is unreachable. It
  /// must not block. A store avoids reading from a device that is far slower than the others.
  [[nodiscard]] virtual double lag_seconds() const { return 0; }
};

/// Returns the Device for a location, which is a path or a URL. It must not touch the medium,
/// because it is also called for devices that are missing. It throws InvalidArgument for a location
/// that it does not support.
using DeviceOpener = std::function<std::shared_ptr<Device>(const std::string& location)>;

namespace detail {
inline bool is_url(std::string_view location) {
  return location.find("://") != std::string_view::npos;
}
}  // namespace detail

}  // namespace shardwell
