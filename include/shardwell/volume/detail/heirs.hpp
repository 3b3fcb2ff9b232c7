#pragma once

// Finding the file that has inherited another's links. `inherit_links` records only the links that
// it moves, so this works out from the history of names what it did, or would have done.

#include <algorithm>
#include <set>
#include <string>

#include "shardwell/volume/detail/links.hpp"

namespace shardwell::detail {

/// Follows a file through the saves that replaced it after version `since`, at which the volume had
/// an index. It reads only committed versions. The caller keeps `history` alive.
class HeirFinder {
 public:
  HeirFinder(History& history, Version since) : history_{&history}, since_{since} {}

  /// Returns the last of the files that replaced `inode` in turn, or `inode` itself if none did.
  /// That file may have been deleted since.
  InodeNumber last_heir(InodeNumber inode) {
    // Two files may each have replaced the other.
    for (std::set<InodeNumber> seen; seen.insert(inode).second;) {
      if (const InodeNumber next = heir(inode); next != 0) inode = next;
    }
    return inode;
  }

 private:
  using Action = VersionInfo::Action;

  /// Returns the file that directly replaced `old`, or zero.
  InodeNumber heir(InodeNumber old) {
    const SharedFile file = history_->file(old, history_->newest());
    const bool is_gone = file->links == 0;
    const Version end = is_gone ? file->changed : history_->newest();
    const auto names = names_of(*history_, old, is_gone ? end - 1 : end);
    if (names.size() != 1) return 0;
    const auto& [folder, name] = names.front();
    if (const InodeNumber found = heir_of_backup(old, folder, name, end); found != 0) return found;
    return is_gone && action(end) == Action::kRename ? history_->child(folder, name, end) : 0;
  }

  /// If `backup` is a name under which an editor or libfuse set `old` aside, returns the file that
  /// took its usual name by version `end`. Otherwise returns zero.
  InodeNumber heir_of_backup(InodeNumber old, InodeNumber folder, const std::string& backup,
                             Version end) {
    if (!backup.ends_with('~') && !is_fuse_name(backup)) return 0;
    const auto named = history_->find(parent_key(old, folder, backup), end - 1);
    if (!named) return 0;
    const Version set_aside = std::max(named->first.version, since_);
    std::string name = backup.substr(0, backup.size() - 1);
    if (is_fuse_name(backup)) {
      if (set_aside == since_) return 0;
      const auto before = names_of(*history_, old, set_aside - 1);
      if (before.size() != 1) return 0;
      name = before.front().second;
    }
    const std::string key = name_key(folder, name);
    for (auto record = history_->find(key, end); record && record->first.version > set_aside;
         record = history_->find(key, record->first.version - 1)) {
      const Version at = record->first.version;
      const InodeNumber holder = named_inode(record->second);
      if (holder == 0 || last_holder(*history_, folder, name, at - 1) != old) continue;
      const bool is_save = action(at) != Action::kLink && action(at) != Action::kRevert;
      return is_save && history_->file(old, at)->links == 1 ? holder : 0;
    }
    return 0;
  }

  Action action(Version at) { return history_->line(at).info.action; }

  History* history_;
  Version since_;
};

}  // namespace shardwell::detail
