#pragma once

// The stored form of a snapshot's root, and looking up snapshots and the paths in them.

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/coverage.hpp"
#include "shardwell/archive/detail/timeline.hpp"
#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/dedup/detail/fields.hpp"

namespace shardwell::detail {

/// The first byte of the payload of a snapshot's root.
inline constexpr char kSnapshotNode = 'S';
inline constexpr std::string_view kLatest = "latest";
/// The shortest prefix that selects an id. With fewer digits, a mistyped name such as "db" would
/// often match one.
inline constexpr std::size_t kLeastIdDigits = 4;

/// What the snapshot of a disk records besides its one file.
struct ImageFacts {
  std::uint64_t block_bytes = 0;
  Extent allocation_map;
};

/// The decoded root of a snapshot.
struct SnapshotRoot {
  RootId id;
  Snapshot info;
  /// The top file or folder. Its name is the absolute path that it had, or empty for a stream.
  TreeEntry top;
  std::optional<ImageFacts> image{};
  Coverage coverage{};

  [[nodiscard]] Buffer encode() const {
    NodeWriter node{kSnapshotNode};
    WireWriter out = node.fields();
    out.text(info.name);
    write_time(out, info.time);
    out.text(info.host);
    write_texts(out, info.paths);
    write_pairs(out, info.tags);
    out.varint(info.files);
    out.varint(info.size_bytes);
    write_entry(node, top);
    if (image || info.taken) {
      out.varint(image ? image->block_bytes : 0);
      node.extent(image ? image->allocation_map : Extent{});
    }
    if (info.taken) {
      write_time(out, *info.taken);
      out.varint(info.time_is_given ? 1 : 0);
      out.varint(info.pause ? 1 : 0);
      if (info.pause) {
        write_time(out, info.pause->from);
        write_time(out, info.pause->to);
      }
      coverage.write(out);
    }
    return node.node().encode();
  }

  /// Decodes `root`, or returns nothing if it is of another kind. Throws FormatError if it is
  /// malformed. The last fields are optional, since earlier releases did not write them.
  static std::optional<SnapshotRoot> of(const Root& root) {
    const Node body = Node::decode(root.body);
    if (!body.is(kSnapshotNode)) return std::nullopt;
    NodeReader in{body, kSnapshotNode, "snapshot"};
    SnapshotRoot snapshot{root.id, {}, {}};
    Snapshot& info = snapshot.info;
    info.id = root.id.hex();
    info.name = in.text();
    info.time = read_time(in);
    info.host = in.text();
    for (auto left = in.varint(); left > 0; --left) info.paths.emplace_back(in.text());
    info.tags = read_pairs(in);
    info.files = in.varint();
    info.size_bytes = in.varint();
    snapshot.top = read_entry(in);
    if (in.done()) return snapshot;
    const ImageFacts facts{in.varint(), in.extent()};
    if (facts.block_bytes != 0 || in.done()) snapshot.image = facts;
    if (in.done()) return snapshot;
    info.taken = read_time(in);
    info.time_is_given = in.varint(1) == 1;
    if (in.varint(1) == 1) {
      constexpr std::int64_t kLatestSeconds = std::int64_t{1} << 48U;
      const Pause& pause = info.pause.emplace(Pause{read_time(in), read_time(in)});
      if (pause.from.seconds < -kLatestSeconds || pause.to < pause.from ||
          pause.to.seconds > kLatestSeconds) {
        in.fail("its pause is no stretch of time");
      }
    }
    snapshot.coverage = Coverage::read(in);
    return snapshot;
  }

