#pragma once

// Reading the small files of a backup on worker threads, many at a time.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/change_detection.hpp"
#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/xattrs.hpp"

namespace shardwell::detail {

/// One step of a walk, with whatever a worker could find out about it beforehand.
struct WalkStep {
  enum class Kind : std::uint8_t { kEnterFolder, kLeaveFolder, kFile };

  Kind kind;
  SourceEntry found;
  std::optional<Extent> previous{};  ///< The file's content at the last backup.
  bool is_unchanged = false;         ///< Whether its stamp is the same as then.

  std::optional<std::map<std::string, std::string>> attributes{};
  /// All of the file, if it was read with no error and had the same stamp afterwards.
  std::optional<NamedChunks> chunks{};
  bool will_show_changes = false;  ///< Of a file that was read. See FileCachePolicy.
};

/// Passes the steps of a walk on to `take`, in order and on the calling thread. On the way, workers
/// read the extended attributes, and read, cut and name small files. They report no failure: they
/// leave that field of the step empty, and `take` does the work itself.
class ReadAhead : Pinned {
 public:
  /// The caller keeps the first two arguments alive. A step's `chunks` last only during `take`.
  ReadAhead(Ingest& ingest, FileCachePolicy& cache_policy, std::function<void(WalkStep&)> take)
      : ingest_{&ingest}, cache_policy_{&cache_policy}, take_{std::move(take)} {}

  /// `wants_content` is ignored unless the file is small.
  void add(WalkStep step, bool wants_content = false) {
    const FileStatus& status = step.found.status;
    // A file that states no size may be one of /proc, which a read can change.
    const bool is_large = wants_content && status.size_bytes() > largest_bytes_;
    const bool reads = wants_content && status.size_bytes() != 0 && !is_large;
    // One more byte shows whether the file is longer than it says.
    const std::size_t room_bytes = reads ? status.size_bytes() + 1 : 0;
    const bool is_new_folder =
        batch_.steps.empty() || batch_.steps.back().found.parent != step.found.parent;
    batch_.folders += is_new_folder ? 1 : 0;
    batch_.size_bytes += room_bytes;
    batch_.room_bytes.push_back(room_bytes);
    batch_.steps.push_back(std::move(step));
    // A large file takes long, and the walk should not get far ahead of it.
    if (is_large || batch_.size_bytes >= kBatchBytes || batch_.steps.size() >= kBatchSteps ||
        batch_.folders >= batch_folders_) {
      submit();
    }
  }

  /// Waits until `take` has had every step.
  void drain() {
    if (!batch_.steps.empty()) submit();
    reading_.drain();
  }

 private:
  static constexpr std::size_t kBatchBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kBatchSteps = 256;
  /// All batches together hold about this much, unless there are very many threads.
  static constexpr std::size_t kMostBytes = std::size_t{24} << 20U;

  struct Batch {
    std::vector<WalkStep> steps;
    std::vector<std::size_t> room_bytes;  ///< For each step. Zero if its file is not to be read.
    std::size_t size_bytes = 0;
    std::size_t folders = 0;  ///< At least the number of folders that the steps keep open.
    /// The steps of an earlier batch. A worker frees them, since closing their folders is slow.
    std::vector<WalkStep> spent;
    std::vector<Block> chunks;
    std::vector<ChunkId> names;
  };

  void submit() {
    batch_.spent = std::move(spent_);
    reading_.submit([this, batch = std::exchange(batch_, {})]() mutable {
      prepare(batch);
      return std::move(batch);
    });
  }

  void prepare(Batch& batch) {
    batch.spent = {};
    Buffer bytes = batch.size_bytes == 0 ? Buffer{} : buffers_.take(batch.size_bytes);
    MutableBlock room = bytes;
    const auto owner = bytes.empty() ? nullptr : buffers_.share(std::move(bytes));
    std::vector<std::size_t> firsts;
    for (std::size_t i = 0; i < batch.steps.size(); ++i) {
      WalkStep& step = batch.steps[i];
      firsts.push_back(batch.chunks.size());
      if (step.kind == WalkStep::Kind::kEnterFolder) continue;
      step.attributes =
          try_value<IoError>([&] { return read_xattrs(*step.found.parent, step.found.name); });
      if (batch.room_bytes[i] == 0) continue;
      const MutableBlock out = room.first(batch.room_bytes[i]);
      room = room.subspan(out.size());
      if (try_value<IoError>([&] { return read(step, out); }) != true) continue;
      for (Block rest = out.first(out.size() - 1); !rest.empty();) {
        batch.chunks.push_back(rest.first(ingest_->chunker().cut(rest)));
        rest = rest.subspan(batch.chunks.back().size());
      }
    }
    firsts.push_back(batch.chunks.size());
    batch.names.resize(batch.chunks.size());
    ingest_->writer().store().policy().name_many(batch.chunks, batch.names);
    for (std::size_t i = 0; i < batch.steps.size(); ++i) {
      const std::size_t count = firsts[i + 1] - firsts[i];
      if (count == 0) continue;
      batch.steps[i].chunks = {std::span{batch.chunks}.subspan(firsts[i], count),
                               std::span{batch.names}.subspan(firsts[i], count), owner};
    }
  }

  /// Returns whether the file is as the walk found it, has no hole, and is now in `out`.
  bool read(WalkStep& step, MutableBlock out) const {
    const File file = open_quietly(step.found);
    const std::uint64_t size_bytes = step.found.status.size_bytes();
    if (step.found.status.may_have_holes() &&
        next_data(file, 0, size_bytes) != std::pair{std::uint64_t{0}, size_bytes}) {
      return false;
    }
    step.will_show_changes = cache_policy_->will_show_changes(file, step.found.status);
    return file.read_up_to(0, out) == size_bytes &&
           Stamp::of(file.status()) == Stamp::of(step.found.status);
  }

  void consume(Batch batch) {
    for (WalkStep& step : batch.steps) {
      take_(step);
      step.chunks.reset();
    }
    spent_ = std::move(batch.steps);
  }

  Ingest* ingest_;
  FileCachePolicy* cache_policy_;
  std::function<void(WalkStep&)> take_;
  Workers* workers_ = &ingest_->writer().workers();
  std::size_t most_batches_ = 2 * workers_->count();
  std::size_t largest_bytes_ = std::max(kBatchBytes, kMostBytes / (most_batches_ + 1));
  // The steps that wait keep their folders open, and may use a quarter of the process's limit.
  // Beside the batches in flight, one is being filled and up to two are spent.
  std::size_t batch_folders_ = open_file_limit() / 4 / (most_batches_ + 3);
  Batch batch_;
  std::vector<WalkStep> spent_;
  BufferPool buffers_{2 * kBatchBytes, 2 * kBatchBytes};
  Stage<Batch> reading_{*workers_, most_batches_,
                        [this](Batch batch) { consume(std::move(batch)); }};
};

}  // namespace shardwell::detail
