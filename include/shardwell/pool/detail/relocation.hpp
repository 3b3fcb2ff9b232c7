#pragma once

// Finding the devices of a STORE that was moved or copied.
//
// A device has come along if its label is found at the same path relative to STORE as it had
// before. If it is at its old place too, the two are stores of their own from then on, and the copy
// must touch no device of the original: its gc would delete what the original still needs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "shardwell/catalog/detail/members.hpp"
#include "shardwell/device/detail/location.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/pool/detail/margin.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

inline constexpr const char* kStoreFileName = "store.txt";

/// Where a STORE was. Its folder keeps its inode when it is renamed, and a copy gets another.
struct StorePlace {
  std::string path{};  ///< Empty if it is not known.
  std::uint64_t inode = 0;

  static std::uint64_t inode_of(const std::string& folder) {
    const auto status = status_of(folder);
    return status ? status->inode_number() : 0;
  }

  friend bool operator==(const StorePlace&, const StorePlace&) = default;
};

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

  /// Where the devices are, if STORE was at `old`. Those that
  /// are the original's are left empty.
  [[nodiscard]] std::vector<std::string> from(const StorePlace& old) const {
    const std::string place = old.path.empty() ? guess_place() : old.path;
    if (place == folder_) return locations_;
    std::vector<Trail> trails;
    std::size_t top = 0;  // How far above STORE the folder is that was moved or copied.
    for (std::size_t i = 0; i < locations_.size(); ++i) {
      const Trail& trail = trails.emplace_back(trail_of(i, place));
      if (trail.has_come) top = std::max(top, trail.level);
    }
    // The original may have moved too, and be nowhere in sight.
    const bool is_another_folder = !old.path.empty() && old.inode != StorePlace::inode_of(folder_);
    const bool is_copy = std::ranges::any_of(trails, [&](const Trail& trail) {
      return trail.has_come && (is_another_folder || is_ours(trail.before)) &&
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
        const bool has_stayed = trail.level != 0 && !trail.has_come && is_ours(trail.before);
        found.push_back(is_inside && !has_stayed ? trail.after : trail.before);
      }
    }
    return found;
  }

  /// Whether a device of the store is in the folder at `location`.
  [[nodiscard]] bool is_ours(const std::string& location) const {
    return look(location).store == store_;
  }

 private:
  using Path = std::filesystem::path;

  struct Trail {
    std::string before;
    std::string after{};           ///< Where it would be if it had come along.
    std::size_t level = kNowhere;  ///< How far above STORE the first folder was that held it too.
    bool has_come = false;
  };

  static bool is_folder(const std::string& location) {
    return !location.empty() && !is_url(location);
  }

  static bool exists(const Path& path) {
    std::error_code unknown;
    return std::filesystem::exists(path, unknown);
  }

  static DeviceProbe look(const std::string& location) {
    DeviceProbe probe{location};
    if (is_folder(location) && exists(location))
      failure_of([&] { probe = look_at(location, or_folders({})); });
    return probe;
  }

  /// Whether the device that is listed at `before` is at `after`. Another that happens to be there,
  /// as when STORE alone goes from one of its disks to the next, does not count.
  [[nodiscard]] bool has_come(const std::string& before, const std::string& after) const {
    const DeviceProbe there = look(after);
    if (there.store != store_) return false;
    const auto is_other = [&](const std::string& one) {
      return one != before && is_folder(one) && is_same_place(one, after);
    };
    const DeviceProbe old = look(before);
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
        return {location, after, level, has_come(location, after)};
      }
      if (!old_top.has_relative_path() || !new_top.has_relative_path()) break;
      old_top = old_top.parent_path();
      new_top = new_top.parent_path();
    }
    return {location};
  }

  /// A store file need not say where it was. That can be told if a folder above STORE holds a
  /// device under the end of its listed path, and the start of that path is either gone or has a
  /// STORE at the matching place.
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
      if (after == device || !has_come(device, after)) continue;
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
