#pragma once

// Reading and changing the directed links between the inodes of a volume.

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/volume/detail/paths.hpp"
#include "shardwell/volume/detail/transaction.hpp"

namespace shardwell::detail {

using StoredLinks = std::vector<StoredLink>;

/// Returns the link that the index lists under `id`. Throws FormatError if there is none.
inline StoredLink listed_link(History& history, const std::string& id, Version at) {
  const auto record = find_live(history, kLinkKey + id, at);
  if (!record) throw FormatError{"bad volume: its index lists a link that it does not have"};
  return StoredLink::decode(*record);
}

/// Returns the links whose ids start with `prefix`.
inline StoredLinks links_by_prefix(History& history, const std::string& prefix, Version at) {
  StoredLinks links;
  for (const VersionRecord& record : live_records(history, kLinkKey + prefix, at))
    links.push_back(StoredLink::decode(record));
  return links;
}

inline StoredLinks links_from(History& history, InodeNumber source, Version at) {
  return links_by_prefix(history, inode_bytes(source), at);
}

inline StoredLinks links_to(History& history, InodeNumber target, Version at) {
  StoredLinks links;
  for (const VersionRecord& record : live_records(history, inode_key(kBacklinkKey, target), at))
    links.push_back(listed_link(history, StoredLink::swap_ends(record.first.key.substr(1)), at));
  return links;
}

inline bool has_link(History& history, const StoredLink& link, Version at) {
  return find_live(history, kLinkKey + link.id(), at).has_value();
}

inline bool is_selected(const StoredLink& link, const LinkFilter& filter) {
  return filter.exact ? link.attributes == filter.attributes
                      : std::ranges::includes(link.attributes, filter.attributes);
}

/// Adds or removes `link`, with its entries in the index. Stages nothing if it is so already.
inline void set_link(Transaction& change, const StoredLink& link, bool exists) {
  if (has_link(change.history(), link, change.version()) == exists) return;
  const auto put = [&](const std::string& key, const std::string& fields) {
    change.stage(key).fields = exists ? fields : std::string{};
  };
  const std::string id = link.id();
  put(kLinkKey + id, encode_attributes(link.attributes));
  put(kBacklinkKey + StoredLink::swap_ends(id), kListed);
  for (const auto& [key, value] : link.attributes)
    put(term_prefix(kLinkTermKey, key, value) + id, kListed);
}

/// Removes every link from or to `inode`, and returns them.
inline StoredLinks take_links(Transaction& change, InodeNumber inode) {
  StoredLinks taken;
  for (const auto list : {links_from, links_to}) {
    for (StoredLink& link : list(change.history(), inode, change.version())) {
      set_link(change, link, false);
      taken.push_back(std::move(link));
    }
  }
  return taken;
}

/// Returns the inode that has `name` in `folder` at version `at` or, if none does, the one that had
/// it last in a version that is kept. Returns zero if there is neither.
inline InodeNumber last_holder(History& history, InodeNumber folder, const std::string& name,
                               Version at) {
  const auto record = history.find(name_key(folder, name), at);
  if (!record) return 0;
  if (const InodeNumber inode = named_inode(record->second); inode != 0) return inode;
  const Version freed = record->first.version;
  return freed > history.settings().oldest ? history.child(folder, name, freed - 1) : 0;
}

/// Whether `name` is one that libfuse gives to a file that is removed or replaced while it is open.
inline bool is_fuse_name(const std::string& name) { return name.starts_with(".fuse_hidden"); }

/// Whether libfuse has hidden `inode` at the newest version.
inline bool is_hidden_by_fuse(History& history, InodeNumber inode) {
  return std::ranges::any_of(names_of(history, inode, history.newest()),
                             [](const auto& one) { return is_fuse_name(one.second); });
}

/// How a file came by a name.
enum class NamedBy : bool { kCreation, kRename };

/// Call this when `heir` has just been given `name` in `folder`. Editors save a file by making a
/// new one, so the links of the file that had the name move to `heir` if it is now gone, or is left
/// only as the backup NAME~. The same goes if libfuse has hidden it to make way for this rename.
inline void inherit_links(Transaction& change, InodeNumber folder, const std::string& name,
                          InodeNumber heir, NamedBy named_by) {
  History& history = change.history();
  const InodeNumber old = last_holder(history, folder, name, history.newest());
  if (old == 0 || old == heir || !history.settings().is_indexed) return;
  const auto is_set_aside = [&] {
    return history.child(folder, name + "~", change.version()) == old ||
           (named_by == NamedBy::kRename && is_hidden_by_fuse(history, old));
  };
  const std::uint64_t names = history.file(old, change.version())->links;
  if (names > 1 || (names == 1 && !is_set_aside())) return;
  for (StoredLink& link : take_links(change, old)) {
    if (link.source == heir || link.target == heir) continue;  // It joined the two, now one file.
    if (link.source == old) link.source = heir;
    if (link.target == old) link.target = heir;
    set_link(change, link, true);
  }
}

}  // namespace shardwell::detail
