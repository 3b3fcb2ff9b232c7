#pragma once

// Storing chunks: skipping duplicates, and sending the rest on to be compressed and packed.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/arena_packer.hpp"
#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/dedup/detail/delta_encoder.hpp"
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
  /// Protect data chunks with the store's strong code, as nodes always are. They are then stored
  /// whole, since a delta is no safer than its bases.
  bool strong = false;
  /// If set, only the stored chunks that it accepts become bases. Several threads call it.
  std::function<bool(const ChunkLocation&)> accepts_base{};
};

/// How a chunk may be stored.
enum class Form : std::uint8_t {
  kAny,
  kBase,   ///< Whole, and so that deltas can depend on it.
  kDelta,  ///< As a delta if it can be, even in a store that makes no new ones.
};

/// How much a ChunkWriter has stored.
struct WriterTotals {
  std::uint64_t new_bytes = 0;     ///< The size of the new chunks, before compression.
  std::uint64_t device_bytes = 0;  ///< The space that the new arenas take, with redundancy.
};

/// Stores chunks. It skips duplicates, turns what resembles stored data into deltas, compresses in
/// groups, and packs the groups into arenas. Call it from one thread; it compresses and writes on
/// threads of its own. Chunks are durable only after `flush`. Once a method has thrown, the writer
/// must be discarded.
class ChunkWriter {
 public:
  /// The caller keeps `store` alive. Throws as `require_safe_to_write` does.
  ChunkWriter(ChunkStore& store, WriterOptions options)
      : store_{&store},
        options_{std::move(options)},
        sink_{store.arenas().open_sink({options_.allow_unprotected, options_.reserve})},
        workers_{options_.threads} {
    require_safe_to_write();
    store.index().read_ahead(1);  // The other threads have work of their own.
    if (format_.deltas) store.index().open_sketches();
  }

  [[nodiscard]] ChunkStore& store() const noexcept { return *store_; }
  /// How this writer stores chunks, which is as the store's settings were when it was made.
  [[nodiscard]] const ChunkFormat& format() const noexcept { return format_; }
  [[nodiscard]] Workers& workers() noexcept { return workers_; }
  [[nodiscard]] const WriterTotals& totals() const noexcept { return totals_; }

  /// The arenas that this writer's chunks and their bases are in, whether written or reused.
  [[nodiscard]] const std::set<ArenaId>& relied_on() const noexcept { return relied_on_; }

  /// Adds an arena to `relied_on`, for a caller that reuses chunks there without looking each up.
  void rely_on(const ArenaId& arena) { relied_on_.insert(arena); }

  /// Whether the chunk was added to this writer, or is with any bases in arenas that are safe to
  /// reuse. Such an arena joins `relied_on`. If `flush` later finds it damaged, `recheck` returns
  /// false, and the caller may have to supply the chunk after all.
  bool holds(const ChunkId& id) {
    if (pending_.contains(id)) return true;
    const auto copy = store_->index().find_complete(id, may_reuse_);
    if (!copy) return false;
    note_reuse(*copy->place.arena);
    for (const ChunkLocation& base : copy->bases) note_reuse(*base.arena);
    return true;
  }

  /// Stores a chunk unless it is a duplicate, and returns whether it did. `id` must be the policy's
  /// name for `bytes`. If the chunk is new, `similar` may be asked for chunks that it resembles.
  /// If `owner` holds `bytes`, the writer may keep it for a while instead of copying them.
  bool add(ChunkKind kind, const ChunkId& id, Block bytes,
           const std::function<std::vector<ChunkId>()>& similar = {},
           const std::shared_ptr<const Buffer>& owner = {}) {
    offered_bytes_ += bytes.size();
    bool has_bad_copy = false;
    if (options_.compare_by_value ? holds_value(id, bytes, has_bad_copy)
                                  : holds_name(kind, id, bytes.size(), has_bad_copy)) {
      return false;
    }
    // Deltas may depend on the copy that was not good enough, and only a whole chunk heals them.
    if (format_.deltas && has_bad_copy) {
      add_again(kind, id, bytes, Form::kBase);
    } else {
      add_again(kind, id, bytes, Form::kAny,
                format_.deltas && similar ? similar() : std::vector<ChunkId>{}, owner);
    }
    return true;
  }

