#pragma once

// Giving the writer of one store the chunks under some roots of another.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/dedup/detail/rename.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// For each root, its body as the writer's store names it; or nothing if some chunk of it is lost.
using Supplied = std::vector<std::optional<Buffer>>;

inline Supplied supply_as_named(ChunkStore& from, const std::vector<Root>& roots,
                                ChunkWriter& writer, Progress& progress) {
  Supplied bodies(roots.size());
  const auto walk_all = [&](const Walk::Visit& visit) {
    Walk walk{from, progress, visit};
    for (std::size_t i = 0; i < roots.size(); ++i)
      bodies[i] = walk.visit_root(roots[i]) ? std::optional{roots[i].body} : std::nullopt;
  };
  bool any_lost = false;
  Transfer transfer{from, writer, progress};
  transfer.tolerate_losses(any_lost);
  walk_all([&](const Place& place) {
    if (!writer.holds(place.chunk().id)) transfer.add(place);
    return true;
  });
  transfer.finish();
  // Chunks are read in batches, so it takes another walk to learn which roots the lost ones spoil.
  if (any_lost) walk_all([&](const Place& place) { return writer.holds(place.chunk().id); });
  return bodies;
}

/// Gives `writer`, which is of the store `to`, every chunk under `roots` that it lacks.
inline Supplied supply(Session& source, const std::vector<Root>& roots, const Session& to,
                       ChunkWriter& writer, Progress& progress) {
  ChunkStore& from = source.chunks();
  if (names_agree(from, writer.store())) return supply_as_named(from, roots, writer, progress);
  Supplied bodies;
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
