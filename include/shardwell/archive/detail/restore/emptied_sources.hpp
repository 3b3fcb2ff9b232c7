#pragma once

// Keeps a restore from passing off the backup of a dead or unmounted disk as a whole one.

#include <algorithm>
#include <string>
#include <vector>

#include "shardwell/archive/detail/restore/selection.hpp"
#include "shardwell/archive/detail/restore/snapshot_source.hpp"
#include "shardwell/archive/detail/series.hpp"

namespace shardwell::detail {

/// Returns a problem for each source among those to be restored that is nearly empty in `snapshot`,
/// or was not mounted, beside an earlier one of its series. Throws InvalidArgument if the restore
/// would delete what such a folder lacks.
inline std::vector<Problem> check_emptied_sources(Session& session, const SnapshotRoot& snapshot,
                                                  const std::string& target,
                                                  const RestoreOptions& options) {
  std::vector<SnapshotRoot> all;
  std::vector<Hold> holds;
  best_effort([&] {  // Another snapshot that cannot be decoded must not stop a restore.
    all = list_snapshots(*session.catalog().state());
    const auto own = std::ranges::find(all, snapshot.id, &SnapshotRoot::id);
    if (own != all.end()) holds = series_with(session, all, snapshot.info).holds(&*own);
  });
  std::erase_if(holds, [](const Hold& hold) { return hold.cause == Hold::Cause::kUnread; });
  if (holds.empty()) return {};

  SnapshotSource source{session.chunks(), snapshot};
  const RestoreSelection selection{source, options};
  std::vector<Problem> problems;
  for (const Hold& hold : holds) {
    const std::string full = hold.full_path();
    const std::string& top = snapshot.top.name;
    const std::string path = !top.empty() && is_within(full, top) ? relative_to(full, top) : "";
    if (!selection.overlaps(path)) continue;
    const std::string message =
        hold.describe_loss() + ". The last whole copy before it is in " + hold.snapshot->describe();
    const auto is_folder = [&] { return source.locate(path).entry.is_folder(); };
    if (options.delete_extra && status_of(target) && try_value(is_folder).value_or(true)) {
      throw InvalidArgument{"will not delete what this snapshot lacks, because in it " + message +
                            ". Restore that one, or leave out --delete"};
    }
    problems.push_back({full, message});
  }
  return problems;
}

}  // namespace shardwell::detail
