#pragma once

// Deciding what a backup covers, and going through it in order.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/patterns.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

using Inode = std::pair<dev_t, ino_t>;

inline Inode inode_of(const struct stat& status) noexcept { return {status.st_dev, status.st_ino}; }

/// Something that the walk has met.
struct Found {
  const File* parent;
  std::string name;  ///< In `parent`. The top has no parent, and its whole path for a name.
  std::string path;  ///< From the top.
  struct stat status;

  [[nodiscard]] std::string full_path() const { return join_path(parent->path(), name); }
};

inline std::string read_link(const Found& link) {
  std::string target(PATH_MAX, '\0');
  target.resize(static_cast<std::size_t>(system_call("read the link", link.full_path(), [&] {
    return ::readlinkat(link.parent->descriptor(), link.name.c_str(), target.data(), target.size());
  })));
  target.shrink_to_fit();
  return target;
}

inline File open_quietly(const Found& file) {
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  const bool may_keep_access_time = ::geteuid() == 0 || ::geteuid() == file.status.st_uid;
  try {
    return file.parent->open_at(file.name, may_keep_access_time ? kFlags | O_NOATIME : kFlags);
  } catch (const IoError& error) {
    if (error.number() != EPERM) throw;
    return file.parent->open_at(file.name, kFlags);
  }
}

class SourceVisitor {
 public:
  SourceVisitor() = default;
  SourceVisitor(const SourceVisitor&) = delete;
  SourceVisitor(SourceVisitor&&) = delete;
  SourceVisitor& operator=(const SourceVisitor&) = delete;
  SourceVisitor& operator=(SourceVisitor&&) = delete;
  virtual ~SourceVisitor() = default;

  virtual void enter_folder(const Found& /*folder*/) {}
  virtual void leave_folder(const Found& /*folder*/) {}
  /// Anything but a folder.
  virtual void visit_file(const Found& file) = 0;

  /// Runs a call on the source. If that fails it is a problem, which at the top is fatal.
  template <class Call>
  bool attempt(const Found& found, Call call) {
    try {
      call();
      return true;
    } catch (const IoError& error) {
      if (found.path.empty()) throw;
      problems.push_back({found.full_path(), error.what()});
      return false;
    }
  }

  std::vector<Problem> problems;
};

/// Calls `visit(name)` for the names in a folder, in order. A folder of more than `batch` names is
/// listed several times, each time for the next batch, so that memory is bounded.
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
    std::ranges::sort(names);
    // A folder that changes while it is listed may show a name twice.
    names.erase(std::unique(names.begin(), names.end()), names.end());
    for (const std::string& name : names) visit(name);
    more = !limit.empty();
    if (more) after = names.back();
  }
}

/// The files that a backup covers. With several paths, the top is the folder that holds them all.
class Source {
 public:
  /// `own` are the store's folders, which are left out.
  Source(const std::vector<std::string>& paths, const BackupOptions& options,
         const std::vector<std::string>& own)
      : paths_{resolve_paths(paths)},
        top_{common_parent(paths_)},
        patterns_{options.exclude, top_},
        one_file_system_{options.one_file_system} {
    for (const std::string& path : paths_) {
      Selection* selection = &selection_;
      for (const std::string& part : split_path(std::string_view{path}.substr(top_.size()))) {
        selection = &selection->children[part];
      }
      selection->named = true;
    }
    for (const std::string& folder : own) leave_out(folder);
  }

  /// Absolute, free of symlinks, sorted, and each once.
  [[nodiscard]] const std::vector<std::string>& paths() const noexcept { return paths_; }
  [[nodiscard]] const std::string& top() const noexcept { return top_; }

  /// Parents come before their children, and those in the order of their names.
  void walk(SourceVisitor& visitor, Progress& progress) const {
    const File nowhere;
    visit({&nowhere, top_, "", {}}, {&visitor, &progress, &selection_, false, 0, 0});
  }

 private:
  static constexpr std::size_t kNameBatch = std::size_t{1} << 18U;

