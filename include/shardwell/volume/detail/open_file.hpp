#pragma once

// The machinery behind VolumeFile: buffering writes, and reading through that buffer.

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/os/detail/buffered.hpp"
#include "shardwell/volume/detail/open_volume.hpp"

namespace shardwell::detail {

/// The state that the copies of a VolumeFile share; see that class for the contracts. It has a
/// mutex because the thread that exits the program flushes it, whichever thread was using it.
class OpenVolumeFile final : public Buffered {
 public:
  OpenVolumeFile(std::shared_ptr<OpenVolume> volume, std::string_view path,
                 const VolumeFileOptions& options, std::size_t max_buffered_bytes)
      : volume_{std::move(volume)},
        path_{volume_path(path)},
        options_{options},
        max_buffered_bytes_{max_buffered_bytes} {
    refuse_retry(options.on_conflict);
    read_volume(volume_->replica(), options.at, [&](History& history, Version version) {
      const SharedFile file = require_file(history, path_, version);
      require_regular(*file, path_);
      inode_ = file->inode;
      base_ = version;
    });
  }

  /// Reopens the parent's file in the child of a fork. Buffered writes stay with the parent, and if
  /// there are any, the child cannot use the file.
  explicit OpenVolumeFile(const OpenVolumeFile* inherited)
      : volume_{inherited->volume_},
        path_{inherited->path_},
        options_{inherited->options_},
        max_buffered_bytes_{inherited->max_buffered_bytes_},
        inode_{inherited->inode_},
        base_{inherited->base_},
        has_parents_writes_{inherited->has_parents_writes_ || inherited->has_unpublished()} {}

  ~OpenVolumeFile() override { flush_or_report(); }

  void flush_or_report() noexcept override {
    if (needs_flush_) flush_unattended(loss_message_, [this] { flush_once(); });
  }

  /// An early flush would split writes that are meant to be one version into two.
  [[nodiscard]] bool may_flush_early() const noexcept override { return false; }

  [[nodiscard]] Version version() const noexcept { return base_; }
  [[nodiscard]] std::uint64_t inode() const noexcept { return inode_; }
  [[nodiscard]] bool has_unpublished() const noexcept { return !batch_.steps.empty(); }

  void renamed(std::string_view path) {
    const std::lock_guard lock{mutex_};
    path_ = volume_path(path);
  }

  std::uint64_t size_bytes() {
    std::uint64_t size = 0;
    with_file([&](History&, const FileState& file) { size = file.size_bytes; });
    return size;
  }

  std::size_t read(std::uint64_t offset, MutableBlock out) {
    std::size_t count = 0;
    with_file([&](History& history, const FileState& file) {
      count =
          std::min<std::uint64_t>(out.size(), file.size_bytes - std::min(offset, file.size_bytes));
      if (count != 0) history.read(file, offset, out.first(count));
    });
    return count;
  }

  void write(std::optional<std::uint64_t> offset, Block bytes) {
    if (bytes.empty()) return;
    require_writable(offset.value_or(0), bytes.size());
    add({offset, bytes});
  }

  void truncate(std::uint64_t size_bytes) {
    require_writable(size_bytes, 0);
    add({size_bytes, std::nullopt});
  }

  Version flush() {
    const std::lock_guard lock{mutex_};
    // The caller gets any error, so the destructor need not try again. The exception is at exit,
    // where Python discards the errors of the files that it closes.
    if (!OpenBuffers::is_exiting()) needs_flush_ = false;
    return publish_batch();
  }

 private:
  void flush_once() {
    const std::lock_guard lock{mutex_};
    if (needs_flush_.exchange(false)) publish_batch();
  }

  /// Commits the buffered steps. The caller holds `mutex_`.
  Version publish_batch() {
    if (batch_.steps.empty()) return base_;
    Version newest = base_;
    try {
      base_ = commit_writes(volume_->replica(), batch_, [&](Edit& edit, const StoredBytes& stored) {
        newest = edit.history().newest();
        commit(edit, stored);
      });
    } catch (const Conflict&) {
      base_ = newest;
      discard();
      throw;
    }
    discard();
    return base_;
  }

  void discard() noexcept {
    batch_.steps.clear();
    buffers_.clear();
    buffered_bytes_ = 0;
    needs_flush_ = false;
  }

