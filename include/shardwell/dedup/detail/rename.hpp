#pragma once

// Copying between stores that give the same chunk different names, as stores with different keys
// do. Each node keeps its payload, and the names in its lists are translated from the leaves up.

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/cache_file.hpp"
#include "shardwell/dedup/detail/chunk_writer.hpp"
#include "shardwell/dedup/detail/node.hpp"

namespace shardwell::detail {

/// Whether two stores give every chunk the same name.
inline bool names_agree(const ChunkStore& a, const ChunkStore& b) {
  return a.policy().name({}) == b.policy().name({});
}

/// Thrown when the source of a copy has lost a chunk. The destination's writer is still usable.
class SourceLost : public Unrecoverable {
 public:
  explicit SourceLost(const Unrecoverable& cause) : Unrecoverable{cause} {}
};

/// Copies roots into a store that names chunks differently. Computing a node's new name takes
/// reading all that is under it, so the new names are cached, and the next copy reads only what has
/// changed.
class Renamer {
 public:
  /// `cache_path` names a file in the destination's cache that is kept for this one source.
  Renamer(ChunkStore& from, ChunkWriter& to, std::string cache_path, Progress& progress)
      : from_{&from}, to_{&to}, progress_{&progress} {
    const ChunkPolicy& own = to.store().policy();
    cache_ = {std::move(cache_path), "SWNM", own.is_sealed() ? &own : &from.policy()};
    CacheReader cached{cache_};
    for (Buffer frame = cached.next(); !frame.empty(); frame = cached.next()) {
      for (WireReader in{frame, "name cache"}; !in.done();) {
        const auto before = in.id<ChunkId>();
        names_[before] = in.id<ChunkId>();
      }
    }
  }

  /// Copies all that is under `root`, and returns the root's body with the destination's names.
  /// Throws SourceLost if a chunk cannot be read.
  Buffer copy(const Root& root) { return rename(Node::decode(root.body), 0).encode(); }

  /// Writes the cache file, with the names of the nodes under the roots that were copied.
  void save() const {
    CacheWriter out{cache_};
    for (const auto& [before, after] : names_) {
      if (!complete_.contains(after)) continue;
      Buffer record = to_buffer(before.bytes);
      append(record, after.bytes);
      out.add(record);
    }
    out.commit();
  }

 private:
  static constexpr std::size_t kMaxDepth = 4096;

  Node rename(Node node, std::size_t depth) {
    if (depth == kMaxDepth) throw FormatError{"a tree of nodes is too deep to copy"};
    progress_->advance();
    rename_data(node.data);
    for (ChunkId& child : node.nodes) {
      auto known = names_.find(child);
      if (known == names_.end() || !holds_tree(known->second)) {
        const ChunkId after = to_->add_node(rename(read_node(child), depth + 1));
        complete_.insert(after);
        known = names_.insert_or_assign(child, after).first;
      }
      child = known->second;
    }
    return node;
  }

  Node read_node(const ChunkId& id) {
    try {
      return from_->read_node(id);
    } catch (const Unrecoverable& error) {
      throw SourceLost{error};
    }
  }

  void rename_data(std::vector<ChunkId>& ids) {
    const std::vector<ChunkId> before = ids;
    const std::vector<std::size_t> lost = from_->read_many(before, [&](std::size_t i, Block bytes) {
      ids[i] = to_->store().policy().name(bytes);
      to_->add(ChunkKind::kData, ids[i], bytes);
      progress_->advance(bytes.size());
    });
    if (!lost.empty()) throw SourceLost{from_->lost(before[lost.front()])};
  }

  /// Whether the destination has this node and all that is under it.
  bool holds_tree(const ChunkId& top) {
    std::unordered_set<ChunkId, ChunkIdHash> visited;
    for (std::vector<ChunkId> stack{top}; !stack.empty();) {
      const ChunkId id = stack.back();
      stack.pop_back();
      if (complete_.contains(id) || !visited.insert(id).second) continue;
      progress_->advance();
      const auto view = to_->holds(id) ? to_->store().try_every_copy(id) : std::nullopt;
      if (!view) return false;
      const Node node = Node::decode(view->bytes);
      if (!std::ranges::all_of(node.data, [&](const ChunkId& data) { return to_->holds(data); })) {
        return false;
      }
      stack.insert(stack.end(), node.nodes.rbegin(), node.nodes.rend());
    }
    complete_.merge(visited);
    return true;
  }

  ChunkStore* from_;
  ChunkWriter* to_;
  Progress* progress_;
  CacheFile cache_;
  std::unordered_map<ChunkId, ChunkId, ChunkIdHash> names_;  // Of nodes, source to destination.
  std::unordered_set<ChunkId, ChunkIdHash> complete_;  // Nodes whose trees the destination has.
};

}  // namespace shardwell::detail
