#pragma once

// Garbage collection. This is the collector's half of the protocol that lets backups and gc run
// without locks: each side publishes its intention, and then refreshes. publish.hpp has the
// writer's half, and "Backups beside gc" in docs/architecture.md says why it is safe.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "shardwell/pool/detail/shard_removal.hpp"
#include "shardwell/store/detail/complete_state.hpp"
#include "shardwell/store/detail/gc_plan.hpp"
#include "shardwell/store/detail/repacker.hpp"
#include "shardwell/store/detail/victim_set.hpp"

namespace shardwell::detail {

/// The rules with which recode and upgrade override gc's own choice of what to repack.
struct RepackRules {
  std::string command;  ///< For error messages.
  /// Whether an arena is to be repacked, however full it is.
  std::function<bool(const ArenaUse&)> is_stale;
  /// Whether a data chunk that is moved gets the strong code.
  std::function<bool(const ChunkLocation&)> is_strong;
};

/// One collection: finds the live chunks, deletes dead arenas and repacks sparse ones. The caller
/// keeps `session`, `progress` and `rules` alive, and holds a FullListing.
class Collector {
 public:
  Collector(Session& session, const GcOptions& options, Progress& progress,
            const RepackRules* rules = nullptr, Garbage garbage = Garbage::kMayStay)
      : session_{&session},
        options_{options},
        progress_{&progress},
        rules_{rules},
        garbage_{garbage},
        command_{rules != nullptr ? rules->command : "gc"} {}

  /// Collects, once, starting from the pool's current state. Returns `report` with the results
  /// added. Repacking goes in rounds, each small enough to fit in the free space.
  GcReport run(const GcReport& report = {}) {
    report_ = report;
    const auto state = checked_state();
    Walk& walk = live_.walk();
    require_whole(walk, state->catalog.live_roots());
    const std::set<RecordId> broken = broken_unconfirmed(*state);
    for (const RecordId& id : state->catalog.unconfirmed()) {
      if (broken.contains(id)) continue;
      for (const Root* root : state->catalog.roots_of(id)) walk.visit_root(*root);
    }
    const GcPlan plan = make_plan(*state, live_.finish());
    report_.arenas_deleted += plan.dead.size();
    report_.arenas_spared = plan.spared;
    report_.arenas_without_room = 0;
    if (options_.dry_run) return estimate(plan);

    sweep_devices(pool_->devices(), *state);
    for (const ArenaUse& use : plan.repack) progress_->expect(use.raw_bytes);
    retire(plan.dead);
    for (auto next = plan.repack.begin(); next != plan.repack.end();) {
      refresh();
      std::set<ArenaId> victims;
      for (double room = rules_ != nullptr ? round_bytes(plan) : room_bytes();
           next != plan.repack.end() && next->live_bytes <= room; ++next) {
        room -= next->live_bytes;
        victims.insert(next->id);
      }
      if (victims.empty()) {
        ++report_.arenas_without_room;
        ++next;
      } else {
        retire(victims);
      }
      report_.arenas_repacked += victims.size();
    }
    if (!removed_.empty()) store_->index().drop(removed_);
    remove_spent_records(*pool_, command_);
    pool_->checks().prune(*pool_->state());
    return report_;
  }

  /// With Garbage::kMustGo, whether `run` found any. A backup may have come to depend on some of it
  /// meanwhile, so only a collection that finds none shows that it is all gone.
  [[nodiscard]] bool found_garbage() const noexcept { return found_garbage_; }

 private:
  static constexpr int kRoundAttempts = 16;

  struct Retirement {
    RecordId record;
    Epoch epoch = 0;
  };

