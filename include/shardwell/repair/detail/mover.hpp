#pragma once

// Carrying out a plan that says where the shards of some arenas should be.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/os/detail/workers.hpp"
#include "shardwell/repair/detail/rebuild.hpp"
#include "shardwell/repair/moves.hpp"

namespace shardwell::detail {

/// An arena's code and shard size, as its labels give them.
struct ArenaShape {
  Code code;
  std::uint64_t shard_bytes = 0;
};

/// The shards of one arena that are to be written. `targets` maps each position to its new device.
struct Move {
  ArenaId arena;
  std::uint64_t shard_bytes = 0;
  std::map<std::size_t, std::size_t> targets{};

  /// Where the shards are afterwards, if they were at `where`.
  [[nodiscard]] Placement applied_to(Placement where) const {
    for (const auto& [position, index] : targets) {
      where.resize(std::max(where.size(), position + 1), kNowhere);
      where[position] = index;
    }
    return where;
  }
};

/// Writes shards to new devices, and never removes any. It keeps no record of its progress:
/// planning again after a crash finds only what is left to do. The caller keeps `pool` and
/// `progress` alive. Not thread-safe.
class Mover {
 public:
  Mover(Pool& pool, const MoveOptions& options, std::size_t threads, Progress& progress)
      : pool_{&pool},
        options_{options},
        progress_{&progress},
        workers_{options.one_device_at_a_time ? 1 : threads} {}

  [[nodiscard]] Pool& pool() const noexcept { return *pool_; }
  [[nodiscard]] const MoveOptions& options() const noexcept { return options_; }
  [[nodiscard]] Progress& progress() const noexcept { return *progress_; }
  [[nodiscard]] MoveReport& report() noexcept { return report_; }

  /// Returns the arena's shape, which is cached, or null if none of its labels can be read.
  const ArenaShape* shape(const ArenaId& arena) {
    progress_->advance();
    if (const auto found = shapes_.find(arena); found != shapes_.end()) return &found->second;
    const ArenaShape* shape = nullptr;
    failure_of([&] {
      const auto shards = pool_->shards().open_afresh(arena);
      ArenaShape found{pool_->codes().get(shards->object().code), shards->shard_bytes()};
      shape = &shapes_.emplace(arena, std::move(found)).first->second;
    });
    return shape;
  }

  /// Adds `moves` to the work that the progress expects. A dry run also counts them in the report.
  void expect(std::span<const Move> moves) {
    for (const Move& move : moves) {
      const std::uint64_t size_bytes = move.targets.size() * move.shard_bytes;
      progress_->expect(size_bytes);
      if (!options_.dry_run) continue;
      report_.shards += move.targets.size();
      report_.written_bytes += size_bytes;
    }
  }

  /// Makes the moves, and returns the arenas that could not be rebuilt. Throws if a device cannot
  /// be written to.
  std::set<ArenaId> write(std::span<const Move> moves, const PoolState& state) {
    if (state.move_marks.empty() && std::ranges::any_of(moves, is_fanned_out, &Move::arena))
      pool_->shards().mark_moves();
    std::set<ArenaId> failed;
    using Outcome = std::pair<const Move*, std::optional<Rebuilt>>;
    const auto take = [&](const Outcome& outcome) {
      const auto& [move, rebuilt] = outcome;
      if (rebuilt) {
        count(*move, *rebuilt);
      } else {
        failed.insert(move->arena);
      }
      progress_->advance(move->targets.size() * move->shard_bytes);
    };
    Stage<Outcome> writing{workers_, 2 * workers_.count(), take};
    for (const Move& move : moves) {
      writing.submit([this, &move, &state] { return Outcome{&move, try_rebuild(move, state)}; });
    }
    writing.drain();
    return failed;
  }

  /// Copies verbatim a shard that cannot be rebuilt, since its good blocks may yet be useful.
  /// Returns false if it cannot be read.
  bool copy_verbatim(const std::string& name, const Device& from, Device& to) {
    const auto bytes = try_value([&] { return get_whole(from, name); });
    if (!bytes) return false;
    to.put(name, *bytes);
    ++report_.shards;
    report_.read_bytes += bytes->size();
    report_.written_bytes += bytes->size();
    return true;
  }

 private:
  [[nodiscard]] std::optional<Rebuilt> try_rebuild(const Move& move, const PoolState& state) const {
    RebuildTargets targets;
    for (const auto& [position, index] : move.targets)
      targets[position] = state.members[index].device;
    return try_value<Unrecoverable>(
        [&] { return rebuild_shards(*pool_, move.arena, targets, options_.one_device_at_a_time); });
  }

  /// Adds a finished move to the report, and clears the logged faults of the shards that it wrote.
  void count(const Move& move, const Rebuilt& rebuilt) {
    report_.shards += move.targets.size();
    report_.read_bytes += rebuilt.read_bytes;
    report_.written_bytes += rebuilt.written_bytes;
    HealthLog::Faults faults = pool_->health().faults(move.arena);
    const auto is_new = [&](const auto& fault) { return move.targets.contains(fault.first); };
    if (std::erase_if(faults, is_new) != 0) pool_->health().replace(move.arena, std::move(faults));
  }

  Pool* pool_;
  MoveOptions options_;
  Progress* progress_;
  MoveReport report_;
  std::map<ArenaId, ArenaShape> shapes_;
  Workers workers_;
};

/// Like `place`, but subtracts the space that it uses from `rooms`. If the limit per site leaves
/// shards unplaced, it ignores sites for them, since a badly placed shard is better than none.
inline Placement place_within(const ArenaId& arena, const ArenaShape& shape, Placement where,
                              const std::vector<Member>& members, std::vector<double>& rooms) {
  const auto add = [&](const std::vector<Member>& among) {
    const Placement more = place(arena, shape.code, where, among, rooms, shape.shard_bytes);
    for (std::size_t position = 0; position < more.size(); ++position) {
      if (more[position] == where[position]) continue;
      rooms[more[position]] -= static_cast<double>(shape.shard_bytes);
    }
    where = more;
  };
  add(members);
  if (count_placed(where) < limits_of(shape.code, members).shards) {
    std::vector<Member> siteless = members;
    for (Member& member : siteless) member.properties.site.clear();
    add(siteless);
  }
  return where;
}

}  // namespace shardwell::detail
