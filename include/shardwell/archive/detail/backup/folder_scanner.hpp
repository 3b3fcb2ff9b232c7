#pragma once

// Listing folders, and inspecting what is in them, on threads that run ahead of a walk.

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/mounts.hpp"
#include "shardwell/os/detail/path.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// An open folder, and what was in it a moment ago.
struct FolderListing {
  struct Child {
    std::string name;
    std::optional<FileStatus> status{};  ///< Empty if it could not be had.
    bool is_mount_point = false;         ///< Known only for a folder.
  };

  std::shared_ptr<const File> folder;
  std::vector<Child> children{};  ///< In the order of their names.
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();

  /// A walk that was held up, as by a large file, should look again.
  [[nodiscard]] bool is_fresh() const {
    return std::chrono::steady_clock::now() - time < std::chrono::seconds{2};
  }
};

/// Lists the folder that a depth-first walk asks for, and goes on to those below it, the earliest
/// first. It reports no failure: the walk then does the work itself. Call it from one thread.
class FolderScanner : Pinned {
 public:
  /// Whether the walk will enter a folder. Several threads call it.
  using Enters = std::function<bool(const std::string& path, const FileStatus&)>;

  struct Folder {
    std::shared_ptr<const File> parent;
    std::string name;       ///< In `parent`.
    std::string full_path;  ///< For messages.
    std::string path;       ///< Relative to the top of the walk.
  };

  explicit FolderScanner(std::size_t threads) : workers_{std::min(threads, kMostThreads)} {}

  ~FolderScanner() {
    const std::lock_guard lock{mutex_};
    is_closed_ = true;
    has_work_.notify_all();
  }

  /// Whether `take` may be called. It may not if there is only one thread.
  [[nodiscard]] bool is_usable() const noexcept { return workers_.count() > 1; }

  /// Ask for folders in the order of the walk. `enters` decides for all that is below this one,
  /// except that no other file system is entered unasked. Returns nothing if the folder is large or
  /// cannot be listed.
  std::optional<FolderListing> take(Folder folder, Enters enters) {
    for (; started_ < workers_.count(); ++started_) workers_.run([this] { serve(); });
    std::unique_lock lock{mutex_};
    position_ = folder.path;
    while (!scans_.empty() && InWalkOrder{}(scans_.begin()->first, position_)) drop_first();
    // If the walk has opened the parent anew, that may be another folder by now.
    if (!scans_.empty() && scans_.begin()->second->parent.lock() != folder.parent) {
      while (!scans_.empty() && is_within(scans_.begin()->first, position_)) drop_first();
    }
    if (!scans_.contains(position_)) {
      add(std::move(folder), std::make_shared<const Enters>(std::move(enters)));
    }
    const std::shared_ptr<Scan> scan = scans_.begin()->second;
    if (has_work()) has_work_.notify_one();
    is_done_.wait(lock, [&] { return scan->is_done; });
    drop_first();
    return std::move(scan->listing);
  }

 private:
  static constexpr std::size_t kMostThreads = 8;
  /// A folder with more is left to the walk. The threads rest once all listings hold this many.
  static constexpr std::size_t kMostChildren = 8192;

  struct InWalkOrder {
    bool operator()(const std::string& a, const std::string& b) const noexcept {
      return std::is_lt(walk_order(a, b));
    }
  };

  struct Scan {
    Folder folder;
    std::shared_ptr<const Enters> enters;
    std::weak_ptr<const File> parent =
        folder.parent;  ///< `folder` lets go of it once it is listed.
    std::optional<FolderListing> listing{};
    std::size_t weight = 0;  ///< Its part of `held_`.
    bool is_done = false;
  };