  GcPlan make_plan(const PoolState& state, const Usage& usage) {
    GcPlan plan;
    choose_dead(plan, state, usage, options_);
    if (rules_ == nullptr) choose_repacks(plan, state, usage, options_);
    const std::vector<ArenaId> chosen = transformed(plan.repack, &ArenaUse::id);
    const std::set<ArenaId> is_chosen{chosen.begin(), chosen.end()};
    const bool must_go = garbage_ == Garbage::kMustGo;
    found_garbage_ = !plan.dead.empty();
    for (const auto& [arena, use] : usage) {
      const bool has_garbage = must_go && live_.holds_garbage(use);
      found_garbage_ = found_garbage_ || has_garbage;
      if (rules_ != nullptr ? rules_->is_stale(use) : has_garbage && !is_chosen.contains(arena))
        plan.repack.push_back(use);
    }
    // These come last, by when the deltas that they lose have been stored afresh.
    for (const ArenaUse& use : live_.plan_repacks(plan.repack, must_go ? 0 : options_.max_unused)) {
      plan.repack.push_back(use);
    }
    return plan;
  }

  std::shared_ptr<const PoolState> refresh() { return refresh_complete(*pool_, command_); }

  [[nodiscard]] std::shared_ptr<const PoolState> checked_state() const {
    return complete_state(*pool_, command_);
  }

  /// Walks `roots`, and throws Unrecoverable if one has lost chunks and has not been forgotten
  /// meanwhile.
  void require_whole(Walk& walk, std::vector<const Root*> roots) {
    std::erase_if(roots, [&](const Root* root) { return walk.visit_root(*root); });
    if (roots.empty()) return;
    const auto state = refresh();
    std::string names;
    for (const Root* root : roots) {
      if (!state->catalog.was_removed(root->id)) names += "\n" + session_->kinds().describe(*root);
    }
    if (names.empty()) return;
    throw Unrecoverable{
        command_ + " stops, because these cannot be read whole:" + names +
        "\nRun scrub --repair, and then back up the same files, which may heal them. "
        "Restore what is left of any other before you forget it"};
  }

  /// Publishes the retirement of `victims`, copies their live chunks out, and deletes them. It
  /// starts over if a backup or another gc interferes.
  void retire(const std::set<ArenaId>& victims) {
    for (int attempt = 0; attempt < kRoundAttempts; ++attempt) {
      const CatalogUpdate update{.suspect = broken_unconfirmed(*checked_state()),
                                 .retired = victims};
      if (update.retired.empty() && update.suspect.empty()) return;
      pool_->catalog().replicate();
      const Epoch epoch = pool_->state()->catalog.log().epoch();
      const Retirement published{pool_->catalog().publish(update.encode(), epoch), epoch};
      const auto state = refresh();
      // Every device must have the retirement, since a backup may be able to reach only one of
      // them. And the next checkpoint must know of it.
      if (!state->is_on_every_device(published.record) || state->catalog.log().epoch() != epoch)
        continue;
      const std::vector<const Root*> pending = settle_suspects(*state, update);
      if (update.retired.empty()) return;
      const std::vector<const Root*> live = state->catalog.live_roots();
      try {
        if (evacuate(update.retired, live, pending))
          return remove_arenas(update.retired, *state, published);
      } catch (const GcConflict&) {
        continue;
      } catch (const Unrecoverable&) {
        Walk reading{*store_, *progress_, [&](const ChunkLocation& place) {
                       return !state->is_retired(place.arena->id) ||
                              reading.can_read(place.chunk().id);
                     }};
        // If no live root needs the chunk that could not be moved, another gc has collected it.
        require_whole(reading, live);
      }
    }
    throw Error{command_ +
                " kept meeting backups that were just finishing, or another gc. Run it again"};
  }

