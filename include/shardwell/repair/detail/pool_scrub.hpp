#pragma once

// The part of a scrub that needs no key: labels, catalog copies, journals, blocks and parity.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/os/detail/workers.hpp"
#include "shardwell/pool/detail/media.hpp"
#include "shardwell/repair/detail/arena_check.hpp"
#include "shardwell/repair/detail/journal_scrub.hpp"
#include "shardwell/repair/detail/record_scrub.hpp"

namespace shardwell::detail {

inline bool is_in_part(const ArenaId& arena, const ScrubPart& part) {
  return load_little<std::uint32_t>(&arena.bytes[kArenaTimeBytes]) % part.of == part.number - 1;
}

/// Scrubs the pool as of its state at construction, which must come from `refresh_uncached`. Call
/// `check_devices`, `check_arenas` and `finish` in that order.
class PoolScrubber {
 public:
  /// The caller keeps `pool` and `progress` alive. Throws InvalidArgument for inconsistent options.
  PoolScrubber(Pool& pool, const ScrubOptions& options, std::size_t threads, Progress& progress,
               Inspect inspect = {})
      : pool_{&pool},
        state_{pool.state()},
        options_{options},
        progress_{&progress},
        inspect_{std::move(inspect)},
        workers_{options.one_device_at_a_time ? 1 : threads} {
    const auto [number, of] = options.part;
    if (number < 1 || number > of || of > HealthLog::kMostParts) {
      throw InvalidArgument{"there is no part " + std::to_string(number) + "/" +
                            std::to_string(of) +
                            ": parts count from 1, and there are at most 4096"};
    }
    if (options.one_device_at_a_time && options.depth != ScrubDepth::kListing) {
      throw InvalidArgument{"a scrub takes one device at a time only to fill in missing shards"};
    }
    if (options.resume && !reads_everything()) {
      throw InvalidArgument{"only a scrub that reads everything has anything to resume"};
    }
  }

  /// Checks labels and the catalog. The journals are checked in part 1, or if a read of them has
  /// failed.
  void check_devices() {
    RecordScrubber{*pool_, options_.repair, *progress_, report_}.run();
    if (options_.part.number == 1 || pool_->health().has(HealthLog::Flag::kJournals))
      check_journals();
  }

  /// Checks those of `arenas` that are in this scrub's part or, in a repair, are known to be
  /// damaged. Arenas known to be damaged go first, the weakest leading, and are repaired at once,
  /// as is any that proves to have no redundancy left. Other repairs wait until all are checked,
  /// and then also go weakest first.
  void check_arenas(std::span<const ArenaId> arenas) {
    std::vector<ArenaCheck*> waiting;
    std::size_t done = 0;
    const std::pmr::vector<Task> tasks = plan(arenas);
    Stage<ArenaCheck> checking{workers_, workers_.count() + 1, [&](ArenaCheck check) {
                                 const Task& task = tasks[done++];
                                 remember(check);
                                 if (ArenaCheck* kept = keep(std::move(check));
                                     kept != nullptr && kept->can_repair()) {
                                   waiting.push_back(kept);
                                 }
                                 if (reads_everything() && !task.is_damaged)
                                   pool_->health().reached(options_.part, task.arena);
                                 progress_->advance(task.size_bytes);
                               }};
    for (const Task& task : tasks) {
      checking.submit([this, &task] {
        ArenaCheck check{*pool_, *state_, task.arena, options_, inspect_};
        progress_->advance();
        check.run();
        const bool is_urgent = task.is_damaged || check.margin().shards <= 0;
        if (check.can_repair() && (is_urgent || check.holds_shards())) check.repair();
        return check;
      });
    }
    checking.drain();
    repair(std::move(waiting));
  }

  /// Whether some part of an arena that was checked is beyond repair.
  [[nodiscard]] bool has_found_loss() const {
    return std::ranges::any_of(checks_,
                               [](const auto& item) { return !item.second.loss().empty(); });
  }