  static FolderListing list(const Folder& folder) {
    FolderListing listing{std::make_shared<const File>(
        folder.parent->open_as(folder.full_path, folder.name, kSubfolderFlags))};
    std::vector<std::string> names;
    for_each_name(*listing.folder, [&](std::string_view name) {
      if (names.size() == kMostChildren) throw IoError{"the folder is too large", E2BIG};
      names.emplace_back(name);
    });
    sort_names(names);
    listing.children.reserve(names.size());
    for (std::string& name : names) {
      auto& child = listing.children.emplace_back(FolderListing::Child{std::move(name)});
      best_effort<IoError>([&] { child.status = status_at(*listing.folder, child.name); });
      child.is_mount_point =
          child.status && child.status->is_folder() && is_mount_point(*listing.folder, child.name);
    }
    return listing;
  }

  static std::vector<Folder> subfolders(const Scan& scan, const FolderListing& listing) {
    std::vector<Folder> found;
    const DeviceNumber file_system = listing.folder->status().file_system();
    for (const auto& [name, status, is_mount_point] : listing.children) {
      if (!status || !status->is_folder() || is_mount_point) continue;
      if (status->file_system() != file_system) continue;
      std::string path = join_path(scan.folder.path, name);
      if (!(*scan.enters)(path, *status)) continue;
      found.push_back(
          {listing.folder, name, join_path(scan.folder.full_path, name), std::move(path)});
    }
    return found;
  }

  void add(Folder folder, std::shared_ptr<const Enters> enters) {
    const auto scan = std::make_shared<Scan>(Scan{std::move(folder), std::move(enters)});
    if (scans_.emplace(scan->folder.path, scan).second) waiting_.emplace(scan->folder.path, scan);
  }

  void drop_first() {
    const auto first = scans_.extract(scans_.begin());
    waiting_.erase(first.key());
    held_ -= std::exchange(first.mapped()->weight, 0);
    // The threads rest until there is room for many folders, since waking them is slow.
    if (2 * held_ <= kMostChildren && std::exchange(is_full_, false)) has_work_.notify_all();
  }

  void hold(Scan& scan, std::size_t weight) {
    scan.weight += weight;
    held_ += weight;
    is_full_ = is_full_ || held_ >= kMostChildren;
  }

  [[nodiscard]] bool has_work() const {
    return !waiting_.empty() && (!is_full_ || waiting_.begin()->first == position_);
  }

  void serve() {
    std::unique_lock lock{mutex_};
    for (;;) {
      has_work_.wait(lock, [this] { return is_closed_ || has_work(); });
      if (is_closed_) return;
      const std::shared_ptr<Scan> scan = std::move(waiting_.extract(waiting_.begin()).mapped());
      hold(*scan, folder_weight_);
      best_effort<std::exception>([&] { run(lock, *scan); });
      if (!lock) lock.lock();
      scan->is_done = true;
      if (scan->folder.path == position_) is_done_.notify_one();
      if (waiting_.size() > 1 && has_work()) has_work_.notify_one();
    }
  }

  void run(std::unique_lock<std::mutex>& lock, Scan& scan) {
    lock.unlock();
    FolderListing listing = list(scan.folder);
    std::vector<Folder> below = subfolders(scan, listing);
    scan.folder.parent.reset();
    lock.lock();
    if (scan.weight == 0) return;  // The walk has passed it by.
    hold(scan, listing.children.size());
    scan.listing = std::move(listing);
    for (Folder& folder : below) add(std::move(folder), scan.enters);
  }

  // A listing counts as this many more children, so that the folders that listings keep open are at
  // most an eighth of the process's limit.
  std::size_t folder_weight_ =
      kMostChildren / std::clamp<std::size_t>(open_file_limit() / 8, 1, 512);
  std::size_t started_ = 0;
  std::mutex mutex_;  // Guards what follows.
  std::condition_variable has_work_;
  std::condition_variable is_done_;
  std::map<std::string, std::shared_ptr<Scan>, InWalkOrder> scans_;    // Not yet taken.
  std::map<std::string, std::shared_ptr<Scan>, InWalkOrder> waiting_;  // Those not yet begun.
  std::string position_;  // The folder that the walk asked for last.
  std::size_t held_ = 0;
  bool is_full_ = false;
  bool is_closed_ = false;
  Workers workers_;  // Last, so that they stop before the rest is destroyed.
};

}  // namespace shardwell::detail