  /// Returns the unconfirmed root records that lack chunks, as when an earlier gc deleted what
  /// their writers relied on. One that has all its chunks is kept, since it may be a snapshot whose
  /// confirmation was lost.
  std::set<RecordId> broken_unconfirmed(const PoolState& state) {
    Walk reading{*store_, *progress_, [&](const ChunkLocation& place) {
                   return !state.is_retired(place.arena->id) || reading.can_read(place.chunk().id);
                 }};
    const auto is_whole = [&](const Root* root) { return reading.visit_root(*root); };
    std::set<RecordId> broken;
    for (const RecordId& id : state.catalog.unconfirmed()) {
      if (std::ranges::all_of(state.catalog.roots_of(id), is_whole)) continue;
      if (state.catalog.was_confirmed(id)) {
        throw Error{command_ + " stops, because the confirmation of catalog record " + id.hex() +
                    " is lost. Run scrub --repair first"};
      }
      broken.insert(id);
    }
    return broken;
  }

  /// Throws unless the retirement can be read back from a device. If it were lost, a repair would
  /// write it off, and backups would rely again on the arenas that gc is deleting.
  /// It throws GcConflict if another gc's checkpoint may have taken the record's place.
  void require_intact(const Retirement& retirement, const PoolState& state) {
    if (ReplicatedCatalog::can_read_back(state, retirement.record)) return;
    if (refresh()->catalog.log().epoch() != retirement.epoch) throw GcConflict{};
    throw Error{command_ + " stops, because no device can read back catalog record " +
                retirement.record.hex() + ", which it has just written. Run scrub --repair"};
  }

  /// Tombstones the roots that `update` marked as suspect and that are still unconfirmed. That is
  /// safe because their writers will see the mark and start over. Returns the other unconfirmed
  /// roots, whose chunks must be kept.
  std::vector<const Root*> settle_suspects(const PoolState& state, const CatalogUpdate& update) {
    std::vector<RootId> abandoned;
    std::vector<const Root*> pending;
    for (const RecordId& id : state.catalog.unconfirmed()) {
      for (const Root* root : state.catalog.roots_of(id)) {
        if (update.suspect.contains(id))
          abandoned.push_back(root->id);
        else
          pending.push_back(root);
      }
    }
    pool_->catalog().replicate();
    if (!abandoned.empty()) pool_->catalog().tombstone(abandoned);
    return pending;
  }

  /// Gives each live chunk in `victims` a copy in an arena that is not retired. Returns false if
  /// the round must be repeated, because a pending root lacks chunks and must be marked as suspect,
  /// or because another gc retired a new copy.
  bool evacuate(const std::set<ArenaId>& victims, const std::vector<const Root*>& live,
                const std::vector<const Root*>& pending) {
    const VictimSet contents{*pool_, *store_, victims};
    Soundness sound{*pool_};
    Repacker repacker{*session_, *progress_,
                      [this](const ChunkLocation& base) { return live_.stays(base); }};
    bool is_moved = false;
    const auto move = [&](const ChunkLocation& place) {
      repacker.add(place, is_strong(place, pool_->state()->config));
      is_moved = true;
    };
    const auto visit = [&](const ChunkLocation& place) {
      const ArenaId& arena = place.arena->id;
      const auto state = pool_->state();
      is_moved = false;
      // `place` is the chunk's best copy. If that is not retired but a victim has a duplicate, read
      // it before the duplicate is deleted.
      if (state->is_retired(arena)
              ? victims.contains(arena) || contents.may_hold(place)
              : contents.holds(place) && !(sound(*place.arena) && store_->try_read(place))) {
        move(place);
      } else if (!state->is_committed(arena) && sound(*place.arena)) {
        repacker.keep(arena);
      }
      return true;
    };
    // A delta that stays keeps its bases, which are then visited like any chunk. It is stored
    // afresh instead if that frees a base, or if another copy is going and this one's bases may go
    // too.
    const auto needs_bases = [&](const ChunkCopy& delta) {
      const auto is_freed = [&](const ChunkLocation& base) {
        return victims.contains(base.arena->id) && live_.is_freed(base);
      };
      const auto is_unsound = [&](const ChunkLocation& base) { return !sound(*base.arena); };
      if (!is_moved &&
          (delta.bases.empty() || std::ranges::any_of(delta.bases, is_freed) ||
           (std::ranges::any_of(delta.bases, is_unsound) && contents.may_hold(delta.place)))) {
        move(delta.place);
      }
      return !is_moved;
    };
    Walk walk{*store_, *progress_, visit, needs_bases};
    walk.use_threads(session_->reading_threads());
    require_whole(walk, live);
    if (!std::ranges::all_of(pending, [&](const Root* root) { return walk.visit_root(*root); })) {
      return false;
    }
    if (!repacker.commit([&] { refresh(); })) return false;
    report_.written_bytes += repacker.written_bytes();
    return true;
  }

