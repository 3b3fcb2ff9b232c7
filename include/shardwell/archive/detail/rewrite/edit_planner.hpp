#pragma once

// Applying exclude patterns to stored trees. They take out what a backup of the same paths would
// have left out, so an exclude file means the same to both.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/excludes.hpp"
#include "shardwell/archive/detail/rewrite/folder_edit.hpp"

namespace shardwell::detail {

/// What the planners of one rewrite have found.
struct Removals {
  std::set<std::string> paths;  ///< See RewriteReport::removed.
  /// The content of each entry that is removed, by its size and its name.
  std::map<std::pair<std::uint64_t, ChunkId>, Extent> contents;
  std::set<std::string> unclear;  ///< The sources that a pattern may have meant, and that are kept.
  /// What each folder that was counted holds, by the name of its content.
  std::unordered_map<ChunkId, SourceSize, ChunkIdHash> counted;
};

/// Plans the edits of snapshots that have the same paths. A folder that is as it was in the last
/// one is not read again. The caller keeps `store`, `removals` and `progress` alive.
class EditPlanner {
 public:
  /// `model` is any of the snapshots.
  EditPlanner(ChunkStore& store, const SnapshotRoot& model, const Excludes& excludes,
              Removals& removals, Progress& progress)
      : store_{&store},
        removals_{&removals},
        progress_{&progress},
        top_{model.top.name},
        named_{named_paths(model)},
        in_sources_{excludes},
        of_sources_{excludes},
        from_top_{excludes.interpretations_for(source_at(""), {})} {}

  /// Returns null if nothing matches. Throws Unrecoverable if a folder that stays cannot be read.
  std::shared_ptr<FolderEdit> plan(const SnapshotRoot& snapshot) {
    scopes_.clear();
    parts_.clear();
    return snapshot.top.is_folder() ? plan(snapshot.top.content, "", Place::kAboveSources)
                                    : nullptr;
  }

  /// Whether the patterns match the one path that the snapshot consists of.
  bool matches_all_of(const SnapshotRoot& snapshot) {
    if (snapshot.info.paths.size() != 1) return false;
    const SourcePath source = top_.empty() ? source_at(snapshot.info.name) : source_at("");
    const bool is_folder = snapshot.top.is_folder();
    const auto verdict = of_sources_.verdict_for_named(source, is_folder);
    if (verdict == Verdict::kKeep || (verdict == Verdict::kUnclear && is_folder)) return false;
    static_cast<void>(of_sources_.verdict_for_named(source, is_folder, &of_sources_));
    note_content(snapshot.top);
    return true;
  }

  /// The patterns, and how they have matched inside the sources.
  [[nodiscard]] const std::vector<Excludes::Line>& lines() const { return in_sources_.lines(); }

  [[nodiscard]] bool has_matched(std::size_t line) const {
    return lines()[line].has_matched() || of_sources_.lines()[line].has_matched();
  }

 private:
  using Verdict = Excludes::Verdict;

  /// Where a folder is. An excluded one is entered only if a source lies inside it.
  enum class Place : std::uint8_t { kAboveSources, kInSource, kExcluded };

  /// A source that the walk is in, with the patterns as they apply to it.
  struct Scope {
    std::size_t depth;
    std::vector<Excludes::Interpretation> interpretations;
  };

  struct Planned {
    Extent folder;
    std::shared_ptr<FolderEdit> edit;
  };

  [[nodiscard]] SourcePath source_at(const std::string& path) const {
    const std::string typed = join_path(top_.empty() ? "/" : top_, path);
    return {typed, real_path(typed)};
  }

  [[nodiscard]] bool leads_to_source(const std::string& path) const {
    const auto next = named_.lower_bound(path + "/");
    return next != named_.end() && next->starts_with(path + "/");
  }

