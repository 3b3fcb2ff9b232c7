#pragma once

// Checking that a location can take a new device, and keeping the STORE's list of locations.

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/os/detail/mounts.hpp"
#include "shardwell/pool/detail/pool_state.hpp"
#include "shardwell/pool/detail/store_file.hpp"

namespace shardwell::detail {

/// Makes locations absolute. Throws InvalidArgument for one that the store file could not hold.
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

/// Throws InvalidArgument if two locations are one folder, or if one holds another or the STORE at
/// `folder`.
inline void check_apart(const std::string& folder, const std::vector<std::string>& locations) {
  const std::vector<std::string> paths = transformed(locations, real_location);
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

/// Whether a file may be in a folder that still counts as empty.
inline bool is_ignorable(const std::string& name) {
  return name == "lost+found" || name.starts_with(kTemporaryPrefix);
}

/// Throws if `location` is under a mount point of /etc/fstab that is not mounted. Files written
/// there would land on another disk, and be hidden by the mount later.
inline void require_mounted(const std::string& location) {
  if (is_url(location)) return;
  if (const auto point = unmounted_above(location)) {
    throw Error{"cannot use " + location + ": /etc/fstab has a file system for " + *point +
                ", which is not mounted. Nothing was written.\nMount it first"};
  }
}

/// Throws unless `location` is empty, or holds only what an unfinished `init` of this store left.
/// An encrypted store gets a new id at each attempt, so `known_by_place` accepts any store's label
/// on a device that has no shards.
inline void check_new_device(const std::string& location, const StoreId& store,
                             const DeviceOpener& open, bool known_by_place = false) {
  require_mounted(location);
  const DeviceProbe probe = probe_device(location, open);
  if (probe.store && (known_by_place || probe.store == store) && !holds_shards(*probe.device))
    return;
  if (probe.store) {
    throw Error{location +
                " is a device of an existing store, and was left alone.\n"
                "To use that store, run: shardwell attach STORE DEVICE..."};
  }
  try {
    if (std::ranges::all_of(open(location)->list(""), is_ignorable)) return;
  } catch (const NotFound&) {
    return;
  }
  throw Error{location + " is not empty. Give a device a folder of its own, such as " +
              join_path(location, "shardwell")};
}

/// Returns each member's location if it is in `known`, and otherwise an empty string. Where two
/// members have one location, a member that is present gets it.
inline std::vector<std::string> known_locations(const PoolState& state,
                                                const std::vector<std::string>& known) {
  std::vector<std::string> locations(state.members.size());
  for (const bool present : {true, false}) {
    for (std::size_t i = 0; i < locations.size(); ++i) {
      const Member& member = state.members[i];
      if ((member.device != nullptr) == present &&
          std::ranges::count(known, member.location) != 0 &&
          std::ranges::count(locations, member.location) == 0) {
        locations[i] = member.location;
      }
    }
  }
  return locations;
}

/// Adds `location` to the store file in `folder`, unless it is there already.
inline void add_location(const std::string& folder, const std::string& location) {
  StoreFile file = StoreFile::read(folder, kStoreFileName);
  if (std::ranges::count(file.locations, location) != 0) return;
  file.locations.push_back(location);
  file.write(folder, kStoreFileName);
}

/// Rewrites the store file in `folder` to list the store's current members and no others.
inline void tidy_locations(const std::string& folder, const PoolState& state) {
  StoreFile file = StoreFile::read(folder, kStoreFileName);
  std::vector<std::string> tidy = known_locations(state, file.locations);
  if (tidy == file.locations) return;
  file.locations = std::move(tidy);
  file.write(folder, kStoreFileName);
}

}  // namespace shardwell::detail