  void require_usable() const {
    if (!has_parents_writes_) return;
    throw InvalidArgument{path_ +
                          " had unpublished writes when this process was forked. Flush it before "
                          "the fork, or open it again here"};
  }

  void require_writable(std::uint64_t offset, std::uint64_t count) const {
    require_usable();
    if (options_.at != kNewest) throw IoError{"cannot change a past version of " + path_, EROFS};
    if (offset > kMaxVolumeFileBytes - count) throw IoError{"a file has at most 2^60 bytes", EFBIG};
  }

  /// Buffers a step, or publishes it at once together with the buffered ones. In that case its
  /// bytes are not copied, so the step is dropped if publishing fails.
  void add(WriteBatch::Step step) {
    const std::lock_guard lock{mutex_};
    const std::size_t cost_bytes = step.bytes ? step.bytes->size() + 64 : 0;
    if (options_.publish == Publish::kOnFlush &&
        buffered_bytes_ + cost_bytes < max_buffered_bytes_) {
      if (step.bytes)
        step.bytes = *buffers_.emplace_back(std::make_shared<const Buffer>(to_buffer(*step.bytes)));
      buffered_bytes_ += cost_bytes;
      batch_.steps.push_back(step);
      needs_flush_ = true;
      return;
    }
    batch_.steps.push_back(step);
    try {
      publish_batch();
    } catch (...) {
      if (!batch_.steps.empty()) batch_.steps.pop_back();
      throw;
    }
  }

  /// Checks for a conflict, and applies the buffered steps to `edit`.
  void commit(Edit& edit, const StoredBytes& stored) const {
    History& history = edit.history();
    const bool is_known = history.find(inode_key(kFileKey, inode_), kNewest).has_value();
    const SharedFile now = is_known ? history.file(inode_, history.newest()) : nullptr;
    const bool is_removed = !now || now->links == 0;
    if (options_.on_conflict == OnConflict::kError && (is_removed || now->changed > base_)) {
      require_kept(history, base_);
      batch_.require_no_conflict(history, path_, base_, history.file(inode_, base_),
                                 is_removed ? nullptr : now);
    }
    if (is_removed) throw NotFound{path_ + " has been removed from the volume"};
    batch_.apply(edit, path_, inode_, stored);
  }

  /// Calls `work(history, file)` with the file as this handle sees it, buffered steps included.
  template <class Work>
  void with_file(Work work) {
    require_usable();
    const std::lock_guard lock{mutex_};
    const bool follows = options_.publish == Publish::kEachWrite && options_.at == kNewest;
    volume_->replica().inspect(follows ? kNewest : base_, [&](History& history, Version at) {
      // The version that was opened may have expired. If the file has not changed since, the oldest
      // kept version has the same content.
      if (const Version oldest = history.settings().oldest; at < oldest) {
        const auto record = history.find(inode_key(kFileKey, inode_), oldest);
        if (record && record->first.version <= at) at = oldest;
      }
      require_kept(history, at);
      const SharedFile published = history.file(inode_, base_ = at);
      if (batch_.steps.empty()) return work(history, *published);
      FileState file = *published;
      auto bytes = buffers_.begin();
      for (const WriteBatch::Step& step : batch_.steps) {
        file.add({step.offset.value_or(file.size_bytes),
                  step.bytes ? FilePiece{step.bytes->size(), {}, 0, *bytes++} : FilePiece{}});
      }
      work(history, file);
    });
  }

  std::shared_ptr<OpenVolume> volume_;
  std::string path_;
  std::string loss_message_ =
      "the last writes to " + path_ + " in volume " + volume_->name() + " were not saved";
  VolumeFileOptions options_;
  std::size_t max_buffered_bytes_;
  InodeNumber inode_ = 0;
  Version base_ = 0;  // The version that was last read or committed.
  bool has_parents_writes_ = false;
  std::atomic<bool> needs_flush_ = false;
  std::mutex mutex_;
  WriteBatch batch_;
  std::deque<std::shared_ptr<const Buffer>> buffers_;  // The bytes that `batch_` points to.
  std::size_t buffered_bytes_ = 0;
};

}  // namespace shardwell::detail
