#pragma once

// The receiving side of a transfer in which only new chunks are sent: saying which chunks are
// missing, and putting content together from stored and supplied ones.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "shardwell/dedup/detail/stream_put.hpp"

namespace shardwell::detail {

/// Returns those of `ids` that a writer would have to store, once each and in their order. A chunk
/// whose only copy is not safe to reuse is among them.
inline std::vector<ChunkId> missing_chunks(Contents& contents, std::span<const ChunkId> ids) {
  contents.catch_up();
  ChunkStore& store = contents.store();
  const auto sink = store.arenas().open_sink({.allow_unprotected = true});
  const ArenaFilter may_reuse = [&](const ArenaFacts& arena) { return sink->may_reuse(arena); };
  // If an arena fails its confirmation, another round looks for other copies of its chunks.
  for (std::set<ArenaId> confirmed;;) {
    std::unordered_set<ChunkId, ChunkIdHash> seen;
    std::vector<ChunkId> missing;
    std::map<ArenaId, const ArenaFacts*> used;
    for (const ChunkId& id : ids) {
      const auto copy = store.index().find_complete(id, may_reuse);
      if (!copy && seen.insert(id).second) missing.push_back(id);
      if (!copy) continue;
      used[copy->place.arena->id] = copy->place.arena;
      for (const ChunkLocation& base : copy->bases) used[base.arena->id] = base.arena;
    }
    std::set<ArenaId> more;
    for (const auto& [arena, facts] : used) {
      if (confirmed.insert(arena).second) more.insert(arena);
    }
    sink->confirm(more);
    if (std::ranges::all_of(more, [&](const ArenaId& arena) { return may_reuse(*used[arena]); }))
      return missing;
  }
}

/// Reads those of the first few `ids` that are stored, in bounded memory. The result has an item
/// for each of those ids, which is empty if the chunk is absent or unreadable.
inline std::vector<std::optional<Buffer>> read_stored(ChunkStore& store,
                                                      std::span<const ChunkId> ids) {
  std::vector<ChunkId> stored;
  std::vector<std::size_t> places;
  std::size_t count = 0;
  for (std::size_t size_bytes = 0;
       count < std::min(ids.size(), ChunkBatch::kFullChunks) && size_bytes < ChunkBatch::kFullBytes;
       ++count) {
    const auto copy = store.index().find_complete(ids[count], any_arena);
    if (!copy) continue;
    stored.push_back(ids[count]);
    places.push_back(count);
    size_bytes += copy->place.chunk().size_bytes;
  }
  std::vector<std::optional<Buffer>> chunks(count);
  store.read_many(stored,
                  [&](std::size_t i, Block bytes) { chunks[places[i]] = to_buffer(bytes); });
  return chunks;
}

/// Puts the content that consists of the chunks `ids`, and returns its name. The stored chunks are
/// read, since the name is the hash of all the bytes. So the put is as safe as any other, whatever
/// gc does meanwhile and whatever the sender claims.
inline ChunkId put_chunks(Contents& contents, std::span<const ChunkId> ids,
                          const std::function<Buffer(const ChunkId&)>& supply,
                          const std::optional<ChunkId>& name, Progress& progress) {
  contents.catch_up();
  const ChunkPolicy& policy = contents.store().policy();
  // An Ingest has room for no larger chunk.
  const Chunker chunker = policy.chunker(contents.store().arenas().format().chunker);
  const std::size_t max_bytes = std::max(std::size_t{1} << 20U, chunker.max_bytes());
  // The lengths of an encrypted store's chunks must depend on its key, so it cuts the content anew.
  StreamPut put{contents,
                policy.is_sealed() ? StreamPut::Cuts::kByChunker : StreamPut::Cuts::kAtEachPart,
                progress};
  while (!ids.empty()) {
    for (std::optional<Buffer>& chunk : read_stored(contents.store(), ids)) {
      const ChunkId& id = ids.front();
      if (!chunk) {
        chunk = supply(id);
        if (ChunkId{sha256(*chunk)} != id && policy.name(*chunk) != id) {
          throw InvalidArgument{"the bytes that were given for chunk " + id.hex() +
                                " have another hash. Nothing was kept"};
        }
      }
      if (chunk->size() > max_bytes) {
        throw InvalidArgument{"chunk " + id.hex() + " has " + std::to_string(chunk->size()) +
                              " bytes, and this store takes at most " + std::to_string(max_bytes)};
      }
      put.add(*chunk);
      chunk.reset();
      ids = ids.subspan(1);
    }
  }
  return put.finish(name);
}

}  // namespace shardwell::detail
