#pragma once

// The part of a restore that runs on the workers: fetch a window of chunks, and write them out.

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/restore/target.hpp"
#include "shardwell/dedup/detail/content.hpp"

namespace shardwell::detail {

/// Something that was not restored.
struct Failure {
  enum class Kind : std::uint8_t {
    kLost,       ///< Its data is lost or damaged in the store.
    kRefused,    ///< Writing it to the target failed.
    kForbidden,  ///< It is a special file that this user or file system cannot have.
  };

  Kind kind;
  std::string path;  ///< Relative to the target.
  std::string message;
};

/// Runs `work`, which restores `path`, and returns its failure if it has one. A full or read-only
/// file system is rethrown instead, and ends the whole restore.
template <class Work>
std::optional<Failure> try_restore(const std::string& path, FileType type, Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const IoError& error) {
    if (error.number() == ENOSPC || error.number() == EDQUOT || error.number() == EROFS) throw;
    const bool forbidden = type >= FileType::kFifo && error.number() == EPERM;
    return Failure{forbidden ? Failure::Kind::kForbidden : Failure::Kind::kRefused, path,
                   error.what()};
  } catch (const Unrecoverable&) {
    return Failure{Failure::Kind::kLost, path, "too few good shards are left"};
  } catch (const FormatError& error) {
    return Failure{Failure::Kind::kLost, path, error.what()};
  }
}

/// A file that is being restored. Its data may be split over several batches, and the batch that
/// finishes last completes the file.
struct OutputFile {
  std::string folder;  ///< The path of its folder, relative to the target.
  TreeEntry entry;
  bool inherits_acl = false;
  std::atomic<std::size_t> unfinished_parts = 1;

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
    return window_.is_full() || parts_.size() + afterwards.size() >= kFullEntries;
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

  void run(ChunkStore& store, const Target& target, Progress& progress) {
    ChunkBatch window = std::move(window_);
    window.fetch(store, caching);
    FolderOpener opener{target};
    for (const Part& part : std::exchange(parts_, {})) {
      OutputFile& file = *part.file;
      const auto guarded = [&](auto work) {
        if (!file.failure) file.failure = try_restore(file.path(), file.entry.metadata.type, work);
      };
      const std::lock_guard lock{file.mutex};
      guarded([&] {
        if (!file.pending)
          file.pending.emplace(opener.open(file.folder), file.entry.name)
              .create(file.entry.metadata);
        for (const Range& range : part.ranges) {
          file.pending->file().write_at(range.offset, window.bytes(store, range.start, range.size));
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
  std::vector<Part> parts_;
};

}  // namespace shardwell::detail
