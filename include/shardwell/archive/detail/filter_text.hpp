#pragma once

// The messages for a SnapshotFilter that lets nothing through.

#include <set>
#include <string>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/store/snapshot_filter.hpp"

namespace shardwell::detail {

/// For a message: "the host 'web' and the tag 'daily'".
inline std::string describe(const SnapshotFilter& filter) {
  std::string text;
  const auto add = [&](const char* what, const std::vector<std::string>& values,
                       const char* joint) {
    for (const std::string& value : values) {
      text += &value != &values.front() ? joint : (text.empty() ? "" : " and ") + std::string{what};
      text += "'" + value + "'";
    }
  };
  add("the host ", filter.hosts, " or ");
  add("the name ", filter.names, " or ");
  add("the tag ", filter.tags, " and ");
  return text;
}

/// The error for a filter that none of `snapshots` matches. It lists the hosts that there are,
/// since a machine's name may be spelled in several ways.
inline NotFound no_match(const SnapshotFilter& filter, const std::vector<Snapshot>& snapshots) {
  constexpr std::size_t kMostHosts = 10;
  std::set<std::string> hosts;
  for (const Snapshot& snapshot : snapshots) {
    if (!filter.hosts.empty() && hosts.size() < kMostHosts) hosts.insert(snapshot.host);
  }
  std::string message = "no snapshot has " + describe(filter);
  for (const std::string& host : hosts)
    message += (host == *hosts.begin() ? ". There are snapshots of " : ", ") + host;
  return NotFound{message};
}

}  // namespace shardwell::detail
