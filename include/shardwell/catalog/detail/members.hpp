#pragma once

// Finding out which device is where. A device is known by its label, never by its location.

#include <algorithm>
#include <array>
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
#include "shardwell/catalog/detail/round_trips.hpp"
#include "shardwell/device/detail/device_label.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

inline constexpr const char* kCopySuffix = ".copy";
inline constexpr const char* kCatalogFolder = "catalog";
inline constexpr const char* kArenaFolder = "arenas";

/// One of a store's devices: what the configuration says of it, but with the location at which it
/// was found, or looked for.
struct Member : DeviceRecord {
  std::shared_ptr<Device> device{};  ///< Null if it is missing.
  std::string absence{};             ///< Why it is missing.
  bool label_damaged = false;

  /// Whether new shards may go there.
  [[nodiscard]] bool takes_shards() const noexcept { return device && !leaving; }

  [[nodiscard]] Label label(const StoreId& store) const { return {store, id}; }

  void lose(std::string cause) {
    device.reset();
    absence = std::move(cause);
  }
};

inline Buffer get_whole(const Device& device, const std::string& name) {
  Buffer bytes = device.get_start(name, kMaxRecordBytes + 1);
  if (bytes.size() > kMaxRecordBytes) throw FormatError{name + " is too long to be a record"};
  return bytes;
}

/// Whether the object is certainly absent.
inline bool is_gone(const Device& device, const std::string& name) {
  try {
    std::array<std::byte, 1> first{};
    device.get(name, 0, first);
    return false;
  } catch (const Error& error) {
    return dynamic_cast<const NotFound*>(&error) != nullptr;
  }
}

inline std::string record_path(const RecordId& id) { return join_path(kCatalogFolder, id.hex()); }

/// The names of a record on each of a store's `devices`. A lone device keeps it twice, against rot.
inline std::vector<std::string> record_paths(const RecordId& id, std::size_t devices) {
  if (devices > 1) return {record_path(id)};
  return {record_path(id), record_path(id) + kCopySuffix};
}

/// The record of which a name in the catalog's folder is a copy, if it is one.
inline std::optional<RecordId> record_named(std::string_view name) {
  if (name.ends_with(kCopySuffix)) name = name.substr(0, name.rfind('.'));
  return RecordId::from_hex(name);
}

