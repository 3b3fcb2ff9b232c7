#pragma once

// The operations of a Store that involve series: listing snapshots with their holds, forgetting
// snapshots, ending a series, and the series in a Status.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/select.hpp"
#include "shardwell/archive/detail/series.hpp"
#include "shardwell/store/detail/known_loss.hpp"
#include "shardwell/store/detail/publish.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell::detail {

/// Returns every snapshot, oldest first, with its `sources` and `holds`.
inline std::vector<Snapshot> snapshots_with_holds(Session& session) {
  const bool has_damage = !session.pool().health().is_clean();
  std::optional<FullListing> everything;
  if (has_damage) {
    everything.emplace(session.pool().devices());
    session.pool().refresh();
  }
  const auto state = session.pool().state();
  const std::vector<SnapshotRoot> all = list_snapshots(*state);
  const auto is_broken = [&](const SnapshotRoot* snapshot) {
    const Root root{snapshot->id, snapshot->encode()};
    return !find_known_loss(session, state->expected_arenas(), {&root}).broken.empty();
  };
  std::vector<Snapshot> snapshots = snapshot_infos(all);
  const auto holds_of = [&](const Hold& hold) -> std::vector<Problem>& {
    return snapshots[static_cast<std::size_t>(hold.snapshot - all.data())].holds;
  };
  for (const auto& [key, series] : series_of(session, all)) {
    std::vector<Hold> holds = series.holds();
    if (has_damage) {
      if (const auto hold = series.hold_for_damage(is_broken)) holds.push_back(*hold);
    }
    for (const Hold& hold : holds) {
      holds_of(hold).push_back({hold.full_path(), series.has_ended() ? "" : hold.message()});
    }
  }
  const std::set<RootId> found = state->catalog.lost_and_found();
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const auto& [path, size] : all[i].coverage.sources) {
      snapshots[i].sources[join_path(all[i].top.name, path)] = size;
    }
    if (!found.contains(all[i].id)) continue;
    snapshots[i].holds.push_back({"data that lost its root", ""});
  }
  return snapshots;
}

/// Tombstones the snapshots in `forgotten`, and the notes that then apply to no snapshot. For each
/// hold on a forgotten snapshot it publishes a note, so that no older snapshot is held instead.
inline void forget_snapshots(Session& session, const std::vector<SnapshotRoot>& forgotten) {
  const auto state = session.catalog().state();
  const std::vector<SnapshotRoot> all = list_snapshots(*state);
  std::set<RootId> ids;
  for (const SnapshotRoot& root : forgotten) ids.insert(root.id);
  std::vector<SeriesNote> notes;
  for (const auto& [key, series] : series_of(session, all)) {
    const auto is_forgotten = [&](const SnapshotRoot* root) { return ids.contains(root->id); };
    if (std::ranges::none_of(series.snapshots(), is_forgotten)) continue;
    std::map<Time, std::set<std::string>> released;
    for (const Hold& hold : series.holds()) {
      if (!is_forgotten(hold.snapshot)) continue;
      released[taken_at(hold.snapshot->info)].insert(hold.source);
    }
    for (auto& [taken, paths] : released)
      notes.push_back({{}, key, taken, false, std::move(paths)});
  }
  const auto is_spent = [&](const SeriesNote& note) {
    return std::ranges::none_of(all, [&](const SnapshotRoot& root) {
      return !ids.contains(root.id) && note.covers(root.info) &&
             series_key(root.info) == note.series;
    });
  };
  std::erase_if(notes, is_spent);
  std::vector<RootId> tombstones{ids.begin(), ids.end()};
  for (const SeriesNote& note : state->roots_of_kind<SeriesNote>()) {
    if (is_spent(note)) tombstones.push_back(note.id);
  }
  session.catalog().tombstone(tombstones);
  publish_notes(session.pool(), session.chunks(), transformed(notes, &SeriesNote::encode));
}

/// Ends the series of `member`, and returns its latest snapshot.
inline Snapshot end_series(Session& session, const Snapshot& member) {
  const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
  const Series series = series_with(session, all, member);
  if (series.snapshots().empty()) throw NotFound{describe(member) + " has been forgotten"};
  SeriesNote note{{}, series_key(member), taken_at(member), true};
  for (const SnapshotRoot* root : series.snapshots()) {
    note.taken = std::max(note.taken, taken_at(root->info));
  }
  if (!series.has_ended()) publish_notes(session.pool(), session.chunks(), {note.encode()});
  return series.snapshots().back()->info;
}

/// Whether the series `later` supersedes `earlier`. It must be newer and have the same host and
/// name. It must also cover all the earlier paths, or else each has a single path in the same
/// folder, as dumps with the date in their names do.
inline bool supersedes(const SeriesStatus& later, const SeriesStatus& earlier) {
  const bool is_dated = earlier.paths.size() == 1 && later.paths.size() == 1;
  const auto is_covered = [&](const std::string& path) {
    return std::ranges::any_of(later.paths, [&](const std::string& folder) {
      return is_within(path, folder) || (is_dated && parent_path(path) == parent_path(folder));
    });
  };
  return later.host == earlier.host && later.name == earlier.name &&
         later.last_backup > earlier.last_backup && std::ranges::all_of(earlier.paths, is_covered);
}

/// Fills in the `series`, `series_warnings` and `last_backup` of `status`.
inline void add_series(Session& session, Status& status) {
  const auto state = session.catalog().state();
  std::vector<SnapshotRoot> all = list_snapshots(*state);
  const std::set<RootId> found = state->catalog.lost_and_found();
  std::erase_if(all, [&](const SnapshotRoot& root) { return found.contains(root.id); });
  for (const RootId& id : found) status.series_warnings.push_back(describe_lost_and_found(id));
  const Time present = now();
  for (const auto& [key, series] : series_of(session, all)) {
    const auto infos = transformed(series.snapshots(), [](auto* root) { return &root->info; });
    const Snapshot& latest = *infos.back();
    SeriesStatus summary{latest.name, latest.host, latest.paths, infos.size(), latest.id};
    summary.ended = series.has_ended();
    const std::vector<TimeCheck> time_checks = check_times(infos, present);
    for (std::size_t i = 0; i < infos.size(); ++i) {
      // A snapshot dated in the future must not hide that backups have stopped.
      if (time_checks[i].kind != TimeCheck::Kind::kFuture) {
        summary.last_backup = std::max(summary.last_backup, std::optional{infos[i]->time});
      }
      std::string warning =
          clock_warning(*infos[i], time_checks[i], infos[i] == &latest && !summary.ended);
      if (!warning.empty()) status.series_warnings.push_back(std::move(warning));
    }
    for (const Hold& hold : summary.ended ? std::vector<Hold>{} : series.holds()) {
      status.series_warnings.push_back(hold.message());
    }
    status.last_backup = std::max(status.last_backup, summary.last_backup);
    status.series.push_back(std::move(summary));
  }
  for (SeriesStatus& earlier : status.series) {
    const auto is_next = [&](const SeriesStatus& later) { return supersedes(later, earlier); };
    earlier.ended = earlier.ended || std::ranges::any_of(status.series, is_next);
  }
}

}  // namespace shardwell::detail
