#pragma once

// Walks the paths of a backup in sorted order, and applies the excludes.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/folder_markers.hpp"
#include "shardwell/archive/detail/backup/folder_scanner.hpp"
#include "shardwell/archive/detail/backup/source_paths.hpp"
#include "shardwell/archive/detail/backup/source_visitor.hpp"
#include "shardwell/archive/detail/coverage.hpp"
#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/archive/entry.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/file_system.hpp"
#include "shardwell/os/detail/mounts.hpp"

namespace shardwell::detail {

/// Calls `visit(name)` for the names in a folder, in order. To bound memory, a large folder is
/// listed several times, each time for the next `batch` or more names. `guard(call)` runs each
/// listing, and returns false to stop.
template <class Guard, class Visit>
void for_each_sorted_name(const File& folder, std::size_t batch, Guard guard, Visit visit) {
  std::string after;
  for (bool more = true; more;) {
    std::vector<std::string> names;
    std::string limit;
    const auto take = [&](std::string_view name) {
      if (name <= after || (!limit.empty() && name >= limit)) return;
      names.emplace_back(name);
      if (names.size() < 2 * batch) return;
      std::ranges::nth_element(names, names.begin() + static_cast<std::ptrdiff_t>(batch));
      limit = names[batch];
      names.resize(batch);
    };
    if (!guard([&] { for_each_name(folder, take); })) return;
    sort_names(names);
    for (const std::string& name : names) visit(name);
    more = !limit.empty();
    if (more) after = names.back();
  }
}

/// The files that a backup covers. With several paths, the top of the snapshot is their common
/// parent. A symlink is followed if it is one of the named paths or is on the way to one; any other
/// is stored as a link.
class Source {
 public:
  /// `own` lists the store's own folders, which are left out of the backup.
  Source(const std::vector<std::string>& paths, const BackupOptions& options,
         const std::vector<std::string>& own)
      : excludes_{options.exclude},
        sources_{
            without_excluded(resolve_paths(paths, options.keep_as_links), excludes_, warnings_)},
        top_{common_parent(sources_)},
        one_file_system_{options.one_file_system},
        markers_{options},
        max_file_bytes_{options.exclude_larger_than_bytes.value_or(UINT64_MAX)} {
    selection_.real = real_path(top_);
    for (const SourcePath& source : sources_) select(source);
    for (const std::string& folder : own) leave_out(folder);
  }

  /// The named paths: absolute, with the symlinks that were typed, sorted and without repeats.
  [[nodiscard]] const std::vector<std::string>& paths() const noexcept { return paths_; }
  [[nodiscard]] const std::string& top() const noexcept { return top_; }

  /// Visits everything depth first: a folder, and then its children in the order of their names.
  /// The visitor runs on the calling thread, while up to `threads` others list the folders.
  void walk(SourceVisitor& visitor, Progress& progress, std::size_t threads = 1) const {
    FolderScanner scanner{threads};
    Excludes excludes = excludes_;
    visitor.coverage.followed_links = followed_links_;
    visit({nowhere_, selection_.real, "", {}, top_},
          {&visitor, &progress, &excludes, &scanner, &selection_});
    visitor.catch_up();
    for (const std::vector<Problem>& warnings : {warnings_, excludes.warnings()}) {
      visitor.problems.insert(visitor.problems.end(), warnings.begin(), warnings.end());
    }
  }

 private:
  static constexpr std::size_t kNameBatch = std::size_t{1} << 18U;

  /// A node in the tree of folders that lead from the top to the named paths.
  struct Selection {
    std::optional<SourcePath> named{};
    std::string real{};  ///< The resolved path, if this is the top or a symlink.
    std::map<std::string, Selection> children{};
  };

  /// A named path that the walk is inside, with the exclude patterns as they apply to it.
  struct Scope {
    std::shared_ptr<const Scope> outer;
    std::size_t depth;
    std::vector<Excludes::Interpretation> interpretations;
  };

  /// The state of the walk at one entry.
  struct Context {
    SourceVisitor* visitor;
    Progress* progress;
    Excludes* excludes;
    FolderScanner* scanner;
    const Selection* selection;  ///< Null unless the entry is, or leads to, a named path.
    std::shared_ptr<const Scope> scope{};
    bool inside = false;           ///< Whether all children are wanted, or only `selection`'s.
    DeviceNumber file_system = 0;  ///< The file system of the named path.
    std::size_t depth = 0;
  };

