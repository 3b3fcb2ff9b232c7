#pragma once

// Working out a store's Status.

#include <algorithm>
#include <climits>
#include <cstddef>
#include <iterator>
#include <string>
#include <vector>

#include "shardwell/pool/detail/journal_health.hpp"
#include "shardwell/pool/detail/survival.hpp"
#include "shardwell/store/detail/arena_codes.hpp"
#include "shardwell/store/detail/device_status.hpp"
#include "shardwell/store/detail/known_loss.hpp"
#include "shardwell/store/detail/loss_estimate.hpp"
#include "shardwell/store/detail/session.hpp"
#include "shardwell/store/detail/warnings.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell::detail {

/// Returns, for each device, how many of its shards of the `needed` arenas are known to be damaged
/// or absent.
inline std::vector<std::size_t> count_bad_shards(Pool& pool, const PoolState& state,
                                                 const ArenaList& needed, ArenaCodes& codes) {
  std::vector<std::size_t> counts(state.members.size());
  const std::vector<double> rooms = pool.space().rooms(state);
  for (const ArenaId& arena : needed) {
    const Code code = pool.codes().get(codes.of(arena).value_or(state.config.code));
    Placement listed = pool.placements().of(arena, state);
    listed.resize(code.n(), kNowhere);
    // An absent shard is charged to the device that would get it. But if a device is missing and
    // the others could hold a whole stripe, the shard is assumed to be on the missing one.
    const Placement where = state.any_missing() && count_present(state.members) >= code.n()
                                ? listed
                                : place(arena, code, listed, state.members, rooms);
    const HealthLog::Faults faults = pool.health().faults(arena);
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] != listed[position] ||
          (where[position] != kNowhere && faults.contains(position))) {
        ++counts[where[position]];
      }
    }
  }
  return counts;
}

