#pragma once

// Replacing a volume's root, so that a gc that runs meanwhile keeps the chunks of the new one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/store/detail/publish.hpp"
#include "shardwell/store/detail/session.hpp"
#include "shardwell/volume/detail/history.hpp"
#include "shardwell/volume/detail/volume_root.hpp"

namespace shardwell::detail {

/// Whether a volume has so few chunks that walking them takes less time than listing the store.
inline bool is_quicker_to_walk(Session& session, History& history) {
  constexpr std::size_t kChunksPerArena = 8;
  struct TooMany : std::exception {};
  std::size_t left = kChunksPerArena * session.pool().state()->recorded_arenas();
  if (left == 0) return false;
  Walk walk{session.chunks(), no_progress(), [&](const ChunkLocation& /*place*/) {
              if (--left == 0) throw TooMany{};
              return true;
            }};
  return best_effort<TooMany>([&] { walk.visit_root({{}, history.contents().encode()}); });
}

/// Tells `writer` which arenas the new tree depends on. It shares most of its chunks with the old
/// tree, and finding their arenas would take a walk of it all. So this normally relies on every
/// arena, and `publish` walks only if one of them turns out to be retired or damaged.
///
/// It walks at once if the states do not list every arena, the old root is tombstoned, or a gc is
/// under way, which shows as an arena that `earlier`, a previous refresh, lists and that is
/// retired or gone in `state`.
inline void rely_on_tree(ChunkWriter& writer, History& history, const RootId& old_root,
                         const PoolState& earlier, const PoolState& state) {
  const Node contents = history.contents();
  if (contents.nodes.empty() && contents.data.empty()) return;
  const auto is_retired = [&](const auto& arena) {
    return state.is_retired(arena.first) || !state.arenas().contains(arena.first);
  };
  if (!earlier.lists_all || !state.lists_all || state.catalog.was_removed(old_root) ||
      std::ranges::any_of(earlier.arenas(), is_retired)) {
    return copy_missing({Root{{}, contents.encode()}}, history.store(), writer, no_progress());
  }
  for (const ArenaId& arena : state.expected_arenas()) writer.rely_on(arena);
}

/// Publishes the root `own`, and then tombstones the volume's roots that it outranks and the holds
/// that no later commit may refer to. `settings_version` is the version that last changed the
/// volume's settings.
///
/// A writer removes roots only in favour of one that it published itself. Another writer's root,
/// even a confirmed one, can be withdrawn until that writer's `publish` returns.
inline void supersede(Pool& pool, ChunkWriter& writer, VolumeRoot own,
                      std::uint64_t settings_version) {
  own.id = publish_root(pool, writer, own.encode());
  const auto state = pool.state();
  std::vector<RootId> superseded;
  for (const VolumeRoot& root : state->roots_of_kind<VolumeRoot>()) {
    if (root.name == own.name && outranks(own, root)) superseded.push_back(root.id);
  }
  for (const VolumeHold& hold : state->roots_of_kind<VolumeHold>()) {
    const std::pair reached{own.generation, hold.is_tree ? own.version : settings_version};
    if (hold.name == own.name && std::pair{hold.generation, hold.since} < reached)
      superseded.push_back(hold.id);
  }
  pool.catalog().replicate();  // A device may have come back.
  if (!superseded.empty()) pool.catalog().tombstone(superseded);
}

}  // namespace shardwell::detail
