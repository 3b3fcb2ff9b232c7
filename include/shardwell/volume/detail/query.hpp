#pragma once

// Finding a volume's files and links by their attributes, and following links.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "shardwell/volume/detail/links.hpp"
#include "shardwell/volume/detail/open_volume.hpp"

namespace shardwell::detail {

/// Orders links by their sources, then their targets, and then their attributes.
inline bool link_precedes(const VolumeLink& a, const VolumeLink& b) {
  return std::tie(a.source, a.target, a.attributes) < std::tie(b.source, b.target, b.attributes);
}

/// Returns every name of each file that has all of `attributes`, which is not empty, in the order
/// of the paths. A version from before the volume had an index is searched file by file.
inline std::vector<VolumeEntry> find_files(History& history, const AttributeMap& attributes,
                                           Version at) {
  const std::set<std::string> terms = file_terms(attributes);
  std::vector<VolumeEntry> entries;
  if (history.settings(at).is_indexed) {
    PathFinder finder{history, at};
    for (const std::string& suffix : common_suffixes(history, {terms.begin(), terms.end()}, at)) {
      const SharedFile file = history.file(inode_at(suffix, 0), at);
      for (const std::string& path : finder.paths(file->inode)) entries.push_back(file->at(path));
    }
  } else {
    entries.push_back(history.file(kTopInode, at)->at(""));
    add_entries(history, "", kTopInode, at, true, entries);
    std::erase_if(entries, [&](const VolumeEntry& entry) {
      return !std::ranges::includes(file_terms(entry.attributes), terms);
    });
  }
  std::ranges::sort(entries, std::less<>{}, &VolumeEntry::path);
  return entries;
}

/// Returns the links that have all of `attributes`, in order.
inline std::vector<VolumeLink> find_links(History& history, const AttributeMap& attributes,
                                          Version at) {
  std::vector<std::string> prefixes;
  for (const auto& [key, value] : attributes)
    prefixes.push_back(term_prefix(kLinkTermKey, key, value));
  if (prefixes.empty()) prefixes.emplace_back(1, kLinkKey);
  PathFinder finder{history, at};
  std::vector<VolumeLink> links;
  for (const std::string& id : common_suffixes(history, prefixes, at)) {
    const StoredLink link = listed_link(history, id, at);
    links.push_back(
        {finder.first_path(link.source), finder.first_path(link.target), link.attributes});
  }
  std::ranges::sort(links, link_precedes);
  return links;
}

/// Returns the links of the file at `path` in version `at`, as `options` select them. They are in
/// the order of their distance from the file, and then of `link_precedes`.
inline std::vector<VolumeLink> follow_links(History& history, const std::string& path, Version at,
                                            const LinkOptions& options) {
  const InodeNumber start = require_file(history, path, at)->inode;
  PathFinder finder{history, at};
  const auto path_of = [&](InodeNumber inode) {
    return inode == start ? path : finder.first_path(inode);
  };
  const auto list = options.backwards ? links_to : links_from;
  std::vector<VolumeLink> links;
  std::set<InodeNumber> seen{start};
  for (std::vector<InodeNumber> reached{start}; !reached.empty();) {
    const auto nearer = static_cast<std::ptrdiff_t>(links.size());
    for (const InodeNumber inode : std::exchange(reached, {})) {
      for (const StoredLink& link : list(history, inode, at)) {
        if (!is_selected(link, options.where)) continue;
        links.push_back({path_of(link.source), path_of(link.target), link.attributes});
        const InodeNumber next = options.backwards ? link.source : link.target;
        if (options.recursive && seen.insert(next).second) reached.push_back(next);
      }
    }
    std::sort(links.begin() + nearer, links.end(), link_precedes);
  }
  return links;
}

}  // namespace shardwell::detail
