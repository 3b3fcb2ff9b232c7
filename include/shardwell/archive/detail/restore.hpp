#pragma once

// Restores a tree, or parts of it, to a folder or a file.

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/restore/existing_files.hpp"
#include "shardwell/archive/detail/restore/extra_files.hpp"
#include "shardwell/archive/detail/restore/snapshot_source.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Walks a tree, makes its folders, and hands its files to worker threads in batches. A failure on
/// one file does not stop it: it restores all that it can, and then throws one error that lists the
/// failures. A dry run is the same walk, with every change left out.
class Restorer : Pinned {
 public:
  /// Restores `selection` as `path`. The caller keeps the other arguments alive.
  Restorer(Session& session, RestoreSource& source, const RestoreSelection& selection,
           std::string path, const RestoreOptions& options, Progress& progress)
      : store_{&session.chunks()},
        source_{&source},
        selection_{&selection},
        progress_{&progress},
        path_{std::move(path)},
        folder_path_{selection.top().entry.is_folder() ? path_ : parent_path(path_)},
        target_{nullptr, options.overwrite, options.dry_run},
        outcome_{folder_path_, options},
        folders_{selection, target_, outcome_},
        existing_{source, selection, target_, outcome_, progress},
        extra_{selection, folder_path_, store_folders(session), options, outcome_, progress},
        queue_{*store_, target_, outcome_, session.reading_threads(), progress} {}

  RestoreReport run() {
    TreeEntry top = selection_->top().entry;
    folders_.check_target(top, path_);
    if (top.is_folder()) {
      Visit visit{folders_.enter_top(path_, top.metadata), extra_.barrier_at_top()};
      plan_folder(visit, top, 0);
    } else {
      Visit visit{folders_.enter_parent(folder_path_), extra_.barrier_at_top()};
      sweep(visit);
      top.name = base_name(path_);
      plan_file(visit, std::move(top));
    }
    queue_.drain();
    if (extra_.has_marked() && outcome_.allows_deleting()) {
      folders_.sync();  // A power cut must not find a file's old name gone and its new one too.
      extra_.delete_marked(folders_);
    }
    for (const auto& action : at_the_end_) action();
    folders_.sync();
    return outcome_.finish(store_->arenas().describe_offline());
  }

 private:
  using Action = RestoreAction::Kind;

  /// A folder that the walk is in.
  struct Visit {
    TargetFolder folder;
    std::optional<Barrier> barrier{};
    /// If its extra files are to be deleted: the names in it that the walk has not met.
    std::optional<std::set<std::string>> unmet{};
    bool changes_late = false;  ///< Whether something in it is deleted after the walk.
  };

  /// The first name that was restored of a file with hard links. The others are linked to it.
  struct FirstLink {
    std::string path;
    std::string folder;
    std::string name;  ///< As OutputFile::name.
    Extent content;
    std::optional<Inode> reused{};  ///< Set if the file that was there stays.
    std::optional<Action> action{};
  };

  /// The STORE folder and the locations of all the devices, also those that count as missing.
  static std::vector<std::string> store_folders(const Session& session) {
    const auto state = session.pool().state();
    std::vector<std::string> folders = transformed(state->members, &Member::location);
    folders.push_back(session.folder());
    return folders;
  }

  void sweep(Visit& visit) {
    const std::string& path = visit.folder.path;
    if (!target_.overwrite || !visit.folder.was_there) return;
    if (visit.barrier && visit.barrier->is_store) return;
    outcome_.guarded(path, FileType::kFolder, [&] {
      std::set<std::string> names = extra_.sweep(*folders_.open(path), path);
      if (!names.empty()) visit.unmet = std::move(names);
    });
  }

  /// The status of whatever has the name of an entry that is about to be restored.
  std::optional<FileStatus> meet(Visit& visit, const std::string& name) {
    const bool may_exist = target_.overwrite || name == "lost+found";
    if (!visit.folder.was_there || !may_exist) return std::nullopt;
    const auto there = status_at(*folders_.open(visit.folder.path), name);
    if (visit.unmet && visit.unmet->erase(name) == 0 && there && !is_temporary_name(name)) {
      // The file is listed under another spelling, which would be taken for an extra file.
      outcome_.spare(visit.folder.path, "its file system does not tell some names apart");
      visit.unmet.reset();
    }
    return there;
  }

