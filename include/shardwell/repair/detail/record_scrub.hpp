#pragma once

// The part of a scrub that checks each device's labels and its copy of the catalog.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "shardwell/repair/detail/arena_check.hpp"

namespace shardwell::detail {

/// Appends to `cause` the reason why its repair failed, if there is one.
inline std::string with_refusal(const std::string& cause, const std::string& refusal) {
  return refusal.empty() ? cause : cause + "; it was not repaired: " + refusal;
}

/// Checks the devices of the pool's latest state, and adds what it finds to a report. The caller
/// keeps the arguments alive.
class RecordScrubber {
 public:
  RecordScrubber(Pool& pool, bool repair, Progress& progress, ScrubReport& report)
      : pool_{&pool},
        state_{pool.state()},
        repair_{repair},
        progress_{&progress},
        report_{&report} {}

  void run() {
    for (const Member& member : state_->members) check_device(member);
    for (const auto& [id, cause] : state_->catalog.faults().unreadable()) {
      report_->damage.push_back(
          {"", state_->catalog.path_of(id), state_->catalog.faults().explain(id), false});
      ++report_->records_lost;
    }
    check_tables();
    report_unsalvaged();
    if (repair_) failure_of([&] { pool_->catalog().replicate(); });
  }

 private:
  /// Adds damage to the report. In a repair, it first calls `fix` and reports the outcome too.
  template <class Fix>
  void note(const Member& member, const std::string& object, const char* cause, Fix fix) {
    const auto failure = repair_ ? failure_of(fix) : std::nullopt;
    report_->damage.push_back(
        {member.location, object, with_refusal(cause, failure.value_or("")), repair_ && !failure});
  }

  /// Reports the losses in the catalog that only a salvage can repair, which needs the key, and the
  /// data that an earlier salvage left in lost and found.
  void report_unsalvaged() {
    const Catalog& catalog = state_->catalog;
    if (catalog.is_config_lost())
      report_lack(kCatalogFolder, "it lacks the store's latest configuration");
    if (catalog.is_checkpoint_lost())
      report_lack(kCatalogFolder, "it lacks its checkpoint, which hides data");
    for (const RecordId& id : catalog.unconfirmed()) {
      if (catalog.was_confirmed(id))
        report_lack(catalog.path_of(id), "its confirmation is lost, which hides its data");
    }
    for (const auto& [id, record] : catalog.removed_roots())
      report_lack(record_path(id), "it is gone, which hides its data");
    for (const RecordId& id : catalog.unsalvaged())
      report_lack(record_path(id), "it is lost, and its data is yet to be salvaged");
    for (const RootId& id : catalog.lost_and_found()) {
      report_->damage.push_back({"", kCatalogFolder, describe_lost_and_found(id), false});
      ++report_->records_lost;
    }
  }

  /// Reports `object` as damaged on every device that is present.
  void report_lack(const std::string& object, const char* cause) {
    const bool is_locked = is_encrypted(state_->config.store) && !state_->catalog.keyring();
    for (const Member& member : state_->members) {
      if (!member.device) continue;
      report_->damage.push_back(
          {member.location, object,
           with_refusal(cause, repair_ && is_locked ? "that needs the password" : ""), false});
    }
  }

  void check_device(const Member& member) {
    if (!member.device) {
      return report_->damage.push_back(
          {member.location, "", "it is missing: " + member.absence, false});
    }
    if (member.label_damaged) {
      note(member, Label::kNames[0], "a copy is damaged or absent",
           [&] { write_device_label(*member.device, member.label(state_->config.store)); });
    }
    check_strays(member);
    const RecordListing& listing = state_->catalog.listing();
    for (const auto& [id, copies] : listing.records()) {
      progress_->advance();
      const auto due = listing.files_due_on(member.device, id, state_->members.size());
      for (const RecordFile& file : due) check_record(member, file);
      // A record is written again if its page was closed meanwhile.
      for (const RecordFile& file : listing.files_on(member.device, id)) {
        if (file.page != due.front().page) check_record(member, file);
      }
    }
  }

  void check_tables() {
    for (const Checkpoint::Table& table : state_->catalog.log().tables()) {
      progress_->advance();
      for (const Member& member : state_->members) {
        for (const std::string& path : table_paths(table, state_->members.size())) {
          if (member.device && !get_record(*member.device, path, table.id))
            note_bad_table(member, path, table);
        }
      }
    }
  }

  void note_bad_table(const Member& member, const std::string& path,
                      const Checkpoint::Table& table) {
    // gc deletes a checkpoint before its tables, and a device that was away has neither.
    const auto has_checkpoint = [&](const auto& item) {
      return item.second.epoch == table.epoch && !is_gone(*member.device, record_path(item.first));
    };
    if (std::ranges::none_of(state_->catalog.log().checkpoints(), has_checkpoint)) return;
    const char* const cause = is_gone(*member.device, path) ? "it is absent" : "it is damaged";
    note(member, path, cause, [&] {
      const auto intact = state_->read_table(table);
      if (!intact) throw Error{"no copy is good. That costs no data, and gc writes a new table"};
      member.device->put(path, *intact);
    });
  }

  /// A salvage has set them aside by now, if it could.
  void check_strays(const Member& member) {
    for (const auto& [id, stray] : state_->catalog.faults().strays()) {
      if (stray.kind == Stray::Kind::kFolder) continue;
      for (const RecordFile& file : state_->catalog.listing().files_on(member.device, id)) {
        const char* const needs = repair_ ? "that needs every device, and any password" : "";
        report_->damage.push_back(
            {member.location, file.path(), with_refusal(stray.cause, needs), false});
      }
    }
  }

  void check_record(const Member& member, const RecordFile& file) {
    const RecordId& id = file.id;
    const std::string path = file.path();
    const Catalog& catalog = state_->catalog;
    if (catalog.faults().unreadable().contains(id) || catalog.is_written_off(id) ||
        catalog.faults().strays().contains(id))
      return;
    // An obsolete record only waits for gc, but must stay readable until then.
    if (catalog.is_obsolete(id) && !catalog.faults().is_reassembled(id)) return;
    // A killed command may leave a record on some devices only, but never a confirmed root.
    const bool listed = catalog.listing().lists(member.device, file);
    if (!listed && !catalog.updates().confirmed.contains(id)) return;
    if (get_record(*member.device, path, id)) return;
    // A checkpoint may just have taken its place.
    if (catalog.log().epoch_of(id) && is_gone(*member.device, path)) return;
    const auto intact = catalog.get(id);
    if (!intact) return;  // gc has just removed it.
    note(member, path, listed ? "it is damaged" : "it is absent",
         [&] { member.device->put(path, *intact); });
  }

  Pool* pool_;
  std::shared_ptr<const PoolState> state_;
  bool repair_;
  Progress* progress_;
  ScrubReport* report_;
};

}  // namespace shardwell::detail
