#pragma once

// Whether the pool is healthy enough to take new data, and whether an existing arena is healthy
// enough for a writer to reuse its chunks.

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "shardwell/dedup/detail/arena_store.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

/// Throws unless, as of the last refresh, new data would survive the loss of one more device. With
/// `allow_unprotected`, it is enough that new data could be read back.
inline void require_safe_to_write(Pool& pool, bool allow_unprotected) {
  const auto state = pool.state();
  state->catalog.require_readable();
  const std::string missing = describe_missing(state->members);
  if (missing.empty()) return;
  const Margin margin = margin_of_new_data(pool.code(*state), state->members);
  if (margin.shards < 0)
    throw Unrecoverable{"too few devices are present to store anything" + missing};
  if (margin.devices < 1 && !allow_unprotected) {
    throw Error{"new data would not survive the loss of one more device" + missing +
                "\nBring the devices back, or accept the risk with --allow-unprotected"};
  }
}

/// Judges whether an arena is sound: it is not retired, and it has the margin that
/// `margin_for_reuse` asks for. Answers are cached until the pool's state changes. Not thread-safe.
class Soundness {
 public:
  explicit Soundness(Pool& pool) : pool_{&pool} {}

  bool operator()(const ArenaFacts& arena) {
    if (auto state = pool_->state(); state != state_) {
      required_ = margin_for_reuse(pool_->code(*state), state->members);
      state_ = std::move(state);
      verdicts_.clear();
    }
    const auto [verdict, is_new] = verdicts_.try_emplace(arena.id, false);
    if (is_new && !state_->is_retired(arena.id)) {
      const Margin margin =
          margin_of(pool_->codes().get(arena.code), pool_->placements().intact(arena.id));
      verdict->second = margin.shards >= 0 && margin.covers(required_);
    }
    return verdict->second;
  }

 private:
  Pool* pool_;
  std::shared_ptr<const PoolState> state_;
  Margin required_;
  std::map<ArenaId, bool> verdicts_;
};

}  // namespace shardwell::detail
