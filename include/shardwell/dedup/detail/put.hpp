#pragma once

// A put: the root that keeps plain content under its hash.

#include <optional>
#include <string>
#include <string_view>

#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail {

/// The first byte of the payload of a put's root.
inline constexpr char kPutNode = 'P';

/// The body of a put's root: a name for some content.
struct Put {
  /// A plain SHA-256, even in an encrypted store. It is stored only inside a root, and it must stay
  /// the same when the put is copied to another store.
  ChunkId name;
  Extent content;

  [[nodiscard]] Buffer encode() const {
    NodeWriter out{kPutNode};
    out.fields().raw(name.bytes);
    out.extent(content);
    return out.node().encode();
  }

  /// Decodes `root`, or returns nothing if it is of another kind.
  static std::optional<Put> of(const Root& root) {
    const Node node = Node::decode(root.body);
    if (!node.is(kPutNode)) return std::nullopt;
    NodeReader in{node, kPutNode, "put"};
    return Put{in.id<ChunkId>(), in.extent()};
  }
};

/// Parses the name of a put. Throws InvalidArgument if it is none.
inline ChunkId parse_put_name(std::string_view name) {
  if (const auto id = ChunkId::from_hex(name)) return *id;
  throw InvalidArgument{
      "'" + std::string{name} +
      "' is not a name that put gives, which is 64 hexadecimal digits in lower case"};
}

/// Reads `content` and returns its SHA-256, which is the name that `put` gives it. Returns nothing
/// if it cannot be read.
inline std::optional<ChunkId> hash_of(ChunkStore& store, const Extent& content) {
  Sha256Stream hash;
  return try_value([&] {
    read_content(store, content, 1, no_progress(), [&](Block bytes) { hash.add(bytes); });
    return ChunkId{hash.finish()};
  });
}

}  // namespace shardwell::detail
