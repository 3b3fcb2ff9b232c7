#pragma once

// Comparing the files and folders of a volume at two versions.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/volume/detail/edit.hpp"

namespace shardwell::detail {

/// What one path refers to at two versions. A file is null if the path did not exist then.
struct Counterparts {
  SharedFile before;
  SharedFile after;

  [[nodiscard]] bool are_alike() const {
    return before && after && before->is(after->metadata.type);
  }
};

/// Joins two paths, and checks the result. Renames can nest folders more deeply than `volume_path`
/// allows, so this check is what bounds a recursive walk.
inline std::string path_below(const std::string& folder, const std::string& name) {
  return volume_path(join_path(folder, name));
}

/// Returns every name that is in either of two folders, with what it refers to in each.
inline std::map<std::string, Counterparts> pair_children(History& history,
                                                         const Counterparts& folders,
                                                         Version before, Version after) {
  std::map<std::string, Counterparts> pairs;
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

/// Appends the differences at and under `path` to `changes`. A change of type is reported as a
/// removal and an addition.
inline void add_changes(History& history, const std::string& path, const Counterparts& files,
                        Version before, Version after, std::vector<Change>& changes) {
  if (files.before && files.after && !files.are_alike()) {
    add_changes(history, path, {files.before, nullptr}, before, after, changes);
    add_changes(history, path, {nullptr, files.after}, before, after, changes);
    return;
  }
  const auto add = [&](Change::Kind kind) {
    const VolumeEntry found = (files.after ? files.after : files.before)->at(path);
    changes.push_back({kind, static_cast<const Entry&>(found)});
  };
  if (!files.are_alike()) {
    add(files.after ? Change::Kind::kAdded : Change::Kind::kRemoved);
  } else if (!same_content(history, *files.before, *files.after)) {
    add(Change::Kind::kContent);
  } else {
    Metadata old = files.before->metadata;
    // A folder's modification time is ignored, since the additions and removals that change it are
    // reported themselves.
    if (files.before->is(FileType::kFolder)) old.modified = files.after->metadata.modified;
    if (old != files.after->metadata) add(Change::Kind::kMetadata);
  }
  for (const auto& [name, pair] : pair_children(history, files, before, after))
    add_changes(history, path_below(path, name), pair, before, after, changes);
}

/// Adds to an Edit the changes that restore a path to its state at version `to`. Files refer to
/// their earlier content, so no data is copied. The caller keeps `edit` alive.
class Reverter {
 public:
  Reverter(Edit& edit, Version to) : edit_{&edit}, history_{&edit.history()}, to_{to} {}

  /// Throws NotFound if `path` exists neither now nor at the earlier version.
  void run(const std::string& path) {
    const Counterparts files{history_->file(path, to_), edit_->find(path)};
    if (!files.before && !files.after)
      throw NotFound{"the volume has nothing at " + path + ", and had nothing there then"};
    revert(path.empty() ? 0 : edit_->folder_of(path, true), path, files);
  }

 private:
  void revert(InodeNumber folder, const std::string& path, Counterparts files) {
    const std::string name = base_name(path);
    const bool stays = files.are_alike() && (files.before->inode == files.after->inode ||
                                             files.before->is(FileType::kFolder));
    if (files.after && !stays) {
      edit_->unlink(folder, name);
      files.after = nullptr;
    }
    if (!files.before) return;
    const InodeNumber inode = stays ? files.after->inode : bring_back(*files.before);
    if (!stays) edit_->link(folder, name, inode);
    for (const auto& [child, pair] : pair_children(*history_, files, to_, edit_->version()))
      revert(inode, path_below(path, child), pair);
    const SharedFile now = history_->file(inode, edit_->version());
    if (now->is(FileType::kFolder)) {
      if (now->metadata != files.before->metadata)
        edit_->set_metadata(inode, files.before->metadata);
    } else if (stays && now->changed > to_) {
      edit_->copy(inode, *files.before, to_, now->links);
    }
  }

  /// Restores `original`, and returns the inode for the caller to link. Names that were hard links
  /// to one file get one inode again: the original one, if it still has a name.
  InodeNumber bring_back(const FileState& original) {
    const bool has_other_names = original.links > 1;
    if (has_other_names && !revived_.contains(original.inode) && still_is(original)) {
      const std::uint64_t links = history_->file(original.inode, edit_->version())->links;
      return revived_[original.inode] = edit_->copy(original.inode, original, to_, links);
    }
    InodeNumber& inode = revived_[original.inode];
    if (inode == 0) inode = edit_->copy(0, original, to_, 0);
    return inode;
  }

  bool still_is(const FileState& original) {
    return history_->file(original.inode, history_->newest())->links != 0;
  }

  Edit* edit_;
  History* history_;
  Version to_;
  std::map<InodeNumber, InodeNumber> revived_;
};

/// Stores one version of a volume as the tree of a snapshot, and counts its files and bytes in
/// `totals`. The caller keeps the constructor's arguments alive.
class VersionSaver {
 public:
  VersionSaver(History& history, Version at, ChunkWriter& writer, Snapshot& totals,
               Progress& progress)
      : history_{&history},
        at_{at},
        writer_{&writer},
        ingest_{writer},
        totals_{&totals},
        progress_{&progress} {}

  /// Stores `file` and, if it is a folder, everything under it. Returns its entry.
  TreeEntry save(const std::string& path, const FileState& file) {
    TreeEntry entry{base_name(path), file.metadata, {}};
    if (entry.is_folder()) {
      FolderBuilder folder{*writer_};
      for (const auto& [name, inode] : history_->children(file.inode, at_))
        folder.add(save(path_below(path, name), *history_->file(inode, at_)));
      entry.content = folder.finish();
      return entry;
    }
    if (file.links > 1) entry.metadata.link_group = file.inode;
    if (file.size_bytes != 0) entry.content = recipe_of(file);
    ++totals_->files;
    totals_->size_bytes += file.size_bytes;
    return entry;
  }

 private:
  Extent recipe_of(const FileState& file) {
    const Pieces pieces = history_->pieces(file, 0, file.size_bytes);
    std::uint64_t offset = 0;
    for (const auto& [first, last] : History::written_ranges(pieces)) {
      Buffer bytes(last - first);
      history_->read(file, first, bytes);
      ingest_.hole(first - std::exchange(offset, last));
      ingest_.write(bytes);
      progress_->advance(bytes.size());
    }
    ingest_.hole(file.size_bytes - offset);
    Extent recipe;
    ingest_.end([&](const Extent& made) { recipe = made; });
    ingest_.drain();
    return recipe;
  }

  History* history_;
  Version at_;
  ChunkWriter* writer_;
  Ingest ingest_;
  Snapshot* totals_;
  Progress* progress_;
};

}  // namespace shardwell::detail
