#pragma once

// A writer reads back some of the arenas that it reuses, so that bit rot which no scrub has found
// yet does not pass into new snapshots.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/arena_store.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/pool/detail/media.hpp"
#include "shardwell/pool/detail/soundness.hpp"

namespace shardwell::detail {

/// Writes arenas as shards, and lets a writer reuse only the arenas that are sound.
///
/// It also chooses which reused arenas to read back from local devices, within a budget of bytes.
/// Damage goes to the health log, where Soundness sees it. If the writer has a chunk's bytes in
/// hand, its arena is checked at once, while the chunk can still be stored again. Other arenas wait
/// for `finish`, when it is known which have gone unchecked the longest.
///
/// The caller keeps `pool` and each ArenaFacts alive.
class PoolSink final : public ArenaSink {
 public:
  PoolSink(Pool& pool, const Options& options) : pool_{&pool}, options_{options} {}

  /// Once a store has many arenas, all new ones are fanned out.
  ArenaId new_id() override {
    const auto state = pool_->state();
    ArenaId arena = new_arena_id();
    if (state->config.format && (state->has_fanned_out() || state->shards.size() + ids_made_++ >=
                                                                pool_->limits().flat_arenas)) {
      arena.bytes[0] |= kArenaTopBit;
    }
    return arena;
  }

  Written write(const ArenaId& arena, Block bytes, bool strong) override {
    // Asked each time, because a recode may change the codes while this writer runs.
    const Code code = pool_->codes().for_new_arena(*pool_->state(), strong);
    const std::uint64_t device_bytes =
        pool_->shards().write(arena, code, bytes, options_.reserve, buffers_);
    if (is_fanned_out(arena)) record(arena, device_bytes);
    return {code.spec(), device_bytes};
  }

  void require_safe_to_write() const override {
    detail::require_safe_to_write(*pool_, options_.allow_unprotected);
  }

  bool may_reuse(const ArenaFacts& arena) override { return is_sound_(arena); }

  void confirm(const std::set<ArenaId>& arenas) override {
    pool_->placements().confirm(arenas);
    is_sound_.forget_verdicts();
  }

  /// Notes that the writer has just written this arena, which therefore needs no check.
  void note_written(const ArenaId& arena) override {
    Reused& own = reused_[arena];
    own.is_checked = own.in_hand = true;
  }

  /// Notes that the writer reuses a chunk whose bytes it does not have, as for an unchanged file.
  void note_reuse(const ArenaFacts& arena) override {
    if (any_local_) entry(arena);
  }

  /// Notes that the writer is about to reuse a chunk whose bytes it has, and may check its arena.
  /// Returns true if it did, in which case the writer must judge the arena's soundness again.
  bool check_before_reuse(const ArenaFacts& arena, ChunkKind kind,
                          std::size_t size_bytes) override {
    if (kind == ChunkKind::kData) duplicate_bytes_ += size_bytes;
    Reused& reused = any_local_ ? entry(arena) : reused_[arena.id];
    if (std::exchange(reused.in_hand, true)) return false;
    if (any_local_ && take(reused)) {
      check_local_shards(*pool_, arena.id);
      note_if_lost(arena);
    } else if (is_fanned_out(arena.id)) {
      pool_->placements().confirm({arena.id});
    } else {
      return false;
    }
    is_sound_.forget_verdicts();
    return true;
  }

  /// Checks as many of the remaining arenas as the budget allows, the most urgent first.
  void finish(Workers& workers, Progress& progress) override {
    is_sound_.forget_verdicts();
    if (!any_local_) return;
    std::vector<Reused*> waiting;
    for (auto& [arena, reused] : reused_) {
      if (!reused.is_checked) waiting.push_back(&reused);
    }
    if (waiting.empty()) return;
    // Ties are broken at random, so that every arena gets its turn even if the check log is not
    // saved.
    std::shuffle(waiting.begin(), waiting.end(), std::minstd_rand{std::random_device{}()});
    std::ranges::stable_sort(waiting, {}, [](const Reused* one) {
      return std::tuple{one->need, !one->in_hand, one->last_check};
    });
    Stage<const ArenaFacts*> checking{workers, workers.count() + 1,
                                      [this](const ArenaFacts* arena) { note_if_lost(*arena); }};
    const auto check_affordable = [&] {
      for (Reused* reused : waiting) {
        progress.advance();
        if (!take(*reused)) continue;
        checking.submit([this, arena = reused->arena] {
          check_local_shards(*pool_, arena->id);
          return arena;
        });
      }
      checking.drain();
    };
    check_affordable();
    if (found_loss_) check_affordable();  // Finding a lost arena has raised the budget.
  }

 private:
  /// How much an arena needs a check, the most urgent first.
  enum class Need : std::uint8_t {
    kOverdue,  ///< Nothing has checked it for a scrub period.
    kUnread,   ///< It was written within that period, and never read back.
    kNone,
  };

