#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/volume/volume.hpp"

namespace shardwell {

/// When the writes to a VolumeFile become a version, which others can see and a crash cannot undo.
enum class Publish : std::uint8_t {
  kEachWrite,  ///< Before each returns. Reads see what others have written.
  kOnFlush,    ///< Together, at `flush`. Reads see the version at the last flush, and own writes.
};

struct VolumeFileOptions {
  Publish publish = Publish::kOnFlush;
  /// A write's base is the version that this file last read or made.
  OnConflict on_conflict = OnConflict::kError;
  Version at = kNewest;  ///< Any other makes the file read-only.
};

/// An open regular file of a volume. It follows renames. It is for one thread at a time, and
/// destroying it drops what is not flushed.
class VolumeFile {
 public:
  /// More than this is not held back, whatever the options say.
  static constexpr std::size_t kMostUnpublishedBytes = std::size_t{64} << 20U;

  VolumeFile(const Volume& volume, std::string_view path, const VolumeFileOptions& options = {})
      : replica_{volume.replica_}, path_{detail::volume_path(path)}, options_{options} {
    detail::refuse_retry(options.on_conflict);
    detail::read_volume(*replica_, options.at, [&](detail::History& history, Version version) {
      const detail::SharedFile file = detail::require_file(history, path_, version);
      detail::require_regular(*file, path_);
      inode_ = file->inode;
      base_ = version;
    });
  }

  /// The version that it last read or made.
  [[nodiscard]] Version version() const noexcept { return base_; }
  [[nodiscard]] std::uint64_t inode() const noexcept { return inode_; }
  [[nodiscard]] bool has_unpublished() const noexcept { return !draft_.steps.empty(); }

  /// Gives the path that the log is to show for later writes.
  void renamed(std::string_view path) { path_ = detail::volume_path(path); }

  std::uint64_t size_bytes() {
    std::uint64_t size = 0;
    look([&](detail::History&, const detail::FileState& file) { size = file.size_bytes; });
    return size;
  }

  /// Returns how much of `out` it filled: all, unless the file ends first.
  std::size_t read(std::uint64_t offset, MutableBlock out) {
    std::size_t count = 0;
    look([&](detail::History& history, const detail::FileState& file) {
      count =
          std::min<std::uint64_t>(out.size(), file.size_bytes - std::min(offset, file.size_bytes));
      if (count != 0) history.read(file, offset, out.first(count));
    });
    return count;
  }

  /// Without an offset, it goes to wherever the file ends when it is published.
  void write(std::optional<std::uint64_t> offset, Block bytes) {
    if (bytes.empty()) return;
    check(offset.value_or(0), bytes.size());
    held_.push_back(std::make_shared<const Buffer>(detail::to_buffer(bytes)));
    held_bytes_ += bytes.size() + 64;
    add({offset, Block{*held_.back()}});
  }

  void truncate(std::uint64_t size_bytes) {
    check(size_bytes, 0);
    add({size_bytes, std::nullopt});
  }

  /// Publishes what is held back, as one version. After a Conflict, that is dropped, and the file
  /// is at the newest version. After any other error, it can be flushed again.
  Version flush() {
    if (draft_.steps.empty()) return base_;
    Version newest = base_;
    try {
      base_ = detail::change_volume(*replica_, [&](detail::Edit& edit) {
        newest = edit.history().newest();
        commit(edit);
      });
    } catch (const Conflict&) {
      base_ = newest;
      discard();
      throw;
    }
    discard();
    return base_;
  }

  /// Drops what is not published.
  void discard() noexcept {
    draft_.steps.clear();
    held_.clear();
    held_bytes_ = 0;
  }

 private:
  void check(std::uint64_t offset, std::uint64_t count) const {
    if (options_.at != kNewest) throw IoError{"cannot change a past version of " + path_, EROFS};
    if (offset > detail::kMaxVolumeFileBytes - count)
      throw IoError{"a file has at most 2^60 bytes", EFBIG};
  }

  void add(const detail::Draft::Step& step) {
    draft_.steps.push_back(step);
    if (options_.publish == Publish::kOnFlush && held_bytes_ < kMostUnpublishedBytes) return;
    try {
      flush();
    } catch (const Error&) {
      if (options_.publish == Publish::kEachWrite) discard();
      throw;
    }
  }

  void commit(detail::Edit& edit) const {
    detail::History& history = edit.history();
    const bool is_known =
        history.find(detail::inode_key(detail::kFileKey, inode_), kNewest).has_value();
    const detail::SharedFile now = is_known ? history.file(inode_, history.newest()) : nullptr;
    const bool is_removed = !now || now->links == 0;
    if (options_.on_conflict == OnConflict::kError && (is_removed || now->changed > base_)) {
      detail::require_kept(history, base_);
      draft_.require_no_clash(history, path_, base_, history.file(inode_, base_),
                              is_removed ? nullptr : now);
    }
    if (is_removed) throw NotFound{path_ + " has been removed from the volume"};
    draft_.apply(edit, path_, inode_);
  }

  template <class Work>
  void look(Work work) {
    const bool follows = options_.publish == Publish::kEachWrite && options_.at == kNewest;
    detail::read_volume(
        *replica_, follows ? kNewest : base_, [&](detail::History& history, Version at) {
          const detail::SharedFile published = history.file(inode_, base_ = at);
          if (draft_.steps.empty()) return work(history, *published);
          detail::FileState file = *published;
          auto bytes = held_.begin();
          for (const detail::Draft::Step& step : draft_.steps) {
            file.add({step.offset.value_or(file.size_bytes),
                      step.bytes ? detail::FilePiece{step.bytes->size(), {}, 0, *bytes++}
                                 : detail::FilePiece{}});
          }
          work(history, file);
        });
  }

  std::shared_ptr<detail::Replica> replica_;
  std::string path_;
  VolumeFileOptions options_;
  detail::InodeNumber inode_ = 0;
  Version base_ = 0;
  detail::Draft draft_;
  std::deque<std::shared_ptr<const Buffer>> held_;  // What the draft's writes point to.
  std::size_t held_bytes_ = 0;
};

}  // namespace shardwell
