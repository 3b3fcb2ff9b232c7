#pragma once

// What a garbage collector knows after its walk: how much of each arena is live, and which bases it
// can free by storing their deltas afresh.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/walk.hpp"

namespace shardwell::detail {

/// How much of an arena is live.
struct ArenaUse {
  ArenaId id;
  ChunkKind kind = ChunkKind::kData;
  double stored_bytes = 0;  ///< The compressed size of the arena, without parity.
  double live_bytes = 0;    ///< The sum of each live chunk's share of its compressed group.
  std::size_t chunks = 0;
  std::size_t dead_chunks = 0;
  std::uint64_t raw_bytes = 0;  ///< The size of the live chunks before compression.
  double base_bytes = 0;        ///< About what freeing the bases that only deltas need would gain.

  /// What repacking the arena would remove from the store.
  [[nodiscard]] double unused_bytes() const noexcept {
    return base_bytes + (dead_chunks == 0 ? 0 : stored_bytes - live_bytes);
  }
  [[nodiscard]] bool has_unused() const noexcept { return dead_chunks != 0 || base_bytes != 0; }
  [[nodiscard]] double used_share() const noexcept {
    return 1 - unused_bytes() / (stored_bytes + 1);
  }
};

/// The arenas that hold a live chunk.
using Usage = std::pmr::map<ArenaId, ArenaUse>;

/// Whether a collection may leave chunks that no root refers to, where that saves work or space.
enum class Garbage : bool { kMayStay, kMustGo };

/// Give every root to `walk()`, and then call `finish`.
class Liveness : Pinned {
 public:
  /// The caller keeps `store` and `progress` alive.
  Liveness(ChunkStore& store, Progress& progress, std::size_t threads,
           Garbage garbage = Garbage::kMayStay)
      : store_{&store},
        frees_bases_{garbage == Garbage::kMustGo || store.arenas().format().deltas},
        walk_{store, progress, [this](const ChunkLocation& place) { return count(place); },
              [this](const ChunkCopy& delta) { return note_bases(delta); }} {
    walk_.use_threads(threads);
    const ArenaStore::Listing listing = store.arenas().list();
    walked_.assign(listing.arenas.begin(), listing.arenas.end());
    if (listing.older) listing.older->for_each([&](const ArenaId& id) { walked_.push_back(id); });
    std::ranges::sort(walked_);
  }

  [[nodiscard]] Walk& walk() noexcept { return walk_; }

  const Usage& finish() {
    if (!frees_bases_) return usage_;
    for (const auto& [arena, dependents] : dependents_) {
      // A delta takes the place of each base that is freed, so the gain is only that delta's size.
      const double gain_bytes = dependents.first_bytes / std::max(dependents.firsts, 1.0);
      const auto summary = store_->index().summary(arena);
      for (std::size_t slot = 0; summary && slot < summary->chunks().size(); ++slot) {
        if (walk_.use_of(arena, slot) != Walk::Use::kBase) continue;
        usage_[arena].base_bytes += std::min(gain_bytes, share_bytes(*summary, slot));
      }
    }
    return usage_;
  }

  /// Whether the arena has anything of a chunk that no root refers to: a copy, even one that is a
  /// base, or a dead delta, which may name such a chunk as its base.
  [[nodiscard]] bool holds_garbage(const ArenaUse& use) const {
    if (!use.has_unused()) return false;
    const auto is_content = [&](const ChunkLocation& copy) {
      return walk_.use_of(copy.arena->id, copy.slot) == Walk::Use::kContent;
    };
    const auto summary = store_->index().summary(use.id);
    for (std::size_t slot = 0; summary && slot < summary->chunks().size(); ++slot) {
      if (walk_.use_of(use.id, slot) == Walk::Use::kContent) continue;
      if (summary->is_delta(slot) ||
          std::ranges::none_of(store_->index().find_all(summary->chunks()[slot].id), is_content))
        return true;
    }
    return !summary;
  }

  /// Says which arenas will be repacked. Returns those others in which more than the fraction
  /// `max_unused` will be dead afterwards, because their deltas will have been stored afresh.
  std::vector<ArenaUse> plan_repacks(const std::vector<ArenaUse>& repacks, double max_unused) {
    std::set<ArenaId> dependents;
    for (const ArenaUse& use : repacks) {
      repacked_.insert(use.id);
      if (use.base_bytes == 0) continue;
      for (auto link = links_.lower_bound({use.id, {}});
           link != links_.end() && link->first == use.id; ++link) {
        dependents.insert(link->second);
      }
    }
    std::vector<ArenaUse> hollowed;
    for (const ArenaId& arena : dependents) {
      if (repacked_.contains(arena)) continue;
      const ArenaUse& use = usage_[arena];
      const double replaced = replaced_bytes(arena);
      if (replaced > 0 && replaced + use.unused_bytes() >= max_unused * use.stored_bytes) {
        hollowed.push_back(use);
      }
    }
    for (const ArenaUse& use : hollowed) repacked_.insert(use.id);
    return hollowed;
  }

