#pragma once

// What the user has said about a series of snapshots. It is kept as a root with no chunks.

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/shrinkage.hpp"
#include "shardwell/archive/detail/snapshots.hpp"

namespace shardwell::detail {

inline constexpr char kSeriesNoteNode = 'N';

struct SeriesNote {
  RootId id;
  SeriesKey series;
  Time taken;         ///< It speaks of the snapshots that were taken up to this.
  bool ends = false;  ///< No more of them are expected.
  /// Paths from their top, of which the user has forgotten the last whole copy. No older snapshot
  /// is held in its place.
  std::set<std::string> released{};

  [[nodiscard]] bool covers(const Snapshot& snapshot) const { return taken_at(snapshot) <= taken; }

  [[nodiscard]] Buffer encode() const {
    NodeWriter node{kSeriesNoteNode};
    WireWriter out = node.fields();
    const auto& [host, name, paths] = series;
    out.text(name);
    write_time(out, taken);
    out.text(host);
    out.varint(paths.size());
    for (const std::string& path : paths) out.text(path);
    out.varint(ends ? 1 : 0);
    out.varint(released.size());
    for (const std::string& path : released) out.text(path);
    return node.node().encode();
  }

  /// Nothing if the root is of another kind.
  static std::optional<SeriesNote> of(const Root& root) {
    const Node body = Node::decode(root.body);
    if (!body.is(kSeriesNoteNode)) return std::nullopt;
    NodeReader node{body, kSeriesNoteNode, "note on a series"};
    WireReader& in = node.fields();
    SeriesNote note{root.id, {}, {}};
    auto& [host, name, paths] = note.series;
    name = in.text();
    note.taken = read_time(in);
    host = in.text();
    for (auto left = in.varint(); left > 0; --left) paths.emplace_back(in.text());
    note.ends = in.varint(1) == 1;
    for (auto left = in.varint(); left > 0; --left) note.released.emplace(in.text());
    return note;
  }
};

/// The `taken` of a snapshot that starts now: the clock's time, or just after the latest in the
/// store if the clock is behind that.
inline Time next_taken(const std::vector<SnapshotRoot>& snapshots,
                       const std::vector<SeriesNote>& notes, Time present) {
  Time latest{INT64_MIN, 0};
  for (const SnapshotRoot& root : snapshots) latest = std::max(latest, taken_at(root.info));
  for (const SeriesNote& note : notes) latest = std::max(latest, note.taken);
  if (latest < present) return present;
  if (latest.nanoseconds < 999'999'999) return {latest.seconds, latest.nanoseconds + 1};
  return {latest.seconds + (latest.seconds < INT64_MAX ? 1 : 0), 0};
}

}  // namespace shardwell::detail
