#pragma once

// Choosing snapshots by their host, name and tags, as in a store that several machines share.

#include <algorithm>
#include <string>
#include <vector>

#include "shardwell/store/snapshot_info.hpp"

namespace shardwell {

/// Whether `snapshot` has `tag`, which is "key" or "key=value".
inline bool has_tag(const Snapshot& snapshot, const std::string& tag) {
  const std::size_t equals = tag.find('=');
  const auto found = snapshot.tags.find(tag.substr(0, equals));
  return found != snapshot.tags.end() &&
         (equals == std::string::npos || found->second == tag.substr(equals + 1));
}

/// Makes an operation act as if the store had only the snapshots that match, so that "latest" is
/// the latest of those. An empty list asks for nothing.
struct SnapshotFilter {
  std::vector<std::string> hosts{};  ///< A snapshot must have one of these hosts,
  std::vector<std::string> names{};  ///< one of these names,
  std::vector<std::string> tags{};   ///< and all of these tags, each "key" or "key=value".

  /// Whether every snapshot matches.
  [[nodiscard]] bool empty() const noexcept {
    return hosts.empty() && names.empty() && tags.empty();
  }

  [[nodiscard]] bool matches(const Snapshot& snapshot) const {
    const auto allows = [](const std::vector<std::string>& wanted, const std::string& value) {
      return wanted.empty() || std::ranges::find(wanted, value) != wanted.end();
    };
    return allows(hosts, snapshot.host) && allows(names, snapshot.name) &&
           std::ranges::all_of(tags,
                               [&](const std::string& tag) { return has_tag(snapshot, tag); });
  }
};

}  // namespace shardwell
