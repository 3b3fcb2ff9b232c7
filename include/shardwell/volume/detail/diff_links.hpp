#pragma once

// Comparing the links of a volume at two versions.

#include <algorithm>
#include <string>
#include <vector>

#include "shardwell/volume/detail/query.hpp"

namespace shardwell::detail {

/// Appends the links from at or under `path` that version `at` has and version `other` lacks. A
/// link counts as the same if it joins the same files, which may have been renamed, or the same
/// paths, whose files may have been replaced.
inline void add_link_changes(History& history, const std::string& path, Version at, Version other,
                             LinkChange::Kind kind, std::vector<LinkChange>& changes) {
  PathFinder finder{history, at};
  for (const StoredLink& link : links_by_prefix(history, "", at)) {
    if (has_link(history, link, other)) continue;
    const std::string& target = finder.first_path(link.target);
    const SharedFile other_target = history.file(target, other);
    for (const std::string& source : finder.paths(link.source)) {
      if (!path.empty() && source != path && !source.starts_with(path + "/")) continue;
      const SharedFile other_source = history.file(source, other);
      if (other_source && other_target &&
          has_link(history, {other_source->inode, other_target->inode, link.attributes}, other)) {
        continue;
      }
      const VolumeEntry entry = history.file(link.source, at)->at(source);
      changes.push_back(
          {kind, static_cast<const Entry&>(entry), {source, target, link.attributes}});
    }
  }
}

/// Returns the links from at or under `path` that only one of two versions has, in order.
inline std::vector<LinkChange> link_changes(History& history, const std::string& path,
                                            Version before, Version after) {
  std::vector<LinkChange> changes;
  add_link_changes(history, path, before, after, LinkChange::Kind::kUnlinked, changes);
  add_link_changes(history, path, after, before, LinkChange::Kind::kLinked, changes);
  std::ranges::sort(changes, link_precedes, &LinkChange::link);
  return changes;
}

}  // namespace shardwell::detail
