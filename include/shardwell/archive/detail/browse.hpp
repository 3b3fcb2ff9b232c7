#pragma once

// Lists, searches and compares snapshots. Only folders are read, never file data.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/pattern.hpp"
#include "shardwell/archive/detail/snapshots.hpp"

namespace shardwell::detail {

/// A depth-first walk of everything under a folder. If it starts at anything but a folder, it gives
/// just that entry.
class TreeCursor {
 public:
  TreeCursor(ChunkStore& store, Located start) : store_{&store}, current_{std::move(start)} {
    if (current_->entry.is_folder()) advance();
  }

  /// A cursor that is at `start`, even if that is a folder, or at the end if there is no `start`.
  static TreeCursor at(ChunkStore& store, std::optional<Located> start) {
    TreeCursor cursor{store, {}};
    cursor.current_ = std::move(start);
    return cursor;
  }

  /// The entry that the cursor is at, or nothing at the end.
  [[nodiscard]] const std::optional<Located>& current() const noexcept { return current_; }

  void advance(bool into_folder = true) {
    if (into_folder && current_ && current_->entry.is_folder()) {
      if (ancestors_.size() > kMaxDepth) throw FormatError{"bad folder: it is nested too deeply"};
      ancestors_.emplace_back(current_->path, FolderCursor{*store_, current_->entry.content});
    }
    for (current_.reset(); !ancestors_.empty(); ancestors_.pop_back()) {
      if (auto child = ancestors_.back().second.next()) {
        current_ = Located{join_path(ancestors_.back().first, child->name), std::move(*child)};
        return;
      }
    }
  }

  std::optional<Entry> next(bool recursive) {
    if (!current_) return std::nullopt;
    Entry entry = current_->entry.at(current_->path);
    advance(recursive);
    return entry;
  }

 private:
  ChunkStore* store_;
  std::optional<Located> current_;
  std::vector<std::pair<std::string, FolderCursor>> ancestors_;
};

/// Gives `found` the path that listings show. That differs only in a snapshot of a single file,
/// whose top has the empty path and is shown under the file's name.
inline Located shown(const SnapshotRoot& snapshot, Located found) {
  if (found.path.empty() && !found.entry.is_folder()) {
    found.path = snapshot.top.name.empty() ? snapshot.info.name : base_name(snapshot.top.name);
  }
  return found;
}

/// Whether `path`, or a folder above it, is one of `paths`. All are relative to the top of a
/// snapshot, which is itself the empty path.
inline bool is_in_any(std::string path, const std::set<std::string>& paths) {
  while (!path.empty() && !paths.contains(path)) path.resize(folder_above(path).size());
  return paths.contains(path);
}

/// The content of `found`. Throws InvalidArgument unless it is a regular file.
inline Extent content_of(const SnapshotRoot& snapshot, const Located& found) {
  if (found.entry.metadata.type != FileType::kFile) {
    throw InvalidArgument{(found.path.empty() ? "the top" : found.path) + " of " +
                          snapshot.describe() + " is not a regular file"};
  }
  return found.entry.content;
}

/// Searches snapshots for the entries that match one gitignore pattern.
class Finder {
 public:
  Finder(ChunkStore& store, std::vector<SnapshotRoot> snapshots, std::string pattern,
         FindOptions options)
      : store_{&store},
        snapshots_{std::move(snapshots)},
        pattern_{std::move(pattern)},
        options_{std::move(options)} {
    if (options_.newer && options_.older && *options_.older <= *options_.newer)
      throw InvalidArgument{"nothing can be both newer and older than those times"};
    // In a search, a leading # or ! is part of the name and not a comment or a negation.
    if (pattern_.starts_with('#') || pattern_.starts_with('!')) pattern_.insert(0, 1, '\\');
  }

  std::optional<Match> next() {
    for (; index_ < snapshots_.size(); ++index_, search_.reset()) {
      const SnapshotRoot& snapshot = snapshots_[index_];
      if (!search_) {
        search_.emplace(TreeCursor{*store_, shown(snapshot, {"", snapshot.top})},
                        pattern_for(snapshot.top.name));
      }
      auto& [cursor, pattern] = *search_;
      while (auto entry = cursor.next(true)) {
        if (options_.newer && entry->modified < *options_.newer) continue;
        if (options_.older && entry->modified >= *options_.older) continue;
        if (pattern && pattern->match(split_path(entry->path), entry->type == FileType::kFolder)) {
          return Match{snapshot.info.id, std::move(*entry), snapshot.info.time};
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// Paths in a snapshot are relative to its `top`, so a pattern that begins with that absolute
  /// path has it removed.
  [[nodiscard]] std::optional<Pattern> pattern_for(const std::string& top) const {
    std::string_view line = pattern_;
    if (top.size() > 1 && line.starts_with(top + "/")) line.remove_prefix(top.size());
    return Pattern::parse(line);
  }

  ChunkStore* store_;
  std::vector<SnapshotRoot> snapshots_;
  std::string pattern_;
  FindOptions options_;
  std::size_t index_ = 0;
  std::optional<std::pair<TreeCursor, std::optional<Pattern>>> search_;
};

/// Lists the differences between two snapshots by walking both in step. It skips any folder whose
/// content is the same in both.
class Differ {
 public:
  /// Compares what is at `path` and below it. Throws NotFound if neither snapshot has that.
  Differ(ChunkStore& store, const SnapshotRoot& before, const SnapshotRoot& after,
         std::string_view path)
      : before_{store, {shown(after, {"", before.top})}},
        after_{store, shown(after, {"", after.top})} {
    if (path.empty()) return;
    const auto find = [&](const SnapshotRoot& root) {
      return try_value<NotFound>([&] { return locate(store, root, path); });
    };
    auto old = find(before);
    auto now = old ? find(after) : locate(store, after, path);
    if (old && now && old->path.empty() && now->path.empty()) return;
    // An absolute path is the same place, even if the snapshots start at different folders.
    if (old && now) old->path = now->path;
    before_ = TreeCursor::at(store, old ? std::optional{shown(now ? after : before, *old)} : old);
    after_ = TreeCursor::at(store, now ? std::optional{shown(after, *now)} : now);
  }

  std::optional<Change> next() {
    while (before_.current() || after_.current()) {
      const auto& old = before_.current();
      const auto& now = after_.current();
      const auto order = old && now ? walk_order(old->path, now->path) : !old <=> !now;
      if (std::is_lt(order)) return Change{Change::Kind::kRemoved, *before_.next(true)};
      if (std::is_gt(order)) return Change{Change::Kind::kAdded, *after_.next(true)};
      const auto kind = compare(old->entry, now->entry);
      const bool differ_inside = old->entry.content != now->entry.content;
      before_.advance(differ_inside);
      const auto entry = after_.next(differ_inside);
      if (kind) return Change{*kind, *entry};
    }
    return std::nullopt;
  }

 private:
  static std::optional<Change::Kind> compare(const TreeEntry& a, const TreeEntry& b) {
    if (a.metadata.type != b.metadata.type || a.metadata.link_target != b.metadata.link_target ||
        (!a.is_folder() && a.content != b.content)) {
      return Change::Kind::kContent;
    }
    if (a.metadata != b.metadata) return Change::Kind::kMetadata;
    return std::nullopt;
  }

  TreeCursor before_;
  TreeCursor after_;
};

}  // namespace shardwell::detail
