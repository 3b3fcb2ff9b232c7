#pragma once

// Working out a store's Status.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_census.hpp"
#include "shardwell/store/detail/damage_warnings.hpp"
#include "shardwell/store/detail/device_status.hpp"
#include "shardwell/store/detail/loss_estimate.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell::detail {

/// For each device, how many of its shards are known to be damaged or absent.
inline std::vector<std::size_t> count_bad_shards(Session& session, const PoolState& state,
                                                 const std::vector<ArenaId>& needed) {
  std::vector<std::size_t> counts(state.members.size());
  const std::vector<double> rooms = session.pool().space().rooms(state);
  const bool any_missing = state.present_devices() < state.members.size();
  for (const ArenaId& arena : needed) {
    const ArenaFacts* facts = session.chunks().index().facts(arena);
    const Code code =
        session.pool().codes().get(facts != nullptr ? facts->code : state.config.code);
    Placement listed = session.pool().placements().of(arena, state);
    listed.resize(code.n(), kNowhere);
    // With devices to spare, an absent shard is taken to be on one that is missing.
    const Placement where = any_missing && count_present(state.members) >= code.n()
                                ? listed
                                : place(arena, code, listed, state.members, rooms);
    const HealthLog::Faults faults = session.pool().health().faults(arena);
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] != listed[position] ||
          (where[position] != kNowhere && faults.contains(position))) {
        ++counts[where[position]];
      }
    }
  }
  return counts;
}

inline void note_damage(Session& session, const PoolState& state,
                        const std::vector<ArenaId>& needed, const JournalCensus& journals,
                        std::vector<DeviceStatus>& devices) {
  const std::vector<std::size_t> counts = count_bad_shards(session, state, needed);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    DeviceStatus& device = devices[index];
    const std::size_t count = counts[index] + journals.lacking[index];
    if (device.state == DeviceStatus::State::kMissing) continue;
    if (count == 0 && !state.members[index].label_damaged) continue;
    device.state = DeviceStatus::State::kDamaged;
    device.detail = count == 0   ? "its label needs"
                    : count == 1 ? "1 shard needs"
                                 : std::to_string(count) + " shards need";
    device.detail += " scrub --repair";
  }
}

inline void measure_margins(Session& session, const PoolState& state,
                            const std::vector<ArenaId>& needed, const JournalCensus& journals,
                            Status& status) {
  Weakest weigh{status};
  LossEstimate risk;
  const Code code = session.pool().codes().get(state.config.code);
  for (const Placement& where :
       likely_placements(code, state, session.pool().space().rooms(state))) {
    weigh(code, where, -1);
    if (needed.empty()) risk.add(code, where);
  }
  // With too few devices to read even new data, following each root would only take time.
  const KnownLoss loss = status.survives_devices < 0
                             ? KnownLoss{}
                             : find_known_loss(session, needed, state.catalog.live_roots());
  for (const ArenaId& arena : needed) {
    const ArenaFacts* facts = session.chunks().index().facts(arena);
    if (facts == nullptr || loss.unused.contains(arena)) continue;
    // If no root is broken, the bad blocks of an arena lie apart, however many shards have some.
    const Code own = session.pool().codes().get(facts->code);
    const Placement intact = session.pool().placements().intact(arena, state);
    weigh(own, intact, 0);
    risk.add(own, intact, session.pool().placements().of(arena, state));
  }
  for (const auto& [own, where] : journals.placements) {
    weigh(own, where, -1);
    risk.add(own, where);
  }
  if (journals.any_lost || state.catalog.may_hide_roots()) weigh(code, {}, -1);
  std::vector<std::string> lost(loss.broken.size());
  std::ranges::transform(loss.broken, lost.begin(),
                         [&](const Root* root) { return session.kinds().describe(*root); });
  if (lost.size() == KnownLoss::kMostRoots) lost.back() += ", and perhaps more,";
  if (has_lost_commit(session.pool())) lost.emplace_back("a commit to a volume");
  for (const std::string& what : lost) status.damage_warnings.push_back(loss_warning(state, what));
  if (!lost.empty()) weigh(code, {}, -1);
  risk.fill_in(status);
}

inline void measure_sizes(Session& session, const PoolState& state, Status& status) {
  for (const auto& [arena, where] : state.arenas) {
    if (const ArenaFacts* facts = session.chunks().index().facts(arena)) {
      status.deduplicated_bytes += facts->raw_bytes;
      status.compressed_bytes += facts->stored_bytes;
    }
  }
}

inline Status measure(Session& session) {
  session.chunks().begin();
  const auto state = session.pool().state();
  Status status;
  status.id = state->config.store.hex();
  status.code = state->config.code;
  status.chunk_bytes = state->config.chunk_bytes;
  status.devices = describe_devices(*state);
  for (const DeviceStatus& device : status.devices) status.stored_bytes += device.used_bytes;
  const Code code = session.pool().codes().get(state->config.code);
  const std::vector<double> rooms = session.pool().space().rooms(*state);
  status.usable_bytes = usable_bytes(code, shares_of(code, state->members, rooms), rooms);
  measure_sizes(session, *state, status);
  const std::vector<ArenaId> needed = needed_arenas(session.chunks(), *state, unwatched());
  const JournalCensus journals{session.pool(), *state};
  note_damage(session, *state, needed, journals, status.devices);
  measure_margins(session, *state, needed, journals, status);
  status.last_scrub = session.pool().health().last_scrub();
  if (!needed.empty()) status.first_write = Time{birth_seconds(needed.front())};
  for (std::string& more : health_log_warnings(session.pool().health())) {
    status.damage_warnings.push_back(std::move(more));
  }
  for (const auto& kind : session.kinds()) kind->add_to_status(session, *state, status);
  status.encrypted = session.encrypted();
  status.security_warnings = security_warnings(session.pool());
  return status;
}

/// From the last survey and the health log alone, so it reads nothing.
inline std::vector<std::string> warnings(Pool& pool) {
  const auto state = pool.state();
  std::vector<std::size_t> damaged(state->members.size());
  bool any_absent = false;
  for (const ArenaId& arena : state->expected_arenas()) {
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

}  // namespace shardwell::detail