  std::shared_ptr<FolderEdit> plan(const Extent& folder, const std::string& path, Place place) {
    if (const auto last = planned_.find(path);
        last != planned_.end() && last->second.folder == folder)
      return last->second.edit;
    if (parts_.size() > kMaxDepth) throw FormatError{"bad folder: it is nested too deeply"};
    progress_->advance();
    const bool is_source = place != Place::kExcluded && named_.contains(path);
    if (is_source)
      scopes_.push_back({parts_.size(), in_sources_.interpretations_for(source_at(path), parts_)});
    auto edit = std::make_shared<FolderEdit>();
    for (FolderCursor entries{*store_, folder}; const auto entry = entries.next();) {
      parts_.push_back(entry->name);
      plan_entry(*entry, join_path(path, entry->name), is_source ? Place::kInSource : place, *edit);
      parts_.pop_back();
    }
    if (is_source) scopes_.pop_back();
    if (edit->removed.empty() && edit->inside.empty()) edit.reset();
    planned_[path] = {folder, edit};
    return edit;
  }

  void plan_entry(const TreeEntry& entry, const std::string& path, Place place, FolderEdit& edit) {
    const bool is_source = named_.contains(path);
    const bool is_excluded =
        is_source ? is_source_excluded(entry, path)
                  : place == Place::kExcluded || (place == Place::kInSource && matches(entry));
    if (is_excluded && !(entry.is_folder() && leads_to_source(path))) {
      removals_->paths.insert(join_path(top_, path));
      add_size(edit.total, edit.removed[entry.name] = note_content(entry));
    } else if (entry.is_folder()) {
      const Place inner = is_excluded ? Place::kExcluded : is_source ? Place::kInSource : place;
      if (const auto below = plan(entry.content, path, inner)) {
        add_size(edit.total, below->total);
        edit.inside[entry.name] = below;
      }
    }
  }

  bool matches(const TreeEntry& entry) {
    bool is_matched = false;
    for (const Scope& scope : scopes_) {
      is_matched |= Excludes::match(scope.interpretations, std::span{parts_}.subspan(scope.depth),
                                    entry.is_folder(), &in_sources_);
    }
    return is_matched;
  }

  /// A folder that was named for backup goes only if a pattern spells out its path. A file goes if
  /// any matches it, unless it was named as an exception inside another source.
  bool is_source_excluded(const TreeEntry& entry, const std::string& path) {
    if (!entry.is_folder() && scopes_.empty() &&
        Excludes::match(from_top_, parts_, false, &of_sources_)) {
      return true;
    }
    const SourcePath source = source_at(path);
    const Verdict verdict = of_sources_.verdict_for_named(source, entry.is_folder(), &of_sources_);
    if (verdict == Verdict::kUnclear) removals_->unclear.insert(source.typed);
    return verdict == Verdict::kLeaveOut;
  }

  SourceSize note_content(const TreeEntry& entry) {
    SourceSize size = count(entry, parts_.size());
    removals_->contents.try_emplace({size.size_bytes, entry.content.id}, entry.content);
    return size;
  }

  /// Counts what can be read, since removing what is lost is a way to mend a snapshot.
  SourceSize count(const TreeEntry& entry, std::size_t depth) {
    if (!entry.is_folder()) return {1, entry.content.size};
    const auto known = removals_->counted.find(entry.content.id);
    if (known != removals_->counted.end()) return known->second;
    progress_->advance();
    SourceSize size;
    bool skipped = false;
    for (FolderCursor entries{*store_, entry.content}; depth <= kMaxDepth;) {
      const auto child = entries.next_readable(skipped);
      if (!child) break;
      add_size(size, count(*child, depth + 1));
    }
    return removals_->counted[entry.content.id] = size;
  }

  ChunkStore* store_;
  Removals* removals_;
  Progress* progress_;
  std::string top_;
  std::set<std::string> named_;
  Excludes in_sources_;  // It counts the matches inside the sources,
  Excludes of_sources_;  // and this those of the sources themselves.
  std::vector<Excludes::Interpretation> from_top_;
  std::map<std::string, Planned> planned_;  // The version of each folder that was met last.

  // Where the walk is.
  std::vector<std::string> parts_;
  std::vector<Scope> scopes_;
};

}  // namespace shardwell::detail
