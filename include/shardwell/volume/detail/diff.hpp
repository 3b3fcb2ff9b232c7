#pragma once

// Comparing the files and folders of a volume at two versions.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "shardwell/volume/detail/edit.hpp"

namespace shardwell::detail {

/// What one path refers to at two versions. A file is null if the path did not exist then.
struct FilePair {
  SharedFile before;
  SharedFile after;

  [[nodiscard]] bool have_same_type() const {
    return before && after && before->is(after->metadata.type);
  }
};

/// Returns every name that is in either of two folders, with what it refers to in each.
inline std::map<std::string, FilePair> pair_children(History& history, const FilePair& folders,
                                                     Version before, Version after) {
  std::map<std::string, FilePair> pairs;
  if (folders.before) {
    for (const auto& [name, inode] : history.children(folders.before->inode, before))
      pairs[name].before = history.file(inode, before);
  }
  if (folders.after) {
    for (const auto& [name, inode] : history.children(folders.after->inode, after))
      pairs[name].after = history.file(inode, after);
  }
  return pairs;
}

inline bool same_content(History& history, const FileState& one, const FileState& other) {
  return one.size_bytes == other.size_bytes &&
         one.metadata.link_target == other.metadata.link_target &&
         history.same_bytes(one, other, 0, one.size_bytes);
}

/// The two versions of a diff.
struct ComparedVersions {
  Version before = 0;
  Version after = 0;
  std::set<std::string> relinked{};  ///< The sources of the links that only one of them has.
};

/// Appends the differences at and under `path` to `changes`. A change of type is reported as a
/// removal and an addition.
inline void add_changes(History& history, const std::string& path, const FilePair& files,
                        const ComparedVersions& versions, std::vector<Change>& changes) {
  if (files.before && files.after && !files.have_same_type()) {
    add_changes(history, path, {files.before, nullptr}, versions, changes);
    add_changes(history, path, {nullptr, files.after}, versions, changes);
    return;
  }
  const auto add = [&](Change::Kind kind) {
    const VolumeEntry found = (files.after ? files.after : files.before)->at(path);
    changes.push_back({kind, static_cast<const Entry&>(found)});
  };
  if (!files.have_same_type()) {
    add(files.after ? Change::Kind::kAdded : Change::Kind::kRemoved);
  } else if (!same_content(history, *files.before, *files.after)) {
    add(Change::Kind::kContent);
  } else {
    Metadata old = files.before->metadata;
    // A folder's modification time is ignored, since the additions and removals that change it are
    // reported themselves.
    if (files.before->is(FileType::kFolder)) old.modified = files.after->metadata.modified;
    if (old != files.after->metadata || versions.relinked.contains(path))
      add(Change::Kind::kMetadata);
  }
  for (const auto& [name, pair] : pair_children(history, files, versions.before, versions.after))
    add_changes(history, path_below(path, name), pair, versions, changes);
}

}  // namespace shardwell::detail
