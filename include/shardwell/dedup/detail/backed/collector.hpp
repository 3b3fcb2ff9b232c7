#pragma once

// The garbage collector of a ChunkStore.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/backed/contents.hpp"
#include "shardwell/dedup/detail/liveness.hpp"
#include "shardwell/dedup/detail/transfer.hpp"
#include "shardwell/dedup/gc.hpp"

namespace shardwell::detail {

/// One run of gc. It picks the arenas to delete, the *victims*, and retires them. Only what it
/// learns after that counts: it spares those that a writer has claimed, copies all that is live out
/// of the others, and deletes them. The caller keeps the arguments alive.
class BackedCollector {
 public:
  BackedCollector(BackedArenas& arenas, PutLedger& ledger, BackedContents& contents,
                  const GcOptions& options, Progress& progress)
      : arenas_{&arenas},
        ledger_{&ledger},
        contents_{&contents},
        options_{options},
        progress_{&progress} {}

  GcReport run() {
    if (!(options_.max_unused >= 0 && options_.max_unused <= 1))
      throw InvalidArgument{"the unused fraction that gc may leave must be from 0 to 1"};
    contents_->try_flush();
    pick_victims();
    if (options_.dry_run) {
      for (const auto& [arena, use] : victims_) {
        count_deleted(arena, use);
        report_.written_bytes += static_cast<std::uint64_t>(use.live_bytes);
      }
      return report_;
    }
    if (!victims_.empty()) {
      OwnNotice retirement{arenas_->retirements()};
      retirement.post(victim_ids());
      evacuate();
      delete_victims();
    }
    remove_leftovers();
    return report_;
  }

 private:
  [[nodiscard]] ChunkStore& store() const { return contents_->store(); }

  [[nodiscard]] std::set<ArenaId> victim_ids() const {
    std::set<ArenaId> ids;
    for (const auto& [arena, use] : victims_) ids.insert(arena);
    return ids;
  }

  /// Reads the claims and then the roots, and returns the claimed arenas. A writer withdraws its
  /// claim after it has written its roots, so one or the other is seen. A claim that seems
  /// abandoned is removed, which its writer notices if it is alive after all.
  std::set<ArenaId> refresh() {
    std::set<ArenaId> claimed;
    for (auto& [id, claim] : read_notices(arenas_->claims())) {
      if (claim && is_recent(*claim)) {
        claimed.merge(claim->arenas);
      } else if (!options_.dry_run) {
        arenas_->claims().remove(id);
      }
    }
    contents_->refresh();
    ledger_->require_whole("gc deleted nothing,");
    arenas_->require_known_retirements();
    settled_failures_ = arenas_->failures().settled();
    return claimed;
  }

  [[nodiscard]] bool is_recent(const ArenaNotice& claim) const {
    const double age = static_cast<double>(now().seconds) - static_cast<double>(claim.seconds);
    return std::abs(age) < static_cast<double>(options_.grace_seconds);
  }

  void spare(const std::set<ArenaId>& claimed) {
    for (const ArenaId& arena : claimed) report_.arenas_spared += victims_.erase(arena);
  }

  /// Gives `walk` every live root. Throws if a chunk cannot be found.
  void visit_roots(Walk& walk) {
    for (const auto& [root, put] : ledger_->live()) {
      // Another collector may have freed a put that was released a moment ago.
      if (walk.visit_root({root, put.encode()}) || !ledger_->is_still_live(root)) continue;
      refuse("a part of " + put.name.hex());
    }
  }

  void rethrow_failure() const { arenas_->failures().rethrow_after(settled_failures_); }

  [[noreturn]] void refuse(const std::string& what) const {
    rethrow_failure();
    throw Unrecoverable{"gc deleted nothing, because " + what + " is missing or damaged" +
                        arenas_->publish_damage() + ". Put that content again, or release it"};
  }

  /// Picks the dead arenas, those that an earlier run has retired, and the sparsest of the rest.
  void pick_victims() {
    // These are listed before the claims, so each of them that is still being written is claimed.
    const std::set<ArenaId> listed = arenas_->objects().list();
    const std::set<ArenaId> claimed = refresh();
    visit_roots(live_.emplace(store(), *progress_, contents_->threads()).walk());
    const Usage& usage = live_->finish();
    std::vector<ArenaUse> kept;
    double stored_bytes = 0;
    double unused_bytes = 0;
    for (const ArenaId& arena : listed) {
      if (arenas_->stat(arena).presence == ArenaStore::Stat::Presence::kGone) continue;
      const ArenaUse use = usage.contains(arena) ? usage.at(arena) : ArenaUse{arena};
      if (use.chunks == 0 || !arenas_->is_staying(arena)) {
        victims_[arena] = use;
        stored_bytes += use.live_bytes;
        continue;
      }
      kept.push_back(use);
      stored_bytes += use.stored_bytes;
      unused_bytes += use.unused_bytes();
    }
    std::ranges::sort(kept, {}, &ArenaUse::used_share);
    for (const ArenaUse& use : kept) {
      if (!use.has_unused() || unused_bytes <= options_.max_unused * stored_bytes) break;
      victims_[use.id] = use;
      stored_bytes -= use.unused_bytes();
      unused_bytes -= use.unused_bytes();
    }
    const auto repacks = transformed(victims_, [](const auto& item) { return item.second; });
    for (const ArenaUse& use : live_->plan_repacks(repacks, options_.max_unused)) {
      if (listed.contains(use.id)) victims_[use.id] = use;
    }
    spare(claimed);
  }

