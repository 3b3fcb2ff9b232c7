#pragma once

// Restoring the links of the files that a revert has restored.

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "shardwell/volume/detail/edit.hpp"
#include "shardwell/volume/detail/heirs.hpp"

namespace shardwell::detail {

/// What a revert did with inodes. A file that it brings back usually gets a new number.
struct RevertedInodes {
  /// For each file of the earlier version that was reverted, the inode that it has now.
  std::map<InodeNumber, InodeNumber> restored;
  /// For each file that had to give up its name, the restored file that has that name now.
  std::map<InodeNumber, InodeNumber> displaced;
};

/// A link belongs to its source, so each restored file gets exactly the links that led from it at
/// version `to`. Links from the rest of the volume are never taken from a restored file: it keeps
/// those of the file that it replaces and, if it is brought back, regains those that it had. The
/// caller keeps `edit` and `inodes` alive.
class LinkReverter {
 public:
  LinkReverter(Edit& edit, Version to, const RevertedInodes& inodes)
      : edit_{&edit}, history_{&edit.history()}, to_{to}, inodes_{&inodes}, paths_{*history_, to} {
    for (const auto& [then, now] : inodes.restored) reverted_.insert(now);
  }

  void run() {
    for (const auto& [then, now] : inodes_->restored) {
      for (const StoredLink& link : links_from(*history_, then, to_))
        want({now, counterpart(link.target), link.attributes});
      if (then == now) continue;
      for (const StoredLink& link : links_to(*history_, then, to_))
        want_from_outside({counterpart(link.source), now, link.attributes});
      pass_on_backlinks(then, now);
    }
    for (const auto& [gone, heir] : inodes_->displaced) {
      if (!inodes_->restored.contains(gone)) pass_on_backlinks(gone, heir);
    }
    for (const InodeNumber inode : reverted_) {
      for (const StoredLink& link : links_from(*history_, inode, edit_->version())) {
        if (!wanted_.contains(link)) set_link(*edit_, link, false);
      }
    }
    for (const StoredLink& link : wanted_) set_link(*edit_, link, true);
  }

 private:
  /// Returns what stands for a file of the earlier version: its restored self, or else the file
  /// that has inherited its links. Failing that, if it is gone or left only as an editor's backup,
  /// it is the file that has its path. Otherwise it stands for itself.
  InodeNumber counterpart(InodeNumber then) {
    if (const auto found = inodes_->restored.find(then); found != inodes_->restored.end())
      return found->second;
    const auto [known, is_new] = heirs_.try_emplace(then);
    if (is_new) known->second = HeirFinder{*history_, to_}.last_heir(then);
    if (known->second != then && exists(known->second)) return known->second;
    const std::string& path = paths_.first_path(then);
    const std::uint64_t names = history_->file(then, edit_->version())->links;
    const SharedFile backup = edit_->find(path + "~");
    const bool is_set_aside =
        (backup && backup->inode == then) || is_hidden_by_fuse(*history_, then);
    if (names > 1 || (names == 1 && !is_set_aside)) return then;
    const SharedFile holder = edit_->find(path);
    return holder ? holder->inode : then;
  }

  /// Gives `heir` the links that lead to `gone`, if that has lost its last name.
  void pass_on_backlinks(InodeNumber gone, InodeNumber heir) {
    if (exists(gone)) return;
    for (const StoredLink& link : links_to(*history_, gone, edit_->version()))
      want_from_outside({link.source, heir, link.attributes});
  }

  void want(const StoredLink& link) {
    if (exists(link.source) && exists(link.target)) wanted_.insert(link);
  }

  void want_from_outside(const StoredLink& link) {
    if (!reverted_.contains(link.source)) want(link);
  }

  bool exists(InodeNumber inode) { return history_->file(inode, edit_->version())->links != 0; }

  Edit* edit_;
  History* history_;
  Version to_;
  const RevertedInodes* inodes_;
  PathFinder paths_;                          // At version `to_`.
  std::set<InodeNumber> reverted_;            // The inodes that the restored files have now.
  std::map<InodeNumber, InodeNumber> heirs_;  // The results of `last_heir` so far.
  std::set<StoredLink> wanted_;
};

}  // namespace shardwell::detail
