#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/part_cutter.hpp"
#include "shardwell/dedup/detail/previous_version.hpp"
#include "shardwell/dedup/detail/recipe.hpp"
#include "shardwell/os/detail/memory.hpp"

namespace shardwell::detail {

/// Consecutive chunks of a stream, and the policy's name for each.
struct NamedChunks {
  std::span<const Block> bytes;
  std::span<const ChunkId> names;
  std::shared_ptr<const Buffer> owner;  ///< Holds `bytes`.
};

/// Turns streams of bytes into stored chunks and recipes. Call it from one thread.
///
/// The calling thread cuts the bytes into chunks, and worker threads hash them in batches. Then, on
/// the calling thread again and in the original order, the chunks go to the writer and the
/// callbacks run. Many small streams share a batch, and a large one spans many. With `read_parts`
/// the workers also read and cut.
class Ingest {
 public:
  /// The caller keeps `writer` alive.
  explicit Ingest(ChunkWriter& writer)
      : writer_{&writer},
        chunker_{writer.store().policy().chunker(writer.format().chunker)},
        batch_bytes_{kBatchBytes + 2 * chunker_.max_bytes()},
        recipe_{writer} {}

  [[nodiscard]] ChunkWriter& writer() const noexcept { return *writer_; }
  [[nodiscard]] const Chunker& chunker() const noexcept { return chunker_; }

  /// Says, before a stream's first byte, that it is a new version of `content`. Its new chunks are
  /// then compared with those that were in their place.
  void follow(const Extent& content) {
    then([this, content] { previous_ = {writer_->store(), content}; });
  }

  /// Returns a buffer, never empty, for the next bytes of the current stream. Read into it, and
  /// then call `fill`.
  MutableBlock room() {
    if (batch_bytes_ - filled_ < chunker_.max_bytes()) submit();
    return MutableBlock{batch_.bytes}.subspan(filled_);
  }

  /// Appends the first `count` bytes of `room()` to the stream.
  void fill(std::size_t count) {
    filled_ += count;
    cut_while(chunker_.max_bytes());
  }

  /// Appends a copy of `bytes` to the stream.
  void write(Block bytes) {
    while (!bytes.empty()) {
      const MutableBlock to = room();
      const std::size_t count = std::min(to.size(), bytes.size());
      copy_bytes(bytes.first(count), to);
      fill(count);
      bytes = bytes.subspan(count);
    }
  }

  /// Fills a buffer from an offset, and returns the count, which is less only at the stream's end.
  using ReadAt = std::function<std::size_t(std::uint64_t, MutableBlock)>;

  /// Appends up to `size_bytes`, which several workers read and cut at once, and returns how many
  /// there were. A chunk ends before them and after them. Where parts meet, `read` is asked for a
  /// few bytes twice.
  std::uint64_t read_parts(std::uint64_t size_bytes, const ReadAt& read, Progress& progress) {
    cut_while(1);
    drain();
    std::uint64_t done_bytes = 0;
    bool has_ended = false;
    const auto take = [&](Batch batch) {
      std::uint64_t count = 0;
      for (const Step& step : batch.steps) count += step.extent.size;
      has_ended = has_ended || count == 0;
      consume(std::move(batch));
      done_bytes += count;
      progress.advance(count);
    };
    Stage<Batch> reading{writer_->workers(), 2 * writer_->workers().count(), take};
    const std::size_t part_bytes = batch_bytes_ - chunker_.max_bytes();
    PartCutter cutter;
    for (std::uint64_t offset = 0; offset < size_bytes && !has_ended; offset += part_bytes) {
      const std::size_t wanted = std::min<std::uint64_t>(batch_bytes_, size_bytes - offset);
      reading.submit([=, this, &read, batch = new_batch(),
                      given = std::exchange(cutter, cutter.next())]() mutable {
        PartCutter own = std::move(given);  // An exception must destroy it at once.
        const MutableBlock room = MutableBlock{batch.bytes}.first(wanted);
        const Block bytes = room.first(read(offset, room));
        const std::size_t own_bytes = bytes.size() < batch_bytes_ ? bytes.size() : part_bytes;
        const std::vector<std::size_t> cuts = own.cut(chunker_, bytes, own_bytes);
        for (std::size_t i = 1; i < cuts.size(); ++i) {
          batch.steps.push_back(
              {{Extent::Kind::kData, cuts[i] - cuts[i - 1], {}}, cuts[i - 1], {}});
        }
        return named(std::move(batch));
      });
      if (wanted < batch_bytes_) break;
    }
    reading.drain();
    return done_bytes;
  }

  /// Appends chunks that the caller has cut with `chunker()`, and waits until the writer has them.
  void write_named(const NamedChunks& chunks) {
    cut_while(1);
    drain();
    for (std::size_t i = 0; i < chunks.bytes.size(); ++i) {
      add({Extent::Kind::kData, chunks.bytes[i].size(), chunks.names[i]}, chunks.bytes[i],
          chunks.owner);
    }
  }

  /// Appends `bytes`, at most 1 MiB, as exactly one chunk.
  void chunk(Block bytes) {
    cut_while(1);
    if (batch_bytes_ - filled_ < bytes.size()) submit();
    copy_bytes(bytes, MutableBlock{batch_.bytes}.subspan(filled_));
    filled_ += bytes.size();
    push({{Extent::Kind::kData, bytes.size(), {}}, std::exchange(cut_, filled_), {}});
  }

