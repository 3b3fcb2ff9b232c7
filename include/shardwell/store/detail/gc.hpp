#pragma once

// A gc from start to end.

#include <utility>
#include <vector>

#include "shardwell/store/detail/collector.hpp"
#include "shardwell/store/detail/keys.hpp"
#include "shardwell/store/detail/purge.hpp"

namespace shardwell::detail {

/// Implements `Store::gc`: each kind of root drops what has expired, and then all that no root
/// needs is freed.
inline GcReport collect_garbage(Session& session, const GcOptions& options, Progress& progress) {
  if (!(options.max_unused >= 0 && options.max_unused <= 1)) {
    throw InvalidArgument{"the unused fraction that gc may leave must be from 0 to 1"};
  }
  session.puts().try_flush();
  const FullListing everything{session.pool().devices()};
  session.chunks().begin();
  GcReport report;
  if (!options.dry_run) {
    for (const auto& kind : session.kinds()) kind->expire(session, report);
    session.sweep_cache();
    erase_removed_keys(session.pool());
  }
  std::vector<PurgeNote> notes = session.catalog().state()->roots_of_kind<PurgeNote>();
  if (notes.empty() && !options.purge) return Collector{session, options, progress}.run(report);
  return Purge{session, options, progress, std::move(notes)}.run(report);
}

}  // namespace shardwell::detail
