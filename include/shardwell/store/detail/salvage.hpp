#pragma once

// The part of a repair that makes up for records which are lost on every device. It only adds
// records, and each step looks at what is there, so running it again finishes it.
// docs/guides/salvage.md says what the loss of each kind of record costs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/survival.hpp"
#include "shardwell/repair/detail/record_scrub.hpp"
#include "shardwell/store/detail/orphans.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

class Salvage {
 public:
  Salvage(Session& session, Progress& progress)
      : session_{&session},
        store_{&session.chunks()},
        pool_{&session.pool()},
        progress_{&progress} {}

  /// Starts from the pool's last survey. A step that fails is reported as damage that is left.
  ScrubReport run() {
    const auto failure = failure_of([&] {
      if (!may_write()) return;
      guess_records();
      put_back_removed_roots();
      confirm_roots(false);
      if (any_unidentified()) confirm_roots(true);
      restate_config();
      recover_config();
      write_off();
      salvage_data();
      commit_used_arenas();
    });
    if (failure) note(kCatalogFolder, with_refusal("records are lost", *failure), false);
    return std::move(report_);
  }

 private:
  static constexpr std::uint64_t kTermsAhead = 16;

  /// Not past a record that is forged, forbidden or of a later release, nor with so few devices
  /// that the good copies may be on the others.
  [[nodiscard]] bool may_write() const {
    const auto state = pool_->state();
    return state->catalog.unreadable().size() == state->catalog.damaged().size() &&
           margin_of_new_data(pool_->codes().get(state->config.code), state->members).shards >= 0;
  }

  static bool is_root_record(const Catalog& catalog, const RecordId& id) {
    return catalog.facts().confirmed.contains(id) || catalog.facts().suspect.contains(id);
  }

  /// Whether some lost record could have been of any kind.
  [[nodiscard]] bool any_unidentified() const {
    const auto state = pool_->state();
    return std::ranges::any_of(state->catalog.damaged(), [&](const RecordId& id) {
      return !is_root_record(state->catalog, id);
    });
  }

  void note(const std::string& object, const std::string& cause, bool repaired) {
    const auto state = pool_->state();
    const auto present = std::ranges::find_if(
        state->members, [](const Member& member) { return member.device != nullptr; });
    report_.damage.push_back(
        {present == state->members.end() ? "" : present->location, object, cause, repaired});
  }

  void publish(Block record) {
    pool_->catalog().publish(record);
    pool_->refresh();
  }

  /// Some records say so little that all they could say can be tried against their names.
  void guess_records() {
    const auto state = pool_->state();
    const Catalog& catalog = state->catalog;
    if (!any_unidentified()) return;
    const auto restore = [&](Block stored) {
      const auto id = digest_as<RecordId>(stored);
      if (!catalog.damaged().contains(id)) return;
      pool_->catalog().publish_stored(stored);
      note(record_path(id), "every copy of it was damaged", true);
    };
    const auto guess = [&](const Buffer& record) {
      progress_->advance();
      restore(record);  // A term or a replacement may have been made without the password.
      if (catalog.keyring()) restore(pool_->catalog().stored_form(record));
    };
    guess(state->config.encode());
    for (std::uint64_t number = 1; number <= catalog.term().number + kTermsAhead; ++number) {
      for (const auto* devices : {&state->config.devices, &state->config.dropped}) {
        for (const DeviceRecord& device : *devices) guess(Term{number, device.id}.encode());
      }
    }
    for (const auto& [id, key] : catalog.keys().records) guess(KeyRemoval{key.id}.encode());
    for (const auto& [id, record] : catalog.root_records()) {
      for (const Root* root : catalog.roots_of(id)) {
        CatalogUpdate update;
        update.tombstoned.insert(root->id);
        guess(update.encode());
      }
    }
    pool_->refresh();
  }

  void put_back_removed_roots() {
    const auto state = pool_->state();
    for (const auto& [id, record] : state->catalog.removed_roots()) {
      publish(*record);
      note(record_path(id), "it was gone from every device", true);
    }
  }

