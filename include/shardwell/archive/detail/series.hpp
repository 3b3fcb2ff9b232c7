#pragma once

// A series is the snapshots of one host, name and set of paths. This is what the store knows of
// each: whether it has ended, and which of its snapshots hold the last whole copy of something.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/series_note.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// A snapshot that retention keeps, because no later one has `path` whole.
struct Hold {
  enum class Cause : std::uint8_t { kEmptied, kUnmounted, kUnread, kDamage };

  const SnapshotRoot* snapshot;
  std::string path;  ///< From the top of the snapshot.
  Cause cause;

  [[nodiscard]] std::string full_path() const {
    const std::string full = join_path(snapshot->top.name, path);
    return full.empty() ? snapshot->info.name : full;
  }

  [[nodiscard]] std::string message() const {
    const std::string kept = ". Its last whole copy is in " + snapshot->describe() +
                             ", which retention keeps until you forget it by that id";
    if (cause == Cause::kUnread) return full_path() + " could not be read whole" + kept;
    if (cause == Cause::kDamage)
      return "the later snapshots of " + full_path() + " are damaged" + kept;
    if (snapshot->top.name.empty())
      return "the stream " + full_path() + " is empty or nearly so" + kept;
    return full_path() +
           (cause == Cause::kUnmounted ? " is no longer on the file system that it was on"
                                       : " is empty or nearly so") +
           " (if it has a disk of its own, is that mounted?)" + kept;
  }
};

class Series {
 public:
  /// `snapshots` outlive this.
  Series(ChunkStore& store, std::vector<const SnapshotRoot*> snapshots,
         std::vector<SeriesNote> notes)
      : store_{&store}, snapshots_{std::move(snapshots)}, notes_{std::move(notes)} {
    sort_by_recency(snapshots_, [](const SnapshotRoot* root) -> auto& { return root->info; });
  }

  /// The latest is last.
  [[nodiscard]] const std::vector<const SnapshotRoot*>& snapshots() const { return snapshots_; }

  /// Whether it was marked as ended, and no snapshot has been taken since.
  [[nodiscard]] bool has_ended() const {
    return std::ranges::any_of(notes_, [&](const SeriesNote& note) {
      return note.ends && std::ranges::all_of(snapshots_, [&](const SnapshotRoot* root) {
               return note.covers(root->info);
             });
    });
  }

