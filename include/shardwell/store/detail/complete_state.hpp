#pragma once

// What an operation needs to know before it deletes anything: every device, and every record.

#include <memory>
#include <string>

#include "shardwell/pool/detail/checkpointing.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Returns the pool's current state, or throws if that state may hide a root: a device is missing,
/// a record is lost, or the catalog was rolled back. `command` names the caller in the error.
inline std::shared_ptr<const PoolState> complete_state(const Pool& pool,
                                                       const std::string& command) {
  auto state = pool.state();
  if (const std::string missing = describe_missing(state->members); !missing.empty()) {
    throw Error{command + " needs every device, since an absent one may know of a snapshot" +
                missing};
  }
  state->catalog.require_readable();
  if (!state->catalog.unsalvaged().empty() || !state->catalog.removed_roots().empty()) {
    throw Error{command +
                " could free the data of a catalog record that is lost. Run scrub --repair first"};
  }
  if (state->catalog.faults().has_doubtful_strays()) {
    throw Error{command +
                " could free what a stray file in the catalog refers to. Run scrub --repair first"};
  }
  if (const std::string rollback = pool.devices().rollback(); !rollback.empty()) {
    throw Error{command + " could free what is only hidden: " + rollback};
  }
  return state;
}

/// Refreshes the pool, and returns its `complete_state`.
inline std::shared_ptr<const PoolState> refresh_complete(Pool& pool, const std::string& command) {
  pool.refresh();
  return complete_state(pool, command);
}

/// After shards have been moved or rebuilt, writes a checkpoint that says where they are now. If
/// that cannot be done, as in a locked store, the next gc does it. The caller holds a FullListing.
inline void record_moves(Session& session) {
  Pool& pool = session.pool();
  if (!pool.state()->has_fanned_out()) return;
  failure_of([&] {
    pool.refresh();
    if (!are_placements_outdated(*pool.state())) return;
    if (pool.state()->move_marks.empty()) pool.shards().mark_moves();
    if (session.locked()) return;
    static_cast<void>(complete_state(pool, "a checkpoint"));
    write_checkpoint(pool, [&] { return refresh_complete(pool, "a checkpoint"); });
  });
}

/// Deletes the root records that no longer hold any root and, if there are many, the updates. The
/// caller holds a FullListing.
inline void remove_spent_records(Pool& pool, const std::string& command) {
  const auto state = complete_state(pool, command);
  pool.catalog().remove(*state, {state->catalog.spent_root_records()});
  if (!is_checkpoint_due(*state)) return;
  write_checkpoint(pool, [&] { return refresh_complete(pool, command); });
}

}  // namespace shardwell::detail
