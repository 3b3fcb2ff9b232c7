#pragma once

// One root of a volume taking the place of those before it.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal.hpp"
#include "shardwell/store/detail/publish.hpp"
#include "shardwell/volume/detail/volume_root.hpp"

namespace shardwell::detail {

/// Each generation of a volume has a journal of its own.
inline JournalId journal_id(const ChunkPolicy& policy, const std::string& name,
                            std::uint64_t generation) {
  const std::string text = "volume" + (generation == 0 ? "" : std::to_string(generation)) + " ";
  return digest_as<JournalId>(policy.name(as_block(text + name)).bytes);
}

inline RootId publish_root(Pool& pool, ChunkWriter& writer, Buffer body) {
  std::vector<Buffer> bodies;
  bodies.push_back(std::move(body));
  return publish(pool, writer, bodies, unwatched()).front();
}

/// Publishes a root, and removes the roots that it outranks and the holds that no later commit can
/// use. Another packer's root is no ground for that: until its `publish` returns, it can be
/// withdrawn, even if it is confirmed. The volume's settings last changed at `settings_version`.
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
