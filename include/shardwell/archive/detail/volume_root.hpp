#pragma once

// The little that a store must know of its volumes to count and name them.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/cas/detail/node.hpp"
#include "shardwell/pool/detail/survey.hpp"

namespace shardwell::detail {

/// The body of a root: a volume's history up to `version`, packed into a tree.
struct VolumeRoot {
  static constexpr char kKind = 'V';

  RootId id;
  std::string name;
  std::uint64_t version = 0;
  std::uint64_t oldest = 0;  ///< What the tree has dropped is before this.
  bool exists = false;       ///< A deleted volume keeps a root, so that its versions count on.
  Extent tree;

  [[nodiscard]] Buffer encode() const {
    NodeWriter node{kKind};
    node.fields().text(name);
    node.fields().varint(version);
    node.fields().varint(oldest);
    node.fields().varint(exists ? 1 : 0);
    node.extent(tree);
    return node.node().encode();
  }

  /// Nothing if the root is of another kind.
  static std::optional<VolumeRoot> of(const Root& root) {
    const Node body = Node::decode(root.body);
    if (!body.is(kKind)) return std::nullopt;
    NodeReader node{body, kKind, "root of a volume"};
    WireReader& in = node.fields();
    return VolumeRoot{root.id,     std::string{in.text()}, in.varint(INT64_MAX),
                      in.varint(), in.varint(1) != 0,      node.extent()};
  }
};

inline std::vector<VolumeRoot> volume_roots(const Survey& seen) {
  std::vector<VolumeRoot> roots;
  for (const Root* root : seen.catalog.live_roots()) {
    if (auto volume = VolumeRoot::of(*root)) roots.push_back(std::move(*volume));
  }
  return roots;
}

inline bool outranks(const VolumeRoot& one, const VolumeRoot& other) {
  return std::tie(one.version, one.id) > std::tie(other.version, other.id);
}

/// The root that holds for each name.
inline std::map<std::string, VolumeRoot> best_volume_roots(const Survey& seen) {
  std::map<std::string, VolumeRoot> best;
  for (const VolumeRoot& root : volume_roots(seen)) {
    const auto [place, is_new] = best.try_emplace(root.name, root);
    if (!is_new && outranks(root, place->second)) place->second = root;
  }
  return best;
}

/// Of those that are not deleted, in order.
inline std::vector<std::string> volume_names(const Survey& seen) {
  std::vector<std::string> names;
  for (const auto& [name, root] : best_volume_roots(seen)) {
    if (root.exists) names.push_back(name);
  }
  return names;
}

}  // namespace shardwell::detail