  /// The way from the top to the paths that were named.
  struct Selection {
    bool named = false;
    std::map<std::string, Selection> children;
  };

  struct Context {
    SourceVisitor* visitor;
    Progress* progress;
    const Selection* selection;  ///< Null off the way to a named path.
    bool inside;                 ///< Whether everything here is wanted, not only that way.
    dev_t file_system;
    std::size_t depth;
  };

  static std::vector<std::string> resolve_paths(const std::vector<std::string>& paths) {
    if (paths.empty()) throw InvalidArgument{"no path to back up was given"};
    std::set<std::string> resolved;
    for (const std::string& path : paths) {
      std::error_code error;
      resolved.insert(std::filesystem::canonical(path, error));
      if (error == std::errc::no_such_file_or_directory || path.empty()) {
        throw NotFound{"cannot back up '" + path + "': it does not exist"};
      }
      if (error) throw IoError{"cannot back up " + path, error.value()};
    }
    return {resolved.begin(), resolved.end()};
  }

  static bool is_within(const std::string& path, const std::string& folder) {
    return path == folder || path.starts_with(folder == "/" ? folder : folder + "/");
  }

  static std::string common_parent(const std::vector<std::string>& paths) {
    std::string top = paths.front();
    for (const std::string& path : paths) {
      while (!is_within(path, top)) top = parent_path(top);
    }
    return top;
  }

  void leave_out(const std::string& folder) {
    std::error_code absent;
    const std::string resolved = std::filesystem::canonical(folder, absent);
    const auto status = absent ? std::nullopt : status_of(resolved);
    if (!status) return;
    own_.insert(inode_of(*status));
    for (const std::string& path : paths_) {
      if (is_within(path, resolved)) {
        throw InvalidArgument{"cannot back up " + path + ": it is part of the store itself"};
      }
    }
  }

  void visit(Found found, Context context) const {
    SourceVisitor& visitor = *context.visitor;
    context.progress->advance();
    const bool exists = visitor.attempt(found, [&] {
      const auto status = status_at(*found.parent, found.name);
      if (!status) throw IoError{found.full_path() + " vanished during the backup", ENOENT};
      found.status = *status;
    });
    if (!exists) return;
    const bool is_folder = S_ISDIR(found.status.st_mode);
    if (context.selection != nullptr && context.selection->named) {
      context.inside = true;
      context.file_system = found.status.st_dev;
    } else if (patterns_.match(found.path, is_folder) || own_.contains(inode_of(found.status))) {
      if (context.selection == nullptr) return;
      context.inside = false;
    }
    if (!is_folder) return visitor.visit_file(found);
    if (one_file_system_ && found.status.st_dev != context.file_system) context.inside = false;
    visitor.enter_folder(found);
    if (context.inside || context.selection != nullptr) visit_children(found, context);
    visitor.leave_folder(found);
  }

  void visit_children(const Found& found, const Context& context) const {
    const auto guard = [&](auto call) { return context.visitor->attempt(found, call); };
    File folder;
    const bool opened = guard([&] {
      if (context.depth == kMaxDepth)
        throw IoError{found.full_path() + " is nested too deeply", ELOOP};
      // Passing through a folder needs no right to list it.
      folder = found.parent->open_at(
          found.name, (context.inside ? O_RDONLY : O_PATH) | O_DIRECTORY | O_NOFOLLOW);
    });
    if (!opened) return;
    const auto visit_child = [&](const std::string& name) {
      Context child = context;
      ++child.depth;
      if (context.selection != nullptr) {
        const auto next = context.selection->children.find(name);
        child.selection = next == context.selection->children.end() ? nullptr : &next->second;
      }
      visit({&folder, name, join_path(found.path, name), {}}, child);
    };
    if (context.inside) return for_each_sorted_name(folder, kNameBatch, guard, visit_child);
    for (const auto& [name, child] : context.selection->children) visit_child(name);
  }

  std::vector<std::string> paths_;
  std::string top_;
  Patterns patterns_;
  bool one_file_system_;
  Selection selection_;
  std::set<Inode> own_;
};

}  // namespace shardwell::detail
