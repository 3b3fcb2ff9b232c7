#pragma once

// A piece is the unit of a deployment: one stored group of chunks, still compressed, with the place
// on the disk of each chunk. Pieces are independent, so they can be installed in parallel and in
// any order.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/image/detail/deploy_targets.hpp"

namespace shardwell::detail {

/// A chunk, its place on the disk, and the targets that need it there.
struct DeployChunk {
  DiskRange range;
  ChunkId id;
  TargetSet targets;
  std::size_t start = 0;  ///< The chunk's offset in its uncompressed group, or in its batch.
};

class DeployPiece {
 public:
  /// Receives verified bytes, with their offset on the disk and the targets to write them to.
  using Write = std::function<void(std::uint64_t, Block, const TargetSet&)>;

  /// Makes one piece for each group, sorted by first offset on the disk. A delta goes with the
  /// group of its main base. The chunks that the index does not locate share a piece that has no
  /// group.
  static std::vector<DeployPiece> plan(ChunkStore& store, const std::vector<DeployChunk>& chunks) {
    std::map<GroupKey, DeployPiece> by_group;
    DeployPiece unindexed;
    for (const DeployChunk& chunk : chunks) {
      const auto copy = store.index().find_complete(chunk.id, any_arena);
      const ChunkLocation* const place = copy ? &copy->place : nullptr;
      if (place == nullptr || place->chunk().size_bytes != chunk.range.size_bytes) {
        unindexed.chunks_.push_back(chunk);
        continue;
      }
      DeployPiece& piece = by_group[group_of(copy->main())];
      piece.arena_ = copy->main().arena->id;
      piece.group_ = copy->main().group();
      piece.has_deltas_ = piece.has_deltas_ || place->is_delta();
      piece.chunks_.emplace_back(chunk).start = place->chunk().offset;
    }
    std::vector<DeployPiece> pieces = take_values(by_group);
    if (!unindexed.chunks_.empty()) pieces.push_back(std::move(unindexed));
    std::ranges::sort(pieces, {}, &DeployPiece::first_offset);
    return pieces;
  }

  [[nodiscard]] std::uint64_t first_offset() const { return chunks_.front().range.offset; }
  [[nodiscard]] std::size_t stored_bytes() const noexcept {
    return has_deltas_ ? group_.stored_bytes : stored_.size();
  }

  /// Reads the group's stored bytes, without unpacking them. A failure is not thrown: `install`
  /// then looks for the chunks elsewhere. A piece with deltas needs several groups, so `install`
  /// reads them through the store's cache.
  void fetch(ArenaStore& arenas) {
    if (has_deltas_) return;
    stored_.resize(group_.stored_bytes);
    const auto read = [&] { ArenaReader{arenas, arena_}.read(group_.offset, stored_); };
    if (!stored_.empty() && !best_effort(read)) stored_.clear();
  }

  /// Verifies each chunk against its id, and writes it. A chunk that is missing from the group or
  /// damaged is looked for in the rest of the store. Returns the ranges that are lost.
  [[nodiscard]] std::vector<DiskRange> install(ChunkStore& store, const Write& write) const {
    const GroupBytes group = unpack(store);
    const Block raw = group.chunks;
    const std::map<std::size_t, ChunkId> names = names_in(raw, store.policy());
    std::vector<DeployChunk> good;
    std::vector<DeployChunk> others;
    for (const DeployChunk& chunk : chunks_) {
      (!raw.empty() && names.at(chunk.start) == chunk.id ? good : others).push_back(chunk);
    }
    write_runs(good, raw, write);
    return install_from_store(store, others, write);
  }

 private:
  /// Writes `chunks` from `bytes`. Those that adjoin both there and on the disk go in one write.
  static void write_runs(const std::vector<DeployChunk>& chunks, Block bytes, const Write& write) {
    for (auto next = chunks.begin(); next != chunks.end();) {
      DeployChunk run = *next++;
      while (next != chunks.end() && next->range.offset == run.range.end() &&
             next->start == run.start + run.range.size_bytes && next->targets == run.targets) {
        run.range.size_bytes += next++->range.size_bytes;
      }
      write(run.range.offset, bytes.subspan(run.start, run.range.size_bytes), run.targets);
    }
  }

  /// Decrypts and decompresses the group. Returns no bytes if it was not fetched or is damaged.
  [[nodiscard]] GroupBytes unpack(ChunkStore& store) const {
    if (stored_.empty()) return {};
    try {
      Summary::Group alone = group_;
      alone.offset = 0;
      return read_group({store.arenas(), arena_, stored_}, alone, store.policy());
    } catch (const Error&) {
      return {};
    }
  }

  /// The name of what lies in `raw` at each chunk's start. Empty if `raw` is.
  [[nodiscard]] std::map<std::size_t, ChunkId> names_in(Block raw,
                                                        const ChunkPolicy& policy) const {
    std::map<std::size_t, ChunkId> names;
    if (raw.empty()) return names;
    std::vector<std::size_t> starts;
    std::vector<Block> distinct;
    for (const DeployChunk& chunk : chunks_) {
      if (!names.try_emplace(chunk.start).second) continue;
      starts.push_back(chunk.start);
      distinct.push_back(raw.subspan(chunk.start, chunk.range.size_bytes));
    }
    const std::vector<ChunkId> found = policy.names_of(distinct);
    for (std::size_t i = 0; i < starts.size(); ++i) names[starts[i]] = found[i];
    return names;
  }

  /// Reads `wanted` by name, a batch at a time, and writes them. Returns the ranges that are lost.
  static std::vector<DiskRange> install_from_store(ChunkStore& store,
                                                   const std::vector<DeployChunk>& wanted,
                                                   const Write& write) {
    std::vector<DiskRange> lost;
    for (auto next = wanted.begin(); next != wanted.end();) {
      ChunkBatch batch;
      std::vector<DeployChunk> chunks;
      for (; next != wanted.end() && !batch.is_full(); ++next) {
        chunks.emplace_back(*next).start = batch.size_bytes();
        batch.add({Extent::Kind::kData, next->range.size_bytes, next->id});
      }
      batch.fetch(store);
      for (const std::size_t i : batch.lost()) lost.push_back(std::exchange(chunks[i].range, {}));
      std::erase_if(chunks, [](const DeployChunk& chunk) { return chunk.range.size_bytes == 0; });
      write_runs(chunks, batch.all_bytes(), write);
    }
    return lost;
  }

  ArenaId arena_;
  Summary::Group group_;
  bool has_deltas_ = false;
  Buffer stored_;
  std::vector<DeployChunk> chunks_;  // In the order of the disk.
};

}  // namespace shardwell::detail
