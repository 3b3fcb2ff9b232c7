#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/cas/detail/walk.hpp"
#include "shardwell/cas/reports.hpp"

namespace shardwell::detail {

/// Reads and checks every label, record, shard and chunk, and then every root.
class Scrubber {
 public:
  Scrubber(ChunkStore& store, const ScrubOptions& options, std::size_t threads, Progress& progress)
      : store_{&store},
        pool_{&store.pool()},
        seen_{pool_->survey()},
        options_{options},
        progress_{&progress},
        workers_{threads} {}

  ScrubReport run() {
    for (std::size_t number = 0; number < seen_->members.size(); ++number) check_device(number);
    for (const auto& [id, cause] : seen_->catalog.unreadable()) {
      report_.damage.push_back({"", record_path(id), cause, false});
      ++report_.records_lost;
    }
    if (options_.repair) pool_->spread_records();
    check_arenas(needed_arenas(*store_, *seen_, *progress_));
    check_roots();
    finish();
    return std::move(report_);
  }

 private:
  static constexpr std::uint64_t kMostHeldBytes = std::uint64_t{64} << 20U;

  struct Findings {
    ArenaId arena;
    std::uint64_t checked_bytes = 0;
    std::vector<Damage> damage;
    HealthLog::Faults unrepaired;
    std::set<std::size_t> bad_slots;
    bool unreadable = false;
  };

  /// Records the damage, and first tries `mend` if that was asked for.
  template <class Mend>
  bool note(std::vector<Damage>& list, Damage damage, Mend mend) const {
    try {
      if (options_.repair) {
        mend();
        damage.repaired = true;
      }
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      damage.cause += std::string{"; it was not repaired: "} + error.what();
    }
    list.push_back(std::move(damage));
    return list.back().repaired;
  }

  void check_device(std::size_t number) {
    const Member& member = seen_->members[number];
    if (!member.device) {
      return report_.damage.push_back(
          {member.location, "", "it is missing: " + member.absence, false});
    }
    if (member.label_damaged) {
      note(report_.damage, {member.location, kLabelNames[0], "a copy is damaged or absent", false},
           [&] { write_labels(*member.device, member.label(seen_->config.store)); });
    }
    for (const auto& [id, copies] : seen_->catalog.holders()) {
      progress_->advance();
      for (const std::string& path : record_paths(id, seen_->members.size()))
        check_record(member, path, id);
    }
  }

  void check_record(const Member& member, const std::string& path, const RecordId& id) {
    const Catalog& catalog = seen_->catalog;
    if (catalog.is_spent(id) || catalog.unreadable().contains(id)) return;
    // A killed command may leave a record on some devices only, but never a confirmed root.
    const bool listed = catalog.lists(id, member.device, path);
    if ((!listed && !catalog.facts().confirmed.contains(id)) ||
        get_record(*member.device, path, id))
      return;
    const auto intact = catalog.get(id);
    if (!intact) return;  // gc has just removed it.
    note(report_.damage, {member.location, path, listed ? "it is damaged" : "it is absent", false},
         [&] { member.device->put(path, *intact); });
  }

  void check_arenas(const std::vector<ArenaId>& arenas) {
    for (const ArenaId& arena : arenas) {
      if (const ArenaFacts* facts = store_->index().facts(arena))
        progress_->expect(facts->stored_bytes);
    }
    Stage<Findings> checking{workers_, workers_.count() + 1, [&](Findings found) {
                               const ArenaId arena = found.arena;
                               findings_.emplace(arena, std::move(found));
                             }};
    for (const ArenaId& arena : arenas) {
      checking.submit([this, arena] {
        Findings found;
        found.arena = arena;
        const Buffer bytes = check_shards(found);
        check_chunks(found, {*pool_, arena, bytes});
        return found;
      });
    }
    checking.drain();
  }

