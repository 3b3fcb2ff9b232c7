#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Finds the chunks that no root reaches, whether confirmed or not, in the pool's current state.
/// The constructor walks every root. The caller keeps `session` and `progress` alive.
class Orphans {
 public:
  Orphans(Session& session, Progress& progress)
      : store_{&session.chunks()}, progress_{&progress}, state_{session.pool().state()} {
    Walk walk{*store_, progress, [&](const ChunkLocation& place) {
                std::vector<bool>& marks = kept_[place.arena->id];
                marks.resize(place.summary->chunks().size());
                marks[place.slot] = true;
                return true;
              }};
    for (const auto& [id, record] : state_->catalog.root_records()) {
      for (const Root* root : state_->catalog.roots_of(id)) {
        if (!walk.visit_root(*root)) are_roots_whole_ = false;
      }
    }
  }

  /// Returns the committed arenas in which no root has a chunk. The result is empty if some root
  /// could not be walked completely, since any arena might then be in use.
  [[nodiscard]] std::set<ArenaId> dead_arenas() const {
    std::set<ArenaId> dead;
    for (const ArenaId& arena : state_->expected_arenas()) {
      if (are_roots_whole_ && !kept_.contains(arena)) dead.insert(arena);
    }
    return dead;
  }

  /// Calls `visit(chunk)` for each orphan of one kind.
  template <class Visit>
  void for_each(ChunkKind kind, Visit visit) {
    const auto is_kept_there = [&](const ChunkLocation& place) {
      return is_kept(place.arena->id, place.slot);
    };
    for (const auto& [arena, where] : state_->arenas()) {
      progress_->advance();
      const auto summary = store_->index().summary(arena);
      if (!summary || summary->kind() != kind) continue;
      for (std::size_t slot = 0; slot < summary->chunks().size(); ++slot) {
        const Summary::Chunk& chunk = summary->chunks()[slot];
        if (is_kept(arena, slot)) continue;
        // gc leaves dead deltas behind when it frees their bases.
        if (summary->is_delta(slot) && !store_->index().find_complete(chunk.id, any_arena))
          continue;
        if (std::ranges::none_of(store_->index().find_all(chunk.id), is_kept_there)) visit(chunk);
      }
    }
  }

 private:
  [[nodiscard]] bool is_kept(const ArenaId& arena, std::size_t slot) const {
    const auto marks = kept_.find(arena);
    return marks != kept_.end() && marks->second[slot];
  }

  ChunkStore* store_;
  Progress* progress_;
  std::shared_ptr<const PoolState> state_;
  std::map<ArenaId, std::vector<bool>> kept_;
  bool are_roots_whole_ = true;
};

}  // namespace shardwell::detail
