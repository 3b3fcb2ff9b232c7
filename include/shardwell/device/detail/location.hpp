#pragma once

// Normalises and compares the locations of devices. A location is a folder's path or a URL.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "shardwell/device/directory.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/path.hpp"

namespace shardwell::detail {

/// Returns `open`, or, if that is empty, an opener that accepts only folders.
inline DeviceOpener or_folders(DeviceOpener open) {
  if (open) return open;
  return [](const std::string& location) -> std::shared_ptr<Device> {
    if (is_url(location))
      throw InvalidArgument{"cannot use " + location + ": a device must be a folder"};
    return std::make_shared<DirectoryDevice>(location);
  };
}

/// Makes a location absolute and expands a leading "~". Symlinks are kept as the user typed them.
inline std::string absolute_location(const std::string& location) {
  if (location.empty()) throw InvalidArgument{"a path is empty"};
  if (location.starts_with("file:///")) return absolute_location(location.substr(7));
  if (is_url(location)) return location;
  return typed_path(expand_home(location), true);
}

/// Returns a form of `url` for comparison: the options that select a server, and then the path.
/// With the path last, a folder's form is a prefix of the form of anything inside it.
inline std::string url_identity(const std::string& url) {
  const std::size_t query = std::min(url.find('?'), url.size());
  std::string server;
  for (const char* option : {"endpoint", "profile"}) {
    const std::size_t start = url.find(option, query);
    if (start != std::string::npos) server += url.substr(start, url.find('&', start) - start);
  }
  return server + " " + url.substr(0, url.find_last_not_of('/', query - 1) + 1) + "/";
}

/// Returns a form of `location` for comparison, with symlinks resolved and a final slash.
inline std::string real_location(const std::string& location) {
  if (is_url(location)) return url_identity(location);
  const std::string real = real_path(location);
  return real.ends_with('/') ? real : real + "/";
}

/// Returns whether both paths exist and are the same folder, as two mounts of one folder are.
inline bool is_one_folder(const std::string& a, const std::string& b) {
  std::error_code unknown;
  return !is_url(a) && !is_url(b) && std::filesystem::equivalent(a, b, unknown);
}

inline bool is_same_place(const std::string& a, const std::string& b) {
  return real_location(a) == real_location(b) || is_one_folder(a, b);
}

}  // namespace shardwell::detail
