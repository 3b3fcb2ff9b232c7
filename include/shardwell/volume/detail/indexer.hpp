#pragma once

// Keeping a volume's index in step with its files. The index is derived from the records that a
// version stages, so no kind of change can leave it behind.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "shardwell/volume/detail/links.hpp"

namespace shardwell::detail {

/// Makes `change` give the volume an index. Returns false if it has one already.
inline bool start_index(Transaction& change) {
  VolumeSettings settings = change.history().settings(change.version());
  if (settings.is_indexed) return false;
  settings.is_indexed = true;
  change.set(settings);
  return true;
}

/// Adds to a Transaction the records of the index that its other records call for. The caller keeps
/// `change` alive.
class Indexer {
 public:
  explicit Indexer(Transaction& change)
      : change_{&change},
        history_{&change.history()},
        before_{change.history().newest()},
        after_{change.version()} {}

  /// Call it once, after every other change.
  void run() {
    if (!history_->settings(before_).is_indexed) {
      if (history_->settings(after_).is_indexed) index_everything();
      return;
    }
    const std::vector<std::string> keys(change_->keys().begin(), change_->keys().end());
    for (const std::string& key : keys) {
      if (key.front() == kNameKey) index_name(inode_at(key, 1), key.substr(1 + kInodeBytes));
      if (key.front() == kFileKey && !is_only_written(key)) index_file(inode_at(key, 1));
    }
  }

 private:
  void index_everything() {
    std::set<InodeNumber> seen{kTopInode};
    for (std::vector<InodeNumber> ahead{kTopInode}; !ahead.empty();) {
      const SharedFile file = history_->file(ahead.back(), after_);
      ahead.pop_back();
      index_terms(file->inode, {}, file_terms(file->metadata.attributes));
      if (!file->is(FileType::kFolder)) continue;
      for (const auto& [name, inode] : history_->children(file->inode, after_)) {
        change_->stage(parent_key(inode, file->inode, name)).fields = kListed;
        if (seen.insert(inode).second) ahead.push_back(inode);
      }
    }
  }

  void index_name(InodeNumber folder, const std::string& name) {
    const InodeNumber before = history_->child(folder, name, before_);
    const InodeNumber after = history_->child(folder, name, after_);
    if (before == after) return;
    if (before != 0) change_->stage(parent_key(before, folder, name)) = {};
    if (after != 0) change_->stage(parent_key(after, folder, name)).fields = kListed;
  }

  /// A file that has lost its last name leaves the index, and its links go with it.
  void index_file(InodeNumber inode) {
    index_terms(inode, terms_at(inode, before_), terms_at(inode, after_));
    if (history_->file(inode, after_)->links == 0) take_links(*change_, inode);
  }

  void index_terms(InodeNumber inode, const std::set<std::string>& before,
                   const std::set<std::string>& after) {
    for (const std::string& term : before) {
      if (!after.contains(term)) change_->stage(term + inode_bytes(inode)) = {};
    }
    for (const std::string& term : after) {
      if (!before.contains(term)) change_->stage(term + inode_bytes(inode)).fields = kListed;
    }
  }

  std::set<std::string> terms_at(InodeNumber inode, Version at) {
    if (!history_->find(inode_key(kFileKey, inode), at)) return {};
    const SharedFile file = history_->file(inode, at);
    return file->links == 0 ? std::set<std::string>{} : file_terms(file->metadata.attributes);
  }

  /// Whether the staged record of a file leaves its attributes and its number of names alone.
  bool is_only_written(const std::string& key) {
    const auto steps = FileStep::decode(change_->stage(key).fields);
    return std::ranges::all_of(steps, [](const FileStep& step) {
      using Kind = FileStep::Kind;
      return step.kind == Kind::kWrite || step.kind == Kind::kResize || step.kind == Kind::kTouch;
    });
  }

  Transaction* change_;
  History* history_;
  Version before_;
  Version after_;
};

}  // namespace shardwell::detail
