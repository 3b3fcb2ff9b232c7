#pragma once

// Finds and deletes what the target of a restore has and the snapshot lacks.

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/restore/folders.hpp"
#include "shardwell/os/detail/mounts.hpp"

namespace shardwell::detail {

/// A folder of the target in and below which nothing is deleted.
struct Barrier {
  std::string path;
  std::string reason;
  bool is_store = false;
};

/// Deletes in two steps. The walk marks names, and `delete_marked` removes them once everything has
/// been restored. In a dry run it only lists them. Call it from one thread.
class ExtraFiles {
 public:
  /// `target` is the path of the target folder, and `own` lists the store's folders. The caller
  /// keeps the other arguments alive.
  ExtraFiles(const RestoreSelection& selection, const std::string& target,
             const std::vector<std::string>& own, const RestoreOptions& options,
             RestoreOutcome& outcome, Progress& progress)
      : selection_{&selection},
        outcome_{&outcome},
        progress_{&progress},
        deletes_{options.delete_extra},
        is_dry_run_{options.dry_run},
        backup_time_{selection.time_taken_of(target)} {
    if (!options.overwrite) return;
    for (const std::string& folder : own) protect(folder, real_path(absolute_path(target)));
    if (is_in_store_ && deletes_) {
      throw InvalidArgument{"cannot delete in " + target + ": it is part of the store itself"};
    }
    if (deletes_ && selection.was_below(target)) {
      throw InvalidArgument{"cannot delete in " + target + ": all of it would give way to what " +
                            selection.origin() +
                            " held. To repair that folder, give it as the target"};
    }
  }

  /// The barrier that the target itself is, if any.
  [[nodiscard]] std::optional<Barrier> barrier_at_top() const {
    if (is_in_store_) return Barrier{"", kPartOfStore, true};
    if (selection_->was_unread("")) return Barrier{"", kUnread};
    if (selection_->was_left_out("")) return Barrier{"", kLeftOut};
    return std::nullopt;
  }

  /// The barrier that `path` is, if any. It is in `parent`, and has the status `there`.
  [[nodiscard]] std::optional<Barrier> barrier_at(const File& parent, const std::string& path,
                                                  const FileStatus& there) const {
    if (own_.contains(there.inode())) return Barrier{path, kPartOfStore, true};
    if (selection_->was_unread(path)) return Barrier{path, kUnread};
    if (selection_->was_left_out(path)) return Barrier{path, kLeftOut};
    if (there.is_symlink()) return std::nullopt;
    if (is_mount_point(parent, base_name(path)) ||
        (there.is_folder() && there.file_system() != parent.status().file_system())) {
      return Barrier{path, "another file system is mounted there"};
    }
    if (path == "lost+found" && there.is_folder())
      return Barrier{path, "it belongs to the file system"};
    return std::nullopt;
  }

  /// Whether the restore is to delete what is extra at `path`, or in it.
  [[nodiscard]] bool covers(const std::string& path) const {
    return deletes_ && selection_->lists_all_of(path);
  }

  /// Removes the temporary files that an interrupted restore left in `folder`, at once, since their
  /// space may be needed. Returns the other names if the folder is covered, and else none.
  std::set<std::string> sweep(const File& folder, const std::string& path) {
    const bool is_covered = selection_->top().entry.is_folder() && covers(path);
    std::set<std::string> names;
    std::vector<std::string> temporary;
    for_each_name(folder, [&](std::string_view name) {
      if (is_temporary_name(name)) temporary.emplace_back(name);
      if (is_covered) names.emplace(name);
    });
    for (const std::string& name : temporary) {
      const auto there = status_at(folder, name);
      if (!there || there->is_folder()) continue;
      names.erase(name);
      best_effort<IoError>([&] {
        // Another command may be at work in the same folder.
        if (there->is_file() &&
            has_writer(open_keeping_access_time(folder, name, name, there->uid())))
          return;
        if (!is_dry_run_) remove_at(folder, name);
        outcome_->count_deleted(join_path(path, name), *there);
      });
    }
    return names;
  }

  /// Call this for each entry that is restored. It lets the old files of a renamed folder go.
  void note_restored(const TreeEntry& entry) {
    if (!deletes_ || !backup_time_) return;
    const Metadata& saved = entry.metadata;
    restored_.insert(likeness(entry.name, saved.type, saved.modified, entry.content.size));
  }

  /// Marks `name` in the folder `path` for deletion, unless the backup must have seen it and left
  /// it out. A name cannot be made or moved without a change to its file's ctime. This is judged
  /// during the walk, since replacing another name of the same file changes the ctime too.
  void mark_unless_excluded(const File& folder, const std::string& path, const std::string& name) {
    const auto there = status_at(folder, name);
    if (!there) return;
    if (const auto barrier = barrier_at(folder, join_path(path, name), *there)) {
      return outcome_->spare(barrier->path, barrier->reason);
    }
    if (!predates_backup(there->changed())) return mark(path, name);
    outcome_->spare(join_path(path, name), kOlder);
  }

