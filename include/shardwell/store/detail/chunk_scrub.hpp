#pragma once

// The part of a scrub that needs to read chunks. It checks each chunk against its name, and then
// that every root reaches only good chunks. PoolScrubber checks the shards beneath.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/delta_check.hpp"
#include "shardwell/repair/detail/pool_scrub.hpp"
#include "shardwell/store/detail/known_loss.hpp"

namespace shardwell::detail {

/// One scrub of an unlocked store: every label, record, shard and chunk, and then every root. The
/// caller keeps `session` and `progress` alive.
class Scrubber {
 public:
  Scrubber(Session& session, const ScrubOptions& options, Progress& progress)
      : store_{&session.chunks()},
        pool_{&session.pool()},
        kinds_{&session.kinds()},
        state_{refresh_uncached(*pool_)},
        reads_everything_{options.depth == ScrubDepth::kEverything},
        progress_{&progress},
        inspectors_{session.threads()},
        shards_{*pool_, options, session.threads(), progress,
                [this](const ArenaId& arena, Block bytes) { return inspect(arena, bytes); }} {}

  /// Runs the scrub. One that does not read everything walks the roots only if there is a sign of
  /// lost data.
  ScrubReport run() {
    shards_.check_devices();
    const ArenaList arenas = needed_arenas(*store_, *state_, *progress_);
    shards_.check_arenas(arenas);
    const bool are_deltas_good = check_deltas();
    const bool checks_trees = reads_everything_ || !are_deltas_good ||
                              pool_->health().has(HealthLog::Flag::kTrees) ||
                              shards_.has_found_loss();
    const BrokenRoots broken = checks_trees ? check_roots() : BrokenRoots{};
    ScrubReport report = shards_.finish();
    if (!checks_trees) return report;
    const auto latest = pool_->state();
    // For each lost path, and whether it is a folder, the roots that have lost it.
    std::map<std::pair<std::string, bool>, std::vector<std::string>> losses;
    for (const auto& [root, lost] : broken) {
      // A root that was forgotten during the scrub does not count as lost.
      if (latest->catalog.was_removed(root->id)) continue;
      report.broken.push_back(root->id.hex());
      report.broken_names.push_back(kinds_->describe(*root));
      if (const RootKind* kind = kind_of(*root)) kind->count_broken(*root, report);
      for (const Loss& loss : lost) losses[{loss.path, loss.is_folder}].push_back(root->id.hex());
    }
    for (auto& [place, roots] : losses)
      report.losses.push_back({place.first, place.second, std::move(roots)});
    pool_->health().set(HealthLog::Flag::kTrees, !report.broken.empty());
    report.trees_checked = true;
    return report;
  }

 private:
  /// The slots of an arena whose chunks are bad. Not set if the arena's summary is unreadable.
  using BadSlots = std::optional<std::set<std::size_t>>;
  /// The roots of `state_` that have lost chunks, each with the files and folders that it has lost.
  using BrokenRoots = std::vector<std::pair<const Root*, std::vector<Loss>>>;

  /// Null if the root is malformed, or of a kind that only a later release knows.
  [[nodiscard]] const RootKind* kind_of(const Root& root) const {
    return try_value([&] { return kinds_->find(root); }).value_or(nullptr);
  }

  /// Checks the chunks in an arena's decoded `bytes`, remembers the bad ones, and returns whether
  /// all are good. PoolScrubber may call it from several threads.
  bool inspect(const ArenaId& arena, Block bytes) {
    BadSlots bad = check_chunks({store_->arenas(), arena, bytes});
    const bool is_intact = bad && bad->empty();
    const std::lock_guard lock{mutex_};
    inspected_[arena] = std::move(bad);
    return is_intact;
  }

  [[nodiscard]] BadSlots check_chunks(const ArenaReader& arena) {
    const auto summary = try_value([&] { return read_summary(arena, store_->policy()); });
    if (!summary) return std::nullopt;
    if (summary->has_deltas()) {
      const std::lock_guard lock{mutex_};
      with_deltas_.insert(arena.id());
    }
    std::set<std::size_t> bad;
    Stage<std::set<std::size_t>> checking{inspectors_, 2 * inspectors_.count(),
                                          [&](std::set<std::size_t> slots) { bad.merge(slots); }};
    for (const Summary::Group& group : summary->groups()) {
      progress_->advance();
      checking.submit([&] { return check_group(arena, group, summary->chunks()); });
    }
    checking.drain();
    return bad;
  }

