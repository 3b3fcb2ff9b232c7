#pragma once

// Storing chunks: deduplication, compression and packing into arenas.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/os/detail/memory.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// The settings of a ChunkWriter.
struct WriterOptions {
  std::size_t threads = 1;
  /// Read back each duplicate and compare its bytes, rather than trust its name.
  bool compare_by_value = false;
  /// Go on even if missing devices leave new data with no redundancy.
  bool allow_unprotected = false;
  Reserve reserve = Reserve::kKeep;
  /// Protect data chunks with the store's strong code, as nodes always are.
  bool strong = false;
};

/// How much a ChunkWriter has stored.
struct WriterTotals {
  std::uint64_t new_bytes = 0;     ///< The size of the new chunks, before compression.
  std::uint64_t device_bytes = 0;  ///< The space that the new arenas take, with redundancy.
};

/// Stores chunks. It skips duplicates, compresses the rest in groups, and packs the groups into
/// arenas. Call it from one thread; it compresses and writes on threads of its own. Chunks are
/// durable only after `flush`. Once a method has thrown, the writer must be discarded.
class ChunkWriter {
 public:
  /// The caller keeps `store` alive. Throws as `require_safe_to_write` does.
  ChunkWriter(ChunkStore& store, const WriterOptions& options)
      : store_{&store},
        options_{options},
        sink_{store.arenas().open_sink({options.allow_unprotected, options.reserve})},
        workers_{options.threads},
        io_workers_{std::min(options.threads, kArenasInFlight)} {
    require_safe_to_write();
  }

  [[nodiscard]] ChunkStore& store() const noexcept { return *store_; }
  [[nodiscard]] Workers& workers() noexcept { return workers_; }
  [[nodiscard]] const WriterTotals& totals() const noexcept { return totals_; }

  /// The arenas that this writer's chunks are in: those that it wrote, and those that it reused.
  [[nodiscard]] const std::set<ArenaId>& relied_on() const noexcept { return relied_on_; }

  /// Adds an arena to `relied_on`, for a caller that reuses chunks there without looking each up.
  void rely_on(const ArenaId& arena) { relied_on_.insert(arena); }

  /// Whether the chunk was added to this writer, or is in an arena that is safe to reuse. Such an
  /// arena joins `relied_on`. If `flush` later finds it damaged, `recheck` returns false, and the
  /// caller may have to supply the chunk after all.
  bool holds(const ChunkId& id) {
    if (pending_.contains(id)) return true;
    const auto location = store_->index().find(id, may_reuse_);
    if (!location) return false;
    sink_->note_reuse(*location->arena);
    relied_on_.insert(location->arena->id);
    return true;
  }

  /// Stores a chunk unless it is a duplicate. `id` must be the policy's name for `bytes`.
  void add(ChunkKind kind, const ChunkId& id, Block bytes) {
    if (!(options_.compare_by_value ? holds_value(id, bytes) : holds_name(kind, id, bytes.size())))
      add_again(kind, id, bytes);
  }

  /// Stores a chunk even if some arena has it already.
  void add_again(ChunkKind kind, const ChunkId& id, Block bytes) {
    if (pending_.contains(id)) return;
    const std::size_t group_bytes = kind == ChunkKind::kData ? kDataGroupBytes : kNodeGroupBytes;
    Group& group = lane(kind).group;
    if (group.bytes.empty()) group.bytes.reserve(group_bytes + bytes.size());
    if (!group.chunks.empty() &&
        (group.bytes.size() + bytes.size() > group_bytes || group.chunks.size() == kGroupChunks)) {
      close_group(kind);
      group.bytes.reserve(group_bytes + kRoomToSealBytes);
    }
    append(group.bytes, bytes);
    group.chunks.emplace_back(id, bytes.size());
    pending_.emplace(id, options_.compare_by_value ? to_buffer(bytes) : Buffer{});
    totals_.new_bytes += bytes.size();
  }

  /// Stores a node unless it is a duplicate, and returns its name.
  ChunkId add_node(const Node& node) {
    const Buffer bytes = node.encode();
    const ChunkId id = store_->policy().name(bytes);
    add(ChunkKind::kNode, id, bytes);
    return id;
  }

  /// Makes everything that was added durable, and checks some of the arenas that were reused.
  void flush(Progress& progress = no_progress()) {
    for (const ChunkKind kind : kKinds) close_group(kind);
    compressing_.drain();
    for (const ChunkKind kind : kKinds) close_arena(kind);
    writing_.drain();
    store_->index().save();
    sink_->finish(workers_, progress);
  }

  /// Whether every arena in `relied_on` is still safe to reuse, as of the last refresh. If not,
  /// this empties `relied_on`, and the caller must offer all its chunks again.
  bool recheck() {
    require_safe_to_write();
    const bool intact = std::ranges::all_of(relied_on_, [&](const ArenaId& arena) {
      const ArenaFacts* facts = store_->index().facts(arena);
      return facts != nullptr && sink_->may_reuse(*facts);
    });
    if (!intact) relied_on_.clear();
    return intact;
  }

  /// Throws if, as of the last refresh, new data would be less safe than the options allow.
  void require_safe_to_write() const { sink_->require_safe_to_write(); }

