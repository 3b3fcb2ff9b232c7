#pragma once

// What a backup found at each of its sources. Retention compares these from one snapshot to the
// next, to tell when a source has gone missing.

#include <map>
#include <set>
#include <string>

#include "shardwell/archive/detail/left_out.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/dedup/detail/fields.hpp"

namespace shardwell::detail {

/// Stored with each snapshot. All paths are relative to the top of the snapshot.
struct Coverage {
  /// The limit on the mount points in `sources`, and on the paths in `unread`.
  static constexpr std::size_t kMostPaths = 1000;

  /// The size of each path that was named for backup, and of each mount point inside them.
  std::map<std::string, SourceSize> sources{};
  /// The paths that could not be read, or that changed while they were read.
  std::set<std::string> unread{};
  /// The symlinks on the way to a named path, with their targets. The snapshot holds what each one
  /// led to, and not the link.
  std::map<std::string, std::string> followed_links{};
  /// What was excluded, was rewritten out or vanished during the backup, and the folders of which
  /// only a part was walked.
  LeftOut left_out{};

  /// Once the list is full, the top of the snapshot is marked as unread instead.
  void add_unread(const std::string& path) {
    unread.insert(unread.size() < kMostPaths ? path : "");
  }

  void write(WireWriter& out) const {
    out.varint(sources.size());
    for (const auto& [path, size] : sources) {
      out.text(path);
      out.varint(size.files);
      out.varint(size.size_bytes);
      out.text(size.mount_point);
    }
    write_texts(out, unread);
    write_pairs(out, followed_links);
    if (!left_out.empty()) left_out.write(out);
  }

  static Coverage read(WireReader& in) {
    Coverage coverage;
    for (auto left = in.varint(); left > 0; --left) {
      const std::string path{in.text()};
      coverage.sources[path] = {in.varint(), in.varint(), std::string{in.text()}};
    }
    for (auto left = in.varint(); left > 0; --left) coverage.unread.emplace(in.text());
    coverage.followed_links = read_pairs(in);
    if (!in.done()) coverage.left_out = LeftOut::read(in);
    return coverage;
  }
};

}  // namespace shardwell::detail
