#pragma once

// The note by which `rewrite` asks gc for a purge. It is a root that keeps no chunk alive.

#include <cstddef>
#include <optional>
#include <set>
#include <string>

#include "shardwell/dedup/detail/fields.hpp"
#include "shardwell/store/detail/root_kind.hpp"

namespace shardwell::detail {

/// The first byte of the payload of a PurgeNote's root.
inline constexpr char kPurgeNoteNode = 'R';

/// Says that data was removed on purpose, so that no device may keep it as garbage.
struct PurgeNote {
  /// Every command reads the note until gc has replaced it, so it is kept to 1 MiB.
  static constexpr std::size_t kMostChunks = 32768;

  RootId id;
  Time time;  ///< When the data was removed.
  /// False if a purge has run, and other roots still needed `chunks`. Another is due once one of
  /// those is no longer needed.
  bool is_due = true;
  /// Chunks of the removed data, by which gc finds the roots that share it.
  std::set<ChunkId> chunks{};

  [[nodiscard]] Buffer encode() const {
    NodeWriter node{kPurgeNoteNode};
    WireWriter out = node.fields();
    write_time(out, time);
    out.varint(is_due ? 1 : 0);
    write_ids(out, chunks);
    return node.node().encode();
  }

  /// Decodes `root`, or returns nothing if it is of another kind.
  static std::optional<PurgeNote> of(const Root& root) {
    const Node body = Node::decode(root.body);
    if (!body.is(kPurgeNoteNode)) return std::nullopt;
    NodeReader in{body, kPurgeNoteNode, "note of a rewrite"};
    return PurgeNote{root.id, read_time(in), in.varint(1) == 1, read_ids<ChunkId>(in)};
  }
};

/// These notes as a kind of root. One concerns only its own store's devices, so it is not copied.
class PurgeNoteKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override { return body.is(kPurgeNoteNode); }
  [[nodiscard]] bool is_self_contained() const override { return false; }
};

}  // namespace shardwell::detail
