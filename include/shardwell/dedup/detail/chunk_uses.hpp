#pragma once

// Which chunks the most files depend on.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/dedup/detail/root.hpp"

namespace shardwell::detail {

using ChunkIds = std::unordered_set<ChunkId, ChunkIdHash>;

/// Counts the ways from the roots to each chunk of data: its uses in all files of all snapshots.
/// It reads each node twice, and needs four bytes a chunk. What cannot be read is left out.
class ChunkUses {
 public:
  ChunkUses(ChunkStore& store, const std::vector<const Root*>& roots, Progress& progress)
      : store_{&store}, progress_{&progress} {
    std::vector<Node> tops;
    for (const Root* root : roots) {
      failure_of([&] { tops.push_back(Node::decode(root->body)); });
    }
    for (const Node& top : tops) count_parents(top);
    for (const Node& top : tops) hand_down(top, 1);
    while (!ready_.empty()) {
      const ChunkId id = ready_.back();
      ready_.pop_back();
      hand_down(read(id), nodes_[id].uses);
    }
  }

  /// The chunks with the most uses, up to a fraction of all by size. Those with equally many are
  /// all taken or all left, and so those with the fewest are never among them.
  [[nodiscard]] ChunkIds most_shared(double fraction) const {
    std::map<float, double, std::greater<>> sizes;
    double room = 0;
    for_each_chunk([&](const Summary::Chunk& chunk, float uses) {
      sizes[uses] += chunk.size_bytes;
      room += fraction * chunk.size_bytes;
    });
    float too_few = 0;
    for (const auto& [uses, size_bytes] : sizes) {
      too_few = uses;
      room -= size_bytes;
      if (room < 0) break;
    }
    ChunkIds chosen;
    for_each_chunk([&](const Summary::Chunk& chunk, float uses) {
      if (uses > too_few) chosen.insert(chunk.id);
    });
    return chosen;
  }

 private:
  struct Tally {
    std::size_t parents = 0;  ///< Those that have yet to hand down their uses.
    float uses = 0;
  };

  Node read(const ChunkId& id) {
    progress_->advance();
    Node node;
    failure_of([&] { node = store_->read_node(id); });
    return node;
  }

  void count_parents(const Node& top) {
    for (std::vector<ChunkId> ahead = top.nodes; !ahead.empty();) {
      const ChunkId id = ahead.back();
      ahead.pop_back();
      if (nodes_[id].parents++ != 0) continue;
      const Node node = read(id);
      ahead.insert(ahead.end(), node.nodes.begin(), node.nodes.end());
    }
  }

  void hand_down(const Node& node, float uses) {
    for (const ChunkId& child : node.nodes) {
      Tally& tally = nodes_[child];
      tally.uses += uses;
      if (--tally.parents == 0) ready_.push_back(child);
    }
    for (const ChunkId& id : node.data) {
      // Of several copies it must always be the same one that is counted.
      const std::vector<Place> copies = store_->index().find_all(id);
      if (copies.empty()) continue;
      std::vector<float>& slots = uses_[copies.front().arena->id];
      slots.resize(copies.front().summary->chunks().size());
      slots[copies.front().slot] += uses;
    }
  }

  template <class Visit>
  void for_each_chunk(Visit visit) const {
    for (const auto& [arena, slots] : uses_) {
      const auto summary = store_->index().summary(arena);
      for (std::size_t slot = 0; summary && slot < slots.size(); ++slot) {
        if (slots[slot] != 0) visit(summary->chunks()[slot], slots[slot]);
      }
    }
  }

  ChunkStore* store_;
  Progress* progress_;
  std::unordered_map<ChunkId, Tally, ChunkIdHash> nodes_;
  std::vector<ChunkId> ready_;
  std::map<ArenaId, std::vector<float>> uses_;
};

}  // namespace shardwell::detail
