#pragma once

// The gc that follows a `rewrite`. An ordinary one leaves dead chunks in arenas that are nearly
// full, and keeps the bases of deltas. A purge leaves neither. It does not stop at the chunks that
// were removed, because earlier versions of a secret may lie among the other garbage.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/store/detail/collector.hpp"
#include "shardwell/store/detail/purge_note.hpp"

namespace shardwell::detail {

/// One gc that was told to purge, or of a store that has PurgeNotes. They are tombstoned last, so
/// the next gc finishes one that was interrupted. The caller keeps `session` and `progress` alive,
/// and holds a FullListing.
class Purge {
 public:
  Purge(Session& session, const GcOptions& options, Progress& progress,
        std::vector<PurgeNote> notes)
      : session_{&session}, options_{options}, progress_{&progress}, notes_{std::move(notes)} {
    for (const PurgeNote& note : notes_) {
      removed_.insert(note.chunks.begin(), note.chunks.end());
      time_ = std::max(time_, note.time);
    }
    if (options.purge) time_ = now();
  }

  /// Returns `report` with the results added.
  GcReport run(GcReport report) {
    const bool is_asked_for = options_.purge || std::ranges::any_of(notes_, &PurgeNote::is_due);
    // What a volume has in its journal is in no chunk yet, so it would not be found.
    if (is_asked_for && !options_.dry_run) pack_journals(*session_);
    std::vector<std::string>& holders = is_asked_for ? report.remains : report.reminders;
    holders = name_holders();
    report.purged = is_asked_for || held_ != removed_ || is_watch_over();
    if (!report.purged) return Collector{*session_, options_, *progress_}.run(report);

    const bool is_clean = collect_all_garbage(report);
    if (!options_.dry_run) holders = name_holders();  // A backup may have finished meanwhile.
    const std::vector<std::string> obstacles = name_obstacles(report, is_clean);
    std::ranges::copy(obstacles, std::back_inserter(report.remains));
    std::ranges::move(name_versioned_devices(), std::back_inserter(report.remains));
    if (options_.dry_run) return report;
    for (const auto& kind : session_->kinds()) kind->purge_cache(*session_);
    if (obstacles.empty() && !notes_.empty()) replace_notes();
    return report;
  }

 private:
  static constexpr int kPasses = 8;
  static constexpr std::size_t kMostNamed = 10;

  /// Harmless copies come and go for ever, and each that goes would cost a purge.
  [[nodiscard]] bool is_watch_over() const {
    constexpr std::int64_t kWatchedSeconds = 30 * quantity::kDaySeconds;
    return now().seconds - kWatchedSeconds > time_.seconds;
  }

  /// Collects until there is no garbage left, and returns whether it came to that.
  bool collect_all_garbage(GcReport& report) {
    session_->chunks().index().open_sketches();  // So that those of the garbage are dropped too.
    for (int pass = 0; pass < kPasses; ++pass) {
      Collector collector{*session_, options_, *progress_, nullptr, Garbage::kMustGo};
      report = collector.run(report);
      if (options_.dry_run) return true;
      pool_->refresh();
      if (!collector.found_garbage()) return true;
      if (report.arenas_without_room != 0) return false;
    }
    return false;
  }

  /// Returns a sentence for each root that needs a removed chunk, and adds those to `held_`.
  std::vector<std::string> name_holders() {
    if (removed_.empty()) return {};
    const auto state = complete_state(*pool_, "gc");
    // To this walk a removed chunk counts as lost, so it finds the roots and files that have one.
    const auto is_unaffected = [&](const ChunkLocation& place) {
      if (!removed_.contains(place.chunk().id)) return true;
      held_.insert(place.chunk().id);
      return false;
    };
    Walk walk{session_->chunks(), *progress_, is_unaffected, Walk::no_bases};
    walk.use_threads(session_->reading_threads());
    std::vector<std::string> sentences;
    std::size_t holders = 0;
    for (const auto& [id, record] : state->catalog.root_records()) {
      for (const Root* root : state->catalog.roots_of(id)) {
        if (walk.visit_root(*root) || held_.empty() || ++holders > kMostNamed) continue;
        sentences.push_back(
            describe_holder(*root, walk) +
            (state->catalog.updates().confirmed.contains(id)
                 ? ""
                 : ". Its backup is running, or was killed: scrub --repair then lists it"));
      }
    }
    if (holders > kMostNamed)
      sentences.push_back(std::to_string(holders - kMostNamed) + " more roots hold some of it");
    return sentences;
  }

  std::string describe_holder(const Root& root, Walk& walk) {
    std::string text =
        session_->kinds().describe(root) + " still holds some of what rewrite removed";
    const RootKind* kind = session_->kinds().find(root);
    if (kind == nullptr) return text;
    const std::vector<Loss> files = kind->find_losses(session_->chunks(), root, walk);
    if (!files.empty()) text += ", in " + std::ranges::min(files, {}, &Loss::path).path;
    if (files.size() > 1) text += " and " + std::to_string(files.size() - 1) + " more";
    return text;
  }

  /// Returns a sentence for each reason why the next gc must be a purge too.
  [[nodiscard]] std::vector<std::string> name_obstacles(const GcReport& report,
                                                        bool is_clean) const {
    std::vector<std::string> sentences;
    const auto state = pool_->state();
    // Without a limit, a store that is never idle would be purged by every gc.
    const auto is_of_that_time = [&](const ShardListing::Row& row) {
      return state->is_unclaimed(row.first) &&
             birth_seconds(row.first) - quantity::kDaySeconds < time_.seconds;
    };
    if (report.arenas_spared != 0 && std::ranges::any_of(state->arenas(), is_of_that_time)) {
      sentences.emplace_back(
          "a backup that may be running could hold what was removed. Run gc again when it has "
          "ended or, if none is running, with --grace 0");
    }
    if (report.arenas_without_room != 0) {
      sentences.emplace_back("what was removed may stay in arenas that there is no room to repack");
    } else if (!is_clean) {
      sentences.emplace_back(
          "other commands kept leaving garbage, which may hold what was removed. Run gc again");
    }
    return sentences;
  }

  [[nodiscard]] std::vector<std::string> name_versioned_devices() const {
    std::vector<std::string> sentences;
    const auto state = complete_state(*pool_, "gc");
    for (std::size_t index = 0; index < state->members.size(); ++index) {
      if (!state->members[index].device->keeps_removed()) continue;
      sentences.push_back(describe(state->members, index) +
                          " is a bucket with versioning. It keeps what was removed until its "
                          "noncurrent versions expire");
    }
    return sentences;
  }

  /// Leaves only a note of the chunks that other roots hold. The old notes are deleted at once,
  /// since a chunk's name lets a guess at its content be tested.
  void replace_notes() {
    if (!held_.empty() && !is_watch_over())
      publish_notes(*pool_, session_->chunks(), {PurgeNote{{}, time_, false, held_}.encode()});
    pool_->catalog().tombstone(transformed(notes_, &PurgeNote::id));
    pool_->refresh();
    remove_spent_records(*pool_, "gc");
    pool_->refresh();  // It drops the cached copies of the deleted records.
  }

  Session* session_;
  Pool* pool_ = &session_->pool();
  GcOptions options_;
  Progress* progress_;
  std::vector<PurgeNote> notes_;
  Time time_{INT64_MIN, 0};  // Of the latest note.
  std::set<ChunkId> removed_;
  std::set<ChunkId> held_;  // Those that some root has needed since this gc began.
};

}  // namespace shardwell::detail
