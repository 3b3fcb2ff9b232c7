#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <set>
#include <vector>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// The set of chunks in the arenas that gc is about to delete. It is a Bloom filter of two bytes a
/// chunk, backed by the index. Deleting a base also takes away the deltas that depend on it, so it
/// knows those as well.
class VictimSet {
 public:
  /// The caller keeps `store` and `arenas` alive.
  VictimSet(Pool& pool, ChunkStore& store, const std::set<ArenaId>& arenas)
      : index_{&store.index()},
        arenas_{&arenas},
        filter_{Bloom::lines_for(count_chunks())},
        dependents_{&store.scratch()} {
    const Code code = pool.code(*pool.state());
    bool has_bases = false;
    for (const ArenaId& arena : arenas) {
      if (const auto summary = index_->summary(arena)) {
        has_bases = has_bases || summary->has_bases();
        for (const Summary::Chunk& chunk : summary->chunks()) filter_.add(key_of(chunk.id));
      } else if (margin_of(code, pool.placements().of(arena)).shards >= 0) {
        has_unreadable_summary_ = true;
      }
    }
    if (has_bases) list_dependents(pool, code);
  }

  /// Whether deleting the victims may take away a copy of the chunk at `place`. There are false
  /// positives, but no false negatives for any copy that another process could still read.
  [[nodiscard]] bool may_hold(const ChunkLocation& place) const {
    return has_unreadable_summary_ || filter_.may_hold(key_of(place.chunk().id)) ||
           holds_base_of_another(place);
  }

  /// Whether it certainly does. This misses the chunks of an unreadable summary.
  [[nodiscard]] bool holds(const ChunkLocation& place) const {
    return holds(place.chunk().id) || holds_base_of_another(place);
  }

 private:
  [[nodiscard]] bool holds(const ChunkId& id) const {
    return filter_.may_hold(key_of(id)) &&
           std::ranges::any_of(index_->find_all(id), [&](const ChunkLocation& copy) {
             return arenas_->contains(copy.arena->id);
           });
  }

  /// Whether the chunk has a copy other than `place` that is a delta with a base in a victim.
  [[nodiscard]] bool holds_base_of_another(const ChunkLocation& place) const {
    const ChunkId& id = place.chunk().id;
    if (!std::ranges::binary_search(dependents_, key_of(id))) return false;
    return std::ranges::any_of(index_->find_all(id), [&](const ChunkLocation& copy) {
      return copy != place &&
             std::ranges::any_of(copy.bases(), [&](const ChunkId& base) { return holds(base); });
    });
  }

  void list_dependents(Pool& pool, const Code& code) {
    const auto is_in_filter = [&](const ChunkId& base) { return filter_.may_hold(key_of(base)); };
    const auto state = pool.state();
    for (const auto& [arena, where] : state->arenas()) {
      const auto summary = index_->summary(arena);
      if (!summary && margin_of(code, pool.placements().of(arena)).shards >= 0) {
        has_unreadable_summary_ = true;
      }
      if (!summary || !summary->has_deltas()) continue;
      for (std::size_t slot = 0; slot < summary->chunks().size(); ++slot) {
        if (std::ranges::any_of(summary->bases(slot), is_in_filter)) {
          dependents_.push_back(key_of(summary->chunks()[slot].id));
        }
      }
    }
    std::ranges::sort(dependents_);
  }

  [[nodiscard]] std::uint64_t count_chunks() const {
    std::uint64_t chunks = 0;
    for (const ArenaId& arena : *arenas_) {
      if (const auto facts = index_->facts(arena)) chunks += facts->chunks;
    }
    return chunks;
  }

  Index* index_;
  const std::set<ArenaId>* arenas_;
  Bloom filter_;
  std::pmr::vector<std::uint64_t> dependents_;  // The keys of the deltas that may have a base here.
  // Set if an arena has enough shards to be read and yet its summary was unreadable, so that it may
  // hold any chunk.
  bool has_unreadable_summary_ = false;
};

}  // namespace shardwell::detail
