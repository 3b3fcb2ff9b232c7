#pragma once

// Snapshots, and the notes on their series, as kinds of root.

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/file_cache.hpp"
#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/lost_and_found.hpp"
#include "shardwell/archive/detail/series_operations.hpp"
#include "shardwell/store/detail/root_kind.hpp"

namespace shardwell::detail {

/// Snapshots as a kind of root. It also adopts orphaned data, as a lost-and-found snapshot.
class SnapshotKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override { return body.is(kSnapshotNode); }

  [[nodiscard]] std::string describe(const Root& root) const override {
    const auto snapshot = SnapshotRoot::of(root);
    return snapshot ? snapshot->describe() : describe_by_id(root);
  }

  void add_to_status(Session& session, const CatalogState& state, Status& status) const override {
    for (const SnapshotRoot& snapshot : list_snapshots(state)) {
      if (status.snapshots++ == 0) status.first_backup = snapshot.info.time;
      status.logical_bytes += snapshot.info.size_bytes;
    }
    add_series(session, status);
  }

  void count_copy(const Root& root, CopyReport& report) const override {
    if (const auto snapshot = SnapshotRoot::of(root)) report.copied.push_back(snapshot->info);
  }

  void purge_cache(Session& session) const override {
    purge_file_caches(session.cache_folder(), session.chunks());
  }

  /// Descends only into the folders under which something is lost.
  [[nodiscard]] std::vector<Loss> find_losses(ChunkStore& chunks, const Root& root,
                                              Walk& walk) const override {
    std::optional<SnapshotRoot> snapshot;
    failure_of([&] { snapshot = SnapshotRoot::of(root); });
    if (!snapshot || walk.is_whole(snapshot->top.content)) return {};
    std::vector<Loss> losses;
    for (std::vector<Located> pending{shown(*snapshot, {"", snapshot->top})}; !pending.empty();) {
      const Located found = std::move(pending.back());
      pending.pop_back();
      if (!found.entry.is_folder() || !list_broken(chunks, found, walk, pending)) {
        losses.push_back({found.path, found.entry.is_folder(), {}});
      }
    }
    return losses;
  }

  [[nodiscard]] std::set<RootId> adopt_orphans(Session& session, ChunkWriter& writer,
                                               Progress& progress) const override {
    publish_lost_and_found(session, writer, progress);
    // Search by name, since an interrupted repair may have made such a snapshot too.
    std::set<RootId> found;
    for (const SnapshotRoot& snapshot : list_snapshots(*session.catalog().state())) {
      if (snapshot.info.name == kLostAndFound && snapshot.info.time == Time{})
        found.insert(snapshot.id);
    }
    return found;
  }

 private:
  /// Adds the entries of `folder` that have lost data to `pending`. Returns whether the folder's
  /// own listing could be read completely.
  static bool list_broken(ChunkStore& chunks, const Located& folder, Walk& walk,
                          std::vector<Located>& pending) {
    bool skipped = false;
    const auto failure = failure_of([&] {
      FolderCursor children{chunks, folder.entry.content};
      while (auto child = children.next_readable(skipped)) {
        if (walk.is_whole(child->content)) continue;
        std::string path = join_path(folder.path, child->name);
        pending.push_back({std::move(path), std::move(*child)});
      }
    });
    return !skipped && !failure;
  }
};

/// Notes on series as a kind of root. A note has no chunks, and reports do not count it.
class SeriesNoteKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override { return body.is(kSeriesNoteNode); }
  [[nodiscard]] bool is_user_visible() const override { return false; }
};

}  // namespace shardwell::detail
