#pragma once

// Compressing groups of chunks, and packing them into arenas.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/dedup/detail/new_group.hpp"
#include "shardwell/os/detail/memory.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// An arena that is being filled or written.
struct NewArena {
  Summary summary;
  std::vector<std::shared_ptr<const SealedGroup>> groups{};  ///< Until it is written.
  ArenaId id{};
  ArenaSink::Written written{};
};

/// Call it from one thread. It compresses and writes on others.
class ArenaPacker {
 public:
  struct Options {
    int compression = 0;
    bool strong = false;  ///< For data. Nodes always get the strong code.
    /// Whether an arena is full by the size of its chunks, and not by the space that they take.
    bool counts_raw_bytes = false;
  };

  /// `on_written` is called, on the calling thread, for each arena that is durable and indexed. The
  /// caller keeps the first three arguments alive.
  ArenaPacker(ChunkStore& store, ArenaSink& sink, Workers& workers, const Options& options,
              std::function<void(const NewArena&)> on_written)
      : store_{&store},
        sink_{&sink},
        options_{options},
        on_written_{std::move(on_written)},
        io_workers_{std::min(workers.count(), kArenasInFlight)},
        compressing_{workers, 2 * workers.count(),
                     [this](const std::shared_ptr<const SealedGroup>& group) { place(group); }} {}

  [[nodiscard]] UnwrittenBases& unwritten() noexcept { return unwritten_; }

  void add(NewGroup group) {
    if (group.count() == 0) return;
    compressing_.submit(
        [this, group = std::move(group)]() mutable { return seal(std::move(group)); });
  }

  /// Waits until every group is in an arena, from where it can be read as a base.
  void settle() { compressing_.drain(); }

  /// Writes all that was added.
  void flush() {
    compressing_.drain();
    for (const ChunkKind kind : {ChunkKind::kData, ChunkKind::kNode}) close(kind);
    writing_.drain();
  }

 private:
  static constexpr std::size_t kArenaBytes = std::size_t{16} << 20U;
  static constexpr std::size_t kArenaChunks = 32768;
  static constexpr std::size_t kArenasInFlight = 2;

  /// Whether a part of the group may occur twice in it, as far as its sketches show.
  static bool may_repeat(const Summary& contents) {
    std::vector<std::uint64_t> features;
    for (std::size_t slot = 0; slot < contents.chunks().size(); ++slot) {
      const Sketch sketch = contents.sketch(slot);
      features.insert(features.end(), sketch.features.begin(), sketch.features.end());
    }
    std::ranges::sort(features);
    return std::ranges::adjacent_find(features) != features.end();
  }

  [[nodiscard]] std::optional<Buffer> compressed(const NewGroup& group) const {
    if (options_.compression == 0 || !looks_random(group.bytes)) {
      return compress(group.bytes, options_.compression);
    }
    // A low level finds long repeats as well as any.
    return may_repeat(group.contents) ? compress(group.bytes, std::min(options_.compression, 3))
                                      : std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<const SealedGroup> seal(NewGroup group) const {
    const Summary& contents = group.contents;
    const auto checksum = contents.has_deltas() ? std::optional{xxh3(group.bytes)} : std::nullopt;
    const std::optional<Buffer> frame = compressed(group);
    // A frame is copied, since its buffer is as large as the group.
    Buffer bytes =
        store_->policy().seal(frame ? to_buffer(*frame) : std::move(group.bytes),
                              {AssociatedData::Kind::kGroup, contents.chunks().front().id.bytes});
    Summary summary{contents.kind()};
    summary.add_group(bytes.size(), frame.has_value(), checksum);
    for (std::size_t slot = 0; slot < group.count(); ++slot) summary.add_like(contents, slot);
    return std::make_shared<const SealedGroup>(
        SealedGroup{{new_arena_id(), {}}, std::move(summary), std::move(bytes)});
  }

  std::optional<NewArena>& open_arena(ChunkKind kind) {
    return open_[static_cast<std::size_t>(kind)];
  }

  void place(const std::shared_ptr<const SealedGroup>& sealed) {
    const Summary& contents = sealed->summary;
    const Summary::Group& group = contents.groups().front();
    std::optional<NewArena>& arena = open_arena(contents.kind());
    if (!arena) arena = NewArena{Summary{contents.kind()}};
    arena->groups.push_back(sealed);
    arena->summary.add_group(group.stored_bytes, group.compressed, group.checksum);
    for (std::size_t slot = 0; slot < group.slots; ++slot) arena->summary.add_like(contents, slot);
    if (contents.has_bases() && !contents.has_deltas()) unwritten_.add(sealed);
    const std::uint64_t filled =
        options_.counts_raw_bytes ? arena->summary.raw_bytes() : arena->summary.stored_bytes();
    if (filled >= kArenaBytes || arena->summary.chunks().size() >= kArenaChunks) {
      close(contents.kind());
    }
  }

  void close(ChunkKind kind) {
    std::optional<NewArena> full = std::exchange(open_arena(kind), {});
    if (!full) return;
    if (kind == ChunkKind::kData) unwritten_.begin_arena();
    writing_.submit([this, arena = std::move(*full)]() mutable {
      arena.id = sink_->new_id();
      Buffer bytes = buffers_.take(arena.summary.stored_bytes());
      bytes.clear();
      for (const auto& group : std::exchange(arena.groups, {})) append(bytes, group->bytes);
      append_summary(bytes, arena.id, arena.summary, store_->policy());
      const bool strong = options_.strong || arena.summary.kind() == ChunkKind::kNode;
      arena.written = sink_->write(arena.id, bytes, strong);
      buffers_.give_back(std::move(bytes));
      return std::move(arena);
    });
  }

  void record(const NewArena& arena) {
    store_->index().add(arena.id, arena.written.code, arena.summary);
    if (arena.summary.kind() == ChunkKind::kData) unwritten_.drop_arena();
    on_written_(arena);
  }

  ChunkStore* store_;
  ArenaSink* sink_;
  Options options_;
  std::function<void(const NewArena&)> on_written_;
  UnwrittenBases unwritten_;
  BufferPool buffers_{kArenaBufferBytes};
  std::array<std::optional<NewArena>, 2> open_;  // By ChunkKind.
  Workers io_workers_;  // Apart from the others, because these mostly wait for devices.
  Stage<NewArena> writing_{io_workers_, kArenasInFlight,
                           [this](const NewArena& arena) { record(arena); }};
  Stage<std::shared_ptr<const SealedGroup>> compressing_;
};

}  // namespace shardwell::detail