  /// Whether the plan is to drop this copy, although deltas need it now. Safe from many threads.
  [[nodiscard]] bool is_freed(const ChunkLocation& base) const {
    return frees_bases_ && repacked_.contains(base.arena->id) &&
           walk_.use_of(base.arena->id, base.slot) == Walk::Use::kBase;
  }

  /// Whether a new delta may depend on this copy without keeping garbage alive. Safe from many
  /// threads.
  [[nodiscard]] bool stays(const ChunkLocation& base) const {
    if (!usage_.contains(base.arena->id))
      return !std::ranges::binary_search(walked_, base.arena->id);
    return walk_.use_of(base.arena->id, base.slot) != Walk::Use::kNone && !is_freed(base);
  }

 private:
  /// About how much more room a delta takes in a summary than a whole chunk does, with its base.
  static constexpr double kEntryBytes = 2 * sizeof(ChunkId);

  /// The deltas whose bases are in one arena.
  struct Dependents {
    double firsts = 0;       ///< How often a delta was the first to need a base.
    double first_bytes = 0;  ///< The size of those deltas.
  };

  /// A chunk's share of its compressed group.
  static double share_bytes(const Summary& summary, std::size_t slot) {
    const Summary::Chunk& chunk = summary.chunks()[slot];
    const Summary::Group& group = summary.groups()[chunk.group];
    return static_cast<double>(chunk.form_bytes * group.stored_bytes) /
           static_cast<double>(std::max<std::size_t>(group.raw_bytes, 1));
  }

  bool count(const ChunkLocation& place) {
    const Summary& summary = *place.summary;
    const ArenaUse unused{place.arena->id,
                          summary.kind(),
                          static_cast<double>(summary.stored_bytes()),
                          0,
                          summary.chunks().size(),
                          summary.chunks().size()};
    if (last_use_ == nullptr || last_use_->id != unused.id)
      last_use_ = &usage_.try_emplace(unused.id, unused).first->second;
    ArenaUse& use = *last_use_;
    use.live_bytes += share_bytes(summary, place.slot);
    use.raw_bytes += place.chunk().size_bytes;
    --use.dead_chunks;
    return true;
  }

  bool note_bases(const ChunkCopy& delta) {
    for (const ChunkLocation& base : delta.bases) {
      Dependents& dependents = dependents_[base.arena->id];
      links_.insert({base.arena->id, delta.place.arena->id});
      if (walk_.use_of(base.arena->id, base.slot) != Walk::Use::kNone) continue;
      dependents.firsts += 1;
      dependents.first_bytes += share_bytes(*delta.place.summary, delta.place.slot) + kEntryBytes;
    }
    return true;
  }

  /// The space of the arena's live deltas that have a base which is freed.
  double replaced_bytes(const ArenaId& arena) {
    const auto loses_base = [&](const ChunkId& id) {
      return std::ranges::any_of(store_->index().find_all(id),
                                 [&](const ChunkLocation& base) { return is_freed(base); });
    };
    const auto summary = store_->index().summary(arena);
    double total = 0;
    for (std::size_t slot = 0; summary && slot < summary->chunks().size(); ++slot) {
      if (walk_.use_of(arena, slot) != Walk::Use::kNone &&
          std::ranges::any_of(summary->bases(slot), loses_base)) {
        total += share_bytes(*summary, slot);
      }
    }
    return total;
  }

  ChunkStore* store_;
  ArenaList walked_{&store_->scratch()};  // The arenas there were at the start.
  // If the store makes no more deltas, freeing a base would store each of its deltas whole.
  bool frees_bases_;
  Walk walk_;
  std::pmr::monotonic_buffer_resource memory_{&store_->scratch()};
  Usage usage_{&memory_};
  ArenaUse* last_use_ = nullptr;  // The next chunk is likely in the same arena.
  std::pmr::map<ArenaId, Dependents> dependents_{&memory_};
  // Pairs of the arena of a base and that of a delta which needs it.
  std::pmr::set<std::pair<ArenaId, ArenaId>> links_{&memory_};
  std::set<ArenaId> repacked_;
};

}  // namespace shardwell::detail