  /// Finishes what their writers began. A root that lacks chunks is that of a writer which gc
  /// overtook, and is left, unless its confirmation is known or feared to be lost.
  void confirm_roots(bool any_may_be_lost) {
    const std::vector<RecordId> waiting = pool_->state()->catalog.unconfirmed();
    if (waiting.empty()) return;
    // As for a backup: a gc whose retirement this look misses sees the roots, and keeps them.
    pool_->catalog().replicate();
    pool_->refresh();
    for (const RecordId& id : waiting) {
      const auto state = pool_->state();
      const Catalog& catalog = state->catalog;
      if (std::ranges::count(catalog.unconfirmed(), id) == 0) continue;
      CatalogUpdate confirmation;
      confirmation.confirmed.insert(id);
      Walk walk{*store_, *progress_, [&](const Place& place) {
                  const ArenaId& arena = place.arena->id;
                  if (!state->is_committed(arena)) confirmation.committed.insert(arena);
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
      note(record_path(id), "nothing confirmed " + what, true);
    }
  }

  /// Records the configuration that the survey inferred. A lost record may also have been a recode,
  /// which shows in the newest arenas: new data must not fall back to a weaker code.
  void restate_config() {
    const auto state = pool_->state();
    const bool is_lost = state->catalog.is_config_lost();
    if (!is_lost && !any_unidentified()) return;
    Config config = state->config;
    Outlook outlook{*pool_, *state};
    const auto take_if_stronger = [&](const Config& other) {
      const Survival own = outlook.of_all(config);
      const Survival others = outlook.of_all(other);
      if (weakening(others, own) && !weakening(own, others)) config = other;
    };
    if (const auto typical = typical_arena(state->members);
        typical && typical->code != config.strong_code) {
      Config recoded = config;
      recoded.code = typical->code;
      recoded.code_origin = CodeOrigin::kUnsaid;
      recoded.strong_code.clear();
      take_if_stronger(recoded);
    }
    // Old arenas may have the default code of fewer devices.
    if (is_lost && has_default_code(config)) {
      Config usual = config;
      choose_code(usual, "");
      take_if_stronger(usual);
    }
    if (!is_lost && config.code == state->config.code) return;
    // A term of its own puts it after whatever is lost.
    const auto leader = std::ranges::min(state->members, {}, [](const Member& member) {
      return std::pair{!member.takes_shards(), member.read_cost()};
    });
    config.position = {{state->catalog.term().number + kTermsAhead, leader.id}, 1};
    publish(config.encode());
    note(kCatalogFolder,
         "the latest configuration was lost. The new one has " +
             std::to_string(config.devices.size()) + " devices and the code " + config.code +
             ". Set again any site, capacity or strong code that it lacks",
         true);
  }

  /// If the configuration that `restate_config` stood in for has turned up, as on a device that was
  /// away, takes from it what could not be inferred.
  void recover_config() {
    const auto state = pool_->state();
    const Catalog& catalog = state->catalog;
    std::optional<std::pair<LogPosition, RecordId>> latest;  // Of those that are no stand-in.
    for (const auto& [id, position] : catalog.config_positions()) {
      if (position.index != 1 || position.term.number < kTermsAhead)
        latest = std::max(latest, std::optional{std::pair{position, id}});
    }
    if (!latest || latest->first == state->config.position ||
        !catalog.write_offs().lost.contains(latest->second))
      return;
    const auto stored = catalog.get(latest->second);
    if (!stored) return;
    const bool is_signed = as_text(*stored).starts_with(Envelope::kMagic);
    const Config found =
        Config::decode(is_signed ? Block{Envelope::decode(*stored).record} : Block{*stored});
    Config config = state->config;
    config.strong_code = found.strong_code;
    config.chunk_bytes = found.chunk_bytes;
    config.inner_parity = found.inner_parity;
    for (DeviceRecord& device : config.devices) {
      if (const DeviceRecord* said = found.find(device.id)) device.properties = said->properties;
    }
    if (config.encode() == state->config.encode()) return;
    config.position.term.number = catalog.term().number + 1;
    publish(config.encode());
    note(record_path(latest->second), "this configuration was lost, and has turned up", true);
  }

  /// Only the first snapshot that uses an arena commits it. If that confirmation is lost, scrub and
  /// recode would pass over the arena as one that a killed backup left.
  void commit_used_arenas() {
    const auto state = pool_->state();
    const auto is_unclaimed = [&](const ArenaId& arena) {
      return !state->is_committed(arena) && !state->is_retired(arena);
    };
    if (std::ranges::none_of(state->arenas,
                             [&](const auto& item) { return is_unclaimed(item.first); }))
      return;
    CatalogUpdate update;
    Walk walk{*store_, *progress_, [&](const Place& place) {
                if (is_unclaimed(place.arena->id)) update.committed.insert(place.arena->id);
                return true;
              }};
    for (const Root* root : state->catalog.live_roots()) walk.visit_root(*root);
    if (!update.committed.empty()) publish(update.encode());
  }

  void write_off() {
    WriteOff record;
    record.lost = pool_->state()->catalog.damaged();
    if (!record.lost.empty()) publish(record.encode());
  }

  /// Until this is done, gc does not run.
  void salvage_data() {
    const auto state = pool_->state();
    const Catalog& catalog = state->catalog;
    WriteOff record;
    record.salvaged = catalog.unsalvaged();
    if (record.salvaged.empty()) return;
    const auto roots_lost = static_cast<std::size_t>(std::ranges::count_if(
        record.salvaged, [&](const RecordId& id) { return is_root_record(catalog, id); }));
    // A root record is known by its confirmation, unless that is lost too.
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
      note(record_path(id),
           had_roots ? "it held snapshots or puts, and is lost. Their data was salvaged"
                     : "it is lost, and was written off. If it forgot a snapshot, forget that "
                       "again; if it added a password, add that again",
           !had_roots);
    }
  }

  void publish_salvaged_roots(ChunkWriter& writer, const Catalog& catalog, const RecordId& id) {
    if (!catalog.holders().contains(id)) return;
    const DamagedCopies copies = catalog.remains(id);
    std::vector<Root> roots;
    for (const auto& kind : session_->kinds()) {
      std::ranges::move(kind->salvage_roots(*store_, copies, *progress_),
                        std::back_inserter(roots));
    }
    std::erase_if(roots,
                  [&](const Root& root) { return catalog.facts().tombstoned.contains(root.id); });
    if (roots.empty()) return;
    copy_missing(roots, *store_, writer, *progress_);
    std::vector<Buffer> bodies(roots.size());
    std::ranges::transform(roots, bodies.begin(), &Root::body);
    detail::publish(*pool_, writer, bodies, *progress_);
  }

  /// If a retirement was lost, the arenas that gc deleted would count as lost data.
  void retire_dead_arenas() {
    CatalogUpdate update;
    update.retired = Orphans{*session_, *progress_}.dead_arenas();
    if (!update.retired.empty()) publish(update.encode());
  }

  Session* session_;
  ChunkStore* store_;
  Pool* pool_;
  Progress* progress_;
  ScrubReport report_;
};

}  // namespace shardwell::detail
