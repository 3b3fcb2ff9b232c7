#pragma once

// Notes that record the user's decisions about a series of snapshots. Each is a root with no
// chunks.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "shardwell/archive/detail/shrinkage.hpp"
#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/dedup/detail/fields.hpp"

namespace shardwell::detail {

/// The first byte of the payload of a note's root.
inline constexpr char kSeriesNoteNode = 'N';

/// Records that a series has ended, or that the user has accepted the loss of some paths.
struct SeriesNote {
  RootId id;
  SeriesKey series;
  Time taken;         ///< The note applies to the snapshots taken up to this time.
  bool ends = false;  ///< Whether no more snapshots are expected.
  /// The paths, as in Hold::source, whose last whole copy the user has forgotten. No older snapshot
  /// is held for them.
  std::set<std::string> released{};

  /// Whether the note applies to `snapshot`, which the caller knows to be of its series.
  [[nodiscard]] bool covers(const Snapshot& snapshot) const { return taken_at(snapshot) <= taken; }

  [[nodiscard]] Buffer encode() const {
    NodeWriter node{kSeriesNoteNode};
    WireWriter out = node.fields();
    const auto& [host, name, paths] = series;
    out.text(name);
    write_time(out, taken);
    out.text(host);
    write_texts(out, paths);
    out.varint(ends ? 1 : 0);
    write_texts(out, released);
    return node.node().encode();
  }

  /// Decodes `root`, or returns nothing if it is of another kind.
  static std::optional<SeriesNote> of(const Root& root) {
    const Node body = Node::decode(root.body);
    if (!body.is(kSeriesNoteNode)) return std::nullopt;
    NodeReader in{body, kSeriesNoteNode, "note on a series"};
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

/// Returns Snapshot::taken for a backup that starts at `present`: that time or, if the clock is
/// behind, a moment after every snapshot and note in the store.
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