  [[nodiscard]] std::string describe() const { return detail::describe(info); }
};

/// Returns the paths that the user gave to the backup, relative to the top of the snapshot.
inline std::set<std::string> named_paths(const SnapshotRoot& root) {
  if (root.info.paths.size() == 1) return {""};
  std::set<std::string> paths;
  for (const std::string& path : root.info.paths) {
    if (is_within(path, root.top.name)) paths.insert(relative_to(path, root.top.name));
  }
  return paths;
}

/// Returns the live snapshots, oldest first by their `time`.
inline std::vector<SnapshotRoot> list_snapshots(const CatalogState& state) {
  std::vector<SnapshotRoot> snapshots = state.roots_of_kind<SnapshotRoot>();
  std::ranges::sort(snapshots, {}, [](const auto& one) { return std::tie(one.info.time, one.id); });
  return snapshots;
}

/// Whether a name that several snapshots share selects the latest of them, or is an error.
enum class SharedName : bool { kNewest, kRefuse };

/// Returns the snapshot that `wanted` selects: "latest", an id, a name, or the start of an id, in
/// that order of preference. Throws NotFound if there is none, and InvalidArgument if it is
/// ambiguous.
inline SnapshotRoot resolve(const std::vector<SnapshotRoot>& all, std::string_view wanted,
                            SharedName shared = SharedName::kNewest) {
  if (wanted.empty()) throw InvalidArgument{"the snapshot's id or name is empty"};
  if (all.empty()) throw NotFound{"the store has no snapshots"};
  std::string digits{wanted};
  for (char& c : digits) c = to_lower(c);
  std::vector<const SnapshotRoot*> named;
  std::vector<const SnapshotRoot*> prefixed;
  for (const SnapshotRoot& snapshot : all) {
    if (snapshot.info.id == digits) return snapshot;
    if (snapshot.info.name == wanted || wanted == kLatest) named.push_back(&snapshot);
    if (digits.size() >= kLeastIdDigits && snapshot.info.id.starts_with(digits))
      prefixed.push_back(&snapshot);
  }
  if (!named.empty() && (shared == SharedName::kNewest || wanted == kLatest)) {
    sort_by_recency(named, [](const SnapshotRoot* root) -> auto& { return root->info; });
    return *named.back();
  }
  const auto& matches = named.empty() ? prefixed : named;
  if (matches.size() == 1) return *matches.front();
  const std::string quoted = "'" + std::string{wanted} + "'";
  if (matches.empty()) throw NotFound{"no snapshot has the name or id " + quoted};
  std::string message = quoted + " could mean any of " + std::to_string(matches.size()) +
                        " snapshots. Give an id, such as that of:";
  for (std::size_t i = 0; i < std::min<std::size_t>(matches.size(), 5); ++i) {
    message += "\n" + matches[i]->describe();
  }
  throw InvalidArgument{message};
}

/// An entry and its path from the top of its snapshot.
struct Located {
  std::string path;
  TreeEntry entry;
};

/// Finds an entry of a snapshot, or throws NotFound. `path` is relative to the top of the snapshot,
/// or is the absolute path that the entry had.
inline Located locate(ChunkStore& store, const SnapshotRoot& snapshot, std::string_view path) {
  std::vector<std::string> parts = split_path(path);
  const std::vector<std::string> top = split_path(snapshot.top.name);
  if (path.starts_with('/') && parts.size() >= top.size() &&
      std::equal(top.begin(), top.end(), parts.begin())) {
    parts.erase(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(top.size()));
  }
  Located found{"", snapshot.top};
  // A snapshot of one file lists it under its own name.
  if (!found.entry.is_folder() && parts.size() == 1 &&
      parts.front() == (top.empty() ? snapshot.info.name : top.back())) {
    return found;
  }
  for (const std::string& part : parts) {
    auto child =
        found.entry.is_folder() ? find_entry(store, found.entry.content, part) : std::nullopt;
    found.path = join_path(found.path, part);
    if (!child) {
      const bool fails_at_top = found.path == part && snapshot.top.is_folder() && !top.empty();
      throw NotFound{snapshot.describe() + " has nothing at " + found.path +
                     (fails_at_top ? ". Its paths start from " + snapshot.top.name : "")};
    }
    found.entry = std::move(*child);
  }
  return found;
}

}  // namespace shardwell::detail
