#pragma once

// Remembers the sizes that listings give, which saves a request for each object.

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/device/detail/s3/operations.hpp"

namespace shardwell::detail::s3 {

/// The entries of each folder's latest listing. Thread-safe.
class ListedSizes {
 public:
  /// Replaces what is known of `folder`.
  void remember(const std::string& folder, Entries entries) {
    const std::lock_guard lock{mutex_};
    folders_[folder].swap(entries);
    if (folders_[folder].empty()) folders_.erase(folder);
  }

  [[nodiscard]] std::optional<std::uint64_t> find(const std::string& name) const {
    const auto [folder, base] = split(name);
    const std::lock_guard lock{mutex_};
    const auto entries = folders_.find(folder);
    if (entries == folders_.end()) return std::nullopt;
    const auto found = entries->second.find(base);
    return found == entries->second.end() ? std::nullopt : found->second;
  }

  void forget(const std::string& name) {
    const auto [folder, base] = split(name);
    const std::lock_guard lock{mutex_};
    if (const auto entries = folders_.find(folder); entries != folders_.end())
      entries->second.erase(base);
  }

 private:
  static std::pair<std::string, std::string> split(const std::string& name) {
    const std::size_t slash = name.rfind('/');
    if (slash == std::string::npos) return {"", name};
    return {name.substr(0, slash), name.substr(slash + 1)};
  }

  mutable std::mutex mutex_;
  std::map<std::string, Entries> folders_;
};

}  // namespace shardwell::detail::s3
