#pragma once

// A series is the snapshots that share a host, a name, and a set of paths or a list of them. This
// file works out whether a series has ended, and which of its snapshots have the last whole copy of
// something.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/series_note.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// A reason for retention to keep a snapshot: no later one in its series has `path` whole.
struct Hold {
  /// What happened to `path` in the later snapshots: it is nearly empty, its file system was not
  /// mounted, the backup could not read it, or the store has lost some of it.
  enum class Cause : std::uint8_t { kEmptied, kUnmounted, kUnread, kDamage };

  const SnapshotRoot* snapshot;
  std::string path;  ///< Relative to the top of the snapshot.
  Cause cause;
  /// The same path, as all snapshots of the series know it. In a list, whose top can move, it is
  /// relative to the root folder.
  std::string source{};

  /// The absolute path that was backed up or, for a stream, the snapshot's name.
  [[nodiscard]] std::string full_path() const {
    const std::string full = join_path(snapshot->top.name, path);
    return full.empty() ? snapshot->info.name : full;
  }

  /// What happened, for the user.
  [[nodiscard]] std::string describe_loss() const {
    if (cause == Cause::kUnread) return full_path() + " could not be read whole";
    if (cause == Cause::kDamage) return "the later snapshots of " + full_path() + " are damaged";
    if (snapshot->top.name.empty()) return "the stream " + full_path() + " is empty or nearly so";
    return full_path() +
           (cause == Cause::kUnmounted ? " is no longer on the file system that it was on"
                                       : " is empty or nearly so") +
           " (if it has a disk of its own, is that mounted?)";
  }

  /// The warning for the user.
  [[nodiscard]] std::string message() const {
    return describe_loss() + ". Its last whole copy is in " + snapshot->describe() +
           ", which retention keeps until you forget it by that id";
  }
};

/// Returns how a source was lost between two snapshots, or nothing if it was not.
inline std::optional<Hold::Cause> loss_between(const SourceSize& before, const SourceSize& after) {
  if (is_nearly_empty(after, before)) return Hold::Cause::kEmptied;
  const bool is_unmounted = before.files != 0 && !after.mount_point.empty() &&
                            after.mount_point != before.mount_point &&
                            is_within(before.mount_point, after.mount_point);
  return is_unmounted ? std::optional{Hold::Cause::kUnmounted} : std::nullopt;
}

/// The snapshots of one series, and the user's notes on it.
class Series {
 public:
  /// The caller keeps `store` and the snapshots alive. `holds` needs at least one.
  Series(ChunkStore& store, std::vector<const SnapshotRoot*> snapshots,
         std::vector<SeriesNote> notes)
      : store_{&store}, snapshots_{std::move(snapshots)}, notes_{std::move(notes)} {
    is_list_ = std::ranges::all_of(snapshots_, [](const SnapshotRoot* root) {
      return !list_of(root->info).empty() && root->top.name.starts_with('/');
    });
    sort_by_recency(snapshots_, [](const SnapshotRoot* root) -> auto& { return root->info; });
  }

  /// The snapshots in the order of `sort_by_recency`, with the latest last.
  [[nodiscard]] const std::vector<const SnapshotRoot*>& snapshots() const { return snapshots_; }

  /// Whether it was marked as ended, and no snapshot has been taken since.
  [[nodiscard]] bool has_ended() const {
    return std::ranges::any_of(notes_, [&](const SeriesNote& note) {
      return note.ends && std::ranges::all_of(snapshots_, [&](const SnapshotRoot* root) {
               return note.covers(root->info);
             });
    });
  }

