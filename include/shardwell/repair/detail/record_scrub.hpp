#pragma once

// The part of a scrub that checks each device's labels and its copy of the catalog.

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
    for (const auto& [id, cause] : state_->catalog.unreadable()) {
      report_->damage.push_back({"", record_path(id), state_->catalog.explain(id), false});
      ++report_->records_lost;
    }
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
        report_lack(record_path(id), "its confirmation is lost, which hides its data");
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
    for (const auto& [id, copies] : state_->catalog.listed_copies()) {
      progress_->advance();
      for (const std::string& path : record_paths(id, state_->members.size())) {
        check_record(member, path, id);
      }
    }
  }

  /// A salvage has set them aside by now, if it could.
  void check_strays(const Member& member) {
    for (const auto& [id, stray] : state_->catalog.strays()) {
      for (const std::string& path : record_paths(id, 1)) {
        if (!state_->catalog.lists(id, member.device, path)) continue;
        const char* const needs = repair_ ? "that needs every device, and any password" : "";
        report_->damage.push_back({member.location, path, with_refusal(stray.cause, needs), false});
      }
    }
  }

  void check_record(const Member& member, const std::string& path, const RecordId& id) {
    const Catalog& catalog = state_->catalog;
    if (catalog.unreadable().contains(id) || catalog.is_written_off(id) ||
        catalog.strays().contains(id))
      return;
    // An obsolete record only waits for gc, but must stay readable until then.
    if (catalog.is_obsolete(id) && !catalog.is_reassembled(id)) return;
    // A killed command may leave a record on some devices only, but never a confirmed root.
    const bool listed = catalog.lists(id, member.device, path);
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
