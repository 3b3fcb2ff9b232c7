#pragma once

// The writer's half of the protocol that lets backups and gc run without locks: announce, then
// look. docs/architecture.md has the argument, and gc.hpp the other half.

#include <vector>

#include "shardwell/dedup/detail/walk.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// Chunks that a writer relied on were deleted by gc, or proved damaged, before it could announce
/// its roots.
class GcConflict : public Error {
 public:
  GcConflict()
      : Error{
            "gc removed data that this write relied on, or a check found it damaged, and it "
            "cannot be read a second time. Nothing was saved: run it again"} {}
};

inline constexpr int kPublishAttempts = 32;

/// The look after `roots` were announced. If it fails, they are withdrawn where that can be done,
/// so that no repair takes them for roots whose confirmation was lost.
inline bool may_confirm(Pool& pool, ChunkWriter& writer, const std::vector<RootId>& roots) {
  try {
    pool.refresh();
    if (!writer.recheck()) return false;
    // A device that came back since the announcement must not get the confirmation alone.
    pool.catalog().replicate();
    return true;
  } catch (const Error&) {
    failure_of([&] { pool.catalog().tombstone(roots); });
    throw;
  }
}

/// Makes roots of `bodies`, whose chunks have all been given to `writer`, and returns their ids.
/// On return they are durable and no gc will take their chunks. Throws GcConflict if the caller
/// must supply the chunks again.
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
    const RecordId published = pool.catalog().publish(record.encode());
    if (!may_confirm(pool, writer, ids)) {
      pool.catalog().tombstone(ids);
      try {
        copy_missing(record.roots, writer.store(), writer, progress);
      } catch (const Unrecoverable&) {
        throw GcConflict{};
      }
      continue;
    }
    CatalogUpdate confirmation;
    confirmation.confirmed.insert(published);
    for (const ArenaId& arena : writer.relied_on()) {
      if (!pool.state()->is_committed(arena)) confirmation.committed.insert(arena);
    }
    pool.catalog().publish(confirmation.encode());
    pool.refresh();
    const auto state = pool.state();
    writer.require_safe_to_write();  // A device may have failed to take the confirmation.
    if (!state->catalog.facts().suspect.contains(published)) {
      // An encrypted store's roots are not to lie in STORE, and its RollbackGuard misses a removed
      // one.
      RecordCache{pool.settings().records_folder}.note_confirmed(
          published,
          is_encrypted(pool.settings().store) ? to_buffer(published.bytes) : record.encode());
      return ids;
    }
    pool.catalog().tombstone(ids);
  }
  throw Error{"gc or a device that comes and goes kept undoing this write. Nothing was saved"};
}

/// Repeats a write whose source can be read again.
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
