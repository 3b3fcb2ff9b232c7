#pragma once

// The disks that one deployment writes to.

#include <atomic>
#include <bitset>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/image/detail/aligned.hpp"
#include "shardwell/image/detail/deploy_check.hpp"
#include "shardwell/image/detail/disk_file.hpp"
#include "shardwell/image/options.hpp"
#include "shardwell/os/detail/page_cache.hpp"
#include "shardwell/os/detail/pending_file.hpp"

namespace shardwell::detail {

/// Thread-safe once it is begun. After a read or write fails it takes no more, and keeps the cause.
class DeployTarget {
 public:
  /// Checks, and changes nothing.
  DeployTarget(const std::string& path, std::uint64_t image_bytes)
      : path_{path}, image_bytes_{image_bytes} {
    if (path.empty()) throw InvalidArgument{"a target's path is empty"};
    std::error_code error;
    resolved_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
    if (error) throw IoError{"cannot deploy to " + path, error.value()};
    if (const auto status = status_of(path)) {
      disk::DiskFile::check_kind(path, *status);
      if (const auto use = DiskUse::of(path, *status, Intent::kWrite)) refuse("it is " + *use);
    } else if (resolved_.starts_with("/dev/") && !resolved_.starts_with("/dev/shm/")) {
      refuse("there is no such device");
    } else if (!status_of(parent_path(resolved_))) {
      refuse("its folder does not exist");
    }
  }

  [[nodiscard]] const std::string& resolved() const noexcept { return resolved_; }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw Error{"cannot deploy to " + path_ + ": " + reason + ". Nothing was written"};
  }

  /// Locks it, and refuses it if it holds what `options` do not allow to be written over. `marker`
  /// is a file that exists while a deployment to this target is unfinished. Changes nothing.
  void claim(ChunkStore& store, const StoredImage& image, std::string marker,
             const DeployOptions& options, Progress& progress) {
    marker_ = std::move(marker);
    if (!status_of(path_)) return;
    open();
    resumed_ = disk_->size_bytes() != 0 && is_reachable(marker_);
    // After a failed write, the kernel may still show what never reached the disk.
    if (resumed_) drop_clean_pages(disk_->file());
    if (options.update || options.overwrite) return;
    const TargetCheck check{store, image, *disk_, progress};
    if (check.finds_other_content(is_marked_with(mark(store, image)))) {
      refuse(
          "it holds other data. To replace that, give --overwrite, or --update to write only what "
          "differs");
    }
  }

  /// Makes the file if it is absent, and marks the deployment as unfinished.
  void begin(ChunkStore& store, const StoredImage& image, bool update) {
    if (!disk_) {
      create_disk_image(path_);  // This refuses a file that has appeared since the check.
      open();
    }
    const bool is_new = disk_->size_bytes() == 0;
    if (is_new && image_bytes_ != 0) disk_->resize(image_bytes_);
    present_ = disk_->present();
    compares_ = !is_new && (update || resumed_);
    mark_with(mark(store, image));
  }

  [[nodiscard]] bool compares() const noexcept { return compares_; }
  [[nodiscard]] bool has_failed() const noexcept { return failed_; }

  /// Where it held anything but holes when it was begun.
  [[nodiscard]] const RangeSet& present() const noexcept { return present_; }

  /// What is there now, with zeros for all but `wanted`.
  void read(const RangeSet& wanted, std::uint64_t offset, MutableBlock out) {
    guarded([&] { disk::read_padded(disk_->reader(), wanted, offset, out); });
  }

  /// Gives a file its blocks for a range that will be written. Pieces come in scattered parts, for
  /// which it would else allocate one at a time. If that cannot be done, the writes will tell.
  void allocate(const DiskRange& range) const {
    if (is_file_) preallocate(disk_->file(), range.offset, range.size_bytes);
  }

  void write(std::uint64_t offset, Block bytes) {
    guarded([&] { disk_->file().write_at(offset, bytes); });
    written_bytes_ += bytes.size();
  }

