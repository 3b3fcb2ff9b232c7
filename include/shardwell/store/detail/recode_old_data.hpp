#pragma once

// Bringing old data to the store's current code, after a recode or a change of devices.

#include <cstdint>
#include <string>

#include "shardwell/repair/detail/protection_guard.hpp"
#include "shardwell/repair/detail/rebalance.hpp"
#include "shardwell/store/detail/recode.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Recodes the arenas that have neither `code` nor the store's strong code. `code` is the store's
/// code or, in a dry run, the one that it would get. In a dry run, in a locked store, or while a
/// device is missing, it only counts those arenas in the mover's report.
inline void recode_old_data(Session& session, Mover& mover, const std::string& code) {
  const auto state = session.pool().state();
  const std::string strong =
      session.pool().codes().for_new_arena(*session.pool().state(), true).spec();
  std::uint64_t old = 0;
  for (const auto& [arena, where] : state->arenas()) {
    const ArenaShape* shape = state->is_committed(arena) ? mover.shape(arena) : nullptr;
    if (shape == nullptr || shape->code.spec() == code) continue;
    if (shape->code.spec() != strong || strong != state->config.strong_code) ++old;
  }
  MoveReport& report = mover.report();
  report.arenas_to_recode = old;
  if (old == 0 || mover.options().dry_run || session.locked() || state->any_missing()) {
    return;
  }
  session.chunks().begin();
  const RecodeReport done = Recoder{session, mover.progress()}.apply_current_codes();
  session.pool().refresh();
  report.arenas_to_recode = 0;
  report.arenas_recoded += done.arenas_recoded;
  report.written_bytes += done.written_bytes;
}

/// Implements `rebalance`: gives old data the code and the placement that new data gets.
inline MoveReport recode_and_rebalance(Session& session, Mover& mover) {
  Pool& pool = session.pool();
  pool.devices().begin();
  require_stable_membership(*pool.state());
  std::string code = pool.state()->config.code;
  const auto recode = [&] {
    Config next = pool.state()->config;
    ProtectionGuard{mover}.update_default_code(next);
    if (next.code != pool.state()->config.code && !mover.options().dry_run && !session.locked()) {
      change_config(pool.catalog(),
                    [&](Config& config) { ProtectionGuard{mover}.update_default_code(config); });
      next = pool.state()->config;
    }
    code = next.code;
    recode_old_data(session, mover, code);
  };
  // Recoding first avoids moving shards that are about to be rewritten. If it fails, moving shards
  // may make room for it, and the second try reports any error that remains.
  if (failure_of(recode)) pool.refresh();
  rebalance(mover, code);
  if (mover.options().dry_run) return mover.report();
  const std::uint64_t recoded = mover.report().arenas_recoded;
  recode();
  if (mover.report().arenas_recoded != recoded) rebalance(mover, code);
  return mover.report();
}

}  // namespace shardwell::detail
