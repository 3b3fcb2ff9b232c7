#pragma once

// Copying the chunks under some roots of one store to a writer of another store.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/dedup/detail/rename.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// For each root, its body with the chunk names of the destination, or nothing if one of its chunks
/// is lost.
using CopiedBodies = std::vector<std::optional<Buffer>>;

/// `copy_chunks` for two stores that give a chunk the same name, so that no node changes.
inline CopiedBodies copy_chunks_verbatim(ChunkStore& from, const std::vector<Root>& roots,
                                         ChunkWriter& writer, Progress& progress) {
  CopiedBodies bodies(roots.size());
  const auto walk_all = [&](const Walk::Visit& visit) {
    Walk walk{from, progress, visit};
    for (std::size_t i = 0; i < roots.size(); ++i)
      bodies[i] = walk.visit_root(roots[i]) ? std::optional{roots[i].body} : std::nullopt;
  };
  bool any_lost = false;
  Transfer transfer{from, writer, progress};
  transfer.tolerate_losses(any_lost);
  walk_all([&](const ChunkLocation& place) {
    if (!writer.holds(place.chunk().id)) transfer.add(place);
    return true;
  });
  transfer.finish();
  // Chunks are read in batches, so it takes a second walk to learn which roots lost some.
  if (any_lost)
    walk_all([&](const ChunkLocation& place) { return writer.holds(place.chunk().id); });
  return bodies;
}

/// Gives `writer`, which writes to the store `to`, every chunk under `roots` that it lacks. If the
/// stores name chunks differently, as with different keys, nodes are rewritten with the new names.
/// The caller publishes the bodies that are returned.
inline CopiedBodies copy_chunks(Session& source, const std::vector<Root>& roots, const Session& to,
                                ChunkWriter& writer, Progress& progress) {
  ChunkStore& from = source.chunks();
  if (names_agree(from, writer.store())) return copy_chunks_verbatim(from, roots, writer, progress);
  CopiedBodies bodies;
  const std::string cache_name = source.pool().settings().store.hex() + ".names";
  Renamer renamer{from, writer, join_path(to.cache_folder(), cache_name), progress};
  for (const Root& root : roots) {
    try {
      bodies.emplace_back(renamer.copy(root));
    } catch (const SourceLost&) {
      bodies.emplace_back();
    }
  }
  renamer.save();
  return bodies;
}

}  // namespace shardwell::detail
