#pragma once

// Making a STORE folder: for a new store, or for the devices of one that exists.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/dedup/detail/chunker.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/os/detail/mounts.hpp"
#include "shardwell/pool/detail/coding.hpp"
#include "shardwell/pool/detail/pool_state.hpp"
#include "shardwell/store/detail/store_file.hpp"
#include "shardwell/store/detail/unlock.hpp"
#include "shardwell/store/options.hpp"

namespace shardwell::detail {

/// Stands in for the store file until a new store is complete, so that `init` can be run again.
inline constexpr const char* kUnfinishedFileName = "store.unfinished";
inline constexpr std::size_t kDefaultDevices = 6;

inline void check_chunk_bytes(std::size_t chunk_bytes) {
  if (chunk_bytes < Chunker::kLeastMeanBytes || chunk_bytes > Chunker::kMostMeanBytes) {
    throw InvalidArgument{"the chunk size must be from 1 KiB to 1 MiB, not " +
                          std::to_string(chunk_bytes) + " bytes"};
  }
}

inline std::vector<std::string> absolute_locations(const std::vector<std::string>& locations) {
  std::vector<std::string> absolute;
  for (const std::string& location : locations) {
    const std::string& path = absolute.emplace_back(absolute_location(location));
    if (!StoreFile::fits_a_line(path)) {
      throw InvalidArgument{"a device's path cannot have a line break, or end in a space: '" +
                            path + "'"};
    }
  }
  return absolute;
}

/// One folder must not be two devices, or hold another device or the STORE.
inline void check_apart(const std::string& folder, const std::vector<std::string>& locations) {
  std::vector<std::string> paths(locations.size());
  std::ranges::transform(locations, paths.begin(), real_location);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (real_location(folder).starts_with(paths[i])) {
      throw InvalidArgument{"the store's folder cannot be in its device " + locations[i]};
    }
    for (std::size_t j = 0; j < paths.size(); ++j) {
      if (i == j || !(paths[j].starts_with(paths[i]) || is_one_folder(locations[i], locations[j])))
        continue;
      throw InvalidArgument{"the devices " + locations[i] + " and " + locations[j] +
                            " are one folder, or one is inside the other"};
    }
  }
}

inline bool is_litter(const std::string& name) {
  return name == "lost+found" || name.starts_with(kTemporaryPrefix);
}

/// Backups leave the STORE out, so it must hold nothing of the user's.
inline void check_store_folder(const std::string& folder,
                               const std::vector<std::string>& locations) {
  if (!status_of(folder)) return;
  for (const std::string& name : list_folder(folder)) {
    const bool is_ours = name == kStoreFileName || name == kPlaceFileName ||
                         name == kHealthFileName || name == kSeenFileName ||
                         name == kSeenVolumesFileName || name == kUnfinishedFileName ||
                         name == kCacheFolder || name == "devices" ||
                         std::ranges::any_of(locations, [&](const std::string& path) {
                           return (path + "/").starts_with(join_path(folder, name) + "/");
                         });
    if (!is_ours && !is_litter(name)) {
      throw Error{folder + " is not empty (it has " + name +
                  "). A store needs a folder of its own"};
    }
  }
}

/// What is written under an empty mount point lands on another disk, and is hidden by the mount.
inline void require_mounted(const std::string& location) {
  if (is_url(location)) return;
  if (const auto point = unmounted_above(location)) {
    throw Error{"cannot use " + location + ": /etc/fstab has a file system for " + *point +
                ", which is not mounted. Nothing was written.\nMount it first"};
  }
}

/// It must be empty, or be what an unfinished `init` of this same store left. An encrypted store
/// gets a new key, and so a new id, at each attempt: the devices of those are `known_by_place`.
inline void check_new_device(const std::string& location, const StoreId& store,
                             const DeviceOpener& open, bool known_by_place = false) {
  require_mounted(location);
  const DeviceProbe seen = look_at(location, open);
  if (seen.store && (known_by_place || seen.store == store) &&
      seen.device->list(kArenaFolder).empty())
    return;
  if (seen.store) {
    throw Error{location +
                " is a device of an existing store, and was left alone.\n"
                "To use that store, run: shardwell attach STORE DEVICE..."};
  }
  try {
    if (std::ranges::all_of(open(location)->list(""), is_litter)) return;
  } catch (const NotFound&) {
    return;
  }
  throw Error{location + " is not empty. Give a device a folder of its own, such as " +
              join_path(location, "shardwell")};
}

