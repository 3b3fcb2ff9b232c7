#pragma once

// The encodings of the records that hold a volume's links and its index. They share the tree and
// the journal with the files. See docs/formats/volume.md.

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "shardwell/crypto/detail/sha256.hpp"
#include "shardwell/volume/detail/records.hpp"
#include "shardwell/volume/link.hpp"

namespace shardwell::detail {

/// The first bytes of the keys. Only a link has fields of its own. The others are kListed.
inline constexpr char kLinkKey = 'l';      ///< Then the id of a link.
inline constexpr char kBacklinkKey = 'b';  ///< Then that id, with its two inodes swapped.
inline constexpr char kLinkTermKey = 'k';  ///< Then the digest of an attribute, and a link's id.
inline constexpr char kFileTermKey = 'a';  ///< Then the digest of an attribute, and an inode.
inline constexpr char kParentKey = 'p';    ///< Then an inode, a folder, and the inode's name there.

/// The fields of a record whose key says everything.
inline constexpr const char* kListed = "\1";

inline constexpr std::size_t kDigestBytes = 16;

inline std::string encode_attributes(const AttributeMap& attributes) {
  Buffer bytes;
  WireWriter out{bytes};
  write_pairs(out, attributes);
  return std::string{as_text(bytes)};
}

/// Stands for `attributes` in a key, whose length is limited.
inline std::string attributes_digest(const AttributeMap& attributes) {
  const std::string encoded = encode_attributes(attributes);
  const auto digest = sha256(as_block(encoded));
  return std::string{as_text(Block{digest}.first(kDigestBytes))};
}

/// Returns the prefix under which the index lists the files or links that have one attribute.
inline std::string term_prefix(char kind, const std::string& key, const std::string& value) {
  return kind + attributes_digest({{key, value}});
}

/// Returns the name of the extended attribute that a file's `key` stands for: the key itself if it
/// starts with one of Linux's namespaces, and otherwise "user." and the key.
inline std::string attribute_name(const std::string& key) {
  for (const char* space : {"user.", "trusted.", "security.", "system."}) {
    if (key.starts_with(space)) return key;
  }
  return "user." + key;
}

/// Returns the prefixes under which the index lists a file that has these extended attributes.
inline std::set<std::string> file_terms(const AttributeMap& attributes) {
  std::set<std::string> terms;
  for (const auto& [key, value] : attributes)
    terms.insert(term_prefix(kFileTermKey, attribute_name(key), value));
  return terms;
}

inline std::string parent_key(InodeNumber inode, InodeNumber folder, std::string_view name) {
  return inode_key(kParentKey, inode).append(inode_bytes(folder)).append(name);
}

/// A link as it is stored: between inodes, so that it follows its files through renames.
struct StoredLink {
  InodeNumber source = 0;
  InodeNumber target = 0;
  AttributeMap attributes{};

  friend bool operator<(const StoredLink& a, const StoredLink& b) {
    return std::tie(a.source, a.target, a.attributes) < std::tie(b.source, b.target, b.attributes);
  }

  /// The source, the target, and the digest of the attributes.
  [[nodiscard]] std::string id() const {
    return inode_bytes(source) + inode_bytes(target) + attributes_digest(attributes);
  }

  /// Turns a link's id into what follows kBacklinkKey, and the reverse.
  static std::string swap_ends(const std::string& id) {
    const std::string ends = inode_bytes(inode_at(id, kInodeBytes)) + inode_bytes(inode_at(id, 0));
    return ends + id.substr(ends.size());
  }

  /// Decodes a record under kLinkKey that is not a removal.
  static StoredLink decode(const VersionRecord& record) {
    const std::string& key = record.first.key;
    WireReader in{as_block(record.second.fields), "link in a volume"};
    return {inode_at(key, 1), inode_at(key, 1 + kInodeBytes), read_pairs(in)};
  }
};

}  // namespace shardwell::detail