/// One copy of a record, or nothing if it is absent, unreadable or damaged.
inline std::optional<Buffer> get_record(const Device& device, const std::string& path,
                                        const RecordId& id) {
  try {
    Buffer bytes = get_whole(device, path);
    if (digest_as<RecordId>(bytes) != id) return std::nullopt;
    return bytes;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// What is at a location.
struct DeviceProbe {
  std::string location;
  std::shared_ptr<Device> device{};  ///< Null unless it is a device of a store.
  std::string absence{};             ///< Why it is not.
  bool label_damaged = false;
  std::optional<StoreId> store{};  ///< Whose it is, by its label or else by its objects.
  std::optional<DeviceId> id{};    ///< Known only from a label.
  /// A medium that does not say whose it is. Its shards may yet tell one who has the catalog.
  std::shared_ptr<Device> unidentified{};

  void lose(std::string cause) {
    device.reset();
    absence = std::move(cause);
  }
};

inline std::optional<StoreId> store_in_catalog(const Device& device) {
  for (const std::string& name : device.list(kCatalogFolder)) {
    const auto id = record_named(name);
    const auto bytes = id ? get_record(device, join_path(kCatalogFolder, name), *id) : std::nullopt;
    if (bytes && as_text(*bytes).starts_with(Envelope::kMagic)) {
      return store_id_of(Envelope::decode(*bytes).proof.signer);
    }
    if (bytes && as_text(*bytes).starts_with(Config::kMagic)) return Config::decode(*bytes).store;
  }
  return std::nullopt;
}

/// For a device of which no copy is intact.
inline std::optional<Label> pieced_label(const Device& device) {
  DamagedCopies remains;
  for (const char* name : Label::kNames) remains.add(device, name);
  const auto bytes = remains.piece_together(has_valid_checksum);
  if (!bytes) return std::nullopt;
  return Label::decode(verify_checksum(*bytes, Label::kWhat));
}

/// Throws only for an intact label of a format that this release does not know.
inline void read_labels(DeviceProbe& seen) {
  const LabelProbe<Label> found = probe_device_label<Label>(*seen.device);
  seen.label_damaged = found.has_bad_copy;
  if (const auto label =
          found.has_corrupt_copy && !found.label ? pieced_label(*seen.device) : found.label) {
    seen.store = label->store;
    seen.id = label->device;
  }
  try {
    if (!seen.store) seen.store = store_in_catalog(*seen.device);
    if (seen.store) return;
    seen.unidentified = seen.device;
    seen.lose("it has no label, so it may be an unmounted disk");
  } catch (const Error& error) {
    seen.lose(error.what());
  }
}

inline DeviceProbe look_at(const std::string& location, const DeviceOpener& open) {
  DeviceProbe seen{location, open(location)};
  read_labels(seen);
  return seen;
}

/// Locations that are not to be used for now, each with the cause.
using SetAside = std::map<std::string, std::string>;

/// Looks at each location for a device of `store`. An empty location is one that is not known.
inline std::vector<DeviceProbe> probe_devices(const StoreId& store,
                                              const std::vector<std::string>& locations,
                                              const DeviceOpener& open,
                                              const SetAside& aside = {}) {
  std::vector<DeviceProbe> probes;
  for (const std::string& location : locations) {
    DeviceProbe& seen = probes.emplace_back(DeviceProbe{location});
    if (const auto found = aside.find(location); found != aside.end()) {
      seen.lose(found->second);
    } else if (!location.empty()) {
      seen.device = open(location);
    }
  }
  parallel_for(probes.size(), threads_to_ask(probes), [&](std::size_t i) {
    DeviceProbe& seen = probes[i];
    if (seen.device) read_labels(seen);
    if (seen.store && seen.store != store) seen.lose("it holds a device of another store");
  });
  return probes;
}

/// Which sighting is that of each device of the configuration, or else shows why it is missing.
/// Labels count most, then the locations in the configuration, then the order.
inline std::vector<const DeviceProbe*> match(const std::vector<DeviceProbe>& probes,
                                             const Config& config) {
  std::vector<const DeviceProbe*> matched(config.devices.size());
  const auto pair_off = [&](auto fits) {
    for (std::size_t i = 0; i < matched.size(); ++i) {
      for (std::size_t j = 0; matched[i] == nullptr && j < probes.size(); ++j) {
        if (fits(probes[j], config.devices[i], i == j) &&
            std::ranges::count(matched, &probes[j]) == 0) {
          matched[i] = &probes[j];
        }
      }
    }
  };
  const auto unlabelled = [](const DeviceProbe& seen) { return seen.device && !seen.id; };
  using Seen = const DeviceProbe&;
  using Said = const DeviceRecord&;
  pair_off([](Seen seen, Said said, bool) { return seen.device && seen.id == said.id; });
  pair_off([&](Seen seen, Said said, bool) {
    return unlabelled(seen) && seen.location == said.location;
  });
  pair_off([&](Seen seen, Said, bool in_place) { return unlabelled(seen) && in_place; });
  pair_off([&](Seen seen, Said, bool) { return unlabelled(seen); });
  pair_off([](Seen seen, Said said, bool) { return seen.location == said.location; });
  pair_off([](Seen seen, Said, bool in_place) {
    return in_place && !seen.device && !seen.location.empty();
  });
  return matched;
}

/// The devices of the configuration, in its order. Any other that was sighted is left out: one
/// that has been retired or replaced, or a second copy.
inline std::vector<Member> arrange(const std::vector<DeviceProbe>& probes, const Config& config) {
  const std::vector<const DeviceProbe*> matched = match(probes, config);
  std::vector<Member> members;
  for (const DeviceRecord& said : config.devices) {
    const DeviceProbe* seen = matched[members.size()];
    Member& member = members.emplace_back(Member{said});
    if (seen != nullptr) member.location = seen->location;
    if (seen != nullptr && seen->device && seen->id.value_or(said.id) == said.id) {
      member.device = seen->device;
      member.label_damaged = seen->label_damaged;
    } else if (seen != nullptr && !seen->device) {
      member.absence = seen->absence;
    } else if (std::ranges::count(probes, said.location, &DeviceProbe::location) != 0) {
      member.absence = "another device of this store is in its place";
    } else {
      member.absence = "it was not attached";
    }
  }
  return members;
}

/// `index` is a place in `members`, which need not be the device's number.
inline std::string describe(const std::vector<Member>& members, std::size_t index) {
  return "device " + std::to_string(members[index].number) + " (" + members[index].location + ")";
}

/// A line for each missing device, each after a line break.
inline std::string describe_missing(const std::vector<Member>& members) {
  std::string text;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!members[i].device)
      text += "\n" + describe(members, i) + " is missing: " + members[i].absence;
  }
  return text;
}

}  // namespace shardwell::detail
