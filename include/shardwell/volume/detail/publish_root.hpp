#pragma once

// Publishing a volume's roots, and removing the roots and holds that a new one makes obsolete.

#include <cstdint>
#include <utility>
#include <vector>

#include "shardwell/store/detail/publish.hpp"
#include "shardwell/volume/detail/volume_root.hpp"

namespace shardwell::detail {

/// Calls `publish` for a single root.
inline RootId publish_root(Pool& pool, ChunkWriter& writer, Buffer body) {
  std::vector<Buffer> bodies;
  bodies.push_back(std::move(body));
  return publish(pool, writer, bodies, unwatched()).front();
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
