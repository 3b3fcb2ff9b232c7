#pragma once

// The disks that one deployment writes to.

#include <algorithm>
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

#include "shardwell/image/detail/aligned_chunker.hpp"
#include "shardwell/image/detail/deploy_check.hpp"
#include "shardwell/image/detail/disk_file.hpp"
#include "shardwell/image/options.hpp"
#include "shardwell/os/detail/page_cache.hpp"
#include "shardwell/os/detail/pending_file.hpp"

namespace shardwell::detail {

/// One disk that is deployed to. Call `claim`, `begin`, the reads and writes, and `finish`, in that
/// order. Reads and writes are thread-safe. Once one of them fails, the rest do nothing and
/// `finish` returns the cause, so that the other targets can carry on.
class DeployTarget {
 public:
  /// The most that one call of `write_zeros` takes.
  static constexpr std::size_t kZeroBytes = std::size_t{64} << 10U;

  /// Throws if `path` cannot be a target or is in use. Writes nothing.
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

  /// Locks the target, and throws if it holds data that `options` do not allow to be overwritten.
  /// Writes nothing. `marker` is the path of a file that exists while a deployment to this target
  /// is unfinished.
  void claim(GuardedImage& image, std::string marker, const DeployOptions& options,
             Progress& progress) {
    marker_ = std::move(marker);
    if (!status_of(path_)) return;
    open();
    resumed_ = disk_->size_bytes() != 0 && is_reachable(marker_);
    // After a failed write, the kernel may still show what never reached the disk.
    if (resumed_) drop_clean_pages(disk_->file());
    // A longer file is cut to the image's size. A disk's image leaves the rest as it is.
    cuts_tail_ = !image.is_disk() && is_file_ && disk_->size_bytes() > image_bytes_;
    if (options.update || options.overwrite) return;
    if (holds_other_data(image, *disk_, is_marked_with(mark(image)), progress)) {
      refuse(
          "it holds other data. To replace that, give --overwrite, or --update to write only what "
          "differs");
    }
    const DiskRange tail{image_bytes_, disk_->size_bytes() - image_bytes_};
    if (cuts_tail_ && !reads_as_zeros(*disk_, disk_->present(), tail, progress))
      refuse("it holds other data after the file's end. To remove that, give --overwrite");
  }

  /// Makes the file if it is absent, and marks the deployment as unfinished.
  void begin(const GuardedImage& image, bool update) {
    if (!disk_) {
      create_disk_image(path_);  // This refuses a file that has appeared since the check.
      open();
    }
    const bool is_new = disk_->size_bytes() == 0;
    if (cuts_tail_ || (is_new && image_bytes_ != 0)) disk_->resize(image_bytes_);
    present_ = disk_->present();
    compares_ = !is_new && (update || resumed_);
    mark_with(mark(image));
  }

  /// Whether each block is read first, and written only if it differs.
  [[nodiscard]] bool compares() const noexcept { return compares_; }
  [[nodiscard]] bool has_failed() const noexcept { return failed_; }

  /// The ranges of the target that were not holes when `begin` was called.
  [[nodiscard]] const RangeSet& present() const noexcept { return present_; }

  /// Reads the target from `offset`. Bytes outside `wanted` are set to zero.
  void read(const RangeSet& wanted, std::uint64_t offset, MutableBlock out) {
    guarded([&] { disk::read_padded(disk_->reader(), wanted, offset, out); });
  }

  /// Preallocates a range of a file that is about to be written. The writes arrive in scattered
  /// parts, for which the file system would otherwise allocate blocks one part at a time. A lack of
  /// space is reported by the writes.
  void allocate(const DiskRange& range) const {
    if (is_file_) preallocate(disk_->file(), range.offset, range.size_bytes);
  }

  void write(std::uint64_t offset, Block bytes) {
    guarded([&] { disk_->file().write_at(offset, bytes); });
    written_bytes_ += bytes.size();
  }

  /// Makes an allocated range read as zeros. Holes do so already, and are left as they are.
  void write_zeros(const DiskRange& range) {
    static const std::vector<std::byte> kZeros(kZeroBytes);
    Buffer found;
    present_.for_each_in(range, [&](const DiskRange& part) {
      if (compares_) {
        found.resize(part.size_bytes);
        read(present_, part.offset, found);
        if (failed_ || disk::is_zero(found)) return;
      }
      write(part.offset, Block{kZeros}.first(part.size_bytes));
    });
  }

  /// Starts writeback of a finished range, so that the sync at the end has little to do.
  void write_back(const DiskRange& range) const {
    start_writeback(disk_->file(), range.offset, range.size_bytes);
  }

  /// Syncs the target and removes its marker. If anything has failed, returns the cause instead.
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
  [[nodiscard]] std::string mark(const GuardedImage& image) const {
    return image.mark(DiskUse::identity_of(disk_->file()));
  }

  [[nodiscard]] bool is_marked_with(const std::string& text) const {
    const auto found =
        try_value<IoError>([&] { return File::open(marker_).read_all(text.size()); });
    return found && as_text(*found) == text;
  }

  /// Writes the marker. A failure is ignored, as it only means that resuming would need `update` or
  /// `overwrite`.
  void mark_with(const std::string& text) const {
    best_effort<IoError>([&] { replace_file(marker_, as_block(text), 0600); });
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
  bool cuts_tail_ = false;
  bool resumed_ = false;
  bool compares_ = false;
  std::atomic<std::uint64_t> written_bytes_ = 0;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  std::string failure_;
};

inline constexpr std::size_t kMostTargets = 64;

/// A subset of a deployment's targets, by their indexes.
using TargetSet = std::bitset<kMostTargets>;

/// Makes a DeployTarget of each path. Throws if one is given twice or is inside `own`, the store's
/// own folders.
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

inline bool all_failed(const std::deque<DeployTarget>& targets) {
  return std::ranges::all_of(targets, &DeployTarget::has_failed);
}

/// Makes every target durable, and returns what was done to each. If any has failed, throws Error
/// once the others are finished.
inline std::vector<DeployedTarget> finish_targets(std::deque<DeployTarget>& targets,
                                                  std::uint64_t allocated_bytes) {
  std::vector<DeployedTarget> finished;
  std::string failures;
  for (DeployTarget& target : targets) {
    if (const auto failure = target.finish()) {
      failures += "\n" + *failure;
    } else {
      finished.push_back(target.report(allocated_bytes));
    }
  }
  if (failures.empty()) return finished;
  throw Error{std::to_string(finished.size()) + " of " + std::to_string(targets.size()) +
              " targets are complete. Run it again to resume the rest:" + failures};
}

}  // namespace shardwell::detail
