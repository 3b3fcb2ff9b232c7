#pragma once

// The changes that users make to links and to the attributes that queries find.

#include <cerrno>
#include <cstddef>
#include <string>

#include "shardwell/volume/detail/writes.hpp"

namespace shardwell::detail {

inline constexpr std::size_t kMaxLinkBytes = std::size_t{64} << 10U;

/// Throws InvalidArgument unless `key` can be written as KEY=VALUE, and can name an extended
/// attribute.
inline void require_valid_key(const std::string& key) {
  if (key.empty() || key.size() > kMaxNameBytes)
    throw InvalidArgument{"an attribute's key has from 1 to 255 bytes, with any 'user.' before it"};
  if (key.find('=') != std::string::npos || key.find('\0') != std::string::npos)
    throw InvalidArgument{"an attribute's key cannot have '=' or a null character in it"};
}

/// Adds `link`, after checking its attributes.
inline void add_checked_link(Edit& edit, const StoredLink& link) {
  for (const auto& [key, value] : link.attributes) require_valid_key(key);
  if (encode_attributes(link.attributes).size() > kMaxLinkBytes)
    throw IoError{"a link's attributes can take at most 64 KiB", E2BIG};
  set_link(edit, link, true);
}

/// Returns the links from `source` to `target` that `where` selects. Throws NotFound if there are
/// none.
inline StoredLinks require_links(Edit& edit, const std::string& source, const std::string& target,
                                 const LinkFilter& where) {
  const std::string from = inode_bytes(edit.require(source)->inode);
  const std::string to = inode_bytes(edit.require(target)->inode);
  StoredLinks links = links_by_prefix(edit.history(), from + to, edit.version());
  const std::string pair = "from '" + source + "' to '" + target + "'";
  if (links.empty()) throw NotFound{"the volume has no link " + pair};
  std::erase_if(links, [&](const StoredLink& link) { return !is_selected(link, where); });
  if (links.empty()) throw NotFound{"no link " + pair + " has those attributes"};
  return links;
}

inline AttributeMap updated(AttributeMap attributes, const AttributeUpdates& updates) {
  for (const auto& [key, value] : updates) {
    attributes.erase(key);
    if (value) attributes.emplace(key, *value);
  }
  return attributes;
}

/// Applies `updates`, whose keys may lack "user.", to the extended attributes of a file.
inline AttributeMap tagged(AttributeMap attributes, const AttributeUpdates& updates) {
  for (const auto& [key, value] : updates) {
    const std::string name = attribute_name(key);
    if (value) {
      require_valid_key(key);
      require_valid_key(name);
      if (name.find('.') + 1 == name.size())
        throw InvalidArgument{"an attribute's key needs a name after '" + name + "'"};
    }
    std::erase_if(attributes, [&](const auto& old) { return attribute_name(old.first) == name; });
    if (value) attributes.emplace(name, *value);
  }
  return attributes;
}

/// Whether a volume may get an index before it has a link. Earlier releases cannot use a volume
/// that has one, but they cannot open a store of format 2 in any case.
inline bool may_index_freely(Session& session) {
  return session.pool().state()->config.format.has_value();
}

/// Like `change_volume`, but if `wants_index` is set, a change also gives the volume an index. A
/// new index can be large, so it is packed at once.
inline Version change_and_index(Replica& replica, bool wants_index, const Replica::Build& build) {
  bool is_new_index = false;
  const Version version = change_volume(replica, [&](Edit& edit) {
    build(edit);
    is_new_index = wants_index && !edit.is_empty() && start_index(edit);
  });
  if (is_new_index) best_effort([&] { replica.pack(); });  // The commit is already safe.
  return version;
}

}  // namespace shardwell::detail
