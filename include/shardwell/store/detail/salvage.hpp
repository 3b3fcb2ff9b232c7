#pragma once

// The part of a repair that makes up for catalog records that are lost on every device. It only
// adds records, and each step first checks what is there, so running it again finishes an
// interrupted run. docs/guides/salvage.md says what the loss of each kind of record costs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/repair/detail/record_scrub.hpp"
#include "shardwell/store/detail/lost_config.hpp"
#include "shardwell/store/detail/orphans.hpp"
#include "shardwell/store/detail/session.hpp"
#include "shardwell/store/detail/strays.hpp"

namespace shardwell::detail {

/// One salvage of an unlocked store. The caller keeps `session` and `progress` alive.
class Salvage {
 public:
  Salvage(Session& session, Progress& progress) : session_{&session}, progress_{&progress} {}

  /// Runs every step, starting from the pool's current state. If a step fails, the rest are
  /// skipped, and the report lists the failure as unrepaired damage.
  ScrubReport run() {
    const auto failure = failure_of([&] {
      if (!may_write()) return;
      reclaim_strays(*session_, *progress_);
      guess_records();
      put_back_removed_roots();
      confirm_roots(false);
      if (any_unidentified()) confirm_roots(true);
      replace_lost_checkpoint();
      restate_config();
      recover_config();
      write_off();
      salvage_data();
      commit_used_arenas();
      if (!pool_->state()->any_missing()) set_strays_aside(*pool_, report_);
    });
    if (failure) report_damage(kCatalogFolder, with_refusal("records are lost", *failure), false);
    return std::move(report_);
  }

 private:
  /// Whether it is safe to salvage. It is not if a record is unreadable for a reason other than
  /// damage (it is forged, access is denied, or a later release wrote it), or if so many devices
  /// are missing that good copies may be on them.
  [[nodiscard]] bool may_write() const {
    const auto state = pool_->state();
    return state->catalog.faults().unreadable().size() ==
               state->catalog.faults().damaged().size() &&
           margin_of_new_data(pool_->code(*state), state->members).shards >= 0;
  }

  /// Whether other records show that the lost record `id` held roots.
  static bool is_root_record(const Catalog& catalog, const RecordId& id) {
    return catalog.updates().confirmed.contains(id) || catalog.updates().suspect.contains(id);
  }

  /// Whether there is a lost record whose kind is unknown.
  [[nodiscard]] bool any_unidentified() const {
    const auto state = pool_->state();
    return std::ranges::any_of(state->catalog.faults().damaged(), [&](const RecordId& id) {
      return !is_root_record(state->catalog, id);
    });
  }

  /// Adds an entry to the report's damage, under the first device that is present.
  void report_damage(const std::string& object, const std::string& cause, bool repaired) {
    const auto state = pool_->state();
    const std::size_t present = state->index_if([](const Member& one) { return !!one.device; });
    report_.damage.push_back(
        {present == kNowhere ? "" : state->members[present].location, object, cause, repaired});
  }

  void publish(Block record) {
    pool_->catalog().publish(record);
    pool_->refresh();
  }

  /// Recovers small records by brute force. A record's name is its hash, and configurations, terms,
  /// key removals and single tombstones have so few likely values that each can be tried.
  void guess_records() {
    const auto state = pool_->state();
    const Catalog& catalog = state->catalog;
    const std::set<RecordId> damaged = catalog.faults().all_damaged();
    if (!any_unidentified() && damaged == catalog.faults().damaged()) return;
    const auto restore = [&](Block stored) {
      const auto id = digest_as<RecordId>(stored);
      if (!damaged.contains(id)) return;
      pool_->catalog().publish_stored(stored);
      report_damage(record_path(id), "every copy of it was damaged", true);
    };
    const auto guess = [&](const Buffer& record) {
      progress_->advance();
      restore(record);  // A locked store writes terms and replacements unencrypted.
      if (catalog.keyring() || !is_encrypted(catalog.store()))
        restore(pool_->catalog().stored_form(record));
    };
    guess(state->config.encode());
    if (Config newer = state->config; !newer.format) {
      newer.format.emplace();
      guess(newer.encode());
    }
    for (std::uint64_t number = 1; number <= catalog.term().number + kTermsAhead; ++number) {
      for (const auto* devices : {&state->config.devices, &state->config.dropped}) {
        for (const DeviceRecord& device : *devices) guess(Term{number, device.id}.encode());
      }
    }
    for (const auto& [id, key] : catalog.keys().records) guess(KeyRemoval{key.id}.encode());
    for (const auto& [id, record] : catalog.root_records()) {
      for (const Root* root : catalog.roots_of(id))
        guess(CatalogUpdate{.tombstoned = {root->id}}.encode());
    }
    pool_->refresh();
  }