  void plan_folder(Visit& visit, const TreeEntry& folder, std::size_t depth) {
    const std::string& path = visit.folder.path;
    sweep(visit);
    Cursor<TreeEntry> children;
    for (std::optional<TreeEntry> child;;) {
      progress_->advance();
      const auto next = [&] {
        if (!children) children = source_->children(folder);
        child = children();
        if (child && depth >= kMaxDepth) throw FormatError{"bad folder: it is nested too deeply"};
      };
      if (!outcome_.guarded(path, FileType::kFolder, next) || !child) break;
      if (!selection_->wants(join_path(path, child->name))) continue;
      extra_.note_restored(*child);
      if (!child->is_folder()) {
        plan_file(visit, std::move(*child));
      } else if (auto inner = enter(visit, *child)) {
        plan_folder(*inner, *child, depth + 1);
      }
    }
    mark_unmet(visit, folder.metadata);
    if (target_.is_dry_run) return;
    // A later hard link may have to reach a file in this folder. So if the folder's final mode
    // might shut its owner out, that mode is set only at the very end.
    const bool passable = !visit.folder.kept && (folder.metadata.mode & 0500U) == 0500U;
    (passable && !visit.changes_late ? queue_.batch().afterwards : at_the_end_)
        .emplace_back(
            [this, done = visit.folder, saved = folder.metadata] { folders_.finish(done, saved); });
    queue_.submit_if_full();
  }

  std::optional<Visit> enter(Visit& parent, const TreeEntry& entry) {
    const std::string path = join_path(parent.folder.path, entry.name);
    std::optional<Visit> visit;
    outcome_.guarded(path, FileType::kFolder, [&] {
      const auto there = meet(parent, entry.name);
      Visit entered{folders_.enter(parent.folder, entry, there), parent.barrier};
      if (entered.folder.was_there && !(entered.barrier && entered.barrier->is_store)) {
        auto barrier = extra_.barrier_at(*folders_.open(parent.folder.path), path, *there);
        if (!barrier && there->is_symlink()) barrier = {path, "it is a symlink"};
        if (barrier && (barrier->is_store || !entered.barrier))
          entered.barrier = std::move(barrier);
      }
      visit = std::move(entered);
    });
    return visit;
  }

  void mark_unmet(Visit& visit, const Metadata& saved) {
    const std::string& path = visit.folder.path;
    if (!visit.unmet || visit.unmet->empty()) return;
    if (visit.barrier) return outcome_.spare(visit.barrier->path, visit.barrier->reason);
    if (selection_->is_implied(saved))
      return outcome_.spare(path, "the tar stream may have had only some of its files");
    visit.changes_late = true;
    outcome_.guarded(path, FileType::kFolder, [&] {
      const Folder folder = folders_.open(path);
      for (const std::string& name : *visit.unmet) extra_.mark_unless_excluded(*folder, path, name);
    });
  }

  /// Plans anything but a folder.
  void plan_file(Visit& visit, TreeEntry entry) {
    const std::string& folder = visit.folder.path;
    const std::string path = join_path(folder, entry.name);
    const FirstLink* const first = first_link_of(entry);
    std::optional<FileStatus> there;
    std::optional<Action> action;
    std::string name = entry.name;
    const bool is_planned = outcome_.guarded(path, FileType::kFile, [&] {
      there = meet(visit, entry.name);
      action = there ? compare(folder, entry, *there, first) : Action::kWrite;
      if (action == Action::kReplace) name = make_way(visit, entry.name, *there);
    });
    if (!is_planned) return;
    outcome_.count_file(action, path, entry.metadata.type, entry.content.size);
    const bool stays = action != Action::kWrite && action != Action::kReplace;
    if (entry.metadata.link_group != 0) {
      const auto reused = stays ? std::optional{there->inode()} : std::nullopt;
      links_.try_emplace(entry.metadata.link_group,
                         FirstLink{path, folder, name, entry.content, reused, action});
    }
    if (stays || first != nullptr || target_.is_dry_run) progress_->advance(entry.content.size);
    if (stays || target_.is_dry_run) return;
    queue_.submit_if_full();
    if (first != nullptr) return queue_link(*first, folder, name, path);
    const auto file = std::make_shared<OutputFile>();
    file->folder = folder;
    file->entry = std::move(entry);
    file->name = std::move(name);
    file->inherits_acl = visit.folder.kept || !selection_->top().entry.is_folder();
    queue_file(file);
  }

  /// The file that `entry` is to be a hard link to, or null if none has been planned.
  [[nodiscard]] const FirstLink* first_link_of(const TreeEntry& entry) const {
    const auto found = links_.find(entry.metadata.link_group);
    const bool is_same = found != links_.end() && found->second.content == entry.content;
    return is_same ? &found->second : nullptr;
  }