/// Checks everything before it writes anything. Only for encryption is the password asked for.
inline void create_store(const std::string& folder, const StoreLayout& layout,
                         const DeviceOpener& open,
                         const std::function<std::string()>& password = {}) {
  std::vector<DeviceSpec> specs(layout.devices.size());
  std::ranges::transform(layout.devices, specs.begin(), DeviceSpec::parse);
  for (std::size_t i = 0; layout.devices.empty() && i < kDefaultDevices; ++i) {
    specs.push_back({join_path(folder, "devices/" + std::to_string(i))});
  }
  std::vector<std::string> locations(specs.size());
  std::ranges::transform(specs, locations.begin(), &DeviceSpec::location);
  if (locations.size() > kMaxDevices) throw InvalidArgument{"a store has at most 4096 devices"};
  locations = absolute_locations(locations);
  Config first{.store = {},
               .position = {},
               .code = {},
               .chunk_bytes = layout.chunk_bytes,
               .strong_code = layout.strong_code,
               .inner_parity = layout.inner_parity};
  std::vector<Member> members;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    first.devices.push_back({random_id<DeviceId>(), i, locations[i], specs[i].properties});
    members.push_back({first.devices.back(), open(locations[i])});
  }
  choose_code(first, layout.code);
  check_coding(first, members);
  check_chunk_bytes(layout.chunk_bytes);
  check_apart(folder, locations);
  if (status_of(join_path(folder, kStoreFileName))) throw Error{folder + " is a store already"};
  check_store_folder(folder, locations);
  require_mounted(folder);
  const std::string unfinished = join_path(folder, kUnfinishedFileName);
  const StoreFile earlier = status_of(unfinished) ? StoreFile::read(folder, kUnfinishedFileName)
                                                  : StoreFile{new_plain_store_id(), {}};
  const bool keeps_id = !layout.encryption && !is_encrypted(earlier.store);
  for (const std::string& location : locations) {
    check_new_device(location, earlier.store, open,
                     !keeps_id && std::ranges::count(earlier.locations, location) != 0);
  }
  const Founding founding{layout.encryption, password};
  const StoreId store = keeps_id ? earlier.store : founding.store();

  make_folders(folder, 0700);
  const StoreFile file{store, locations};
  file.write(folder, kUnfinishedFileName);
  first.store = store;
  first.position = {{0, std::ranges::min(first.devices, {}, &DeviceRecord::read_cost).id}, 1};
  const std::vector<Buffer> records = founding.records(first);
  for (std::size_t number = 0; number < locations.size(); ++number) {
    const auto device = open(locations[number]);
    device->prepare();
    write_labels(*device, {store, first.devices[number].id});
    for (const std::string& stale : device->list(kCatalogFolder))
      device->remove(join_path(kCatalogFolder, stale));
    for (const Buffer& record : records) {
      for (const std::string& path : record_paths(digest_as<RecordId>(record), locations.size())) {
        device->put(path, record);
      }
    }
  }
  make_folders(join_path(folder, kCacheFolder), 0700);
  file.write(folder, kStoreFileName);
  remove_file(unfinished);
}

/// For each device, where it was found or looked for, if that is one of `known`.
inline std::vector<std::string> known_locations(const PoolState& seen,
                                                const std::vector<std::string>& known) {
  std::vector<std::string> locations(seen.members.size());
  for (const bool present : {true, false}) {
    for (std::size_t i = 0; i < locations.size(); ++i) {
      const Member& member = seen.members[i];
      if ((member.device != nullptr) == present &&
          std::ranges::count(known, member.location) != 0 &&
          std::ranges::count(locations, member.location) == 0) {
        locations[i] = member.location;
      }
    }
  }
  return locations;
}

/// Only the user knows which of two copies of a device is the one to go on with.
inline void require_no_twins(const std::vector<DeviceProbe>& probes) {
  for (auto one = probes.begin(); one != probes.end(); ++one) {
    for (auto other = probes.begin(); one->id && other != one; ++other) {
      if (other->id != one->id || is_same_place(one->location, other->location)) continue;
      throw InvalidArgument{other->location + " and " + one->location +
                            " are copies of one device. Give only the one that is up to date"};
    }
  }
}

/// Writes nothing to the devices. If `folder` is a STORE of the same store, they are added to it.
inline void attach_store(const std::string& folder, const std::vector<std::string>& devices,
                         const DeviceOpener& open) {
  if (devices.empty()) throw InvalidArgument{"no device to attach was given"};
  std::vector<std::string> given;  // Their properties are the store's to say.
  given.reserve(devices.size());
  for (const std::string& device : devices) given.push_back(DeviceSpec::parse(device).location);
  given = absolute_locations(given);
  check_store_folder(folder, given);
  std::optional<StoreFile> before;
  if (status_of(join_path(folder, kStoreFileName)))
    before = StoreFile::read(folder, kStoreFileName);
  std::optional<StoreId> store = before ? std::optional{before->store} : std::nullopt;
  std::vector<DeviceProbe> probes;
  std::string absences;
  for (const std::string& location : given) {
    const DeviceProbe& seen = probes.emplace_back(look_at(location, open));
    if (!seen.store) absences += "\n" + location + ": " + seen.absence;
    if (seen.store && std::exchange(store, seen.store).value_or(*seen.store) != seen.store) {
      throw Error{location + " belongs to another store than " +
                  (before ? folder : "the devices before it")};
    }
  }
  if (!store || std::ranges::none_of(
                    probes, [](const DeviceProbe& seen) { return seen.store.has_value(); })) {
    throw NotFound{"none of these is a device of a store:" + absences};
  }
  require_no_twins(probes);
  std::vector<std::string> known = before ? before->locations : std::vector<std::string>{};
  // Those that are given come first, since a device may have been copied to its new place.
  std::erase_if(known, [&](const std::string& one) { return std::ranges::count(given, one) != 0; });
  known.insert(known.begin(), given.begin(), given.end());
  const PoolState seen = read_pool_state(probe_devices(*store, known, open), Catalog{*store});
  // A disk that was named but is not mounted now will be looked for where it used to be.
  const StoreFile file{*store, known_locations(seen, known), {}, before ? before->comments : ""};
  make_folders(folder, 0700);
  make_folders(join_path(folder, kCacheFolder), 0700);
  file.write(folder, kStoreFileName);
}

}  // namespace shardwell::detail
