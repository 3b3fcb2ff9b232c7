#pragma once

// Finding out which device is where. A device is known by its label, never by its location.

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/file.hpp"
#include "shardwell/pool/detail/records.hpp"

namespace shardwell::detail {

inline constexpr std::array<const char*, 2> kLabelNames{"label", "label.copy"};
inline constexpr const char* kCopySuffix = ".copy";
inline constexpr const char* kCatalogFolder = "catalog";
inline constexpr const char* kArenaFolder = "arenas";

/// One of a store's devices.
struct Member {
  std::string location;
  std::shared_ptr<Device> device;  ///< Null if it is missing.
  std::string absence;             ///< Why it is missing.
  bool label_damaged = false;
};

inline Buffer get_whole(const Device& device, const std::string& name) {
  const std::uint64_t size = device.size_bytes(name);
  if (size > kMaxRecordBytes) throw FormatError{name + " is too long to be a record"};
  Buffer bytes(size);
  device.get(name, 0, bytes);
  return bytes;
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

inline void write_labels(Device& device, const Label& label) {
  for (const char* name : kLabelNames) device.put(name, label.encode());
}

/// What is at a location.
struct Sighting {
  Member member;
  std::optional<StoreId> store;       ///< Whose it is, by its label or else by its objects.
  std::optional<std::size_t> number;  ///< Known only from a label.
};

inline std::optional<StoreId> store_in_catalog(const Device& device) {
  for (const std::string& name : device.list(kCatalogFolder)) {
    const auto id = record_named(name);
    const auto bytes = id ? get_record(device, join_path(kCatalogFolder, name), *id) : std::nullopt;
    if (bytes && as_text(*bytes).starts_with(Config::kMagic)) return Config::decode(*bytes).store;
  }
  return std::nullopt;
}

/// Throws only for an intact label of a format that this release does not know.
inline Sighting look_at(const std::string& location, const DeviceOpener& open) {
  Sighting seen{{location, open(location), {}, false}, {}, {}};
  Member& member = seen.member;
  for (const char* name : kLabelNames) {
    Buffer bytes;
    std::optional<WireReader> body;
    try {
      bytes = get_whole(*member.device, name);
      body = checked(bytes, "device label");
    } catch (const Error&) {
      member.label_damaged = true;
      continue;
    }
    const Label label = Label::decode(*body);
    seen.store = label.store;
    seen.number = label.number;
  }
  try {
    if (!seen.store) seen.store = store_in_catalog(*member.device);
    if (!seen.store) member.absence = "it has no label, so it may be an unmounted disk";
  } catch (const Error& error) {
    member.absence = error.what();
  }
  if (!seen.store) member.device.reset();
  return seen;
}

/// Looks at each location for a device of `store`. An empty location is one that is not known.
inline std::vector<Sighting> look_for(const StoreId& store,
                                      const std::vector<std::string>& locations,
                                      const DeviceOpener& open) {
  std::vector<Sighting> sightings(locations.size());
  for (std::size_t i = 0; i < locations.size(); ++i) {
    if (locations[i].empty()) continue;
    sightings[i] = look_at(locations[i], open);
    if (sightings[i].store && sightings[i].store != store) {
      sightings[i] = {{locations[i], nullptr, "it holds a device of another store", false}, {}, {}};
    }
  }
  return sightings;
}

/// Puts each device at its number. Those without a label take what numbers are left, their place
/// in `sightings` if they can. A second copy of a device is ignored.
inline std::vector<Member> arrange(const std::vector<Sighting>& sightings, const Config& config) {
  std::vector<Member> members(config.locations.size());
  const auto is_free = [&](std::size_t i) { return i < members.size() && !members[i].device; };
  for (const Sighting& seen : sightings) {
    if (seen.number && is_free(*seen.number)) members[*seen.number] = seen.member;
  }
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    if (!sightings[i].member.device || sightings[i].number) continue;
    const auto place = is_free(i) ? members.begin() + static_cast<std::ptrdiff_t>(i)
                                  : std::ranges::find(members, nullptr, &Member::device);
    if (place != members.end()) *place = sightings[i].member;
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (members[i].device) continue;
    if (i >= sightings.size() || sightings[i].member.location.empty()) {
      members[i] = {config.locations[i], nullptr, "it was not attached", false};
    } else {
      const Member& there = sightings[i].member;
      members[i] = {there.location, nullptr,
                    there.device ? "another device of this store is in its place" : there.absence,
                    false};
    }
  }
  return members;
}

inline std::string describe(const std::vector<Member>& members, std::size_t number) {
  return "device " + std::to_string(number) + " (" + members[number].location + ")";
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
