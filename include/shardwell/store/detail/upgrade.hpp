#pragma once

// Bringing a store to the newest format. The configuration changes first, and then gc's Collector
// rewrites the arenas that predate deltas or that crowd one folder. Like a recode, it keeps no
// state of its own.

#include <cerrno>
#include <string>

#include "shardwell/catalog/detail/ordered_log.hpp"
#include "shardwell/store/detail/collector.hpp"

namespace shardwell::detail {

/// Implements `upgrade`, starting from the pool's current state.
inline UpgradeReport upgrade_store(Session& session, const UpgradeOptions& options,
                                   Progress& progress) {
  Pool& pool = session.pool();
  const auto change = [&](Config& config) {
    static_cast<void>(complete_state(pool, "upgrade"));
    config.format = options.applied_to(config.format.value_or(ChunkFormat{}));
    config.format->check();
  };
  Config trial = pool.state()->config;
  change(trial);  // Any refusal comes before anything is written.
  if (trial.format != pool.state()->config.format) change_config(pool.catalog(), change);
  pool.refresh();

  UpgradeReport report{pool.state()->config.chunk_format()};
  const bool is_crowded = pool.state()->shards.flat_count() > 2 * pool.limits().flat_arenas;
  if (!report.format.deltas && !is_crowded) return report;
  const auto is_stale = [&](const ArenaUse& use) {
    if (pool.state()->is_retired(use.id)) return true;
    if (is_crowded && !is_fanned_out(use.id)) return true;
    if (use.kind != ChunkKind::kData || !report.format.deltas) return false;
    const auto summary = session.chunks().index().summary(use.id);
    return summary && !summary->has_bases();
  };
  const auto is_strong = [&](const ChunkLocation& place) {
    return place.arena->code == pool.state()->config.strong_code;
  };
  const RepackRules rules{"upgrade", is_stale, is_strong};
  const GcReport done = Collector{session, {.max_unused = 1}, progress, &rules}.run();
  if (done.arenas_without_room != 0) {
    throw IoError{"new data is stored in the new format, but there is no room to rewrite " +
                      std::to_string(done.arenas_without_room) +
                      " old arenas. Free some space or add a device, and run upgrade again",
                  ENOSPC};
  }
  report.arenas_rewritten = done.arenas_repacked;
  report.deleted_bytes = done.deleted_bytes;
  report.written_bytes = done.written_bytes;
  return report;
}

}  // namespace shardwell::detail