  /// Returns the arena's bytes if it could read them all, so that they need not be read again.
  Buffer check_shards(Findings& found) const {
    std::shared_ptr<ShardSet> shards;
    try {
      shards = pool_->open_afresh(found.arena);
    } catch (const Error&) {
      return {};  // Reading its chunks reports it.
    }
    Placement listed = pool_->placement(found.arena, *seen_);
    listed.resize(shards->code().n(), kNowhere);
    const Placement where = pool_->fill(found.arena, shards->code(), listed, *seen_);
    Buffer bytes(shards->size_bytes() <= kMostHeldBytes ? shards->size_bytes() : 0);
    const ShardCheck check = shards->check(nullptr, bytes);
    for (const ShardFault& fault : check.faults) {
      const bool absent = listed[fault.position] == kNowhere;
      if (where[fault.position] == kNowhere) continue;  // Its device is reported as a whole.
      const Member& member = seen_->members[where[fault.position]];
      const std::string name = shard_path(found.arena, fault.position);
      if (!note(found.damage,
                {member.location, name, absent ? "it is absent" : fault.reason, false},
                [&] { member.device->put(name, shards->rebuild(fault.position)); }) &&
          !absent) {
        found.unrepaired[fault.position] = fault.reason;
      }
    }
    if (!check.recoverable) bytes.clear();
    return bytes;
  }

  void check_chunks(Findings& found, const ArenaReader& arena) const {
    const ChunkPolicy& policy = store_->policy();
    const std::string name = join_path(kArenaFolder, found.arena.hex());
    std::optional<Summary> summary;
    try {
      summary = read_summary(arena, policy);
    } catch (const Error& error) {
      found.unreadable = true;
      const std::string cause = error.what();
      return found.damage.push_back({"", name, cause.substr(0, cause.find('\n')), false});
    }
    for (const Summary::Group& group : summary->groups()) {
      std::optional<Buffer> bytes;
      try {
        bytes = read_group(arena, group, policy);
      } catch (const Error&) {
        bytes.reset();
      }
      for (std::size_t slot = group.first_slot; slot < group.first_slot + group.slots; ++slot) {
        const Summary::Chunk& chunk = summary->chunks()[slot];
        if (!bytes ||
            policy.name(Block{*bytes}.subspan(chunk.offset, chunk.size_bytes)) != chunk.id) {
          found.bad_slots.insert(slot);
        }
      }
      found.checked_bytes += group.stored_bytes;
      progress_->advance(group.stored_bytes);
    }
    if (found.bad_slots.empty()) return;
    found.damage.push_back(
        {"", name, std::to_string(found.bad_slots.size()) + " of its chunks cannot be read",
         false});
  }

  void check_roots() {
    Walk walk{*store_, *progress_, [&](const Place& place) {
                const auto found = findings_.find(place.arena->id);
                if (found != findings_.end() && !found->second.unreadable &&
                    !found->second.bad_slots.contains(place.slot)) {
                  return true;
                }
                // This copy is bad, or in an arena that a killed gc left. Any other will do.
                return walk.can_read(place.chunk().id);
              }};
    for (const Root* root : seen_->catalog.live_roots()) {
      if (!walk.visit_root(*root)) report_.broken.push_back(root->id);
    }
  }

  /// What was forgotten or collected while this ran is not damage.
  void finish() {
    pool_->refresh();
    const auto latest = pool_->survey();
    std::erase_if(report_.broken, [&](const RootId& id) {
      return latest->catalog.facts().tombstoned.contains(id);
    });
    std::map<ArenaId, HealthLog::Faults> faults;
    for (auto& [arena, found] : findings_) {
      const auto before = seen_->arenas.find(arena);
      const bool untouched =
          before != seen_->arenas.end() && before->second == pool_->placement(arena);
      if (latest->is_retired(arena) && !untouched) continue;
      ++report_.arenas;
      report_.checked_bytes += found.checked_bytes;
      report_.damage.insert(report_.damage.end(), found.damage.begin(), found.damage.end());
      if (!found.unrepaired.empty()) faults[arena] = std::move(found.unrepaired);
    }
    pool_->health().scrubbed(now(), std::move(faults), report_.broken, seen_->present_devices());
  }

  ChunkStore* store_;
  Pool* pool_;
  std::shared_ptr<const Survey> seen_;
  ScrubOptions options_;
  Progress* progress_;
  ScrubReport report_;

  std::map<ArenaId, Findings> findings_;
  Workers workers_;
};

}  // namespace shardwell::detail
