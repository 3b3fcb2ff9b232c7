#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "shardwell/archive/detail/session.hpp"
#include "shardwell/archive/detail/snapshots.hpp"

namespace shardwell::detail {

/// A snapshot is the same in two stores if its root has the same body, whatever its ids.
inline CopyReport copy_snapshots(ChunkStore& from, const std::vector<SnapshotRoot>& snapshots,
                                 Session& to, Progress& progress) {
  return until_not_overtaken([&] {
    to.chunks().begin();
    const auto seen = to.pool().survey();
    std::set<std::string> present;
    for (const Root* root : seen->catalog.live_roots()) present.emplace(as_text(root->body));
    CopyReport report;
    std::vector<Root> roots;
    std::vector<Buffer> bodies;
    for (const SnapshotRoot& snapshot : snapshots) {
      if (!present.emplace(as_text(snapshot.encode())).second) {
        ++report.skipped;
        continue;
      }
      roots.push_back({snapshot.id, snapshot.encode()});
      bodies.push_back(snapshot.encode());
      report.copied.push_back(snapshot.info);
    }
    if (roots.empty()) return report;
    ChunkWriter writer{to.chunks(), {.threads = to.threads()}};
    copy_missing(roots, from, writer, progress);
    const std::vector<RootId> ids = publish(writer, bodies, progress);
    for (std::size_t i = 0; i < ids.size(); ++i) report.copied[i].id = ids[i].hex();
    report.new_bytes = writer.totals().new_bytes;
    report.stored_bytes = writer.totals().device_bytes;
    return report;
  });
}

}  // namespace shardwell::detail
