#pragma once

// The warnings of `status` and `Store::warnings`: damage, known loss, and signs of tampering.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/seen_entries.hpp"
#include "shardwell/repair/detail/journal_scrub.hpp"
#include "shardwell/store/detail/keys.hpp"

namespace shardwell::detail {

/// Returns the warning that `what` is lost, which is softer if missing devices may still have it.
inline std::string loss_warning(const PoolState& state, const std::string& what) {
  if (state.any_missing())
    return "data is lost unless the missing devices come back: " + what + " cannot be read whole";
  return "data is lost: " + what + " cannot be read whole. Run scrub, which names what to do";
}

/// Whether some commit to a volume is unreadable. It checks the journals only if a read or a scrub
/// has met such a commit before.
inline bool has_lost_commit(Pool& pool) {
  return pool.health().has(HealthLog::Flag::kJournals) &&
         std::ranges::any_of(JournalScrubber{pool, false}.run(),
                             [](const JournalFault& fault) { return fault.device == kNowhere; });
}

/// Returns a sentence for each reason why the health log may make the store look better than it is.
inline std::vector<std::string> health_log_warnings(const HealthLog& health) {
  std::vector<std::string> sentences;
  if (const auto failure = health.write_failure()) {
    sentences.push_back("damage that reads and scrubs meet is not remembered: " + *failure +
                        ". Make the STORE writable, and run scrub");
  }
  if (health.has(HealthLog::Flag::kLog)) {
    sentences.push_back(health.path() +
                        " could not be read, so damage that was met may be forgotten. Run scrub");
  }
  if (health.last_scrub() > now()) {
    sentences.emplace_back(
        "the last scrub is dated in the future, so its age is unknown. Check the clock, and run "
        "scrub");
  }
  return sentences;
}

/// Returns the expected arenas of which it is known, without a new listing, how they stand.
inline ArenaList arenas_in_view(Pool& pool, const PoolState& state) {
  if (state.lists_all) return state.expected_arenas();
  const ArenaIds& committed = state.catalog.updates().committed;
  std::set<ArenaId> arenas{committed.begin(), committed.lower_bound({{kArenaTopBit}})};
  for (const auto& more : {pool.health().damaged_arenas(), pool.placements().found()})
    arenas.insert(more.begin(), more.end());
  return filtered(ArenaList(arenas.begin(), arenas.end()),
                  [&](const ArenaId& arena) { return state.is_expected(arena); });
}

/// Returns a sentence for each device that is missing, leaving or damaged, and for trouble in the
/// catalog. It uses only the pool's current state and the health log, and lists no device.
inline std::vector<std::string> device_warnings(Pool& pool) {
  const auto state = pool.state();
  std::vector<std::size_t> damaged(state->members.size());
  bool any_absent = false;
  for (const ArenaId& arena : arenas_in_view(pool, *state)) {
    const Placement listed = pool.placements().of(arena, *state);
    const Placement intact = pool.placements().intact(arena, *state);
    any_absent = any_absent || listed.empty() || std::ranges::count(listed, kNowhere) != 0;
    for (std::size_t position = 0; position < std::min(listed.size(), intact.size()); ++position) {
      if (listed[position] != intact[position] && listed[position] != kNowhere)
        ++damaged[listed[position]];
    }
  }
  std::vector<std::string> sentences;
  for (std::size_t number = 0; number < damaged.size(); ++number) {
    const Member& member = state->members[number];
    if (member.leaving) {
      sentences.push_back(describe(state->members, number) +
                          " is still leaving. Run device replace or device retire again");
    } else if (!member.device) {
      sentences.push_back(describe(state->members, number) + " is missing: " + member.absence);
    } else if (is_out_of_reach(*member.device)) {
      sentences.push_back(describe(state->members, number) + " has stopped answering");
    } else if (damaged[number] != 0 || member.label_damaged) {
      sentences.push_back(describe(state->members, number) + " has damage. Run scrub --repair");
    }
  }
  if (any_absent && sentences.empty())
    sentences.emplace_back("some shards are absent. Run scrub --repair");
  for (std::string& more : state->catalog.warnings()) sentences.push_back(std::move(more));
  return sentences;
}

/// Returns a sentence for each sign of a rollback, and one if a removed key is not yet erased. It
/// uses the pool's current state, and lists the journals that this STORE folder has written to.
inline std::vector<std::string> security_warnings(const Pool& pool) {
  std::vector<std::string> sentences;
  if (std::string rollback = pool.devices().rollback(); !rollback.empty()) {
    sentences.push_back(std::move(rollback));
  }
  const auto guard = journal_guard(pool.settings());
  if (std::string gone = guard.warning(guard.load().missing_from(*pool.state())); !gone.empty()) {
    sentences.push_back(std::move(gone));
  }
  if (!removed_keys(*pool.state()).empty()) {
    sentences.emplace_back("some device still holds a removed key. Run scrub --repair to erase it");
  }
  return sentences;
}

}  // namespace shardwell::detail