  /// Marks `name` in the folder `path` for deletion, with all that is in it.
  void mark(const std::string& path, const std::string& name) { marked_.emplace_back(path, name); }

  [[nodiscard]] bool has_marked() const noexcept { return !marked_.empty(); }

  void delete_marked(TargetFolders& folders) {
    for (const auto& marked : marked_) {
      const std::string path = join_path(marked.first, marked.second);
      outcome_->guarded(path, FileType::kFile,
                        [&] { remove(*folders.open_behind(marked.first), path, 0); });
    }
  }

 private:
  static constexpr const char* kPartOfStore = "it is part of the store";
  static constexpr const char* kUnread = "the backup could not read all of it";
  static constexpr const char* kLeftOut = "it was excluded from the snapshot";
  static constexpr const char* kOlder = "it is older than the backup, which may have excluded it";

  /// Protects one of the store's folders, and each symlink on the way to it.
  void protect(const std::string& folder, const std::string& real_target) {
    if (!folder.starts_with('/')) return;  // It is a URL.
    is_in_store_ = is_in_store_ || is_within(real_target, real_path(folder));
    for (std::string way = folder; way != "/"; way = parent_path(way)) {
      best_effort<IoError>([&] {
        const auto link = status_at({}, way);
        if (link && link->is_symlink()) own_.insert(link->inode());
      });
    }
    best_effort<IoError>([&] {
      if (const auto found = status_of(folder)) own_.insert(found->inode());
    });
  }

  [[nodiscard]] bool predates_backup(Time changed) const {
    // The kernel stamps files by a clock that lags by up to a tick.
    constexpr std::uint32_t kLagNanoseconds = 20'000'000;
    constexpr std::uint32_t kSecond = 1'000'000'000;
    const std::uint32_t nanoseconds = changed.nanoseconds + kLagNanoseconds;
    return backup_time_ &&
           Time{changed.seconds + nanoseconds / kSecond, nanoseconds % kSecond} < *backup_time_;
  }

  /// A hash by which a file that has not changed since the backup is known wherever it has moved.
  static std::uint64_t likeness(const std::string& name, FileType type, Time modified,
                                std::uint64_t size_bytes) {
    Buffer facts;
    WireWriter out{facts};
    out.text(name);
    out.varint(static_cast<std::uint64_t>(type));
    write_time(out, modified);
    out.varint(type == FileType::kFile ? size_bytes : 0);
    return xxh3(facts);
  }

  /// Deletes `path`, which is in `parent`, and returns whether it is gone.
  bool remove(const File& parent, const std::string& path, std::size_t depth) {
    progress_->advance();
    const std::string name = base_name(path);
    const auto there = status_at(parent, name);
    if (!there) return true;
    std::optional<Barrier> barrier = barrier_at(parent, path, *there);
    // One new name in an excluded folder makes the folder look new, but not the rest of its files.
    if (!barrier && depth > 0 && predates_backup(there->changed()) &&
        !restored_.contains(
            likeness(name, there->type(), there->modified(), there->size_bytes()))) {
      barrier = {path, kOlder};
    }
    if (!barrier && is_locked_at(parent, name)) barrier = {path, "a program has locked it"};
    if (barrier) {
      outcome_->spare(path, barrier->reason);
      return false;
    }
    if (there->is_folder() && !empty_out(parent, path, *there, depth)) return false;
    if (!is_dry_run_) remove_at(parent, name, there->is_folder());
    outcome_->count_deleted(path, *there);
    return true;
  }

  /// Deletes what is in the folder `path`, and returns whether all of it is gone.
  bool empty_out(const File& parent, const std::string& path, const FileStatus& there,
                 std::size_t depth) {
    const std::string name = base_name(path);
    if (depth == kMaxDepth) throw IoError{outcome_->shown(path) + " is nested too deeply", ELOOP};
    const bool opens_up = !is_dry_run_ && !is_root_user();
    if (opens_up) open_up(parent, name, there);
    const File folder = parent.open_at(name, kSubfolderFlags);
    std::vector<std::string> names;
    for_each_name(folder, [&](std::string_view child) { names.emplace_back(child); });
    sort_names(names);
    bool is_empty = true;
    for (const std::string& child : names) {
      const std::string child_path = join_path(path, child);
      bool is_gone = false;
      outcome_->guarded(child_path, FileType::kFile,
                        [&] { is_gone = remove(folder, child_path, depth + 1); });
      is_empty = is_empty && is_gone;
    }
    if (opens_up && !is_empty) MetadataSetter{folder}.set_mode(there.mode());
    return is_empty;
  }

  const RestoreSelection* selection_;
  RestoreOutcome* outcome_;
  Progress* progress_;
  bool deletes_;
  bool is_dry_run_;
  std::optional<Time> backup_time_;             // Set only for a restore in place.
  std::unordered_set<std::uint64_t> restored_;  // The `likeness` of each entry, if that is set.
  bool is_in_store_ = false;
  std::set<Inode> own_;
  std::vector<std::pair<std::string, std::string>> marked_;  // Each a folder's path, and a name.
};

}  // namespace shardwell::detail