  /// Returns the holds for sources that were emptied, unmounted or unreadable, apart from those
  /// that the user has released. With `latest`, they are as if that snapshot were the latest.
  [[nodiscard]] std::vector<Hold> holds(const SnapshotRoot* latest = nullptr) const {
    std::vector<Hold> holds;
    const auto start = std::find(snapshots_.rbegin(), snapshots_.rend(), latest);
    const Order order{start == snapshots_.rend() ? snapshots_.rbegin() : start, snapshots_.rend()};
    const auto others = filtered(Order{order}, [&](const SnapshotRoot* root) {
      return root->info.paths != order.front()->info.paths;
    });
    const Members members{order, {others.begin(), others.end()}};
    for (const auto& [source, kind] : sources_of(members))
      hold_if_shrunk(members, source, kind, holds);
    // Retention is sure to keep the latest snapshot and each held one. For each path that one of
    // those could not read, hold an older snapshot that has it.
    std::set<const SnapshotRoot*> heads{order.front()};
    for (const Hold& hold : holds) heads.insert(hold.snapshot);
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (!heads.contains(order[i])) continue;
      for (const std::string& path : order[i]->coverage.unread)
        hold_if_read(order, i, source_at(*order[i], path), holds);
    }
    std::erase_if(holds, [&](const Hold& hold) { return is_released(hold); });
    return holds;
  }

  /// If the latest snapshot has lost data, returns a hold on the latest one that has not.
  /// `is_broken(snapshot)` says whether a snapshot has lost data.
  template <class IsBroken>
  [[nodiscard]] std::optional<Hold> hold_for_damage(IsBroken is_broken) const {
    const auto intact = std::find_if_not(snapshots_.rbegin(), snapshots_.rend(), is_broken);
    if (intact == snapshots_.rbegin() || intact == snapshots_.rend()) return std::nullopt;
    return Hold{*intact, "", Hold::Cause::kDamage};
  }

 private:
  using Order = std::vector<const SnapshotRoot*>;  ///< The latest is first.

  enum class SourceKind : std::uint8_t {
    kNamed,       ///< A path that the user gave.
    kMountPoint,  ///< One below such a path.
    kFileSystem,  ///< All the paths of a list that are on one file system, by its mount point.
  };

  struct Members {
    Order order;
    std::set<const SnapshotRoot*> of_other_paths;  ///< Than the latest, as those of a list may be.
  };

  /// The most files to count in a source whose size its snapshot does not record.
  static constexpr std::uint64_t kMostCounted = 100'000;

  /// The Hold::source of a path in `root`.
  [[nodiscard]] std::string source_at(const SnapshotRoot& root, const std::string& path) const {
    return is_list_ ? join_path(root.top.name, path).substr(1) : path;
  }

  /// The path in `root` of all that it has of `source`, or nothing if that is outside its top.
  [[nodiscard]] std::optional<std::string> path_in(const SnapshotRoot& root,
                                                   const std::string& source) const {
    if (!is_list_) return source;
    const std::string full = "/" + source;
    if (is_within(full, root.top.name)) return relative_to(full, root.top.name);
    return is_within(root.top.name, full) ? std::optional<std::string>{""} : std::nullopt;
  }

  /// The size that `root` records for `source`, or null.
  [[nodiscard]] const SourceSize* size_in(const SnapshotRoot& root,
                                          const std::string& source) const {
    const auto path = path_in(root, source);
    if (!path || source_at(root, *path) != source) return nullptr;
    const auto found = root.coverage.sources.find(*path);
    return found == root.coverage.sources.end() ? nullptr : &found->second;
  }

  /// The total of the sources in `root` that were on the file system at `source`.
  [[nodiscard]] static SourceSize size_on(const SnapshotRoot& root, const std::string& source) {
    const std::string mount_point = "/" + source;
    SourceSize total;
    for (const auto& [path, size] : root.coverage.sources) {
      if (size.mount_point != mount_point) continue;
      total.files += size.files;
      total.size_bytes += size.size_bytes;
    }
    return total;
  }

  /// The sources to judge. A path that has left a list seems deleted, as it also would if its disk
  /// had died. So the list's whole content, and that on each file system, stand in for it.
  [[nodiscard]] std::map<std::string, SourceKind> sources_of(const Members& members) const {
    std::set<std::string> named;
    const SnapshotRoot& latest = *members.order.front();
    for (const std::string& path : named_paths(latest)) named.insert(source_at(latest, path));
    std::map<std::string, SourceKind> sources;
    for (const std::string& source : named) sources.emplace(source, SourceKind::kNamed);
    std::set<std::string> file_systems;
    for (const SnapshotRoot* root : members.order) {
      const bool is_other = members.of_other_paths.contains(root);
      const auto own = is_other ? named_paths(*root) : std::set<std::string>{};
      for (const auto& [path, size] : root->coverage.sources) {
        if (!is_other || (!own.contains(path) && is_in_any(source_at(*root, path), named)))
          sources.emplace(source_at(*root, path), SourceKind::kMountPoint);
        if (size.mount_point.starts_with('/')) file_systems.insert(size.mount_point);
      }
    }
    if (members.of_other_paths.empty()) return sources;
    sources.emplace("", SourceKind::kNamed);
    if (file_systems.size() == 1) return sources;
    for (const std::string& one : file_systems)
      sources.emplace(one.substr(1), SourceKind::kFileSystem);
    return sources;
  }

  /// Returns the entry of `source`, or nothing if it is absent or cannot be read.
  [[nodiscard]] std::optional<Located> find(const SnapshotRoot& root,
                                            const std::string& source) const {
    const auto path = path_in(root, source);
    return path ? try_value([&] { return locate(*store_, root, *path); }) : std::nullopt;
  }

  /// Measures a source by listing it, up to `most_files` files or the first unreadable folder.
  [[nodiscard]] SourceSize count(Located start, std::uint64_t most_files) const {
    SourceSize size;
    failure_of([&] {
      for (TreeCursor cursor{*store_, std::move(start)}; size.files < most_files;) {
        const auto entry = cursor.next(true);
        if (!entry) break;
        size.files += entry->type == FileType::kFolder ? 0U : 1U;
        size.size_bytes += entry->size_bytes;
      }
    });
    return size;
  }

  /// Holds each snapshot compared with which `source` is nearly empty, or unmounted, in all later
  /// ones.
  void hold_if_shrunk(const Members& members, const std::string& source, SourceKind kind,
                      std::vector<Hold>& holds) const {
    std::vector<SourceSize> later;
    SourceSize most;
    std::optional<Extent> counted;
    for (const SnapshotRoot* root : members.order) {
      SourceSize size;
      if (kind == SourceKind::kFileSystem) {
        size = size_on(*root, source);
      } else if (const SourceSize* known = size_in(*root, source)) {
        size = *known;
      } else if (source.empty()) {
        size = {root->info.files, root->info.size_bytes};
      } else if (kind == SourceKind::kMountPoint) {
        // `source` was not a mount point in this snapshot. If this is the latest one, record it as
        // being on the root file system, so that an older snapshot in which it was mounted is held.
        if (later.empty()) later.push_back({UINT64_MAX, UINT64_MAX, "/"});
        continue;
      } else if (members.of_other_paths.contains(root)) {
        continue;  // It was not on the list then.
      } else {
        const bool may_be_held =
            later.empty() || is_nearly_empty(most, {root->info.files, root->info.size_bytes});
        if (most.files >= kMostCounted / kShrinkage) return;
        auto found = may_be_held ? find(*root, source) : std::nullopt;
        if (!found || std::exchange(counted, found->entry.content) == found->entry.content)
          continue;
        size = count(std::move(*found),
                     later.empty() ? kMostCounted : kShrinkage * (most.files + 100));
      }
      const auto lacks_it = [&](const SourceSize& after) { return !!loss_between(size, after); };
      if (!later.empty() && std::all_of(later.rbegin(), later.rend(), lacks_it)) {
        holds.push_back({root, path_in(*root, source).value_or(""),
                         *loss_between(size, later.front()), source});
      }
      most = {std::max(most.files, size.files), std::max(most.size_bytes, size.size_bytes)};
      later.push_back(std::move(size));
    }
  }

  /// `order[from]` could not read `source`. Holds the latest older snapshot that had no trouble
  /// reading it, provided that `source` exists there.
  void hold_if_read(const Order& order, std::size_t from, const std::string& source,
                    std::vector<Hold>& holds) const {
    const auto missed_it = [&](const SnapshotRoot* root) {
      const auto own = path_in(*root, source);
      return own && is_in_any(*own, root->coverage.unread);
    };
    const auto older =
        std::find_if_not(order.begin() + static_cast<std::ptrdiff_t>(from), order.end(), missed_it);
    if (older != order.end() && find(**older, source)) {
      holds.push_back({*older, *path_in(**older, source), Hold::Cause::kUnread, source});
    }
  }

  /// Whether the user has accepted this loss, by forgetting a snapshot that was held for it.
  [[nodiscard]] bool is_released(const Hold& hold) const {
    return std::ranges::any_of(notes_, [&](const SeriesNote& note) {
      return note.covers(hold.snapshot->info) && note.released.contains(hold.source);
    });
  }

  ChunkStore* store_;
  std::vector<const SnapshotRoot*> snapshots_;
  std::vector<SeriesNote> notes_;
  bool is_list_ = false;
};