  /// What must be done for `entry`, whose name is taken by `there`.
  std::optional<Action> compare(const std::string& folder, const TreeEntry& entry,
                                const FileStatus& there, const FirstLink* first) {
    if (!target_.overwrite) return Action::kReplace;
    if (first == nullptr) return existing_.reuse(*folders_.open(folder), entry, there);
    return first->reused == there.inode() ? first->action : Action::kReplace;
  }

  /// Returns the name under which to write a file that replaces `there`, or throws IoError if it
  /// cannot be replaced. A folder with something in it goes only when the extra files do, and until
  /// then the new file has a temporary name.
  std::string make_way(Visit& visit, const std::string& name, const FileStatus& there) {
    const std::string path = join_path(visit.folder.path, name);
    const Folder holder = folders_.open(visit.folder.path);
    require_unlocked(*holder, name);
    if (!there.is_folder()) return name;
    if (!extra_.covers(path) || visit.barrier) {
      if (is_empty_folder(holder->open_at(name, kSubfolderFlags))) return name;
      throw IoError{"cannot create " + outcome_.shown(path), ENOTEMPTY};
    }
    extra_.mark(visit.folder.path, name);
    visit.changes_late = true;
    if (target_.is_dry_run) return name;
    std::string temporary = temporary_name();
    at_the_end_.emplace_back([this, path, folder = visit.folder.path, temporary, name] {
      const auto rename = [&] { rename_at(*folders_.open_behind(folder), temporary, name); };
      if (outcome_.failure_at(path) == nullptr && outcome_.guarded(path, FileType::kFile, rename))
        return;
      best_effort<IoError>([&] { remove_at(*folders_.open_behind(folder), temporary); });
    });
    return temporary;
  }

  void queue_file(const std::shared_ptr<OutputFile>& file) {
    queue_.batch().begin_part(file);
    if (file->entry.metadata.type != FileType::kFile) return;
    QueuedData queued = source_->queue_data(file, queue_, *progress_);
    for (const std::string& part : queued.omitted) {
      const std::string shown = outcome_.shown(file->path());
      outcome_.problems().push_back({shown, shown + " was restored without " + part});
    }
    // The file's last part is in the batch that is still being filled, so no worker can be
    // completing the file yet.
    const std::lock_guard lock{file->mutex};
    file->ends_in_hole = queued.ends_in_hole;
    if (queued.failure) file->failure = std::move(queued.failure);
  }

  void queue_link(const FirstLink& first, const std::string& folder, const std::string& name,
                  const std::string& path) {
    queue_.batch().afterwards.emplace_back([this, &first, folder, name, path] {
      if (const Failure* failed = outcome_.failure_at(first.path)) {
        return outcome_.record({failed->kind, path, failed->message});
      }
      outcome_.guarded(path, FileType::kFile, [&] {
        PendingEntry link{folders_.open_behind(folder), name};
        link.link_to(*folders_.open_behind(first.folder), first.name);
        link.commit(target_.overwrite);
      });
    });
  }

  ChunkStore* store_;
  RestoreSource* source_;
  const RestoreSelection* selection_;
  Progress* progress_;
  std::string path_;
  std::string folder_path_;  // `path_` or, if that is to be a file, its folder.
  Target target_;
  RestoreOutcome outcome_;
  TargetFolders folders_;
  ExistingFiles existing_;
  ExtraFiles extra_;
  std::map<std::uint64_t, FirstLink> links_;
  std::vector<std::function<void()>> at_the_end_;
  RestoreQueue queue_;  // Last, so that its jobs end before what they use.
};

/// Restores the parts of `source` that `options` name.
inline RestoreReport restore(Session& session, RestoreSource& source, const std::string& target,
                             const RestoreOptions& options, Progress& progress) {
  if (target.empty()) throw InvalidArgument{"the target's path is empty"};
  std::optional<RestoreSelection> selection;
  try {
    const TreeEntry& top = selection.emplace(source, options).top().entry;
    // Nothing is made unless at least one name can be read.
    if (top.is_folder()) source.children(top)();
  } catch (const Unrecoverable&) {
    throw Unrecoverable{"too few good shards are left to list the files of " +
                        source.root().describe() + ", so nothing was restored" +
                        session.chunks().arenas().describe_offline()};
  }
  progress.expect(selection->size_bytes());
  RestoreReport report =
      Restorer{session, source, *selection, selection->place_in(target), options, progress}.run();
  report.snapshot = source.root().info.id;
  return report;
}

inline RestoreReport restore_snapshot(Session& session, const SnapshotRoot& snapshot,
                                      const std::string& target, const RestoreOptions& options,
                                      Progress& progress) {
  SnapshotSource source{session.chunks(), snapshot};
  return restore(session, source, target, options, progress);
}

}  // namespace shardwell::detail
