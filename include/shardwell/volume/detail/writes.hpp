#pragma once

// Committing changes. A small write goes through the journal. A large one would need several
// copies in memory there, so its bytes are stored as a backup's are, and the commit names them.

#include <cstdint>
#include <functional>
#include <optional>

#include "shardwell/volume/detail/draft.hpp"
#include "shardwell/volume/detail/replica.hpp"

namespace shardwell::detail {

inline constexpr std::uint64_t kMostJournalledBytes = std::uint64_t{8} << 20U;

inline Version change_volume(Replica& replica, const Replica::Build& build) {
  return replica.commit([&](Edit& edit) {
    require_kept(edit.history(), edit.history().newest());
    build(edit);
  });
}

inline void read_volume(Replica& replica, Version at,
                        const std::function<void(History&, Version)>& work) {
  replica.inspect(at, [&](History& history, Version version) {
    require_kept(history, version);
    work(history, version);
  });
}

/// Makes the bytes of a draft's writes durable, end to end.
inline VolumeHold store_writes(Replica& replica, const Draft& draft) {
  Session& session = replica.session();
  session.chunks().begin();
  ChunkWriter writer{session.chunks(), {.threads = session.threads()}};
  Extent content;
  Ingest ingest{writer};
  for (const Draft::Step& step : draft.steps) ingest.write(step.bytes.value_or(Block{}));
  ingest.end([&](const Extent& recipe) { content = recipe; });
  ingest.drain();
  Version since = 0;
  read_volume(replica, kNewest, [&](History&, Version newest) { since = newest; });
  return replica.hold(writer, content, since);
}

/// Commits what `build` makes of `draft`.
inline Version commit_writes(Replica& replica, const Draft& draft,
                             const std::function<void(Edit&, const Stored&)>& build) {
  std::uint64_t size_bytes = 0;
  for (const Draft::Step& step : draft.steps) size_bytes += step.bytes.value_or(Block{}).size();
  if (size_bytes <= kMostJournalledBytes)
    return change_volume(replica, [&](Edit& edit) { build(edit, std::nullopt); });
  // What is going to be refused is refused before anything is stored.
  read_volume(replica, kNewest, [&](History& history, Version) {
    Edit trial{history};
    build(trial, Extent{});
  });
  return retry_on_gc_conflict([&] {
    const VolumeHold hold = store_writes(replica, draft);
    const Version version = change_volume(replica, [&](Edit& edit) {
      if (edit.history().settings_version() > hold.since) throw GcConflict{};
      build(edit, hold.content);
    });
    replica.release(hold);
    return version;
  });
}

}  // namespace shardwell::detail
