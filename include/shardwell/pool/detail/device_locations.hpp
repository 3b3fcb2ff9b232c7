#pragma once

// Checking that a location can take a new device, and keeping the STORE's list of locations.

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/device/directory.hpp"
#include "shardwell/os/detail/mounts.hpp"
#include "shardwell/pool/detail/pool_state.hpp"
#include "shardwell/pool/detail/store_file.hpp"

namespace shardwell::detail {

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

/// Has the STORE at `folder` look at one more location.
inline void add_location(const std::string& folder, const std::string& location) {
  StoreFile file = StoreFile::read(folder, kStoreFileName);
  if (std::ranges::count(file.locations, location) != 0) return;
  file.locations.push_back(location);
  file.write(folder, kStoreFileName);
}

/// Has the STORE list the devices that the store has now, and no other.
inline void tidy_locations(const std::string& folder, const PoolState& state) {
  StoreFile file = StoreFile::read(folder, kStoreFileName);
  std::vector<std::string> tidy = known_locations(state, file.locations);
  if (tidy == file.locations) return;
  file.locations = std::move(tidy);
  file.write(folder, kStoreFileName);
}

}  // namespace shardwell::detail