  /// Records the scrub in the health log, and returns the report. Shards that were collected or
  /// moved during the scrub are not reported as damage.
  ScrubReport finish() {
    pool_->refresh();
    const auto latest = pool_->state();
    for (const auto& [arena, check] : checks_) {
      const Placement listed = state_->arenas().of(arena);
      const bool untouched = !listed.empty() && listed == pool_->placements().of(arena, *state_);
      if (latest->was_collected(arena) && !untouched) {
        pool_->health().replace(arena, {});
      } else {
        add_to_report(check);
      }
    }
    if (reads_everything()) {
      const bool is_whole = std::ranges::all_of(
          state_->members, [](const Member& member) { return member.device || member.leaving; });
      const auto since = is_whole ? std::optional{oldest_check_} : std::nullopt;
      pool_->health().scrubbed(options_.part, since, [&](const ArenaId& arena) {
        return latest->was_collected(arena) && !latest->arenas().contains(arena);
      });
    }
    return std::move(report_);
  }

 private:
  struct Task {
    ArenaId arena;
    bool is_damaged = true;
    Margin margin{-1, -1};
    std::uint64_t size_bytes = 0;
  };

  [[nodiscard]] bool reads_everything() const { return options_.depth == ScrubDepth::kEverything; }

  /// A sort key that puts the weakest arenas first, but those already lost after all that can be
  /// saved.
  static std::tuple<bool, int, int> urgency(const Margin& margin) {
    return {margin.shards < 0, margin.devices, margin.shards};
  }

  /// Whether a repair should look at an arena of another part, which could otherwise stay damaged
  /// for a week. While a device is missing, every arena lacks shards, so that is no reason.
  [[nodiscard]] bool may_need_repair(const ArenaId& arena) const {
    if (!options_.repair) return false;
    if (!pool_->health().faults(arena).empty()) return true;
    if (state_->any_missing()) return false;
    const Placement where = pool_->placements().of(arena, *state_);
    return count_placed(where) < std::max(where.size(), pool_->code(*state_).n());
  }

  /// Orders the work, using only the listing, the health log and one label of each arena.
  std::pmr::vector<Task> plan(std::span<const ArenaId> arenas) {
    const auto reached = options_.resume ? pool_->health().reached(options_.part) : std::nullopt;
    CheckLog::Reader earlier{pool_->checks(), false};
    std::pmr::vector<Task> tasks{pool_->devices().scratch().get()};
    Stage<Task> opening{workers_, 4 * workers_.count(), [&](const Task& task) {
                          progress_->advance();
                          if (!task.is_damaged && !is_in_part(task.arena, options_.part)) return;
                          if (reached && task.arena <= *reached && !task.is_damaged &&
                              reuse_check(earlier.latest(task.arena, *state_))) {
                            return;
                          }
                          progress_->expect(task.size_bytes);
                          tasks.push_back(task);
                        }};
    for (const ArenaId& arena : arenas) {
      if (!is_in_part(arena, options_.part) && !may_need_repair(arena)) continue;
      opening.submit([this, arena] {
        Task task{arena};
        failure_of([&] {
          const auto shards = pool_->shards().open_afresh(arena);
          const Placement intact = pool_->placements().intact(arena, *state_);
          task = {arena, count_placed(intact) < shards->code().n(),
                  margin_of(shards->code(), intact), shards->size_bytes()};
        });
        return task;
      });
    }
    opening.drain();
    std::ranges::sort(tasks, {}, [](const Task& task) {
      return std::tuple{!task.is_damaged, urgency(task.is_damaged ? task.margin : Margin{}),
                        task.arena};
    });
    return tasks;
  }

  /// Whether an interrupted scrub's check of an arena is still valid. If so, this scrub is dated no
  /// later than that check.
  bool reuse_check(const Check& check) {
    if (check.kind != Check::Kind::kRead || !check.is_good_at(now())) return false;
    oldest_check_ = std::min(oldest_check_, check.time);
    return true;
  }

