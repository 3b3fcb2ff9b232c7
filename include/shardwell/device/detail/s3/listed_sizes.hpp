#pragma once

// Remembers the sizes that listings give, which saves a request for each object.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/core/detail/lru.hpp"
#include "shardwell/device/detail/s3/operations.hpp"

namespace shardwell::detail::s3 {

/// The entries of the folders that were listed last. Thread-safe.
class ListedSizes {
 public:
  /// Replaces what is known of `folder`.
  void remember(const std::string& folder, Entries entries) {
    const std::lock_guard lock{mutex_};
    const std::size_t cost = 1 + entries.size();
    folders_.insert(folder, std::make_shared<Entries>(std::move(entries)), cost);
  }

  [[nodiscard]] std::optional<std::uint64_t> find(const std::string& name) const {
    const auto [folder, base] = split(name);
    const std::lock_guard lock{mutex_};
    const auto entries = folders_.find(folder);
    if (!entries) return std::nullopt;
    const auto found = entries->find(base);
    return found == entries->end() ? std::nullopt : found->second;
  }

  void forget(const std::string& name) {
    const auto [folder, base] = split(name);
    const std::lock_guard lock{mutex_};
    if (const auto entries = folders_.find(folder)) entries->erase(base);
  }

 private:
  static constexpr std::size_t kMostNames = 131072;  // About 16 MiB.

  static std::pair<std::string, std::string> split(const std::string& name) {
    const std::size_t slash = name.rfind('/');
    if (slash == std::string::npos) return {"", name};
    return {name.substr(0, slash), name.substr(slash + 1)};
  }

  mutable std::mutex mutex_;
  mutable Lru<std::string, Entries> folders_{kMostNames};
};

}  // namespace shardwell::detail::s3
