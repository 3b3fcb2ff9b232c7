#pragma once

// Publishing new roots. This is the writer's half of the protocol that lets backups and gc run
// without locks: each side publishes its intention, and then refreshes. collector.hpp has the
// other half, and "Backups beside gc" in docs/architecture.md says why it is safe.

#include <vector>

#include "shardwell/dedup/detail/transfer.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// Thrown when chunks that a writer reused were deleted by gc, or proved damaged, before it could
/// confirm its roots. The write must be repeated from its source.
class GcConflict : public Error {
 public:
  GcConflict()
      : Error{
            "gc removed data that this write relied on, or a check found it damaged, and it "
            "cannot be read a second time. Nothing was saved: run it again"} {}
};

/// How often a write starts over before it gives up.
inline constexpr int kPublishAttempts = 32;

/// Refreshes after `roots` were posted, and returns whether every arena that `writer` relies on
/// is still sound, and no checkpoint has begun since their `epoch`. Before it passes on an error,
/// it tries to tombstone the roots, so that a repair does not mistake them for roots whose
/// confirmation was lost.
inline bool may_confirm(Pool& pool, ChunkWriter& writer, const ReplicatedCatalog::Posting& posting,
                        const std::vector<RootId>& roots, Epoch epoch) {
  try {
    pool.catalog().refresh_after(posting);
    if (!writer.recheck() || pool.state()->catalog.log().epoch() != epoch) return false;
    // A device that has come back meanwhile must get the root record before its confirmation.
    pool.catalog().replicate();
    return true;
  } catch (const Error&) {
    failure_of([&] { pool.catalog().tombstone(roots); });
    throw;
  }
}

/// Makes a root of each of `bodies`, and returns their ids. The caller has given all their chunks
/// to `writer`. On return the roots are durable, and no gc will delete their chunks. Throws
/// GcConflict if the caller must write the chunks again.
inline std::vector<RootId> publish(Pool& pool, ChunkWriter& writer,
                                   const std::vector<Buffer>& bodies, Progress& progress) {
  for (int attempt = 0; attempt < kPublishAttempts; ++attempt) {
    writer.flush(progress);
    progress.advance();
    RootRecord record;
    std::vector<RootId> ids;
    for (const Buffer& body : bodies) {
      ids.push_back(random_id<RootId>());
      record.roots.push_back({ids.back(), to_buffer(body)});
    }
    const Epoch epoch = pool.state()->catalog.log().epoch();
    const Buffer stored = pool.catalog().stored_form(record.encode(), epoch);
    const auto posting = pool.catalog().post(stored);
    const RecordId& published = posting.id;
    if (!may_confirm(pool, writer, posting, ids, epoch)) {
      pool.catalog().tombstone(ids);
      try {
        copy_missing(record.roots, writer.store(), writer, progress);
      } catch (const Unrecoverable&) {
        throw GcConflict{};
      }
      continue;
    }
    CatalogUpdate confirmation{.confirmed = {published}};
    for (const ArenaId& arena : writer.relied_on()) pool.placements().commit(arena, confirmation);
    pool.catalog().publish_and_refresh(confirmation, epoch);
    const auto state = pool.state();
    writer.require_safe_to_write();  // A device may have failed to take the confirmation.
    // A checkpoint drops the mark of a suspect record together with the record.
    if (!state->catalog.updates().suspect.contains(published) &&
        !state->catalog.log().closes(published, Checkpoint::Kept::of(record, epoch))) {
      // Keep a local copy, from which a repair can put the record back. An encrypted store keeps
      // only the id: its roots must not be in the STORE folder in the clear, and its RollbackGuard
      // already detects a removed record.
      RecordCache{pool.settings().records_folder}.note_confirmed(
          published, is_encrypted(pool.settings().store) ? to_buffer(published.bytes) : stored);
      return ids;
    }
    pool.catalog().tombstone(ids);
  }
  throw Error{"gc or a device that comes and goes kept undoing this write. Nothing was saved"};
}

/// Like `publish`, for a single root.
inline RootId publish_root(Pool& pool, ChunkWriter& writer, const Buffer& body,
                           Progress& progress = no_progress()) {
  return publish(pool, writer, {body}, progress).front();
}

/// Publishes roots that refer to no chunk. It works on a full or degraded store too.
inline void publish_notes(Pool& pool, ChunkStore& store, const std::vector<Buffer>& bodies) {
  if (bodies.empty()) return;
  ChunkWriter writer{store, {.allow_unprotected = true, .reserve = Reserve::kUse}};
  publish(pool, writer, bodies, no_progress());
}

/// Calls `write` until it does not throw GcConflict, at most `kPublishAttempts` times, and returns
/// its result. `write` must be able to read its source again.
template <class Write>
auto retry_on_gc_conflict(Write write) {
  for (int attempt = 1;; ++attempt) {
    try {
      return write();
    } catch (const GcConflict&) {
      if (attempt == kPublishAttempts) throw;
    }
  }
}

}  // namespace shardwell::detail