  /// Adds the folders that lead to `source` to `selection_`, and notes the symlinks among them.
  void select(const SourcePath& source) {
    paths_.push_back(source.typed);
    Selection* selection = &selection_;
    std::string way = top_;
    const std::string place = place_of(source, sources_);
    for (const std::string& part : split_path(relative_to(place, top_))) {
      selection = &selection->children[part];
      way = join_path(way, part);
      if (source.is_kept_as_link && way == place) break;
      std::error_code no_link;
      const std::string target = std::filesystem::read_symlink(way, no_link);
      if (no_link || !selection->real.empty()) continue;
      selection->real = real_path(way);
      followed_links_[relative_to(way, top_)] = target;
    }
    if (!selection->named || way == source.typed) selection->named = source;
  }

  /// Excludes one of the store's own folders. Throws InvalidArgument if a named path is inside it.
  void leave_out(const std::string& folder) {
    std::error_code absent;
    const std::string resolved = std::filesystem::canonical(folder, absent);
    const auto status = absent ? std::nullopt : status_of(resolved);
    if (!status) return;
    own_.insert(status->inode());
    for (const SourcePath& source : sources_) {
      if (is_within(source.real, resolved)) {
        throw InvalidArgument{"cannot back up " + source.typed +
                              ": it is part of the store itself"};
      }
    }
  }

  /// If `counting` is not null, it learns which of its lines matched.
  [[nodiscard]] bool is_left_out(const std::string& path, const FileStatus& status,
                                 const Scope* scope, Excludes* counting) const {
    if (own_.contains(status.inode())) return true;
    if (status.is_file() && status.size_bytes() > max_file_bytes_) return true;
    if (excludes_.empty()) return false;
    const std::vector<std::string> parts = split_path(path);
    bool is_matched = false;
    for (; scope != nullptr; scope = scope->outer.get()) {
      is_matched |= Excludes::match(scope->interpretations, std::span{parts}.subspan(scope->depth),
                                    status.is_folder(), counting);
    }
    return is_matched;
  }

  /// Like SourceVisitor::attempt, but keeps the problems in the order of the walk.
  template <class Call>
  static bool attempt(SourceVisitor& visitor, const SourceEntry& found, Call call) {
    try {
      call();
      return true;
    } catch (const IoError&) {
      visitor.catch_up();
      return visitor.attempt(found, [] { throw; });
    }
  }

  /// `listed` is what a FolderScanner has just found there, if anything.
  void visit(SourceEntry found, Context context,
             const FolderListing::Child* listed = nullptr) const {
    context.progress->advance();
    const bool exists = attempt(*context.visitor, found, [&] {
      const auto status = listed != nullptr ? listed->status : status_at(*found.parent, found.name);
      if (!status) throw IoError{found.full_path() + " vanished during the backup", ENOENT};
      found.status = *status;
    });
    if (!exists) return;
    if (context.selection != nullptr && context.selection->named) {
      found.is_named = true;
      return visit_named(found, context);
    }
    if (is_left_out(found.path, found.status, context.scope.get(), context.excludes)) {
      context.visitor->coverage.left_out.add(found.path);
      if (context.selection == nullptr || context.selection->children.empty()) return;
      context.inside = false;
    }
    if (context.inside && found.status.is_folder() && !one_file_system_ &&
        (listed != nullptr ? listed->is_mount_point : is_mount_point(*found.parent, found.name))) {
      if (is_mounted_as(found.status.file_system(), "fuse.shardwell")) {
        // A mounted store shows data that is already stored, and shows it decrypted.
        context.visitor->coverage.left_out.add(found.path);
        context.inside = false;
      } else if (keeps_own_files(found.full_path()) &&
                 context.visitor->coverage.sources.size() < Coverage::kMostPaths) {
        return visit_and_measure(found, context, real_path(found.full_path()));
      }
    }
    visit_entry(found, context);
  }

  void visit_named(const SourceEntry& found, Context context) const {
    const SourcePath& source = *context.selection->named;
    const FileType type = found.status.type();
    if (type == FileType::kBlockDevice || type == FileType::kCharDevice ||
        type == FileType::kFifo) {
      context.visitor->catch_up();
      context.visitor->problems.push_back(
          {source.typed,
           "only the name of " + source.typed + " was kept. For its content, " +
               (type == FileType::kCharDevice ? "give it as standard input" : "back it up alone")});
    }
    context.scope = std::make_shared<const Scope>(
        Scope{context.scope, context.depth,
              excludes_.interpretations_for(source, split_path(found.path))});
    context.inside = true;
    context.file_system = found.status.file_system();
    if (source.typed != join_path(top_, found.path)) return visit_entry(found, context);
    visit_and_measure(
        found, context,
        mount_point_of(source.is_kept_as_link ? parent_path(source.real) : source.real));
  }