  /// Keeps a check that found something. Any other is only counted, and the result is null.
  ArenaCheck* keep(ArenaCheck check) {
    if (check.faults().empty() && check.loss().empty() && check.faults_to_log().empty()) {
      add_to_report(check);
      return nullptr;
    }
    const ArenaId arena = check.arena();
    return &checks_.emplace(arena, std::move(check)).first->second;
  }

  /// Saves the result for an arena in the check log and the health log.
  void remember(const ArenaCheck& check) {
    HealthLog::Faults faults = check.faults_to_log();
    if (!faults.empty() || !check.loss().empty()) {
      pool_->checks().note(check.arena(), Check::Kind::kDamaged);
    } else if (check.was_read()) {
      pool_->checks().note(check.arena(), Check::Kind::kRead);
    }
    pool_->health().replace(check.arena(), std::move(faults));
  }

  void repair(std::vector<ArenaCheck*> waiting) {
    std::ranges::sort(waiting, {}, [](const ArenaCheck* check) {
      return std::pair{urgency(check->margin()), check->arena()};
    });
    Stage<const ArenaCheck*> repairing{workers_, workers_.count() + 1,
                                       [&](const ArenaCheck* check) {
                                         remember(*check);
                                         progress_->advance(check->read_bytes());
                                       }};
    for (const ArenaCheck* check : waiting) progress_->expect(check->read_bytes());
    for (ArenaCheck* check : waiting) {
      repairing.submit([check]() -> const ArenaCheck* {
        check->repair();
        return check;
      });
    }
    repairing.drain();
  }

  void add_to_report(const ArenaCheck& check) {
    ++report_.arenas;
    report_.checked_bytes += check.read_bytes();
    const Placement latest = pool_->placements().of(check.arena(), *state_);
    for (const auto& [position, fault] : check.faults()) {
      const bool has_moved = position < latest.size() && latest[position] != kNowhere &&
                             (fault.absent || latest[position] != fault.device);
      if (has_moved && !fault.repaired) continue;
      report_.damage.push_back({state_->members[fault.device].location,
                                shard_path(check.arena(), position),
                                with_refusal(fault.cause, fault.refusal), fault.repaired});
    }
    if (check.loss().empty()) return;
    ++report_.arenas_lost;
    report_.damage.push_back(
        {"", join_path(shard_folder(check.arena()), check.arena().hex()), check.loss(), false});
  }

  void check_journals() {
    const auto state = pool_->state();
    bool any_lost = false;
    for (const JournalFault& fault : JournalScrubber{*pool_, options_.repair}.run()) {
      const bool is_lost = fault.device == kNowhere;
      any_lost = any_lost || is_lost;
      report_.records_lost += is_lost ? 1 : 0;
      report_.commits_lost += is_lost ? 1 : 0;
      report_.damage.push_back({is_lost ? "" : state->members[fault.device].location, fault.object,
                                fault.cause, fault.repaired});
    }
    pool_->health().set(HealthLog::Flag::kJournals, any_lost);
  }

  Pool* pool_;
  std::shared_ptr<const PoolState> state_;
  ScrubOptions options_;
  Progress* progress_;
  Inspect inspect_;
  Time oldest_check_ = now();
  ScrubReport report_;
  std::map<ArenaId, ArenaCheck> checks_;
  Workers workers_;
};

/// Scrubs the pool without following any root. It cannot tell whether a retired arena is still
/// needed, so it includes those that gc has not begun to delete.
inline ScrubReport scrub_pool(Pool& pool, const ScrubOptions& options, std::size_t threads,
                              Progress& progress) {
  const auto state = refresh_uncached(pool);
  PoolScrubber scrubber{pool, options, threads, progress};
  ArenaList arenas = state->expected_arenas();
  for (const auto& [arena, where] : state->arenas()) {
    if (!state->is_retired(arena) || !state->is_committed(arena)) continue;
    const std::size_t placed = count_placed(where);
    failure_of([&, id = arena] {
      if (placed == pool.shards().open(id)->code().n()) arenas.push_back(id);
    });
  }
  scrubber.check_devices();
  scrubber.check_arenas(arenas);
  return scrubber.finish();
}

}  // namespace shardwell::detail