  /// Has the disk start on a range that is finished, so that the sync at the end has little to do.
  void write_back(const DiskRange& range) const {
    start_writeback(disk_->file(), range.offset, range.size_bytes);
  }

  /// Makes it durable, and returns why it is not complete if it has failed.
  std::optional<std::string> finish() {
    guarded([&] {
      disk_->file().sync();
      if (is_file_) sync_folder(parent_path(resolved_));
    });
    if (failed_) return failure_;
    try_remove_file(marker_);
    return std::nullopt;
  }

  [[nodiscard]] DeployedTarget report(std::uint64_t allocated_bytes) const {
    return {path_, resumed_, written_bytes_, allocated_bytes - written_bytes_};
  }

 private:
  void open() {
    try {
      disk_.emplace(path_, /*for_writing=*/true);
    } catch (const IoError& error) {
      if (error.number() == EBUSY) refuse("it is in use, or is part of another target");
      throw;
    }
    is_file_ = disk_->file().status().is_file();
    if (!lock_for_writing(disk_->file())) {
      refuse("it is locked by another program, or is the same file as another target");
    }
    const std::uint64_t size = disk_->size_bytes();
    if (size < image_bytes_ && !(is_file_ && size == 0)) {
      refuse("it is too small, with " + std::to_string(size) + " bytes for an image of " +
             std::to_string(image_bytes_));
    }
  }

  /// What the marker holds: a hash of the image and of the disk that it was being written to.
  [[nodiscard]] std::string mark(ChunkStore& store, const StoredImage& image) const {
    const std::string facts = image.content.id.hex() + DiskUse::identity_of(disk_->file());
    return store.policy().name(as_block(facts)).hex();
  }

  [[nodiscard]] bool is_marked_with(const std::string& text) const {
    try {
      return as_text(File::open(marker_).read_all(text.size())) == text;
    } catch (const IoError&) {
      return false;
    }
  }

  /// Without a marker, resuming needs `update` or `overwrite`. That is no reason to fail now.
  void mark_with(const std::string& text) const {
    try {
      PendingFile marker{marker_, 0600};
      marker.file().write(as_block(text));
      marker.commit();
    } catch (const IoError&) {
      return;
    }
  }

  template <class Work>
  void guarded(Work work) {
    try {
      if (!failed_) work();
    } catch (const IoError& error) {
      const std::lock_guard lock{mutex_};
      failure_ = error.what();
      failed_ = true;
    }
  }

  std::string path_;
  std::string resolved_;
  std::uint64_t image_bytes_;
  std::optional<disk::DiskFile> disk_;
  RangeSet present_;
  std::string marker_;
  bool is_file_ = false;
  bool resumed_ = false;
  bool compares_ = false;
  std::atomic<std::uint64_t> written_bytes_ = 0;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  std::string failure_;
};

inline constexpr std::size_t kMostTargets = 64;

/// Some of a deployment's targets, by their places in its list.
using TargetSet = std::bitset<kMostTargets>;

/// Checks every target. `own` are the folders of the store.
inline std::deque<DeployTarget> check_targets(const std::vector<std::string>& paths,
                                              std::uint64_t image_bytes,
                                              const std::vector<std::string>& own) {
  if (paths.empty() || paths.size() > kMostTargets) {
    throw InvalidArgument{"a deployment takes from 1 to 64 targets"};
  }
  std::deque<DeployTarget> targets;
  for (const std::string& path : paths) {
    const DeployTarget& target = targets.emplace_back(path, image_bytes);
    for (const DeployTarget& other : targets) {
      if (&other != &target && other.resolved() == target.resolved()) {
        target.refuse("it is given twice");
      }
    }
    for (const std::string& folder : own) {
      std::error_code absent;
      const std::string top = std::filesystem::canonical(folder, absent);
      if (!absent && target.resolved().starts_with(top + "/")) target.refuse("it is in the store");
    }
  }
  return targets;
}

}  // namespace shardwell::detail