  /// Visits `found`, and records in the coverage how many files and bytes were under it.
  void visit_and_measure(const SourceEntry& found, const Context& context,
                         std::string mount_point) const {
    SourceVisitor& visitor = *context.visitor;
    visitor.catch_up();
    const SourceSize before = visitor.total;
    visit_entry(found, context);
    visitor.catch_up();
    visitor.coverage.sources[found.path] = {visitor.total.files - before.files,
                                            visitor.total.size_bytes - before.size_bytes,
                                            std::move(mount_point)};
  }

  void visit_entry(const SourceEntry& found, Context context) const {
    SourceVisitor& visitor = *context.visitor;
    if (!found.status.is_folder()) return visitor.visit_file(found);
    if (one_file_system_ && found.status.file_system() != context.file_system) {
      if (context.inside) context.visitor->coverage.left_out.add(found.path);
      context.inside = false;
    }
    visitor.enter_folder(found);
    const auto marker = context.inside ? markers_.find_in(*found.parent, found.name) : std::nullopt;
    if (marker) {
      visit_marked(found, *marker, context);
    } else if (context.inside || context.selection != nullptr) {
      visit_children(found, context);
    }
    visitor.leave_folder(found);
  }

  /// Visits only a folder's marker, and the paths in the folder that were named.
  void visit_marked(const SourceEntry& found, const std::string& marker, Context context) const {
    if (found.is_named) {
      context.visitor->catch_up();
      context.visitor->problems.push_back(
          {found.full_path(),
           "all else in " + found.full_path() + " was left out, since it has " + marker});
    }
    context.visitor->coverage.left_out.add(found.path);
    Selection kept = context.selection != nullptr ? *context.selection : Selection{};
    kept.children.try_emplace(marker);
    context.selection = &kept;
    context.inside = false;
    visit_children(found, context);
  }

  /// Visits the children as the scanner has listed them. Returns false if it has not.
  [[nodiscard]] bool visit_scanned(const SourceEntry& found, Context context) const {
    const bool holds_named = context.selection != nullptr && !context.selection->children.empty();
    if (!context.scanner->is_usable() || !context.inside || holds_named ||
        context.depth == kMaxDepth) {
      return false;
    }
    const auto enters = [this, scope = context.scope](const std::string& path,
                                                      const FileStatus& status) {
      return !is_left_out(path, status, scope.get(), nullptr);
    };
    const auto listing =
        context.scanner->take({found.parent, found.name, found.full_path(), found.path}, enters);
    if (!listing || !listing->is_fresh()) return false;
    ++context.depth;
    context.selection = nullptr;
    for (const FolderListing::Child& child : listing->children) {
      visit({listing->folder, child.name, join_path(found.path, child.name), {}}, context,
            child.status && listing->is_fresh() ? &child : nullptr);
    }
    return true;
  }

  void visit_children(const SourceEntry& found, const Context& context) const {
    if (visit_scanned(found, context)) return;
    const auto guard = [&](auto call) { return attempt(*context.visitor, found, call); };
    const auto folder = std::make_shared<File>();
    const bool opened = guard([&] {
      if (context.depth == kMaxDepth)
        throw IoError{found.full_path() + " is nested too deeply", ELOOP};
      // Passing through a folder needs no right to list it.
      *folder = found.parent->open_as(found.full_path(), found.name,
                                      context.inside ? kSubfolderFlags : kPassThroughFlags);
    });
    if (!opened) return;
    const auto visit_child = [&](const std::string& name) {
      Context inner = context;
      ++inner.depth;
      if (context.selection != nullptr) {
        const auto next = context.selection->children.find(name);
        inner.selection = next == context.selection->children.end() ? nullptr : &next->second;
      }
      SourceEntry child{folder, name, join_path(found.path, name), {}};
      if (inner.selection != nullptr && !inner.selection->real.empty()) {
        child = {nowhere_, inner.selection->real, child.path, {}, child.full_path()};
        inner.inside = false;  // Beyond a followed symlink, only the named paths are backed up.
      }
      visit(std::move(child), inner);
    };
    if (context.inside) return for_each_sorted_name(*folder, kNameBatch, guard, visit_child);
    for (const auto& [name, child] : context.selection->children) visit_child(name);
  }

  Excludes excludes_;
  std::vector<Problem> warnings_;
  std::vector<SourcePath> sources_;
  std::vector<std::string> paths_;
  std::string top_;
  bool one_file_system_;
  FolderMarkers markers_;
  std::uint64_t max_file_bytes_;
  Selection selection_;
  std::map<std::string, std::string> followed_links_;
  std::set<Inode> own_;
  std::shared_ptr<const File> nowhere_ = std::make_shared<const File>();
};

}  // namespace shardwell::detail
