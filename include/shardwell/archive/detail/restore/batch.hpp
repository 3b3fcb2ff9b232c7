#pragma once

// The part of a restore that runs on the workers: fetch a window of chunks, and write them out.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/restore/outcome.hpp"
#include "shardwell/archive/detail/restore/target.hpp"
#include "shardwell/dedup/detail/content.hpp"

namespace shardwell::detail {

/// A file that is being restored. Its data may be split over several batches, and the batch that
/// finishes last completes the file.
struct OutputFile {
  std::string folder;  ///< The path of its folder, relative to the target.
  TreeEntry entry;
  std::string name;  ///< The name that it gets: the entry's, unless a folder still has that.
  bool inherits_acl = false;
  std::atomic<std::size_t> unfinished_parts = 1;
  /// For a file that is not made of chunks: fills a block from an offset. Thread-safe.
  std::function<void(std::uint64_t, MutableBlock)> read;

  std::mutex mutex;  ///< Guards the members below.
  bool ends_in_hole = false;
  std::optional<PendingEntry> pending;
  std::optional<Failure> failure;

  [[nodiscard]] std::string path() const { return join_path(folder, entry.name); }
};

/// One job for a worker: up to a ChunkBatch of chunks to fetch, and the parts of files that they go
/// to.
class RestoreBatch {
 public:
  /// Steps for the planning thread to run once this batch and every earlier one are written.
  std::vector<std::function<void()>> afterwards;
  std::vector<Problem> problems;
  std::vector<Failure> failures;
  Caching caching = Caching::kKeep;

  [[nodiscard]] std::size_t size_bytes() const noexcept { return window_.size_bytes(); }
  [[nodiscard]] bool is_full() const noexcept {
    return window_.is_full() || read_bytes_ >= ChunkBatch::kFullBytes ||
           parts_.size() + afterwards.size() >= kFullEntries;
  }

  void begin_part(std::shared_ptr<OutputFile> file) { parts_.push_back({std::move(file), {}}); }

  /// Adds a chunk to the part begun last.
  void add(const LeafCursor::Leaf& leaf) {
    const std::size_t start = window_.size_bytes();
    window_.add(leaf.extent);
    std::vector<Range>& ranges = parts_.back().ranges;
    if (ranges.empty() || ranges.back().offset + ranges.back().size != leaf.offset) {
      ranges.push_back({leaf.offset, start, 0});
    }
    ranges.back().size += leaf.extent.size;
  }

  /// Adds a range to the part begun last, whose file has a `read`.
  void add_read(std::uint64_t offset, std::size_t size_bytes) {
    parts_.back().ranges.push_back({offset, 0, size_bytes});
    read_bytes_ += size_bytes;
  }

  void run(ChunkStore& store, const Target& target, Progress& progress) {
    ChunkBatch window = std::move(window_);
    window.fetch(store, caching);
    FolderOpener opener{target};
    Buffer room;
    const auto bytes_of = [&](const OutputFile& file, const Range& range) {
      if (!file.read) return window.bytes(store, range.start, range.size);
      room.resize(range.size);
      file.read(range.offset, room);
      return Block{room};
    };
    for (const Part& part : std::exchange(parts_, {})) {
      OutputFile& file = *part.file;
      const auto guarded = [&](auto work) {
        if (!file.failure) file.failure = try_restore(file.path(), file.entry.metadata.type, work);
      };
      const std::lock_guard lock{file.mutex};
      guarded([&] {
        if (!file.pending)
          file.pending.emplace(opener.open(file.folder), file.name).create(file.entry.metadata);
        for (const Range& range : part.ranges) {
          file.pending->file().write_at(range.offset, bytes_of(file, range));
          if (range.size >= kEarlyWriteBytes)
            start_writeback(file.pending->file(), range.offset, range.size);
          progress.advance(range.size);
        }
      });
      if (--file.unfinished_parts != 0) continue;
      guarded([&] { complete(file, target); });
      file.pending.reset();
      if (file.failure) failures.push_back(*file.failure);
    }
  }

 private:
  static constexpr std::size_t kFullEntries = 512;
  static constexpr std::size_t kEarlyWriteBytes = std::size_t{256} << 10U;

  /// Bytes from `start` in the window that go to `offset` in the file.
  struct Range {
    std::uint64_t offset;
    std::size_t start;
    std::size_t size;
  };

  struct Part {
    std::shared_ptr<OutputFile> file;
    std::vector<Range> ranges;
  };

  void complete(OutputFile& file, const Target& target) {
    PendingEntry& pending = *file.pending;
    if (pending.file().is_open()) {
      if (file.ends_in_hole) pending.file().resize(file.entry.content.size);
      if (file.inherits_acl) drop_acls(pending.file());
    }
    pending.apply(file.entry.metadata, problems);
    // A file that replaces another is synced first, or a power cut could leave neither the old
    // content nor the new. So is a file with hard links, since one of its other names may replace
    // something later.
    if (target.syncs_each_file ||
        (target.overwrite && (file.entry.metadata.link_group != 0 || pending.replaces()))) {
      pending.sync();
    }
    pending.commit(target.overwrite);
  }

  ChunkBatch window_;
  std::size_t read_bytes_ = 0;  // The total of `add_read`.
  std::vector<Part> parts_;
};

/// Fills one batch after another, and has workers run them. Call it from one thread.
class RestoreQueue {
 public:
  /// The caller keeps all the arguments alive.
  RestoreQueue(ChunkStore& store, const Target& target, RestoreOutcome& outcome,
               std::size_t threads, Progress& progress)
      : store_{&store},
        target_{&target},
        outcome_{&outcome},
        progress_{&progress},
        workers_{threads} {}

  /// The batch that is being filled.
  [[nodiscard]] RestoreBatch& batch() noexcept { return batch_; }

  void submit_if_full() {
    if (batch_.is_full()) submit();
  }

  /// Submits the batch, whose last part is of `file`, and begins the next with another.
  void continue_in_next_batch(const std::shared_ptr<OutputFile>& file) {
    ++file->unfinished_parts;
    submit();
    batch_.begin_part(file);
  }

  /// Returns once everything is written, and every step that waited for that has run.
  void drain() {
    submit();
    writing_.drain();
  }

 private:
  void submit() {
    writing_.submit([this, batch = std::exchange(batch_, {})]() mutable {
      batch.run(*store_, *target_, *progress_);
      return std::move(batch);
    });
  }

  /// Collects the results of a batch that has been written, and runs the steps that waited for it.
  void retire(RestoreBatch batch) {
    for (Problem& problem : batch.problems) outcome_->problems().push_back(std::move(problem));
    for (Failure& failure : batch.failures) outcome_->record(std::move(failure));
    for (const auto& action : batch.afterwards) action();
  }

  ChunkStore* store_;
  const Target* target_;
  RestoreOutcome* outcome_;
  Progress* progress_;
  RestoreBatch batch_;
  Workers workers_;
  Stage<RestoreBatch> writing_{workers_, 2 * workers_.count(),
                               [this](RestoreBatch batch) { retire(std::move(batch)); }};
};

}  // namespace shardwell::detail
