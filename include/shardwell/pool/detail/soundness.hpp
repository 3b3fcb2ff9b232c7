#pragma once

// Whether the pool is healthy enough to take new data, and whether an existing arena is healthy
// enough for a writer to reuse its chunks.

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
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
                "\nBring the devices back, run device replace for one that is dead, or accept the "
                "risk with --allow-unprotected"};
  }
}

/// Judges whether an arena is sound: it is not retired, and it has the margin that
/// `margin_for_reuse` asks for. Answers are cached until the pool's state changes. Thread-safe.
class Soundness {
 public:
  explicit Soundness(Pool& pool) : pool_{&pool} {}

  bool operator()(const ArenaFacts& arena) {
    std::unique_lock lock{mutex_};
    if (auto state = pool_->state(); state != state_) {
      required_ = margin_for_reuse(pool_->code(*state), state->members);
      state_ = std::move(state);
      verdicts_.clear();
      ++generation_;
    }
    if (const auto known = verdicts_.find(arena.id); known != verdicts_.end()) return known->second;
    const auto state = state_;
    const Margin required = required_;
    const std::uint64_t generation = generation_;
    lock.unlock();
    bool is_sound = !state->is_retired(arena.id) && has_margin(arena, required);
    // A repair or a rebalance may have put shards where no record says.
    if (!is_sound && !state->is_retired(arena.id) && !state->covers(arena.id)) {
      pool_->placements().search({arena.id});
      is_sound = has_margin(arena, required);
    }
    lock.lock();
    if (verdicts_.size() == kMostVerdicts) verdicts_.clear();
    if (generation == generation_) verdicts_[arena.id] = is_sound;
    return is_sound;
  }

  /// Call this after a check whose findings may outdate the answers.
  void forget_verdicts() {
    const std::lock_guard lock{mutex_};
    state_.reset();
    ++generation_;
  }

 private:
  static constexpr std::size_t kMostVerdicts = 65536;

  [[nodiscard]] bool has_margin(const ArenaFacts& arena, const Margin& required) const {
    const Margin margin =
        margin_of(pool_->codes().get(arena.code), pool_->placements().intact(arena.id));
    return margin.shards >= 0 && margin.covers(required);
  }

  Pool* pool_;
  std::mutex mutex_;
  std::shared_ptr<const PoolState> state_;
  Margin required_;
  std::map<ArenaId, bool> verdicts_;
  std::uint64_t generation_ = 0;  // Counts the times that `verdicts_` was outdated.
};

}  // namespace shardwell::detail
