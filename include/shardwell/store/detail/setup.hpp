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
#include "shardwell/pool/detail/coding.hpp"
#include "shardwell/pool/detail/device_locations.hpp"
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
