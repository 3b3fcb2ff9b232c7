#pragma once

// The entries that a backup's walk finds, and the interface that receives them.

#include <cerrno>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/coverage.hpp"
#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/archive/entry.hpp"
#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/file_system.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell::detail {

/// A file or folder that the walk has reached.
struct SourceEntry {
  std::shared_ptr<const File> parent;
  std::string name;  ///< Its name in `parent` or, if `parent` is not open, its whole path.
  std::string path;  ///< Relative to the top of the snapshot.
  FileStatus status;
  /// The path as the user typed it. Set only for the top and for a symlink that is followed, where
  /// `name` is the resolved path.
  std::string typed{};
  bool is_named = false;  ///< It is one of the paths that were given.

  [[nodiscard]] std::string full_path() const {
    return typed.empty() ? join_path(parent->path(), name) : typed;
  }

  /// The name that it has in a snapshot. The top is named by its whole path.
  [[nodiscard]] std::string entry_name() const {
    return typed.empty() ? name : path.empty() ? typed : base_name(typed);
  }
};

inline std::string read_link(const SourceEntry& link) {
  return read_link_at(*link.parent, link.name, link.full_path());
}

/// Opens a regular file for reading, without changing its access time where that is allowed.
inline File open_quietly(const SourceEntry& file) {
  return open_keeping_access_time(*file.parent, file.name, file.full_path(), file.status.uid());
}

/// The metadata that `status` gives: all but a link's target, the link group and the attributes.
inline Metadata metadata_of(const FileStatus& status) {
  Metadata metadata;
  metadata.type = status.type();
  metadata.mode = status.mode();
  metadata.uid = status.uid();
  metadata.gid = status.gid();
  metadata.modified = status.modified();
  if (metadata.type >= FileType::kCharDevice) {
    metadata.device_major = status.device_major();
    metadata.device_minor = status.device_minor();
  }
  return metadata;
}

/// Receives the entries of a walk, and collects the walk's problems.
class SourceVisitor : public Interface {
 public:
  virtual void enter_folder(const SourceEntry& /*folder*/) {}
  virtual void leave_folder(const SourceEntry& /*folder*/) {}
  /// Called for everything that is not a folder, including symlinks and special files.
  virtual void visit_file(const SourceEntry& file) = 0;

  /// A visitor that puts off its work finishes it here. The walk calls this before it adds a
  /// problem or reads `total`.
  virtual void catch_up() {}

  /// Runs `call`, which reads `found`, and returns whether it succeeded. An IoError is recorded as
  /// a problem so that the walk can go on, unless `found` is the top, when it is rethrown.
  template <class Call>
  bool attempt(const SourceEntry& found, Call call) {
    try {
      call();
      return true;
    } catch (const IoError& error) {
      if (found.path.empty()) throw;
      if (error.number() == ENOENT) {
        problems.push_back({found.full_path(), error.what()});
        coverage.left_out.add(found.path);  // It may have been moved, and come back.
      } else {
        note_unread(found, error.what());
      }
      return false;
    }
  }

  /// Records a problem, and that `found` exists but the snapshot has no complete copy of it.
  void note_unread(const SourceEntry& found, std::string message) {
    problems.push_back({found.full_path(), std::move(message)});
    coverage.add_unread(found.path);
  }

  std::vector<Problem> problems;
  Coverage coverage;
  SourceSize total;  ///< A visitor that stores files must add each one here.
};

}  // namespace shardwell::detail
