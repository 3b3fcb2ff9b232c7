#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/device/detail/location.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/pool/detail/config.hpp"

namespace shardwell::detail {

inline constexpr const char* kStoreFileName = "store.txt";
inline constexpr const char* kHealthFileName = "health";
inline constexpr const char* kSeenFileName = "seen";
inline constexpr const char* kSeenVolumesFileName = "seen-volumes";
inline constexpr const char* kCacheFolder = "cache";

/// The one file that makes a folder a STORE: which store it is, and where its devices are. It is
/// text, so that a user can follow a disk that has moved.
struct StoreFile {
  StoreId store;
  std::vector<std::string> locations;  ///< Absolute, or empty where unknown.

  /// Those inside `folder` are written relative to it, so that it can be moved whole.
  void write(const std::string& folder, const std::string& name) const {
    std::string text = "shardwell store 1\nid " + store.hex() + "\n";
    for (const std::string& location : locations) {
      const bool inside = location.starts_with(folder + "/");
      text += location.empty() ? "device\n"
                               : "device " + location.substr(inside ? folder.size() + 1 : 0) + "\n";
    }
    PendingFile file{join_path(folder, name)};
    file.file().write(as_block(text));
    file.commit();
  }

  static StoreFile read(const std::string& folder, const std::string& name) {
    const std::string path = join_path(folder, name);
    const Buffer bytes = File::open(path).read_all(kMaxRecordBytes);
    std::string_view text = as_text(bytes);
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    StoreFile file;
    bool has_version = false;
    bool has_id = false;
    const auto refuse = [&](const std::string& cause) {
      return FormatError{path + cause +
                         ". Mend it, or remove it and run: shardwell attach STORE DEVICE..."};
    };
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::size_t length = std::min(text.find_first_of("\r\n"), text.size());
      const std::string_view line = trimmed(text.substr(0, length));
      text.remove_prefix(
          std::min(text.size(), length + (text.substr(length).starts_with("\r\n") ? 2 : 1)));
      const std::string_view key = line.substr(0, line.find_first_of(" \t"));
      const std::string value{trimmed(line.substr(key.size()))};
      const auto id = StoreId::from_hex(value);
      if (key == "shardwell" && value == "store 1") {
        has_version = true;
      } else if (key == "shardwell" && value.starts_with("store ")) {
        throw NewerFormat{path, value.substr(6)};
      } else if (key == "id" && id) {
        file.store = *id;
        has_id = true;
      } else if (key == "device") {
        const bool is_relative = !value.empty() && !value.starts_with('/') && !is_url(value);
        file.locations.push_back(is_relative ? join_path(folder, value) : value);
      } else if (!line.empty() && !line.starts_with('#')) {
        throw refuse(", line " + std::to_string(number) + ", is not one that this release knows");
      }
    }
    if (!has_version || !has_id) throw refuse(" lacks its first two lines");
    return file;
  }

  static std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
  }
};

/// Where a STORE says that its devices are, each time that it is asked. If the file has gone, what
/// it last said stands.
struct StoreLocations {
  std::string folder;
  StoreFile last;

  std::vector<std::string> operator()() {
    try {
      if (StoreFile file = StoreFile::read(folder, kStoreFileName); file.store == last.store) {
        last = std::move(file);
      }
      return last.locations;
    } catch (const Error&) {
      return last.locations;
    }
  }
};

}  // namespace shardwell::detail