  /// Returns the slots of `group` whose chunks cannot be read or do not match their names. Deltas
  /// are checked here only by their group's checksum.
  [[nodiscard]] std::set<std::size_t> check_group(const ArenaReader& arena,
                                                  const Summary::Group& group,
                                                  const std::vector<Summary::Chunk>& chunks) const {
    const ChunkPolicy& policy = store_->policy();
    const auto bytes = try_value([&] { return read_group(arena, group, policy); });
    const auto listed = std::span{chunks}.subspan(group.first_slot, group.slots);
    std::vector<ChunkId> names;
    if (bytes && !group.checksum) {
      names = policy.names_of(transformed(listed, [&](const Summary::Chunk& chunk) {
        return bytes->chunks.subspan(chunk.offset, chunk.size_bytes);
      }));
    }
    std::set<std::size_t> bad;
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (!bytes || (!group.checksum && names[i] != listed[i].id)) bad.insert(group.first_slot + i);
    }
    return bad;
  }

  /// Decodes the deltas of the arenas that were read, and adds those that fail to the bad slots.
  /// Returns whether none did. One whose base is gone is skipped: it is dead, or the walk finds it.
  bool check_deltas() {
    store_->forget_reads();
    DeltaCheck check{*store_, inspectors_, *progress_};
    for (const ArenaId& arena : with_deltas_) check.add(arena);
    const std::vector<ChunkLocation> failed = check.finish();
    for (const ChunkLocation& place : failed) {
      if (BadSlots& bad = inspected_[place.arena->id]) bad->insert(place.slot);
    }
    return failed.empty();
  }

  /// Whether the copy of a chunk at `place` is good. If this scrub has not read its arena, the copy
  /// is presumed good as long as the arena is committed, not retired, and not known to be at risk.
  bool is_good(const ChunkLocation& place) {
    const ArenaId& arena = place.arena->id;
    if (const auto found = inspected_.find(arena); found != inspected_.end()) {
      const BadSlots& bad = found->second;
      return bad && !bad->contains(place.slot);
    }
    const auto [verdict, is_new] = presumed_good_.try_emplace(arena);
    if (is_new) {
      if (place.summary->kind() == ChunkKind::kNode)
        pool_->shards().uncache(arena);  // The walk must read nodes from the devices.
      verdict->second =
          state_->is_expected(arena) && !pool_->placements().may_be_lost(arena, place.arena->code);
    }
    return verdict->second;
  }

  /// Walks every live root, and returns those that have lost chunks.
  BrokenRoots check_roots() {
    store_->forget_reads();
    // If this copy is bad, or is in an arena that a killed gc left, any readable copy will do.
    Walk walk{*store_, *progress_, [&](const ChunkLocation& place) {
                return is_good(place) || walk.can_read(place.chunk().id);
              }};
    BrokenRoots broken;
    for (const Root* root : state_->catalog.live_roots()) {
      if (walk.visit_root(*root)) continue;
      const RootKind* kind = kind_of(*root);
      broken.emplace_back(
          root, kind != nullptr ? kind->find_losses(*store_, *root, walk) : std::vector<Loss>{});
    }
    return broken;
  }

  ChunkStore* store_;
  Pool* pool_;
  const RootKinds* kinds_;
  std::shared_ptr<const PoolState> state_;
  bool reads_everything_;
  Progress* progress_;
  // Checks the groups of an arena in parallel, since one arena may hold 100 MB of chunks.
  Workers inspectors_;
  std::mutex mutex_;
  std::pmr::monotonic_buffer_resource memory_{&store_->scratch()};
  std::pmr::map<ArenaId, BadSlots> inspected_{&memory_};
  std::pmr::set<ArenaId> with_deltas_{&memory_};  // Those of `inspected_` that hold deltas.
  std::pmr::map<ArenaId, bool> presumed_good_{&memory_};
  PoolScrubber shards_;
};

}  // namespace shardwell::detail
