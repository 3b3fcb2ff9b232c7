#pragma once

// Comparing the links of a volume at two versions.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "shardwell/volume/detail/query.hpp"

namespace shardwell::detail {

/// Whether version `other` has a link that stands for `link`, which leads from the path `source` at
/// version `at`: one with its attributes, between the files that have its paths then. If both
/// versions have that link it already stands for itself, unless another can stand for it in turn.
inline bool has_counterpart(History& history, PathFinder& finder, StoredLink link,
                            std::string source, Version at, Version other) {
  for (std::set<StoredLink> seen; seen.insert(link).second;) {
    const SharedFile other_source = history.file(source, other);
    const SharedFile other_target = history.file(finder.first_path(link.target), other);
    if (!other_source || !other_target) return false;
    link.source = other_source->inode;
    link.target = other_target->inode;
    if (!has_link(history, link, other)) return false;
    if (!has_link(history, link, at)) return true;
    source = finder.first_path(link.source);
  }
  return false;
}

/// Appends the links from at or under `path` that version `at` has and version `other` lacks. A
/// link counts as the same if it joins the same files, which may have been renamed, or the same
/// paths, whose files may have been replaced.
inline void add_link_changes(History& history, const std::string& path, Version at, Version other,
                             LinkChange::Kind kind, std::vector<LinkChange>& changes) {
  PathFinder finder{history, at};
  for (const StoredLink& link : links_by_prefix(history, "", at)) {
    if (has_link(history, link, other)) continue;
    const std::string& target = finder.first_path(link.target);
    for (const std::string& source : finder.paths(link.source)) {
      if (!path.empty() && source != path && !source.starts_with(path + "/")) continue;
      if (has_counterpart(history, finder, link, source, at, other)) continue;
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