/// Groups `snapshots` into series. The caller keeps `snapshots` alive while it uses the result.
inline std::map<SeriesKey, Series> series_of(Session& session,
                                             const std::vector<SnapshotRoot>& snapshots) {
  const auto state = session.catalog().state();
  std::map<SeriesKey, std::vector<const SnapshotRoot*>> members;
  for (const SnapshotRoot& root : snapshots) members[series_key(root.info)].push_back(&root);
  std::map<SeriesKey, std::vector<SeriesNote>> notes;
  for (const SeriesNote& note : state->roots_of_kind<SeriesNote>())
    notes[note.series].push_back(note);
  std::map<SeriesKey, Series> all;
  for (auto& [key, roots] : members) {
    all.try_emplace(key, session.chunks(), std::move(roots), std::move(notes[key]));
  }
  return all;
}

/// The series of `member` among `all`, which is empty if they have none of it. The caller keeps
/// `all` alive.
inline Series series_with(Session& session, const std::vector<SnapshotRoot>& all,
                          const Snapshot& member) {
  const SeriesKey key = series_key(member);
  std::vector<const SnapshotRoot*> members;
  for (const SnapshotRoot& root : all) {
    if (series_key(root.info) == key) members.push_back(&root);
  }
  return {session.chunks(), std::move(members),
          filtered(session.catalog().state()->roots_of_kind<SeriesNote>(),
                   [&](const SeriesNote& note) { return note.series == key; })};
}

/// If `snapshot` is the latest of its series, returns a problem for each source that has gone
/// missing or shrunk since the earlier ones. Files that could not be read are not among them.
inline std::vector<Problem> emptied_sources(Session& session, const Snapshot& snapshot) {
  const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
  const Series series = series_with(session, all, snapshot);
  if (series.snapshots().empty() || series.snapshots().back()->info.id != snapshot.id) return {};
  std::vector<Problem> problems;
  for (const Hold& hold : series.holds()) {
    if (hold.cause != Hold::Cause::kUnread) problems.push_back({hold.full_path(), hold.message()});
  }
  return problems;
}

}  // namespace shardwell::detail
