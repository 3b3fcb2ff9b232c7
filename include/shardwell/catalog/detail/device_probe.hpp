#pragma once

// Finding out which device of which store is at a location. A device is identified by its label,
// because disks and mount points can be swapped.

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/config.hpp"
#include "shardwell/catalog/detail/damaged_copies.hpp"
#include "shardwell/catalog/detail/envelope.hpp"
#include "shardwell/catalog/detail/record_files.hpp"
#include "shardwell/catalog/detail/round_trips.hpp"
#include "shardwell/device/detail/device_label.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// What was found at one location.
struct DeviceProbe {
  std::string location;
  std::shared_ptr<Device> device{};  ///< Null unless a store's device was found.
  std::string absence{};             ///< Why `device` is null.
  bool label_damaged = false;
  std::optional<StoreId> store{};  ///< From the label, or else from the catalog records.
  std::optional<DeviceId> id{};    ///< Known only from a label.
  /// Set if neither a label nor a record says which store the medium belongs to. A caller that has
  /// the catalog may still recognise it by its shards.
  std::shared_ptr<Device> unidentified{};
  /// For a remote device, the names in its catalog, if they were listed along with its labels.
  std::optional<std::vector<std::string>> record_names{};

  /// Marks the location as having no usable device.
  void lose(std::string cause) {
    device.reset();
    absence = std::move(cause);
  }
};

/// For a device without a label: the store that its catalog records belong to, if any of them says.
inline std::optional<StoreId> store_in_catalog(const Device& device) {
  for (const std::string& name : device.list(kCatalogFolder)) {
    const auto id = record_named(name);
    const auto bytes = id ? get_record(device, join_path(kCatalogFolder, name), *id) : std::nullopt;
    if (bytes && as_text(*bytes).starts_with(Envelope::kMagic)) {
      return store_id_of(Envelope::decode(*bytes).signature.signer);
    }
    if (bytes && as_text(*bytes).starts_with(Config::kMagic)) return Config::decode(*bytes).store;
  }
  return std::nullopt;
}

/// Tries to piece a label together when every copy of it is damaged.
inline std::optional<Label> pieced_label(const Device& device) {
  DamagedCopies copies;
  for (const char* name : Label::kNames) copies.add(device, name);
  const auto bytes = copies.piece_together(has_valid_checksum);
  if (!bytes) return std::nullopt;
  return Label::decode(verify_checksum(*bytes, Label::kWhat));
}

/// Fills in `probe` from its device. Throws only if a label is intact but has a format that this
/// release does not know.
inline void read_labels(DeviceProbe& probe) {
  const LabelProbe<Label> found = probe_device_label<Label>(*probe.device);
  probe.label_damaged = found.has_bad_copy;
  if (const auto label =
          found.has_corrupt_copy && !found.label ? pieced_label(*probe.device) : found.label) {
    probe.store = label->store;
    probe.id = label->device;
  }
  try {
    if (!probe.store) probe.store = store_in_catalog(*probe.device);
    if (probe.store) return;
    probe.unidentified = probe.device;
    probe.lose("it has no label, so it may be an unmounted disk");
  } catch (const Error& error) {
    probe.lose(error.what());
  }
}

/// Opens a location and identifies the device there, whichever store it belongs to.
inline DeviceProbe probe_device(const std::string& location, const DeviceOpener& open) {
  DeviceProbe probe{location, open(location)};
  read_labels(probe);
  return probe;
}

/// The locations that must not be used for now, each with the reason.
using SetAside = std::map<std::string, std::string>;

/// Probes each location for a device of `store`, and returns the results in the same order. A
/// location that is empty (unknown) or in `aside` is not opened, and yields no device.
inline std::vector<DeviceProbe> probe_devices(const StoreId& store,
                                              const std::vector<std::string>& locations,
                                              const DeviceOpener& open,
                                              const SetAside& aside = {}) {
  std::vector<DeviceProbe> probes;
  for (const std::string& location : locations) {
    DeviceProbe& probe = probes.emplace_back(DeviceProbe{location});
    if (const auto found = aside.find(location); found != aside.end()) {
      probe.lose(found->second);
    } else if (!location.empty()) {
      probe.device = open(location);
    }
  }
  const auto devices = transformed(probes, &DeviceProbe::device);
  parallel_for(2 * probes.size(), threads_to_ask(probes), [&](std::size_t job) {
    DeviceProbe& probe = probes[job / 2];
    if (const auto& device = devices[job / 2]; job % 2 == 1) {
      if (device && device->is_remote())
        probe.record_names = try_value([&] { return device->list(kCatalogFolder); });
      return;
    }
    if (probe.device) read_labels(probe);
    if (probe.store && probe.store != store) probe.lose("it holds a device of another store");
  });
  return probes;
}

}  // namespace shardwell::detail