  [[nodiscard]] std::vector<Hold> holds() const {
    std::vector<Hold> holds;
    const Order order{snapshots_.rbegin(), snapshots_.rend()};
    const std::set<std::string> named = named_paths(*order.front());
    std::set<std::string> sources = named;
    for (const SnapshotRoot* root : order) {
      for (const auto& [path, size] : root->coverage.sources) sources.insert(path);
    }
    for (const std::string& path : sources)
      hold_if_shrunk(order, path, named.contains(path), holds);
    // The latest snapshot stands in for the older ones, and so does each that is held.
    std::set<const SnapshotRoot*> heads{order.front()};
    for (const Hold& hold : holds) heads.insert(hold.snapshot);
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (!heads.contains(order[i])) continue;
      for (const std::string& path : order[i]->coverage.unread) hold_if_read(order, i, path, holds);
    }
    std::erase_if(holds, [&](const Hold& hold) { return is_released(hold); });
    return holds;
  }

  /// If the latest snapshot has lost data, the latest that `is_broken` clears.
  template <class IsBroken>
  [[nodiscard]] std::optional<Hold> hold_for_damage(IsBroken is_broken) const {
    const auto intact = std::find_if_not(snapshots_.rbegin(), snapshots_.rend(), is_broken);
    if (intact == snapshots_.rbegin() || intact == snapshots_.rend()) return std::nullopt;
    return Hold{*intact, "", Hold::Cause::kDamage};
  }

 private:
  using Order = std::vector<const SnapshotRoot*>;  ///< The latest is first.

  /// How far to count a source in a snapshot that does not record its size.
  static constexpr std::uint64_t kMostCounted = 100'000;

  static std::set<std::string> named_paths(const SnapshotRoot& root) {
    if (root.info.paths.size() == 1) return {""};
    std::set<std::string> paths;
    for (const std::string& path : root.info.paths) {
      if (is_within(path, root.top.name)) paths.insert(relative_to(path, root.top.name));
    }
    return paths;
  }

  static std::optional<Hold::Cause> loss_between(const SourceSize& before,
                                                 const SourceSize& after) {
    if (is_nearly_empty(after, before)) return Hold::Cause::kEmptied;
    const bool is_unmounted = before.files != 0 && !after.mount_point.empty() &&
                              after.mount_point != before.mount_point &&
                              is_within(before.mount_point, after.mount_point);
    return is_unmounted ? std::optional{Hold::Cause::kUnmounted} : std::nullopt;
  }

  /// Nothing if it is absent or cannot be read.
  [[nodiscard]] std::optional<Located> find(const SnapshotRoot& root,
                                            const std::string& path) const {
    std::optional<Located> found;
    failure_of([&] { found = locate(*store_, root, path); });
    return found;
  }

  /// Of a source whose size the snapshot does not record, from its first `most_files`.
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

  /// Holds each snapshot beside which `path` is nearly empty, or unmounted, in all later ones.
  void hold_if_shrunk(const Order& order, const std::string& path, bool is_named,
                      std::vector<Hold>& holds) const {
    std::vector<SourceSize> later;
    SourceSize most;
    std::optional<Extent> counted;
    for (const SnapshotRoot* root : order) {
      SourceSize size;
      if (const auto known = root->coverage.sources.find(path);
          known != root->coverage.sources.end()) {
        size = known->second;
      } else if (path.empty()) {
        size = {root->info.files, root->info.size_bytes};
      } else if (!is_named) {
        // No mount point then, so what is there, if anything, is on the file system below.
        if (later.empty()) later.push_back({UINT64_MAX, UINT64_MAX, "/"});
        continue;
      } else {
        const bool may_be_held =
            later.empty() || is_nearly_empty(most, {root->info.files, root->info.size_bytes});
        if (most.files >= kMostCounted / kShrinkage) return;
        auto found = may_be_held ? find(*root, path) : std::nullopt;
        if (!found || std::exchange(counted, found->entry.content) == found->entry.content)
          continue;
        size = count(std::move(*found),
                     later.empty() ? kMostCounted : kShrinkage * (most.files + 100));
      }
      const auto lacks_it = [&](const SourceSize& after) { return !!loss_between(size, after); };
      if (!later.empty() && std::all_of(later.rbegin(), later.rend(), lacks_it)) {
        holds.push_back({root, path, *loss_between(size, later.front())});
      }
      most = {std::max(most.files, size.files), std::max(most.size_bytes, size.size_bytes)};
      later.push_back(std::move(size));
    }
  }

  /// Holds the latest snapshot before `order[from]` that did read `path`, if that has it.
  void hold_if_read(const Order& order, std::size_t from, const std::string& path,
                    std::vector<Hold>& holds) const {
    const auto missed_it = [&](const SnapshotRoot* root) {
      for (std::string part = path; part != "." && !part.empty(); part = parent_path(part)) {
        if (root->coverage.unread.contains(part)) return true;
      }
      return root->coverage.unread.contains("");
    };
    const auto older =
        std::find_if_not(order.begin() + static_cast<std::ptrdiff_t>(from), order.end(), missed_it);
    if (older != order.end() && find(**older, path)) {
      holds.push_back({*older, path, Hold::Cause::kUnread});
    }
  }

  [[nodiscard]] bool is_released(const Hold& hold) const {
    return std::ranges::any_of(notes_, [&](const SeriesNote& note) {
      return note.covers(hold.snapshot->info) && note.released.contains(hold.path);
    });
  }

  ChunkStore* store_;
  std::vector<const SnapshotRoot*> snapshots_;
  std::vector<SeriesNote> notes_;
};

/// The series of `snapshots`, which outlive the result.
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

}  // namespace shardwell::detail
