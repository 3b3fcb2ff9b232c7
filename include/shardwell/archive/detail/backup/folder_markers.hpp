#pragma once

// Files such as CACHEDIR.TAG, whose presence in a folder leaves the rest of it out of a backup.

#include <optional>
#include <string>
#include <vector>

#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

/// The markers that the options of one backup name.
class FolderMarkers {
 public:
  /// Throws InvalidArgument for one that is not a file name.
  explicit FolderMarkers(const BackupOptions& options) {
    for (const std::string& spec : options.exclude_if_present) {
      const std::size_t colon = spec.find(':');
      const std::string name = spec.substr(0, colon);
      if (!is_safe_name(name)) {
        throw InvalidArgument{
            "'" + spec + "' cannot mark a folder to exclude: give a file's name, with no slash"};
      }
      markers_.push_back({name, colon == std::string::npos ? "" : spec.substr(colon + 1)});
    }
    // From the Cache Directory Tagging Specification.
    if (options.exclude_caches)
      markers_.push_back({"CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55"});
  }

  /// Returns the name of a marker that the folder `name` in `parent` has. One that cannot be read
  /// does not count, so that the folder is backed up.
  [[nodiscard]] std::optional<std::string> find_in(const File& parent,
                                                   const std::string& name) const {
    for (const Marker& marker : markers_) {
      const auto is_there = [&] { return marker.is_at(parent, join_path(name, marker.name)); };
      if (try_value<IoError>(is_there) == true) return marker.name;
    }
    return std::nullopt;
  }

 private:
  struct Marker {
    std::string name;
    std::string start;  ///< What the file must start with. If empty, any kind of entry counts.

    [[nodiscard]] bool is_at(const File& folder, const std::string& path) const {
      const auto status = status_at(folder, path);
      if (!status || start.empty()) return status.has_value();
      if (!status->is_file()) return false;
      Buffer first(start.size());
      const File file = open_keeping_access_time(folder, path, path, status->uid());
      return file.read_up_to(0, first) == first.size() && as_text(first) == start;
    }
  };

  std::vector<Marker> markers_;
};

}  // namespace shardwell::detail
