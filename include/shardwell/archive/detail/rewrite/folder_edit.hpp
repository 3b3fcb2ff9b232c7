#pragma once

// What a rewrite takes out of one folder, and making the snapshot that lacks it.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/archive/detail/snapshots.hpp"

namespace shardwell::detail {

inline void add_size(SourceSize& sum, const SourceSize& more) noexcept {
  sum.files += more.files;
  sum.size_bytes += more.size_bytes;
}

/// The changes to one version of a folder. The snapshots that share that version share its edit.
struct FolderEdit {
  /// An entry that goes.
  struct Removed {
    Extent content;
    SourceSize size;
  };

  std::map<std::string, Removed> removed;                     ///< By name.
  std::map<std::string, std::shared_ptr<FolderEdit>> inside;  ///< For the subfolders that change.
  SourceSize total;              ///< All that is removed, at any depth.
  std::optional<Extent> result;  ///< The new folder, once it is stored.
  bool is_listed = false;

  /// Calls `visit(path, removed)` for each entry that goes, at any depth, but for those in edits
  /// that have been listed before. `path` is that of this folder.
  template <class Visit>
  void list_once(const std::string& path, const Visit& visit) {
    if (std::exchange(is_listed, true)) return;
    for (const auto& [name, entry] : removed) visit(join_path(path, name), entry);
    for (const auto& [name, edit] : inside) edit->list_once(join_path(path, name), visit);
  }

  /// Adds the paths of the entries that go. `path` is that of this folder.
  void add_to(LeftOut& left_out, const std::string& path) const {
    if (left_out.is_full()) return;
    for (const auto& [name, entry] : removed) left_out.add(join_path(path, name));
    for (const auto& [name, edit] : inside) edit->add_to(left_out, join_path(path, name));
  }

  /// Stores `folder` as it is after the edit, and returns it.
  Extent apply(ChunkWriter& writer, const Extent& folder) {
    if (result) return *result;
    FolderBuilder builder{writer};
    for (FolderCursor entries{writer.store(), folder}; auto entry = entries.next();) {
      if (removed.contains(entry->name)) continue;
      if (const auto edit = inside.find(entry->name); edit != inside.end())
        entry->content = edit->second->apply(writer, entry->content);
      builder.add(*entry);
    }
    return result.emplace(builder.finish());
  }

  /// Returns how much is removed from below `path`, or nothing if `path` itself is removed.
  [[nodiscard]] std::optional<SourceSize> removed_below(const std::string& path) const {
    const FolderEdit* edit = this;
    for (const std::string& name : split_path(path)) {
      if (edit->removed.contains(name)) return std::nullopt;
      const auto next = edit->inside.find(name);
      if (next == edit->inside.end()) return SourceSize{};
      edit = next->second.get();
    }
    return edit->total;
  }
};

/// Makes the totals and the coverage of `snapshot` those of a backup that lacked what `edit`
/// removes. Retention would otherwise compare later snapshots with sizes that are no longer true.
inline void discount(SnapshotRoot& snapshot, const FolderEdit& edit) {
  const auto subtract = [](auto& from, const SourceSize& part) {
    from.files -= std::min(from.files, part.files);
    from.size_bytes -= std::min(from.size_bytes, part.size_bytes);
  };
  const auto is_removed = [&](const std::string& path) { return !edit.removed_below(path); };
  subtract(snapshot.info, edit.total);
  Coverage& coverage = snapshot.coverage;
  edit.add_to(coverage.left_out, "");
  std::erase_if(coverage.unread, is_removed);
  std::erase_if(coverage.followed_links, [&](const auto& link) { return is_removed(link.first); });
  std::erase_if(coverage.sources, [&](const auto& source) { return is_removed(source.first); });
  for (auto& [path, size] : coverage.sources)
    subtract(size, edit.removed_below(path).value_or(SourceSize{}));
}

}  // namespace shardwell::detail
