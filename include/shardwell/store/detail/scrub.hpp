#pragma once

// A scrub from start to end: salvaging lost records, checking and repairing, and naming what is
// lost.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/store/detail/chunk_scrub.hpp"
#include "shardwell/store/detail/keys.hpp"
#include "shardwell/store/detail/salvage.hpp"

namespace shardwell::detail {

/// The scrub of a store whose chunks can be read: one that is unlocked, or not encrypted.
inline ScrubReport scrub_unlocked(Session& session, const ScrubOptions& options,
                                  Progress& progress) {
  session.chunks().begin();
  if (options.repair) refresh_uncached(session.pool());
  const ScrubReport salvaged = options.repair ? Salvage{session, progress}.run() : ScrubReport{};
  // For each lost path, and whether it is a folder, the roots that have lost it.
  std::map<std::pair<std::string, bool>, std::vector<std::string>> losses;
  std::map<std::string, std::string> names;
  ScrubReport report = Scrubber{session, options, progress}.run([&](const Root& root, Walk& walk) {
    names[root.id.hex()] = session.kinds().describe(root);
    const RootKind* kind = nullptr;
    failure_of([&] { kind = session.kinds().find(root); });
    if (kind == nullptr) return;
    for (const Loss& loss : kind->find_losses(session.chunks(), root, walk))
      losses[{loss.path, loss.is_folder}].push_back(root.id.hex());
  });
  report.damage.insert(report.damage.begin(), salvaged.damage.begin(), salvaged.damage.end());
  report.records_lost = std::max(report.records_lost, salvaged.records_lost);
  const std::set<std::string> broken{report.broken.begin(), report.broken.end()};
  for (auto& [place, roots] : losses) {
    std::erase_if(roots, [&](const std::string& root) { return !broken.contains(root); });
    if (!roots.empty()) report.losses.push_back({place.first, place.second, std::move(roots)});
  }
  for (const std::string& root : report.broken) report.broken_names.push_back(names[root]);
  return report;
}

/// Implements `Store::scrub`. In a locked store it checks and repairs the shards and the catalog,
/// and reads no chunk.
inline ScrubReport scrub(Session& session, const ScrubOptions& options, Progress& progress) {
  Pool& pool = session.pool();
  ScrubReport report;
  if (session.locked()) {
    pool.devices().begin();
    pool.devices().reread_records();
    report = scrub_pool(pool, options, session.threads(), progress);
  } else {
    report = scrub_unlocked(session, options, progress);
  }
  if (options.repair) erase_removed_keys(pool);
  return report;
}

}  // namespace shardwell::detail