  /// Gives each live chunk a good copy outside the retired arenas, whoever has retired them.
  void evacuate() {
    constexpr int kAttempts = 8;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      spare(refresh());
      if (try_evacuate()) return;
      // If no live put needs the chunk that could not be moved, another collector has freed it.
      Walk reading{store(), *progress_,
                   [&](const ChunkLocation& place) { return reading.can_read(place.chunk().id); }};
      visit_roots(reading);
    }
    throw Conflict{"gc deleted nothing, because it kept meeting another gc. Run it again"};
  }

  /// Returns false if a chunk could not be read.
  bool try_evacuate() {
    const auto stays = [this](const ChunkLocation& base) { return live_->stays(base); };
    ChunkWriter writer{store(), {.threads = contents_->threads(), .accepts_base = stays}};
    Transfer transfer{store(), writer, *progress_};
    bool any_lost = false;
    transfer.tolerate_losses(any_lost);
    const ArenaFilter is_victim = [&](const ArenaFacts& arena) {
      return victims_.contains(arena.id);
    };
    bool is_moved = false;
    const auto visit = [&](const ChunkLocation& place) {
      // Before one of two copies is dropped, the other is read.
      is_moved = is_victim(*place.arena) || !arenas_->is_staying(place.arena->id) ||
                 (store().index().find(place.chunk().id, is_victim) && !store().try_read(place));
      if (is_moved) transfer.add(place);
      return true;
    };
    // A delta that stays keeps its bases, unless storing it afresh frees one.
    const auto needs_bases = [&](const ChunkCopy& delta) {
      const auto is_freed = [&](const ChunkLocation& base) {
        return is_victim(*base.arena) && live_->is_freed(base);
      };
      if (is_moved) return false;
      if (!delta.bases.empty() && std::ranges::none_of(delta.bases, is_freed)) return true;
      transfer.add(delta.place);
      return false;
    };
    Walk walk{store(), *progress_, visit, needs_bases};
    visit_roots(walk);
    transfer.finish();
    if (any_lost) return false;
    rethrow_failure();  // A victim that could not be read may hold the only good copy of a chunk.
    writer.flush(*progress_);
    report_.written_bytes = writer.totals().device_bytes;
    return true;
  }

  void count_deleted(const ArenaId& arena, const ArenaUse& use) {
    ++(use.chunks == 0 ? report_.arenas_deleted : report_.arenas_repacked);
    report_.deleted_bytes += try_value([&] { return arenas_->size_bytes(arena); }).value_or(0);
  }

  void delete_victims() {
    for (const auto& [arena, use] : victims_) {
      progress_->advance();
      count_deleted(arena, use);
      arenas_->objects().remove(arena);
    }
    store().index().drop(victim_ids());
  }

  /// Removes the records that are no longer needed, and what interrupted runs have left. Another
  /// run may still be at work, so its retirement stays as long as any of its arenas.
  void remove_leftovers() {
    const auto retirements = read_notices(arenas_->retirements());
    const std::set<ArenaId> marked = arenas_->damage_marks().list();
    const std::set<ArenaId> present = arenas_->objects().list();
    const auto is_present = [&](const ArenaId& arena) { return present.contains(arena); };
    for (const auto& [id, retirement] : retirements) {
      if (retirement && std::ranges::none_of(retirement->arenas, is_present))
        arenas_->retirements().remove(id);
    }
    for (const ArenaId& arena : marked) {
      if (!is_present(arena)) arenas_->damage_marks().remove(arena);
    }
    ledger_->remove_garbage();
    arenas_->objects().sweep();
    arenas_->claims().sweep();
    arenas_->retirements().sweep();
    contents_->refresh();
  }

  BackedArenas* arenas_;
  PutLedger* ledger_;
  BackedContents* contents_;
  GcOptions options_;
  Progress* progress_;
  std::optional<Liveness> live_;
  std::map<ArenaId, ArenaUse> victims_;  // A dead one has no `chunks`.
  std::uint64_t settled_failures_ = 0;
  GcReport report_;
};

}  // namespace shardwell::detail