  /// Publishes again the root records that are gone from every device but that the STORE folder has
  /// cached.
  void put_back_removed_roots() {
    const auto state = pool_->state();
    for (const auto& [id, record] : state->catalog.removed_roots()) {
      pool_->catalog().publish_stored(*record);
      pool_->refresh();
      report_damage(record_path(id), "it was gone from every device", true);
    }
  }

  /// Confirms the unconfirmed roots, as their writers would have. A root that lacks chunks most
  /// likely lost a race with gc, so it is left alone unless its confirmation is known to be lost or
  /// `any_may_be_lost` is set.
  void confirm_roots(bool any_may_be_lost) {
    const std::vector<RecordId> waiting = pool_->state()->catalog.unconfirmed();
    if (waiting.empty()) return;
    // As in a backup: if this refresh misses a gc's retirement, that gc sees the roots and keeps
    // their chunks.
    pool_->catalog().replicate();
    pool_->refresh();
    for (const RecordId& id : waiting) {
      const auto state = pool_->state();
      const Catalog& catalog = state->catalog;
      if (std::ranges::count(catalog.unconfirmed(), id) == 0) continue;
      CatalogUpdate confirmation{.confirmed = {id}};
      Walk walk{*store_, *progress_, [&](const ChunkLocation& place) {
                  const ArenaId& arena = place.arena->id;
                  pool_->placements().commit(arena, confirmation);
                  return !state->is_retired(arena);
                }};
      const std::vector<const Root*> roots = catalog.roots_of(id);
      bool is_whole = true;
      for (const Root* root : roots) is_whole = walk.visit_root(*root) && is_whole;
      const RootKind::Unconfirmed known{is_whole, catalog.was_confirmed(id)};
      if (!known.was_confirmed && !is_whole && !any_may_be_lost) continue;
      const RootKind* kind = session_->kinds().find(*roots.front());
      if (kind != nullptr && !kind->may_confirm(*state, *roots.front(), known)) continue;
      publish(confirmation.encode());
      const std::string what = roots.size() == 1 ? session_->kinds().describe(*roots.front())
                                                 : std::to_string(roots.size()) + " roots";
      report_damage(record_path(id), "nothing confirmed " + what, true);
    }
  }

  /// Says again what the checkpoint said, as far as the roots and the shards show.
  void replace_lost_checkpoint() {
    if (!pool_->state()->catalog.is_checkpoint_lost()) return;
    confirm_roots(true);
    commit_used_arenas();
    const auto state = pool_->state();
    std::set<RootId> forgotten = state->catalog.lost_and_found();
    for (const Root* root : state->catalog.live_roots()) forgotten.erase(root->id);
    if (!forgotten.empty()) pool_->catalog().tombstone({forgotten.begin(), forgotten.end()});
    pool_->devices().on_devices(
        *state, [](std::size_t, Device& device) { device.remove(kCheckpointedName); });
    pool_->refresh();
    report_damage(kCatalogFolder, "its checkpoint was lost", true);
  }

  /// Publishes a stand-in for a configuration that is, or may be, lost.
  void restate_config() {
    const auto state = pool_->state();
    if (!state->catalog.is_config_lost() && !any_unidentified()) return;
    const auto config = stand_in_config(*session_, *state);
    if (!config) return;
    publish(config->encode());
    report_damage(kCatalogFolder,
                  "the latest configuration was lost. The new one has " +
                      std::to_string(config->devices.size()) + " devices and the code " +
                      config->code + ". Set again any site, capacity or strong code that it lacks",
                  true);
  }

  /// If the configuration that `restate_config` replaced has turned up, as on a device that was
  /// away, restores from it the settings that could not be inferred.
  void recover_config() {
    const auto recovered = recovered_config(*pool_->state());
    if (!recovered) return;
    publish(recovered->config.encode());
    report_damage(record_path(recovered->found), "this configuration was lost, and has turned up",
                  true);
  }