  struct Reused {
    const ArenaFacts* arena = nullptr;
    Need need = Need::kOverdue;
    std::optional<Time> last_check{};
    bool in_hand = false;
    bool is_checked = false;
  };

  static constexpr std::uint64_t kMiB = std::uint64_t{1} << 20U;
  static constexpr std::uint64_t kLeastBudgetBytes = 40 * kMiB;  // Two full arenas.
  static constexpr std::uint64_t kInHandBudgetBytes = 128 * kMiB;
  static constexpr std::uint64_t kSmallStoreBytes = 6 * kMiB;  // Read in a few milliseconds.
  static constexpr std::uint64_t kRunsForAll = 7;

  /// Opening an arena's shards takes about as long as reading a quarter of a MiB.
  static std::uint64_t cost_bytes(const ArenaFacts& arena) { return arena.stored_bytes + kMiB / 4; }

  /// Publishes where the latest arenas are, so that the next writer finds and counts them if this
  /// one is killed. It waits until they are a sixteenth of all, which keeps the records few.
  void record(const ArenaId& arena, std::uint64_t device_bytes) {
    constexpr std::uint64_t kUnrecordedShare = 16;
    std::unique_lock lock{mutex_};
    unrecorded_.push_back(arena);
    unrecorded_bytes_ += device_bytes;
    if (unrecorded_bytes_ <
        std::max(pool_->limits().unrecorded_bytes, recorded_bytes_ / kUnrecordedShare))
      return;
    recorded_bytes_ += std::exchange(unrecorded_bytes_, 0);
    const std::vector<ArenaId> arenas = std::exchange(unrecorded_, {});
    lock.unlock();
    CatalogUpdate update;
    for (const ArenaId& one : arenas) pool_->placements().record(one, update);
    pool_->catalog().post(pool_->catalog().stored_form(update.encode()));
  }

  Reused& entry(const ArenaFacts& arena) {
    const auto [found, is_new] = reused_.try_emplace(arena.id);
    Reused& reused = found->second;
    if (!is_new) return reused;
    const Check check = checks_.latest(arena.id, *pool_->state());
    const Time present = now();
    reused.arena = &arena;
    if (check.time <= present) reused.last_check = check.time;
    if (check.is_good_at(present))
      reused.need = check.kind == Check::Kind::kRead ? Need::kNone : Need::kUnread;
    reused_bytes_ += cost_bytes(arena);
    return reused;
  }

  /// How many bytes one run may read of the arenas that have the same need as `reused`.
  [[nodiscard]] std::uint64_t budget_bytes(const Reused& reused) const {
    // A valid check is repeated only if the run has read duplicate data, such as a touched file.
    if (reused.need == Need::kNone) return duplicate_bytes_ != 0 ? kSmallStoreBytes : 0;
    // Once one arena may be beyond repair, others probably are too, so the limit is lifted.
    if (found_loss_) return UINT64_MAX;
    if (reused.need == Need::kUnread) return reused.in_hand ? kInHandBudgetBytes : kSmallStoreBytes;
    // The budget grows with the duplicate data read, since the run has spent that time anyway.
    return std::max(kLeastBudgetBytes, reused_bytes_ / kRunsForAll) + 2 * duplicate_bytes_;
  }

  /// Returns whether the arena is to be checked now and, if so, charges it to the budget.
  bool take(Reused& reused) {
    if (reused.is_checked) return false;
    std::uint64_t& spent = spent_bytes_.at(static_cast<std::size_t>(reused.need));
    if (spent + cost_bytes(*reused.arena) > budget_bytes(reused)) return false;
    spent += cost_bytes(*reused.arena);
    reused.is_checked = true;
    return true;
  }

  void note_if_lost(const ArenaFacts& arena) {
    if (pool_->placements().may_be_lost(arena.id, arena.code)) found_loss_ = true;
  }

  Pool* pool_;
  Options options_;
  BufferPool buffers_{kArenaBufferBytes};
  Soundness is_sound_{*pool_};
  std::atomic<std::size_t> ids_made_ = 0;
  std::mutex mutex_;  // Guards the next three.
  std::vector<ArenaId> unrecorded_;
  std::uint64_t unrecorded_bytes_ = 0;
  std::uint64_t recorded_bytes_ = 0;
  bool any_local_ = std::ranges::any_of(pool_->state()->members, is_local);
  CheckLog::Reader checks_{pool_->checks(), true};
  std::map<ArenaId, Reused> reused_;
  std::uint64_t reused_bytes_ = 0;
  std::uint64_t duplicate_bytes_ = 0;
  std::array<std::uint64_t, 3> spent_bytes_{};  // For each Need.
  bool found_loss_ = false;
};

}  // namespace shardwell::detail
