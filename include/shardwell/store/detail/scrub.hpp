#pragma once

// A scrub from start to end: salvaging lost records, checking and repairing, and naming what is
// lost.

#include <algorithm>

#include "shardwell/store/detail/chunk_scrub.hpp"
#include "shardwell/store/detail/complete_state.hpp"
#include "shardwell/store/detail/keys.hpp"
#include "shardwell/store/detail/salvage.hpp"

namespace shardwell::detail {

/// Implements `Store::scrub`. In a locked store it checks and repairs the shards and the catalog,
/// and reads no chunk.
inline ScrubReport scrub(Session& session, const ScrubOptions& options, Progress& progress) {
  Pool& pool = session.pool();
  const FullListing everything{pool.devices()};
  ScrubReport report;
  if (session.locked()) {
    pool.devices().begin();
    pool.devices().reread_records();
    report = scrub_pool(pool, options, session.threads(), progress);
  } else {
    session.chunks().begin();
    if (options.repair) refresh_uncached(pool);
    const ScrubReport salvaged = options.repair ? Salvage{session, progress}.run() : ScrubReport{};
    report = Scrubber{session, options, progress}.run();
    report.damage.insert(report.damage.begin(), salvaged.damage.begin(), salvaged.damage.end());
    report.records_lost = std::max(report.records_lost, salvaged.records_lost);
  }
  if (options.repair) erase_removed_keys(pool);
  if (std::ranges::any_of(report.damage, &Damage::repaired)) record_moves(session);
  return report;
}

}  // namespace shardwell::detail