  /// Whether a moved data chunk gets the strong code. The writer always gives nodes that code.
  [[nodiscard]] bool is_strong(const ChunkLocation& place, const Config& config) const {
    if (place.summary->kind() != ChunkKind::kData) return false;
    return rules_ != nullptr ? rules_->is_strong(place) : place.arena->code == config.strong_code;
  }

  /// Deletes the shards of `arenas`. A dry run, which has no `retirement`, only counts their bytes.
  void remove_arenas(const std::set<ArenaId>& arenas, const PoolState& state,
                     const std::optional<Retirement>& retirement = {}) {
    const RemovedShards removed =
        remove_shards(pool_->devices(), state, arenas, options_.dry_run, *progress_, [&] {
          if (retirement) require_intact(*retirement, state);
        });
    removed_.insert(arenas.begin(), arenas.end());
    report_.deleted_bytes += removed.size_bytes;
    report_.retained_bytes += removed.retained_bytes;
  }

  /// The bytes on devices for each byte of data, under the store's code.
  [[nodiscard]] double overhead() const {
    const Code code = pool_->code(*pool_->state());
    return static_cast<double>(code.n()) / static_cast<double>(code.k());
  }

  /// How many live bytes one round of gc may copy before it must delete the old arenas.
  [[nodiscard]] double room_bytes() const {
    return 0.75 * free_bytes_for_even_spread(*checked_state()) / overhead();
  }

  /// Like `room_bytes`, for a recode, which does not count on the reserve. Its rounds are kept
  /// short, because backups cannot reuse retired arenas, and few, because each round walks every
  /// tree.
  [[nodiscard]] double round_bytes(const GcPlan& plan) const {
    constexpr double kLeastBytes = 256 << 20;
    constexpr double kRounds = 16;
    double total_bytes = 0;
    for (const ArenaUse& use : plan.repack) total_bytes += use.live_bytes;
    const auto state = checked_state();
    const Code code = pool_->code(*state);
    const std::vector<double> rooms = pool_->space().rooms(*state);
    const auto usable = usable_bytes(code, shares_of(code, state->members, rooms), rooms);
    return std::min(std::max(kLeastBytes, total_bytes / kRounds),
                    0.75 * static_cast<double>(usable.value_or(UINT64_MAX)));
  }

  /// Returns the report of a dry run.
  GcReport estimate(const GcPlan& plan) {
    std::set<ArenaId> victims = plan.dead;
    for (const ArenaUse& use : plan.repack) {
      victims.insert(use.id);
      report_.written_bytes += static_cast<std::uint64_t>(use.live_bytes * overhead());
    }
    report_.arenas_repacked = plan.repack.size();
    remove_arenas(victims, *checked_state());
    return report_;
  }

  Session* session_;
  ChunkStore* store_ = &session_->chunks();
  Pool* pool_ = &session_->pool();
  GcOptions options_;
  Progress* progress_;
  const RepackRules* rules_;
  Garbage garbage_;
  std::string command_;
  GcReport report_;
  Liveness live_{*store_, *progress_, session_->reading_threads(), garbage_};  // As of the start.
  bool found_garbage_ = false;
  std::set<ArenaId> removed_;
};

}  // namespace shardwell::detail