  /// Stores a chunk even if some arena has it already.
  void add_again(ChunkKind kind, const ChunkId& id, Block bytes, Form form = Form::kAny,
                 std::vector<ChunkId> similar = {},
                 const std::shared_ptr<const Buffer>& owner = {}) {
    const auto [pending, is_new] = pending_.try_emplace(id);
    if (!is_new && (form != Form::kBase || pending->second.form == Form::kBase)) return;
    pending->second = {form, options_.compare_by_value ? to_buffer(bytes) : Buffer{}};
    totals_.new_bytes += bytes.size();
    if (kind == ChunkKind::kNode) return add_whole(nodes_, kNodeGroupBytes, id, bytes);
    if (!format_.deltas && form == Form::kAny) return add_whole(data_, kDataGroupBytes, id, bytes);
    if (!batch_.has_room(bytes.size()) || batch_.chunks().size() == kGroupChunks) close_batch();
    // A delta that finds no base would grow many times over, which is worth more reads.
    if (form == Form::kDelta) offered_bytes_ += 16 * bytes.size();
    batch_.add({id, bytes, form != Form::kBase && !options_.strong, std::move(similar)}, owner);
  }

  /// Waits until the chunks that were added so far can be the bases of later ones. That ends their
  /// group, so it does nothing if less than `least_bytes` have been added since it last did so.
  void settle(std::uint64_t least_bytes = 0) {
    if (totals_.new_bytes - settled_bytes_ < least_bytes) return;
    settled_bytes_ = totals_.new_bytes;
    close_batch();
    encoding_.drain();
    close(wholes_);
    packer_.settle();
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
    settle();
    for (NewGroup* group : {&data_, &deltas_, &nodes_}) close(*group);
    packer_.flush();
    store_->index().save();
    sink_->finish(workers_, progress);
  }

  /// Whether every arena in `relied_on` is still safe to reuse, as of the last refresh. If not,
  /// this empties `relied_on`, and the caller must offer all its chunks again.
  bool recheck() {
    require_safe_to_write();
    sink_->confirm(relied_on_);
    const bool intact = std::ranges::all_of(relied_on_, [&](const ArenaId& arena) {
      const auto facts = store_->index().facts(arena);
      return facts && sink_->may_reuse(*facts);
    });
    if (!intact) relied_on_.clear();
    return intact;
  }

  /// Throws if, as of the last refresh, new data would be less safe than the options allow.
  void require_safe_to_write() const { sink_->require_safe_to_write(); }

 private:
  static constexpr std::size_t kDataGroupBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kNodeGroupBytes = std::size_t{256} << 10U;
  // Deltas are compressed already, and a restore keeps a group of each version in its cache.
  static constexpr std::size_t kDeltaGroupBytes = std::size_t{64} << 10U;
  static constexpr std::size_t kGroupChunks = 8192;
  /// A group of deltas stands for at most this much data.
  static constexpr std::size_t kGroupContentBytes = std::size_t{8} << 20U;

  struct Pending {
    Form form = Form::kAny;
    Buffer bytes{};  ///< Only when comparing by value.
  };

  void note_reuse(const ArenaFacts& arena) {
    sink_->note_reuse(arena);
    relied_on_.insert(arena.id);
  }

  void rely_on(const ChunkCopy& copy) {
    relied_on_.insert(copy.place.arena->id);
    for (const ChunkLocation& base : copy.bases) relied_on_.insert(base.arena->id);
  }

  /// Like `holds`, for a chunk whose bytes the caller has. The sink may check the arenas first,
  /// since the chunk can still be stored again if one proves damaged.
  bool holds_name(ChunkKind kind, const ChunkId& id, std::size_t size_bytes, bool& has_bad_copy) {
    if (pending_.contains(id)) return true;
    const ArenaFilter may_reuse = [this, &has_bad_copy](const ArenaFacts& arena) {
      has_bad_copy = true;
      return sink_->may_reuse(arena);
    };
    const auto is_checked_now = [&](const ChunkLocation& base) {
      return sink_->check_before_reuse(*base.arena, kind, 0);
    };
    while (const auto copy = store_->index().find_complete(id, may_reuse)) {
      if (sink_->check_before_reuse(*copy->place.arena, kind, size_bytes) ||
          std::ranges::any_of(copy->bases, is_checked_now)) {
        continue;
      }
      rely_on(*copy);
      return true;
    }
    return false;
  }

  /// Like `holds_name`, but reads the stored copy and compares it. Throws on a hash collision.
  bool holds_value(const ChunkId& id, Block bytes, bool& has_bad_copy) {
    const auto compare = [&](Block held) {
      if (as_text(held) != as_text(bytes)) {
        throw Error{"two different chunks have the name " + id.hex() +
                    ", so this cannot be stored"};
      }
    };
    if (const auto found = pending_.find(id); found != pending_.end()) {
      compare(found->second.bytes);
      return true;
    }
    for (const ChunkLocation& location : store_->index().find_all(id)) {
      has_bad_copy = true;
      const auto view = store_->try_read(location);
      if (!view) continue;
      compare(view->bytes);
      if (!sink_->may_reuse(*location.arena)) continue;
      if (const auto copy = store_->index().with_bases(location, may_reuse_)) {
        rely_on(*copy);
        return true;
      }
    }
    return false;
  }

