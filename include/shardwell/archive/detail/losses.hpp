#pragma once

// Naming the files that a scrub has found beyond repair.

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/store/detail/salvage.hpp"
#include "shardwell/store/detail/scrub.hpp"
#include "shardwell/store/detail/status.hpp"

namespace shardwell::detail {

/// Goes into only those folders under which something is lost.
class Losses {
 public:
  explicit Losses(ChunkStore& store) : store_{&store} {}

  /// `walk` has visited the root. One that is no snapshot has no files to name.
  void add(const Root& root, Walk& walk) {
    std::optional<SnapshotRoot> snapshot;
    failure_of([&] { snapshot = SnapshotRoot::of(root); });
    if (!snapshot || walk.is_whole(snapshot->top.content)) return;
    for (std::vector<Located> ahead{shown(*snapshot, {"", snapshot->top})}; !ahead.empty();) {
      const Located found = std::move(ahead.back());
      ahead.pop_back();
      if (!found.entry.is_folder() || !list_broken(found, walk, ahead)) {
        snapshots_[{found.path, found.entry.is_folder()}].push_back(root.id.hex());
      }
    }
  }

  /// In order of path, and as far as they concern `broken`.
  std::vector<Loss> take(const std::vector<std::string>& broken) {
    const std::set<std::string> wanted{broken.begin(), broken.end()};
    std::vector<Loss> losses;
    for (auto& [place, roots] : snapshots_) {
      std::erase_if(roots, [&](const std::string& root) { return !wanted.contains(root); });
      if (!roots.empty()) losses.push_back({place.first, place.second, std::move(roots)});
    }
    return losses;
  }

 private:
  /// Adds what is not whole in a folder to `ahead`. Returns whether all its names could be read.
  bool list_broken(const Located& folder, Walk& walk, std::vector<Located>& ahead) const {
    bool skipped = false;
    const auto failure = failure_of([&] {
      FolderCursor children{*store_, folder.entry.content};
      while (auto child = children.next_readable(skipped)) {
        if (walk.is_whole(child->content)) continue;
        std::string path = join_path(folder.path, child->name);
        ahead.push_back({std::move(path), std::move(*child)});
      }
    });
    return !skipped && !failure;
  }

  ChunkStore* store_;
  std::map<std::pair<std::string, bool>, std::vector<std::string>> snapshots_;
};

inline ScrubReport scrub(ChunkStore& store, const ScrubOptions& options, std::size_t threads,
                         Progress& progress) {
  if (options.repair) look_at_media(store.pool());
  const ScrubReport salvaged =
      options.repair ? Salvage{store, threads, progress}.run() : ScrubReport{};
  Losses losses{store};
  std::map<std::string, std::string> names;
  ScrubReport report =
      Scrubber{store, options, threads, progress}.run([&](const Root& root, Walk& walk) {
        losses.add(root, walk);
        names[root.id.hex()] = describe_root(root);
      });
  report.damage.insert(report.damage.begin(), salvaged.damage.begin(), salvaged.damage.end());
  report.records_lost = std::max(report.records_lost, salvaged.records_lost);
  report.losses = losses.take(report.broken);
  for (const std::string& root : report.broken) report.broken_names.push_back(names[root]);
  return report;
}

}  // namespace shardwell::detail
