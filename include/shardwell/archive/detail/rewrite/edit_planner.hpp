#pragma once

// Applying exclude patterns to stored trees. They take out what a backup of the same paths would
// have left out, so an exclude file means the same to both.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/rewrite/folder_edit.hpp"
#include "shardwell/archive/detail/rewrite/source_rules.hpp"

namespace shardwell::detail {

/// Plans the edits of snapshots that have the same paths. A folder that is as it was in the last
/// one is not read again. The caller keeps `store` and `progress` alive.
class EditPlanner {
 public:
  /// `model` is any of the snapshots.
  EditPlanner(ChunkStore& store, const SnapshotRoot& model, const Excludes& excludes,
              Progress& progress)
      : store_{&store},
        progress_{&progress},
        top_{model.top.name},
        named_{named_paths(model)},
        excludes_{excludes},
        sources_{excludes, top_} {}

  /// Returns null if nothing matches. Throws Unrecoverable if a folder that stays cannot be read.
  std::shared_ptr<FolderEdit> plan(const SnapshotRoot& snapshot) {
    scopes_.clear();
    parts_.clear();
    return snapshot.top.is_folder() ? plan(snapshot.top.content, "", Place::kAboveSources)
                                    : nullptr;
  }

  /// If the snapshot is of one path, returns that or the folder above it which a pattern matches.
  std::optional<std::string> match_of_all(const SnapshotRoot& snapshot) {
    if (snapshot.info.paths.size() != 1 || (top_.empty() && snapshot.top.is_folder()))
      return std::nullopt;
    if (!top_.empty()) return sources_.match_at_or_above("", snapshot.top.is_folder());
    const bool matches_stream = sources_.match_at_or_above(snapshot.info.name, false).has_value();
    return matches_stream ? std::optional{snapshot.info.name} : std::nullopt;
  }

  /// The sources that stay although a pattern matches them or a folder above them: for each path
  /// that matches, the first such source.
  [[nodiscard]] const std::map<std::string, std::string>& kept() const noexcept { return kept_; }

  /// The patterns, and how they have matched inside the sources.
  [[nodiscard]] const std::vector<Excludes::Line>& lines() const { return excludes_.lines(); }

  [[nodiscard]] bool has_matched(std::size_t line) const {
    return lines()[line].has_matched() || sources_.has_matched(line);
  }

 private:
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

  [[nodiscard]] Scope scope_of(const std::string& path) const {
    const SourcePath source = recorded_source(top_, path);
    Scope scope{parts_.size(), excludes_.interpretations_for(source, parts_)};
    // To start at this source is to be an absolute path, as it is to start above any other.
    for (Excludes::Interpretation& one : scope.interpretations) {
      if (source.typed == "/" && one.pattern.anchored && one.pattern.parts.front() != "**")
        one.origin = Excludes::Interpretation::Origin::kAbove;
    }
    return scope;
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
    if (is_source) scopes_.push_back(scope_of(path));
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
      const SourceSize size = count(entry, parts_.size());
      edit.removed[entry.name] = {entry.content, size};
      add_size(edit.total, size);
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
                                    entry.is_folder(), &excludes_);
    }
    return is_matched;
  }

  bool is_source_excluded(const TreeEntry& entry, const std::string& path) {
    if (sources_.removes(path, entry.is_folder(), !scopes_.empty())) return true;
    if (const auto match = sources_.match_at_or_above(path, entry.is_folder()))
      kept_.try_emplace(*match, join_path(top_, path));
    return false;
  }

  /// Counts what can be read, since removing what is lost is a way to mend a snapshot.
  SourceSize count(const TreeEntry& entry, std::size_t depth) {
    if (!entry.is_folder()) return {1, entry.content.size};
    const auto known = counted_.find(entry.content.id);
    if (known != counted_.end()) return known->second;
    progress_->advance();
    SourceSize size;
    bool skipped = false;
    for (FolderCursor entries{*store_, entry.content}; depth <= kMaxDepth;) {
      const auto child = entries.next_readable(skipped);
      if (!child) break;
      add_size(size, count(*child, depth + 1));
    }
    return counted_[entry.content.id] = size;
  }

  ChunkStore* store_;
  Progress* progress_;
  std::string top_;
  std::set<std::string> named_;
  Excludes excludes_;
  SourceRules sources_;
  std::map<std::string, std::string> kept_;
  std::unordered_map<ChunkId, SourceSize, ChunkIdHash>
      counted_;                             // By the name of a folder's content.
  std::map<std::string, Planned> planned_;  // The version of each folder that was met last.

  // Where the walk is.
  std::vector<std::string> parts_;
  std::vector<Scope> scopes_;
};

}  // namespace shardwell::detail