  static bool fits(const NewGroup& group, std::size_t size_bytes, std::size_t group_bytes) {
    return group.count() == 0 ||
           (group.bytes.size() + size_bytes <= group_bytes && group.count() < kGroupChunks &&
            group.contents.raw_bytes() < kGroupContentBytes);
  }

  void close(NewGroup& group) {
    packer_.add(std::exchange(group, NewGroup{group.contents.kind()}));
  }

  /// Makes `group` take another `size_bytes`, by closing it if it must.
  void make_room(NewGroup& group, std::size_t size_bytes, std::size_t group_bytes) {
    if (!fits(group, size_bytes, group_bytes)) close(group);
    group.bytes.reserve(std::max(group_bytes, size_bytes) + kRoomToSealBytes);
  }

  void add_whole(NewGroup& group, std::size_t group_bytes, const ChunkId& id, Block bytes) {
    make_room(group, bytes.size(), group_bytes);
    group.contents.add_chunk(id, bytes.size());
    append(group.bytes, bytes);
  }

  void close_batch() {
    if (batch_.chunks().empty()) return;
    // Reading bases may take about as long as it took to read and hash the data.
    const std::size_t reads = 6 + 2 * (std::exchange(offered_bytes_, 0) / kDataGroupBytes);
    encoding_.submit(
        [this, reads, batch = std::exchange(batch_, DeltaBatch{kDataGroupBytes})]() mutable {
          const DeltaBatch own = std::move(batch);  // The job lives on until its result is taken.
          return DeltaEncoder{base_sources_, format_.compression}.run(own, reads);
        });
  }

  /// Gathers the results of several batches into groups of a useful size.
  void regroup(EncodedBatch batch) {
    for (const ArenaFacts* arena : batch.base_arenas) note_reuse(*arena);
    const auto move_all = [this](const NewGroup& from, NewGroup& to, std::size_t group_bytes) {
      for (std::size_t slot = 0; slot < from.count(); ++slot) {
        make_room(to, from.at(slot).size(), group_bytes);
        to.add_like(from, slot);
      }
    };
    move_all(batch.deltas, deltas_, kDeltaGroupBytes);
    if (4 * batch.wholes.bytes.size() >= 3 * kDataGroupBytes) {
      packer_.add(std::move(batch.wholes));
    } else {
      move_all(batch.wholes, wholes_, kDataGroupBytes);
    }
  }

  void record(const NewArena& arena) {
    for (const Summary::Chunk& chunk : arena.summary.chunks()) pending_.erase(chunk.id);
    relied_on_.insert(arena.id);
    sink_->note_written(arena.id);
    totals_.device_bytes += arena.written.device_bytes;
    require_safe_to_write();
  }

  ChunkStore* store_;
  WriterOptions options_;
  ChunkFormat format_ = store_->arenas().format();
  std::unique_ptr<ArenaSink> sink_;
  ArenaFilter may_reuse_ = [this](const ArenaFacts& arena) { return sink_->may_reuse(arena); };
  WriterTotals totals_;
  std::set<ArenaId> relied_on_;
  std::unordered_map<ChunkId, Pending, ChunkIdHash> pending_;  // Added, and not yet in the index.
  std::uint64_t offered_bytes_ = 0;  // Since the last batch, duplicates included.
  std::uint64_t settled_bytes_ = 0;  // The new bytes at the last `settle`.

  // The groups that are being filled.
  NewGroup nodes_{ChunkKind::kNode};
  NewGroup data_;  // In a store that has no deltas. Otherwise data goes by way of `batch_`.
  DeltaBatch batch_{kDataGroupBytes};
  NewGroup wholes_;
  NewGroup deltas_;

  Workers workers_;
  ArenaPacker packer_{*store_,
                      *sink_,
                      workers_,
                      // Comparing by value keeps a copy of each chunk until its arena is written.
                      {format_.compression, options_.strong, options_.compare_by_value},
                      [this](const NewArena& arena) { record(arena); }};
  BaseSources base_sources_{store_, &packer_.unwritten(), may_reuse_, options_.accepts_base};
  Stage<EncodedBatch> encoding_{workers_, 2 * workers_.count(),
                                [this](EncodedBatch batch) { regroup(std::move(batch)); }};
};

}  // namespace shardwell::detail