/// Marks as damaged each present device that has a bad label, or bad or absent shards.
inline void mark_damaged_devices(const PoolState& state, const std::vector<std::size_t>& counts,
                                 const JournalHealth& journals,
                                 std::vector<DeviceStatus>& devices) {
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

/// In a locked store, adds a warning for the arenas that may be beyond repair, since the roots that
/// need them are not known. Returns whether any has too few shards left to be read at all.
inline bool warn_of_lost_arenas(Pool& pool, const ArenaList& needed, ArenaCodes& codes,
                                Status& status) {
  std::size_t suspects = 0;
  bool is_any_lost = false;
  for (const ArenaId& arena : needed) {
    const auto spec = codes.of(arena);
    if (spec && !pool.placements().may_be_lost(arena, *spec)) continue;
    ++suspects;
    is_any_lost =
        is_any_lost || !spec || !is_readable(pool.codes().get(*spec), pool.placements().of(arena));
  }
  if (suspects != 0 || pool.health().has(HealthLog::Flag::kTrees)) {
    status.damage_warnings.emplace_back(
        "data may be lost: there is damage that may be beyond repair. With the password, status "
        "says what needs that data");
  }
  return is_any_lost;
}

/// Returns Status::last_write.
inline std::optional<Time> last_write(const Pool& pool, const ArenaList& needed) {
  const Time present = now();
  std::optional<Time> last;
  const auto consider = [&](Time time) {
    if (time <= present) last = std::max(last, std::optional{time});
  };
  for (const ArenaId& arena : needed) consider(Time{birth_seconds(arena)});
  std::ranges::for_each(RecordCache{pool.settings().records_folder}.confirmation_times(), consider);
  return last;
}

/// Fills in the `survives_*` fields, the estimate of loss, and the warnings about lost data.
inline void add_margins(Session& session, const PoolState& state, const ArenaList& needed,
                        ArenaCodes& codes, const JournalHealth& journals, Status& status) {
  Pool& pool = session.pool();
  FailureDomains domains{state.members};
  status.survives_devices = status.survives_disks = INT_MAX;
  status.survives_sites = status.survives_shards = INT_MAX;
  // Keeps the `survives_*` fields at the minimum over all the placements that are added. A margin
  // below `floor` counts as `floor`.
  const auto add_margin = [&](const Code& own, const Placement& where, int floor) {
    const auto lower = [&](int& least, int found) {
      least = std::min(least, std::max(found, floor));
    };
    const Survival& survival = domains.survival(own, where);
    lower(status.survives_shards, survival.shards);
    lower(status.survives_devices, survival.of[Survival::kDevices].losses);
    lower(status.survives_disks, survival.of[Survival::kDisks].losses);
    lower(status.survives_sites, survival.of[Survival::kSites].losses);
  };
  LossEstimate risk;
  const Code code = pool.code(state);
  for (const Placement& where : likely_placements(code, state.members, pool.space().rooms(state))) {
    add_margin(code, where, -1);
    if (needed.empty()) risk.add(code, where);
  }
  // If too few devices are left to read even new data, walking the roots would only waste time.
  const KnownLoss loss = status.survives_devices < 0 || session.locked()
                             ? KnownLoss{}
                             : find_known_loss(session, needed, state.catalog.live_roots());
  for (const ArenaId& arena : needed) {
    const auto spec = codes.of(arena);
    if (!spec || loss.unused.contains(arena)) continue;
    // The floor is 0 because damaged shards make an arena unreadable only if their bad blocks share
    // a stripe. That would show as a broken root, which is counted below.
    const Code own = pool.codes().get(*spec);
    const Placement intact = pool.placements().intact(arena, state);
    add_margin(own, intact, 0);
    risk.add(own, intact, pool.placements().of(arena, state));
  }
  for (const auto& [own, where] : journals.placements) {
    add_margin(own, where, -1);
    risk.add(own, where);
  }
  if (journals.any_lost || state.catalog.may_hide_roots()) add_margin(code, {}, -1);
  if (session.locked() && warn_of_lost_arenas(pool, needed, codes, status))
    add_margin(code, {}, -1);
  auto lost = transformed(loss.broken, [&](auto* root) { return session.kinds().describe(*root); });
  if (lost.size() == KnownLoss::kMostRoots) lost.back() += ", and perhaps more,";
  if (has_lost_commit(pool)) lost.emplace_back("a commit to a volume");
  for (const std::string& what : lost) status.damage_warnings.push_back(loss_warning(state, what));
  if (!lost.empty()) add_margin(code, {}, -1);
  risk.fill_in(status);
}

/// Adds what takes the key to know: the sizes before coding, and what each kind of root holds.
inline void add_contents(Session& session, const PoolState& state, Status& status) {
  for (const auto& [arena, where] : state.arenas()) {
    if (const auto facts = session.chunks().index().facts(arena)) {
      status.deduplicated_bytes += facts->raw_bytes;
      status.compressed_bytes += facts->stored_bytes;
    }
  }
  for (const auto& kind : session.kinds()) kind->add_to_status(session, state, status);
}

/// Implements `Store::status`.
inline Status compute_status(Session& session) {
  Pool& pool = session.pool();
  const FullListing everything{pool.devices()};
  Status status;
  status.locked = session.locked();
  if (status.locked) {
    pool.devices().begin();
  } else {
    session.chunks().begin();
  }
  const auto state = pool.state();
  status.id = state->config.store.hex();
  status.code = state->config.code;
  status.chunk_bytes = state->config.chunk_bytes;
  status.format_version = state->config.format ? 2 : 1;
  status.format = state->config.chunk_format();
  status.devices = describe_devices(*state);
  for (const DeviceStatus& device : status.devices) status.stored_bytes += device.used_bytes;
  const Code code = pool.code(*state);
  const std::vector<double> rooms = pool.space().rooms(*state);
  status.usable_bytes = usable_bytes(code, shares_of(code, state->members, rooms), rooms);
  const ArenaList needed = status.locked ? state->expected_arenas()
                                         : needed_arenas(session.chunks(), *state, no_progress());
  const JournalHealth journals{pool, *state};
  ArenaCodes codes{session};
  mark_damaged_devices(*state, count_bad_shards(pool, *state, needed, codes), journals,
                       status.devices);
  add_margins(session, *state, needed, codes, journals, status);
  status.last_write = last_write(pool, needed);
  status.last_scrub = pool.health().last_scrub();
  if (!needed.empty()) status.first_write = Time{birth_seconds(needed.front())};
  std::ranges::move(health_log_warnings(pool.health()), std::back_inserter(status.damage_warnings));
  if (!status.locked) add_contents(session, *state, status);
  status.encrypted = session.encrypted();
  status.security_warnings = security_warnings(pool);
  return status;
}

}  // namespace shardwell::detail
