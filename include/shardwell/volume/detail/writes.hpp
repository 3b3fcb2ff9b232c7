#pragma once

// Reading and changing a volume through its Replica. A small write travels in its journal entry. A
// large one would be copied several times in memory on that path, so its bytes are first stored as
// chunks, as a backup's are, and the entry only refers to them.

#include <cstdint>
#include <functional>
#include <optional>

#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/volume/detail/replica.hpp"
#include "shardwell/volume/detail/write_batch.hpp"

namespace shardwell::detail {

inline constexpr std::uint64_t kMaxJournalledBytes = std::uint64_t{8} << 20U;

/// Like Replica::commit, but throws NotFound if the volume has been deleted.
inline Version change_volume(Replica& replica, const Replica::Build& build) {
  return replica.commit([&](Edit& edit) {
    require_kept(edit.history(), edit.history().newest());
    build(edit);
  });
}

/// Like Replica::inspect, but throws NotFound unless version `at` is kept.
inline void read_volume(Replica& replica, Version at,
                        const std::function<void(History&, Version)>& work) {
  replica.inspect(at, [&](History& history, Version version) {
    require_kept(history, version);
    work(history, version);
  });
}

/// Stores the bytes of a batch's writes as chunks, end to end, and returns the hold that protects
/// them from gc.
inline VolumeHold store_writes(Replica& replica, const WriteBatch& batch) {
  Session& session = replica.session();
  session.chunks().begin();
  ChunkWriter writer{session.chunks(), {.threads = session.threads()}};
  Extent content;
  Ingest ingest{writer};
  for (const WriteBatch::Step& step : batch.steps) ingest.write(step.bytes.value_or(Block{}));
  ingest.end([&](const Extent& recipe) { content = recipe; });
  ingest.drain();
  Version since = 0;
  read_volume(replica, kNewest, [&](History&, Version newest) { since = newest; });
  return replica.hold(writer, content, since);
}

/// Commits the change that `build` makes, having first stored the bytes of `batch` if they are too
/// many for the journal. `build` applies the batch, and may be called several times.
inline Version commit_writes(Replica& replica, const WriteBatch& batch,
                             const std::function<void(Edit&, const StoredBytes&)>& build) {
  std::uint64_t size_bytes = 0;
  for (const WriteBatch::Step& step : batch.steps)
    size_bytes += step.bytes.value_or(Block{}).size();
  if (size_bytes <= kMaxJournalledBytes)
    return change_volume(replica, [&](Edit& edit) { build(edit, std::nullopt); });
  // A dry run, so that a write that is going to fail does so before its bytes are stored.
  read_volume(replica, kNewest, [&](History& history, Version) {
    Edit trial{history};
    build(trial, Extent{});
  });
  return retry_on_gc_conflict([&] {
    const VolumeHold hold = store_writes(replica, batch);
    const Version version = change_volume(replica, [&](Edit& edit) {
      // A change of the settings ends the hold, so gc may have freed the chunks.
      if (edit.history().settings_version() > hold.since) throw GcConflict{};
      build(edit, hold.content);
    });
    replica.release(hold);
    return version;
  });
}

}  // namespace shardwell::detail
