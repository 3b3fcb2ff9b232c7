#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/recipe.hpp"

namespace shardwell::detail {

/// Turns streams of bytes into recipes. The caller reads into `room()` and this cuts; other threads
/// name the chunks; and then, back on the caller's thread and in order, they go to the writer and
/// the callbacks run. Many small streams share a batch, and a large one spans many.
class Ingest {
 public:
  explicit Ingest(ChunkWriter& writer)
      : writer_{&writer},
        chunker_{writer.store().policy().chunker()},
        batch_bytes_{kBatchBytes + 2 * chunker_.max_bytes()},
        recipe_{writer} {
    batch_.bytes.resize(batch_bytes_);
  }

  /// Where the next bytes of the current stream go. It is never empty.
  MutableBlock room() {
    if (batch_bytes_ - filled_ < chunker_.max_bytes()) submit();
    return MutableBlock{batch_.bytes}.subspan(filled_);
  }

  /// Takes the first `count` bytes of `room()`.
  void fill(std::size_t count) {
    filled_ += count;
    cut_while(chunker_.max_bytes());
  }

  void write(Block bytes) {
    while (!bytes.empty()) {
      const MutableBlock to = room();
      const std::size_t count = std::min(to.size(), bytes.size());
      copy_bytes(bytes.first(count), to);
      fill(count);
      bytes = bytes.subspan(count);
    }
  }

  /// Takes a chunk that the caller has cut, of at most 1 MiB.
  void chunk(Block bytes) {
    cut_while(1);
    if (batch_bytes_ - filled_ < bytes.size()) submit();
    copy_bytes(bytes, MutableBlock{batch_.bytes}.subspan(filled_));
    filled_ += bytes.size();
    push({{Extent::Kind::kData, bytes.size(), {}}, std::exchange(cut_, filled_), {}});
  }

  /// Takes a chunk that the writer holds already.
  void held(const Extent& extent) {
    cut_while(1);
    push({extent, kNoBytes, {}});
  }

  void hole(std::uint64_t size_bytes) {
    if (size_bytes == 0) return;
    cut_while(1);
    push({{Extent::Kind::kHole, size_bytes, {}}, kNoBytes, {}});
  }

  /// Ends the current stream. `take` gets its recipe once the writer has all its chunks.
  void end(std::function<void(const Extent&)> take) {
    cut_while(1);
    then([this, take = std::move(take)] { take(recipe_.finish()); });
  }

  /// Runs `action` in its turn among the callbacks.
  void then(std::function<void()> action) { push({{}, kNoBytes, std::move(action)}); }

  /// Runs every callback that is still due.
  void drain() {
    if (!batch_.steps.empty()) submit();
    naming_.drain();
  }

 private:
  static constexpr std::size_t kBatchBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kBatchSteps = 1024;
  static constexpr std::size_t kNoBytes = SIZE_MAX;

  /// A chunk at `offset` in the batch; or, with no bytes, a held chunk, a hole or an action.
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

  void cut_while(std::size_t least_bytes) {
    while (filled_ - cut_ >= least_bytes) {
      const std::size_t size = chunker_.cut(Block{batch_.bytes}.subspan(cut_, filled_ - cut_));
      batch_.steps.push_back({{Extent::Kind::kData, size, {}}, cut_, {}});
      cut_ += size;
    }
  }

  void push(Step step) {
    batch_.steps.push_back(std::move(step));
    if (batch_.steps.size() >= kBatchSteps) submit();
  }

  /// Sends off what has been cut, and carries the rest over.
  void submit() {
    Batch next;
    if (spare_.empty()) {
      next.bytes.resize(batch_bytes_);
    } else {
      next.bytes = std::move(spare_.back());
      spare_.pop_back();
    }
    copy_bytes(Block{batch_.bytes}.subspan(cut_, filled_ - cut_), next.bytes);
    filled_ -= std::exchange(cut_, 0);
    naming_.submit([this, batch = std::exchange(batch_, std::move(next))]() mutable {
      for (Step& step : batch.steps) {
        if (step.offset == kNoBytes) continue;
        step.extent.id = writer_->store().policy().name(batch.chunk(step));
      }
      return std::move(batch);
    });
  }

  void consume(Batch batch) {
    for (const Step& step : batch.steps) {
      if (step.action) {
        step.action();
        continue;
      }
      if (step.offset != kNoBytes) {
        writer_->add(ChunkKind::kData, step.extent.id, batch.chunk(step));
      }
      recipe_.add(step.extent);
    }
    spare_.push_back(std::move(batch.bytes));
  }

  ChunkWriter* writer_;
  Chunker chunker_;
  std::size_t batch_bytes_;
  RecipeBuilder recipe_;
  Batch batch_;
  std::size_t cut_ = 0;
  std::size_t filled_ = 0;
  std::vector<Buffer> spare_;
  Stage<Batch> naming_{writer_->workers(), 2 * writer_->workers().count(),
                       [this](Batch batch) { consume(std::move(batch)); }};
};

}  // namespace shardwell::detail