 private:
  static constexpr std::array kKinds{ChunkKind::kData, ChunkKind::kNode};
  static constexpr std::size_t kDataGroupBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kNodeGroupBytes = std::size_t{256} << 10U;
  static constexpr std::size_t kRoomToSealBytes = 64;
  static constexpr std::size_t kGroupChunks = 8192;
  static constexpr std::size_t kArenaBytes = std::size_t{16} << 20U;
  static constexpr std::size_t kArenaChunks = 32768;
  static constexpr std::size_t kArenasInFlight = 2;

  struct Group {
    ChunkKind kind = ChunkKind::kData;
    bool compressed = false;
    Buffer bytes;
    std::vector<std::pair<ChunkId, std::size_t>> chunks;
  };

  struct Arena {
    Summary summary;
    Buffer bytes;
    ArenaId id;
    ArenaSink::Written written{};
  };

  /// The group and the arena that are being filled with one kind of chunk.
  struct Lane {
    Group group;
    std::optional<Arena> arena;
  };

  Lane& lane(ChunkKind kind) { return lanes_[static_cast<std::size_t>(kind)]; }

  /// Like `holds`, for a chunk whose bytes the caller has. The sink may check the arena first,
  /// since the chunk can still be stored again if the arena proves damaged.
  bool holds_name(ChunkKind kind, const ChunkId& id, std::size_t size_bytes) {
    if (pending_.contains(id)) return true;
    while (const auto location = store_->index().find(id, may_reuse_)) {
      if (!sink_->check_before_reuse(*location->arena, kind, size_bytes)) {
        relied_on_.insert(location->arena->id);
        return true;
      }
    }
    return false;
  }

  /// Like `holds_name`, but reads the stored copy and compares it. Throws on a hash collision.
  bool holds_value(const ChunkId& id, Block bytes) {
    const auto compare = [&](Block held) {
      if (as_text(held) != as_text(bytes)) {
        throw Error{"two different chunks have the name " + id.hex() +
                    ", so this cannot be stored"};
      }
    };
    if (const auto found = pending_.find(id); found != pending_.end()) {
      compare(found->second);
      return true;
    }
    for (const ChunkLocation& location : store_->index().find_all(id)) {
      const auto view = store_->try_read(location);
      if (!view) continue;
      compare(view->bytes);
      if (!sink_->may_reuse(*location.arena)) continue;
      relied_on_.insert(location.arena->id);
      return true;
    }
    return false;
  }

  void close_group(ChunkKind kind) {
    Group group = std::exchange(lane(kind).group, {});
    if (group.chunks.empty()) return;
    group.kind = kind;
    compressing_.submit([this, group = std::move(group)]() mutable {
      std::optional<Buffer> frame = compress(group.bytes);
      group.compressed = frame.has_value();
      group.bytes =
          store_->policy().seal(std::move(frame ? *frame : group.bytes),
                                {AssociatedData::Kind::kGroup, group.chunks.front().first.bytes});
      return std::move(group);
    });
  }

  void place_group(const Group& group) {
    std::optional<Arena>& arena = lane(group.kind).arena;
    if (!arena) {
      arena = Arena{Summary{group.kind}, large_buffer(kArenaBytes + 3 * kDataGroupBytes), {}};
      arena->bytes.clear();
    }
    append(arena->bytes, group.bytes);
    arena->summary.add_group(group.bytes.size(), group.compressed);
    for (const auto& [id, size_bytes] : group.chunks) arena->summary.add_chunk(id, size_bytes);
    // Comparing by value keeps a copy of each chunk until its arena is written.
    const std::uint64_t filled =
        options_.compare_by_value ? arena->summary.raw_bytes() : arena->bytes.size();
    if (filled >= kArenaBytes || arena->summary.chunks().size() >= kArenaChunks) {
      close_arena(group.kind);
    }
  }

  void close_arena(ChunkKind kind) {
    std::optional<Arena> open = std::exchange(lane(kind).arena, {});
    if (!open) return;
    writing_.submit([this, arena = std::move(*open)]() mutable {
      arena.id = new_arena_id();
      append_summary(arena.bytes, arena.id, arena.summary, store_->policy());
      const Buffer bytes = std::move(arena.bytes);
      const bool strong = options_.strong || arena.summary.kind() == ChunkKind::kNode;
      arena.written = sink_->write(arena.id, bytes, strong);
      return std::move(arena);
    });
  }

  void record_arena(const Arena& arena) {
    store_->index().add(arena.id, arena.written.code, arena.summary);
    for (const Summary::Chunk& chunk : arena.summary.chunks()) pending_.erase(chunk.id);
    relied_on_.insert(arena.id);
    sink_->note_written(arena.id);
    totals_.device_bytes += arena.written.device_bytes;
    require_safe_to_write();
  }

  ChunkStore* store_;
  WriterOptions options_;
  std::unique_ptr<ArenaSink> sink_;
  ArenaFilter may_reuse_ = [this](const ArenaFacts& arena) { return sink_->may_reuse(arena); };
  WriterTotals totals_;
  std::set<ArenaId> relied_on_;
  std::unordered_map<ChunkId, Buffer, ChunkIdHash> pending_;  // Added, and not yet in the index.
  std::array<Lane, 2> lanes_;
  Workers workers_;
  Workers io_workers_;  // Separate from `workers_`, because these mostly wait for devices.
  Stage<Arena> writing_{io_workers_, kArenasInFlight,
                        [this](const Arena& arena) { record_arena(arena); }};
  Stage<Group> compressing_{workers_, 2 * workers_.count(),
                            [this](const Group& group) { place_group(group); }};
};

}  // namespace shardwell::detail