  /// Appends a reference to a chunk that is already stored, without reading it.
  void stored_chunk(const Extent& extent) {
    cut_while(1);
    push({extent, kNoBytes, {}});
  }

  /// Appends zeros that take no space.
  void hole(std::uint64_t size_bytes) {
    if (size_bytes == 0) return;
    cut_while(1);
    push({{Extent::Kind::kHole, size_bytes, {}}, kNoBytes, {}});
  }

  /// Ends the current stream. `take` is called with its recipe once the writer has all its chunks.
  void end(std::function<void(const Extent&)> take) {
    cut_while(1);
    then([this, take = std::move(take)] {
      previous_ = {writer_->store(), {}};
      take(recipe_.finish());
    });
  }

  /// Ends the current stream, waits for it and for all that came before, and returns its recipe.
  Extent end_now() {
    Extent content;
    end([&](const Extent& recipe) { content = recipe; });
    drain();
    return content;
  }

  /// Waits for all batches, and runs every callback that is still queued.
  void drain() {
    if (!batch_.steps.empty()) submit(hashing_.is_idle() ? Where::kHere : Where::kWorkers);
    hashing_.drain();
  }

 private:
  static constexpr std::size_t kBatchBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kBatchSteps = 1024;
  static constexpr std::size_t kNoBytes = SIZE_MAX;

  /// One item of a batch: a chunk whose bytes are at `offset` or, if that is kNoBytes, a stored
  /// chunk, a hole or a callback.
  struct Step {
    Extent extent;
    std::size_t offset = 0;
    std::function<void()> action;
  };

  struct Batch {
    Buffer bytes;
    std::vector<Step> steps;

    [[nodiscard]] Block chunk(const Step& step) const {
      return Block{bytes}.subspan(step.offset, step.extent.size);
    }
  };

  /// Cuts chunks as long as at least `min_bytes` are uncut.
  void cut_while(std::size_t min_bytes) {
    while (filled_ - cut_ >= min_bytes) {
      const std::size_t size = chunker_.cut(Block{batch_.bytes}.subspan(cut_, filled_ - cut_));
      batch_.steps.push_back({{Extent::Kind::kData, size, {}}, cut_, {}});
      cut_ += size;
    }
  }

  /// Runs `action` after the callbacks that were queued before it: at once, if nothing is waiting.
  void then(std::function<void()> action) {
    if (batch_.steps.empty() && hashing_.is_idle()) return action();
    push({{}, kNoBytes, std::move(action)});
  }

  void push(Step step) {
    batch_.steps.push_back(std::move(step));
    if (batch_.steps.size() >= kBatchSteps) submit();
  }

  Batch new_batch() { return {buffers_.take(batch_bytes_), {}}; }

  enum class Where : bool { kWorkers, kHere };

  /// Has the batch's chunks named, and moves the bytes that are not yet cut into a new batch.
  void submit(Where where = Where::kWorkers) {
    Batch full = std::exchange(batch_, new_batch());
    copy_bytes(Block{full.bytes}.subspan(cut_, filled_ - cut_), batch_.bytes);
    filled_ -= std::exchange(cut_, 0);
    if (where == Where::kHere) return consume(named(std::move(full)));
    hashing_.submit([this, full = std::move(full)]() mutable { return named(std::move(full)); });
  }

  [[nodiscard]] Batch named(Batch batch) const {
    std::vector<Block> chunks;
    for (const Step& step : batch.steps) {
      if (step.offset != kNoBytes) chunks.push_back(batch.chunk(step));
    }
    std::vector<ChunkId> names(chunks.size());
    writer_->store().policy().name_many(chunks, names);
    auto name = names.begin();
    for (Step& step : batch.steps) {
      if (step.offset != kNoBytes) step.extent.id = *name++;
    }
    return batch;
  }

  void consume(Batch batch) {
    const auto bytes = buffers_.share(std::move(batch.bytes));
    for (const Step& step : batch.steps) {
      if (step.action) {
        step.action();
      } else if (step.offset == kNoBytes) {
        add(step.extent, std::nullopt, nullptr);
      } else {
        add(step.extent, Block{*bytes}.subspan(step.offset, step.extent.size), bytes);
      }
    }
  }

  /// Adds a part to the recipe, and gives its bytes, if any, to the writer.
  void add(const Extent& part, std::optional<Block> bytes,
           const std::shared_ptr<const Buffer>& owner) {
    const auto similar = [&] { return previous_.replaced_by(part.size); };
    const bool is_new = bytes && writer_->add(ChunkKind::kData, part.id, *bytes, similar, owner);
    previous_.advance(part, !is_new && part.kind == Extent::Kind::kData);
    recipe_.add(part);
  }

  ChunkWriter* writer_;
  Chunker chunker_;
  std::size_t batch_bytes_;
  RecipeBuilder recipe_;
  PreviousVersion previous_{writer_->store(), {}};
  BufferPool buffers_{batch_bytes_};
  Batch batch_ = new_batch();
  std::size_t cut_ = 0;
  std::size_t filled_ = 0;
  Stage<Batch> hashing_{writer_->workers(), 2 * writer_->workers().count(),
                        [this](Batch batch) { consume(std::move(batch)); }};
};

}  // namespace shardwell::detail
