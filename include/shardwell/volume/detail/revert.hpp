#pragma once

// Restoring part or all of a volume to an earlier version.

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "shardwell/volume/detail/diff.hpp"
#include "shardwell/volume/detail/revert_links.hpp"

namespace shardwell::detail {

/// Adds to an Edit the changes that restore a path to its state at version `to`. Files refer to
/// their earlier content, so no data is copied. The caller keeps `edit` alive.
class Reverter {
 public:
  Reverter(Edit& edit, Version to) : edit_{&edit}, history_{&edit.history()}, to_{to} {}

  /// Throws NotFound if `path` exists neither now nor at the earlier version.
  void run(const std::string& path) {
    const FilePair files{history_->file(path, to_), edit_->find(path)};
    if (!files.before && !files.after)
      throw NotFound{"the volume has nothing at " + path + ", and had nothing there then"};
    revert(path.empty() ? 0 : edit_->folder_of(path, true), path, files);
    if (history_->settings().is_indexed) LinkReverter{*edit_, to_, inodes_}.run();
  }

 private:
  void revert(InodeNumber folder, const std::string& path, FilePair files) {
    const std::string name = base_name(path);
    const bool stays = files.have_same_type() && (files.before->inode == files.after->inode ||
                                                  files.before->is(FileType::kFolder));
    const SharedFile displaced = stays ? nullptr : std::exchange(files.after, nullptr);
    if (displaced) edit_->remove_name(folder, name);
    if (!files.before) return;
    const InodeNumber inode = stays ? files.after->inode : restore_inode(*files.before);
    if (!stays) edit_->add_name(folder, name, inode);
    inodes_.restored[files.before->inode] = inode;
    if (displaced) inodes_.displaced[displaced->inode] = inode;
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

  /// Restores `original`, and returns the inode for the caller to name. Names that were hard links
  /// to one file get one inode again: the original one, if it still has a name.
  InodeNumber restore_inode(const FileState& original) {
    InodeNumber& inode = copies_[original.inode];
    if (inode != 0) return inode;
    if (original.links > 1 && history_->file(original.inode, history_->newest())->links != 0) {
      const std::uint64_t links = history_->file(original.inode, edit_->version())->links;
      return inode = edit_->copy(original.inode, original, to_, links);
    }
    return inode = edit_->copy(0, original, to_, 0);
  }

  Edit* edit_;
  History* history_;
  Version to_;
  std::map<InodeNumber, InodeNumber> copies_;  // What `restore_inode` has returned.
  RevertedInodes inodes_;
};

}  // namespace shardwell::detail