  /// Commits the unclaimed arenas that live roots use. Only the first confirmation that uses an
  /// arena commits it. If that record is lost, scrub and recode would skip the arena as a killed
  /// backup's leftover.
  void commit_used_arenas() {
    const auto state = pool_->state();
    const auto is_unclaimed = [&](const ArenaId& arena) { return !state->is_expected(arena); };
    if (std::ranges::none_of(state->arenas(),
                             [&](const auto& item) { return is_unclaimed(item.first); }))
      return;
    CatalogUpdate update;
    Walk walk{*store_, *progress_, [&](const ChunkLocation& place) {
                pool_->placements().commit(place.arena->id, update);
                return true;
              }};
    for (const Root* root : state->catalog.live_roots()) walk.visit_root(*root);
    if (!update.committed.empty()) publish(update.encode());
  }

  /// Records that the remaining damaged records are lost for good, which lets backups run again.
  void write_off() {
    const auto state = pool_->state();
    WriteOff record{.lost = state->catalog.faults().damaged()};
    // Two damaged strays may be a root and its confirmation, which would leave arenas unclaimed.
    const auto is_unclaimed = [&](const auto& item) { return state->is_unclaimed(item.first); };
    if (state->catalog.faults().all_damaged().size() > 1 &&
        std::ranges::any_of(state->arenas(), is_unclaimed))
      record.lost = state->catalog.faults().all_damaged();
    if (!record.lost.empty()) publish(record.encode());
  }

  /// Gives new roots to the data of the records that were written off. gc refuses to run until this
  /// is recorded.
  void salvage_data() {
    const auto state = pool_->state();
    const Catalog& catalog = state->catalog;
    WriteOff record{.salvaged = catalog.unsalvaged()};
    if (record.salvaged.empty()) return;
    const auto roots_lost = static_cast<std::size_t>(std::ranges::count_if(
        record.salvaged, [&](const RecordId& id) { return is_root_record(catalog, id); }));
    // A root record is recognised by its confirmation. With two or more records lost, one may be a
    // root record and another its confirmation.
    if (roots_lost != 0 || record.salvaged.size() > 1) {
      ChunkWriter writer{*store_, {.threads = session_->threads(), .allow_unprotected = true}};
      for (const RecordId& id : record.salvaged) publish_salvaged_roots(writer, catalog, id);
      for (const auto& kind : session_->kinds())
        record.found.merge(kind->adopt_orphans(*session_, writer, *progress_));
    }
    if (roots_lost != record.salvaged.size()) retire_dead_arenas();
    publish(record.encode());
    report_.records_lost = roots_lost;
    for (const RecordId& id : record.salvaged) {
      const bool had_roots = is_root_record(catalog, id);
      report_damage(record_path(id),
                    had_roots
                        ? "it held snapshots or puts, and is lost. Their data was salvaged"
                        : "it is lost, and was written off. If it forgot a snapshot, forget that "
                          "again; if it added a password, add that again",
                    !had_roots);
    }
  }

  /// Publishes the roots that the kinds can verify from the damaged copies of record `id`.
  void publish_salvaged_roots(ChunkWriter& writer, const Catalog& catalog, const RecordId& id) {
    if (!catalog.is_listed(id)) return;
    const DamagedCopies copies = damaged_copies(catalog.listing(), id);
    std::vector<Root> roots;
    for (const auto& kind : session_->kinds()) {
      std::ranges::move(kind->salvage_roots(*store_, copies, *progress_),
                        std::back_inserter(roots));
    }
    std::erase_if(roots, [&](const Root& root) { return catalog.is_tombstoned(root.id); });
    if (roots.empty()) return;
    copy_missing(roots, *store_, writer, *progress_);
    detail::publish(*pool_, writer, transformed(roots, &Root::body), *progress_);
  }

  /// Retires the arenas that no root uses. If a lost record was a retirement, the arenas that gc
  /// deleted would otherwise count as lost data.
  void retire_dead_arenas() {
    const CatalogUpdate update{.retired = Orphans{*session_, *progress_}.dead_arenas()};
    if (!update.retired.empty()) publish(update.encode());
  }

  Session* session_;
  ChunkStore* store_ = &session_->chunks();
  Pool* pool_ = &session_->pool();
  Progress* progress_;
  ScrubReport report_;
};

}  // namespace shardwell::detail
