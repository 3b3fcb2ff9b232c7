#pragma once

// What status, copy, gc and repair do with the roots of volumes.

#include <string>

#include "shardwell/volume/detail/copy.hpp"
#include "shardwell/volume/detail/expiry.hpp"

namespace shardwell::detail {

/// Volumes as a kind of root. A volume consists of several roots and a journal, so its roots cannot
/// be copied one by one.
class VolumeKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override {
    return body.is(VolumeRoot::kKind) || body.is(VolumeHold::kKind) || body.is(kClockReadingsNode);
  }

  [[nodiscard]] std::string describe(const Root& root) const override {
    const auto volume = VolumeRoot::of(root);
    return volume ? "volume " + volume->name : describe_by_id(root);
  }

  void add_to_status(Session& /*session*/, const CatalogState& state,
                     Status& status) const override {
    status.volumes = volume_names(state).size();
  }

  [[nodiscard]] bool is_self_contained() const override { return false; }

  void finish_copy(CopyJob& job) const override {
    for (const std::string& name : volume_names(*job.source)) {
      if (!job.everything) {
        job.report.volumes_left_out.push_back(name);
        continue;
      }
      try {
        copy_volume(job, name);
      } catch (const VolumeDiverged& error) {
        job.diverged.emplace_back(error.what());
      } catch (const Unrecoverable& error) {
        job.damaged.push_back("volume " + name + ": " + error.what());
      }
    }
  }

  void expire(Session& session, GcReport& report) const override {
    if (best_volume_roots(*session.catalog().state()).empty()) return;
    report.versions_dropped += expire_volumes(session, std::nullopt);
    session.chunks().begin();  // Refresh, so that gc sees which roots are now tombstoned.
  }

  [[nodiscard]] bool has_journals(const CatalogState& state) const override {
    return !volume_names(state).empty();
  }

  /// Failures are ignored. A journal that is damaged, or that cannot be packed for lack of devices
  /// or space, is tried again by the next gc.
  void pack_journals(Session& session) const override {
    for (const std::string& name : volume_names(*session.catalog().state())) {
      failure_of([&] { Replica{session, name}.pack(); });
    }
  }

  /// A root left by an unfinished pack or deletion must not displace the root that is in use.
  [[nodiscard]] bool may_confirm(const CatalogState& state, const Root& root,
                                 Unconfirmed known) const override {
    const auto volume = VolumeRoot::of(root);
    if (!known.is_whole || !volume) return true;
    const auto best = best_volume_roots(state);
    const auto in_use = best.find(volume->name);
    return in_use == best.end() || !outranks(*volume, in_use->second);
  }
};

}  // namespace shardwell::detail
