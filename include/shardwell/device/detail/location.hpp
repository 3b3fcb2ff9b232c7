#pragma once

// Where a device is, as a folder's path or a URL.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "shardwell/device/directory.hpp"
#include "shardwell/os/detail/home.hpp"
#include "shardwell/os/detail/path.hpp"

namespace shardwell::detail {

/// `open`, or if there is none, one that knows only folders.
inline DeviceOpener or_folders(DeviceOpener open) {
  if (open) return open;
  return [](const std::string& location) -> std::shared_ptr<Device> {
    if (is_url(location))
      throw InvalidArgument{"cannot use " + location + ": a device must be a folder"};
    return std::make_shared<DirectoryDevice>(location);
  };
}

/// Absolute, but still by way of any symlink that the user chose. A leading "~" is expanded.
inline std::string absolute_location(const std::string& location) {
  if (location.empty()) throw InvalidArgument{"a path is empty"};
  if (location.starts_with("file:///")) return absolute_location(location.substr(7));
  if (is_url(location)) return location;
  return typed_path(expand_home(location), true);
}

/// The options that choose a server, and then the path, so that a folder is a prefix of its parts.
inline std::string url_identity(const std::string& url) {
  const std::size_t query = std::min(url.find('?'), url.size());
  std::string server;
  for (const char* option : {"endpoint", "profile"}) {
    const std::size_t start = url.find(option, query);
    if (start != std::string::npos) server += url.substr(start, url.find('&', start) - start);
  }
  return server + " " + url.substr(0, url.find_last_not_of('/', query - 1) + 1) + "/";
}

/// Without symlinks, and with a final slash.
inline std::string real_location(const std::string& location) {
  if (is_url(location)) return url_identity(location);
  const std::string real = real_path(location);
  return real.ends_with('/') ? real : real + "/";
}

/// Whether both exist and are one, as two mounts of a folder are although their paths differ.
inline bool is_one_folder(const std::string& a, const std::string& b) {
  std::error_code unknown;
  return !is_url(a) && !is_url(b) && std::filesystem::equivalent(a, b, unknown);
}

inline bool is_same_place(const std::string& a, const std::string& b) {
  return real_location(a) == real_location(b) || is_one_folder(a, b);
}

}  // namespace shardwell::detail
