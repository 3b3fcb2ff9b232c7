#pragma once

#include <algorithm>
#include <cstdint>
#include <set>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// Which chunks are in the arenas that gc is about to delete, in two bytes of memory for each.
class VictimSet {
 public:
  /// `arenas` outlives this.
  VictimSet(Pool& pool, ChunkStore& store, const std::set<ArenaId>& arenas)
      : index_{&store.index()}, arenas_{&arenas}, filter_{Bloom::lines_for(count_chunks())} {
    const Code code = pool.codes().get(pool.state()->config.code);
    for (const ArenaId& arena : arenas) {
      if (const auto summary = index_->summary(arena)) {
        for (const Summary::Chunk& chunk : summary->chunks()) filter_.add(key_of(chunk.id));
      } else if (margin_of(code, pool.placements().of(arena)).shards >= 0) {
        opaque_ = true;
      }
    }
  }

  /// Never wrongly false, for any chunk that another process could be counting on finding there.
  [[nodiscard]] bool may_hold(const ChunkId& id) const {
    return opaque_ || filter_.may_hold(key_of(id));
  }

  /// Never wrongly true.
  [[nodiscard]] bool holds(const ChunkId& id) const {
    return filter_.may_hold(key_of(id)) &&
           std::ranges::any_of(index_->find_all(id), [&](const Place& copy) {
             return arenas_->contains(copy.arena->id);
           });
  }

 private:
  [[nodiscard]] std::uint64_t count_chunks() const {
    std::uint64_t chunks = 0;
    for (const ArenaId& arena : *arenas_) {
      if (const ArenaFacts* facts = index_->facts(arena)) chunks += facts->chunks;
    }
    return chunks;
  }

  Index* index_;
  const std::set<ArenaId>* arenas_;
  Bloom filter_;
  bool opaque_ = false;  // One has shards enough, and yet its summary could not be read.
};

}  // namespace shardwell::detail
