// What file.hpp declares.

#include <algorithm>
#include <deque>
#include <utility>

namespace shardwell {
namespace detail {

class OpenVolumeFile {
 public:
  OpenVolumeFile(std::shared_ptr<Replica> replica, std::string_view path,
                 const VolumeFileOptions& options)
      : replica_{std::move(replica)}, path_{volume_path(path)}, options_{options} {
    refuse_retry(options.on_conflict);
    read_volume(*replica_, options.at, [&](History& history, Version version) {
      const SharedFile file = require_file(history, path_, version);
      require_regular(*file, path_);
      inode_ = file->inode;
      base_ = version;
    });
  }

  [[nodiscard]] Version version() const noexcept { return base_; }
  [[nodiscard]] std::uint64_t inode() const noexcept { return inode_; }
  [[nodiscard]] bool has_unpublished() const noexcept { return !draft_.steps.empty(); }

  void renamed(std::string_view path) { path_ = volume_path(path); }

  std::uint64_t size_bytes() {
    std::uint64_t size = 0;
    look([&](History&, const FileState& file) { size = file.size_bytes; });
    return size;
  }

  std::size_t read(std::uint64_t offset, MutableBlock out) {
    std::size_t count = 0;
    look([&](History& history, const FileState& file) {
      count =
          std::min<std::uint64_t>(out.size(), file.size_bytes - std::min(offset, file.size_bytes));
      if (count != 0) history.read(file, offset, out.first(count));
    });
    return count;
  }

  void write(std::optional<std::uint64_t> offset, Block bytes) {
    if (bytes.empty()) return;
    check(offset.value_or(0), bytes.size());
    held_.push_back(std::make_shared<const Buffer>(to_buffer(bytes)));
    held_bytes_ += bytes.size() + 64;
    add({offset, Block{*held_.back()}});
  }

  void truncate(std::uint64_t size_bytes) {
    check(size_bytes, 0);
    add({size_bytes, std::nullopt});
  }

  Version flush() {
    if (draft_.steps.empty()) return base_;
    Version newest = base_;
    try {
      base_ = change_volume(*replica_, [&](Edit& edit) {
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

  void discard() noexcept {
    draft_.steps.clear();
    held_.clear();
    held_bytes_ = 0;
  }

 private:
  void check(std::uint64_t offset, std::uint64_t count) const {
    if (options_.at != kNewest) throw IoError{"cannot change a past version of " + path_, EROFS};
    if (offset > kMaxVolumeFileBytes - count) throw IoError{"a file has at most 2^60 bytes", EFBIG};
  }

  void add(const Draft::Step& step) {
    draft_.steps.push_back(step);
    if (options_.publish == Publish::kOnFlush && held_bytes_ < VolumeFile::kMostUnpublishedBytes)
      return;
    try {
      flush();
    } catch (const Error&) {
      if (options_.publish == Publish::kEachWrite) discard();
      throw;
    }
  }

  void commit(Edit& edit) const {
    History& history = edit.history();
    const bool is_known = history.find(inode_key(kFileKey, inode_), kNewest).has_value();
    const SharedFile now = is_known ? history.file(inode_, history.newest()) : nullptr;
    const bool is_removed = !now || now->links == 0;
    if (options_.on_conflict == OnConflict::kError && (is_removed || now->changed > base_)) {
      require_kept(history, base_);
      draft_.require_no_clash(history, path_, base_, history.file(inode_, base_),
                              is_removed ? nullptr : now);
    }
    if (is_removed) throw NotFound{path_ + " has been removed from the volume"};
    draft_.apply(edit, path_, inode_);
  }

  template <class Work>
  void look(Work work) {
    const bool follows = options_.publish == Publish::kEachWrite && options_.at == kNewest;
    replica_->inspect(follows ? kNewest : base_, [&](History& history, Version at) {
      // A file may stay open for longer than the window, and is still there if it has not changed.
      if (const Version oldest = history.settings().oldest; at < oldest) {
        const auto record = history.find(inode_key(kFileKey, inode_), oldest);
        if (record && record->first.version <= at) at = oldest;
      }
      require_kept(history, at);
      const SharedFile published = history.file(inode_, base_ = at);
      if (draft_.steps.empty()) return work(history, *published);
      FileState file = *published;
      auto bytes = held_.begin();
      for (const Draft::Step& step : draft_.steps) {
        file.add({step.offset.value_or(file.size_bytes),
                  step.bytes ? FilePiece{step.bytes->size(), {}, 0, *bytes++} : FilePiece{}});
      }
      work(history, file);
    });
  }

  std::shared_ptr<Replica> replica_;
  std::string path_;
  VolumeFileOptions options_;
  InodeNumber inode_ = 0;
  Version base_ = 0;
  Draft draft_;
  std::deque<std::shared_ptr<const Buffer>> held_;  // What the draft's writes point to.
  std::size_t held_bytes_ = 0;
};

}  // namespace detail

SHARDWELL_INLINE VolumeFile::VolumeFile(const Volume& volume, std::string_view path,
                                        const VolumeFileOptions& options)
    : open_{std::make_shared<detail::OpenVolumeFile>(volume.replica_, path, options)} {}

SHARDWELL_INLINE Version VolumeFile::version() const noexcept { return open_->version(); }
SHARDWELL_INLINE std::uint64_t VolumeFile::inode() const noexcept { return open_->inode(); }
SHARDWELL_INLINE bool VolumeFile::has_unpublished() const noexcept {
  return open_->has_unpublished();
}
SHARDWELL_INLINE void VolumeFile::renamed(std::string_view path) { open_->renamed(path); }
SHARDWELL_INLINE std::uint64_t VolumeFile::size_bytes() { return open_->size_bytes(); }
SHARDWELL_INLINE std::size_t VolumeFile::read(std::uint64_t offset, MutableBlock out) {
  return open_->read(offset, out);
}
SHARDWELL_INLINE void VolumeFile::write(std::optional<std::uint64_t> offset, Block bytes) {
  open_->write(offset, bytes);
}
SHARDWELL_INLINE void VolumeFile::truncate(std::uint64_t size_bytes) {
  open_->truncate(size_bytes);
}
SHARDWELL_INLINE Version VolumeFile::flush() { return open_->flush(); }

}  // namespace shardwell
