#pragma once

// Snapshots, and the notes on their series, as kinds of root.

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/lost_and_found.hpp"
#include "shardwell/archive/detail/series_upkeep.hpp"
#include "shardwell/store/detail/root_kind.hpp"

namespace shardwell::detail {

class SnapshotKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override { return body.is(kSnapshotNode); }

  [[nodiscard]] std::string describe(const Root& root) const override {
    const auto snapshot = SnapshotRoot::of(root);
    return snapshot ? snapshot->describe() : by_id(root);
  }

  void add_to_status(Session& session, const CatalogState& state, Status& status) const override {
    for (const SnapshotRoot& snapshot : list_snapshots(state)) {
      if (status.snapshots++ == 0) status.first_backup = snapshot.info.time;
      status.logical_bytes += snapshot.info.size_bytes;
    }
    measure_series(session, status);
  }

  void count_copy(const Root& root, CopyReport& report) const override {
    if (const auto snapshot = SnapshotRoot::of(root)) report.copied.push_back(snapshot->info);
  }

  /// It opens only the folders under which something is lost.
  [[nodiscard]] std::vector<Loss> find_losses(ChunkStore& chunks, const Root& root,
                                              Walk& walk) const override {
    std::optional<SnapshotRoot> snapshot;
    failure_of([&] { snapshot = SnapshotRoot::of(root); });
    if (!snapshot || walk.is_whole(snapshot->top.content)) return {};
    std::vector<Loss> losses;
    for (std::vector<Located> ahead{shown(*snapshot, {"", snapshot->top})}; !ahead.empty();) {
      const Located found = std::move(ahead.back());
      ahead.pop_back();
      if (!found.entry.is_folder() || !list_broken(chunks, found, walk, ahead)) {
        losses.push_back({found.path, found.entry.is_folder(), {}});
      }
    }
    return losses;
  }

  [[nodiscard]] std::set<RootId> adopt_orphans(Session& session, ChunkWriter& writer,
                                               Progress& progress) const override {
    publish_lost_and_found(session, writer, progress);
    // They are found by name, since an earlier repair that was cut short may have made one too.
    std::set<RootId> found;
    for (const SnapshotRoot& snapshot : list_snapshots(*session.catalog().state())) {
      if (snapshot.info.name == kLostAndFound && snapshot.info.time == Time{})
        found.insert(snapshot.id);
    }
    return found;
  }

 private:
  /// Adds what is not whole in a folder to `ahead`. Returns whether all its names could be read.
  static bool list_broken(ChunkStore& chunks, const Located& folder, Walk& walk,
                          std::vector<Located>& ahead) {
    bool skipped = false;
    const auto failure = failure_of([&] {
      FolderCursor children{chunks, folder.entry.content};
      while (auto child = children.next_readable(skipped)) {
        if (walk.is_whole(child->content)) continue;
        std::string path = join_path(folder.path, child->name);
        ahead.push_back({std::move(path), std::move(*child)});
      }
    });
    return !skipped && !failure;
  }
};

/// A note has no chunks. It is copied with the snapshots, and `status` shows it through them.
class SeriesNoteKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override { return body.is(kSeriesNoteNode); }
  [[nodiscard]] bool is_user_visible() const override { return false; }
};

}  // namespace shardwell::detail
