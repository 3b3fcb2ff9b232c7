#pragma once

// Finding the devices of a STORE folder that was moved or copied.
//
// A device came along if its label is found at the same path relative to STORE as before. If it is
// at its old place too, STORE was copied, and the two are separate stores from then on. The copy
// must touch no device of the original, because its gc would delete what the original needs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "shardwell/device/detail/location.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/pool/detail/margin.hpp"

namespace shardwell::detail {

inline constexpr const char* kStoreFileName = "store.txt";

/// Where a STORE folder was last seen. The inode tells a rename, which keeps it, from a copy.
struct StorePlace {
  std::string path{};  ///< Empty if it is not known.
  std::uint64_t inode = 0;

  static std::uint64_t inode_of(const std::string& folder) {
    const auto status = status_of(folder);
    return status ? status->inode_number() : 0;
  }

  friend bool operator==(const StorePlace&, const StorePlace&) = default;
};

/// Works out where the devices listed in a store file are, now that STORE is at `folder`.
class Relocation {
 public:
  /// `listed` are the locations as the store file in `folder` has them.
  Relocation(const StoreId& store, const std::string& folder,
             const std::vector<std::string>& listed)
      : store_{store}, folder_{real_path(folder)} {
    for (const std::string& text : listed) {
      const std::string path = expand_home(text);
      const bool is_relative = !path.empty() && !path.starts_with('/') && !is_url(path);
      relative_.push_back(is_relative ? path : "");
      locations_.push_back(
          path.empty() ? path : absolute_location(is_relative ? join_path(folder, path) : path));
    }
  }

  /// Returns each device's present location, given that STORE used to be at `old`. If STORE is a
  /// copy, the locations of devices that belong to the original are empty.
  [[nodiscard]] std::vector<std::string> from(const StorePlace& old) const {
    const std::string place = old.path.empty() ? guess_place() : old.path;
    if (place == folder_) return locations_;
    std::vector<Trail> trails;
    std::size_t top = 0;  // How far above STORE the folder is that was moved or copied.
    for (std::size_t i = 0; i < locations_.size(); ++i) {
      const Trail& trail = trails.emplace_back(trail_of(i, place));
      if (trail.came_along) top = std::max(top, trail.level);
    }
    // A new inode reveals a copy even if the original has moved too, and cannot be found.
    const bool is_another_folder = !old.path.empty() && old.inode != StorePlace::inode_of(folder_);
    const bool is_copy = std::ranges::any_of(trails, [&](const Trail& trail) {
      return trail.came_along && (is_another_folder || is_ours(trail.before)) &&
             !is_same_place(trail.before, trail.after);
    });
    std::string top_folder = folder_;
    for (std::size_t level = 0; level < top; ++level) top_folder = parent_path(top_folder);
    std::vector<std::string> found;
    for (const Trail& trail : trails) {
      const bool is_inside = trail.level <= top;
      if (is_copy) {
        // A symlink that was copied still leads to the original's device.
        const bool is_own =
            is_inside && !is_same_place(trail.before, trail.after) &&
            (!is_folder(trail.after) || is_within(real_path(trail.after), top_folder));
        found.push_back(is_own ? trail.after : "");
      } else {
        const bool has_stayed = trail.level != 0 && !trail.came_along && is_ours(trail.before);
        found.push_back(is_inside && !has_stayed ? trail.after : trail.before);
      }
    }
    return found;
  }

  /// Whether a device of the store is in the folder at `location`.
  [[nodiscard]] bool is_ours(const std::string& location) const {
    return probe_folder(location).store == store_;
  }

 private:
  using Path = std::filesystem::path;

  /// The old location of one device, and its possible new one.
  struct Trail {
    std::string before;
    std::string after{};           ///< Where it would be if it had come along.
    std::size_t level = kNowhere;  ///< Levels above STORE of the nearest folder that held both.
    bool came_along = false;
  };

  static bool is_folder(const std::string& location) {
    return !location.empty() && !is_url(location);
  }

  static bool exists(const Path& path) {
    std::error_code unknown;
    return std::filesystem::exists(path, unknown);
  }

  static DeviceProbe probe_folder(const std::string& location) {
    DeviceProbe probe{location};
    if (is_folder(location) && exists(location))
      failure_of([&] { probe = probe_device(location, or_folders({})); });
    return probe;
  }

  /// Whether the device that is listed at `before` is now at `after`. Another of the store's
  /// devices may happen to be there, as when STORE alone moves from one disk to the next, and does
  /// not count.
  [[nodiscard]] bool came_along(const std::string& before, const std::string& after) const {
    const DeviceProbe there = probe_folder(after);
    if (there.store != store_) return false;
    const auto is_other = [&](const std::string& one) {
      return one != before && is_folder(one) && is_same_place(one, after);
    };
    const DeviceProbe old = probe_folder(before);
    return std::ranges::none_of(locations_, is_other) &&
           (old.store != store_ || !old.id || !there.id || old.id == there.id);
  }

  [[nodiscard]] Trail trail_of(std::size_t index, const std::string& place) const {
    const std::string& location = locations_[index];
    if (!relative_[index].empty()) {
      return {(Path{place} / relative_[index]).lexically_normal().string(), location, 0,
              is_ours(location)};
    }
    if (!is_folder(location)) return {location};
    const std::string real = join_path(real_path(parent_path(location)), base_name(location));
    Path old_top{place};
    Path new_top{folder_};
    for (std::size_t level = 0; old_top != new_top; ++level) {
      const std::string prefix = (old_top / "").string();
      for (const std::string& path : {location, real}) {
        if (!path.starts_with(prefix)) continue;
        const std::string after = (new_top / path.substr(prefix.size())).string();
        return {location, after, level, came_along(location, after)};
      }
      if (!old_top.has_relative_path() || !new_top.has_relative_path()) break;
      old_top = old_top.parent_path();
      new_top = new_top.parent_path();
    }
    return {location};
  }

  /// Guesses where STORE used to be, when that is not recorded. It looks under the folders above
  /// STORE for a device at the tail of its listed path. The head of that path is then the old
  /// parent, provided that it is gone or has a STORE at the matching place. Returns `folder_` if
  /// none fits.
  [[nodiscard]] std::string guess_place() const {
    for (std::size_t i = 0; i < locations_.size(); ++i) {
      if (!is_folder(locations_[i]) || !relative_[i].empty()) continue;
      const Path device{locations_[i]};
      for (Path old_top = device.parent_path(); old_top.has_relative_path();
           old_top = old_top.parent_path()) {
        if (const auto place = place_under(old_top, device)) return *place;
      }
    }
    return folder_;
  }

  [[nodiscard]] std::optional<std::string> place_under(const Path& old_top,
                                                       const Path& device) const {
    for (Path top{folder_}; top.has_relative_path(); top = top.parent_path()) {
      const Path after = top / device.lexically_relative(old_top);
      if (after == device || !came_along(device, after)) continue;
      std::string place = real_path(old_top / Path{folder_}.lexically_relative(top));
      if (!exists(old_top) || exists(join_path(place, kStoreFileName))) return place;
    }
    return std::nullopt;
  }

  StoreId store_;
  std::string folder_;
  std::vector<std::string> locations_;  // Absolute, as if nothing had moved.
  std::vector<std::string> relative_;   // Empty unless it is listed relative to STORE.
};

}  // namespace shardwell::detail
