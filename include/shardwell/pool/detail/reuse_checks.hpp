#pragma once

// A writer's checks of the arenas that it reuses, so that rot which no scrub has met does not pass
// into new snapshots.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/index_run.hpp"
#include "shardwell/dedup/detail/node.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/pool/detail/media.hpp"

namespace shardwell::detail {

/// Chooses the arenas that one run reads back from local devices. What it finds goes to the health
/// log, where Soundness sees it. An arena whose chunk the writer has in hand is checked as it is
/// met, while the chunk can still be stored again. The others wait for the end, when it is known
/// which have gone unchecked the longest. Not thread-safe.
class ReuseChecks {
 public:
  explicit ReuseChecks(Pool& pool)
      : pool_{&pool}, any_local_{std::ranges::any_of(pool.state()->members, is_local)} {}

  /// The writer has just written this arena.
  void wrote(const ArenaId& arena) { reused_[arena].is_checked = true; }

  /// The writer reuses a chunk whose bytes it does not have.
  void meet(const ArenaFacts& arena) {
    if (any_local_) entry(arena);
  }

  /// The writer is about to reuse a chunk of `size_bytes` that it has in hand. Returns whether it
  /// has checked the arena just now, so that the writer must judge it again.
  bool meet_in_hand(const ArenaFacts& arena, ChunkKind kind, std::size_t size_bytes) {
    if (!any_local_) return false;
    if (kind == ChunkKind::kData) duplicate_bytes_ += size_bytes;
    Reused& reused = entry(arena);
    if (std::exchange(reused.in_hand, true) || !take(reused)) return false;
    check_local_shards(*pool_, arena.id);
    note_if_lost(arena);
    return true;
  }

  /// Checks as many of the other arenas as this run can afford.
  void finish(Workers& workers, Progress& progress) {
    std::vector<Reused*> waiting;
    for (auto& [arena, reused] : reused_) {
      if (!reused.is_checked) waiting.push_back(&reused);
    }
    if (waiting.empty()) return;
    // Among equals chance decides, so that a STORE that can remember nothing still gets round.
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
    if (found_loss_) check_affordable();  // That has raised the budget.
  }

 private:
  /// The most urgent first.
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

  Reused& entry(const ArenaFacts& arena) {
    const auto [found, is_new] = reused_.try_emplace(arena.id);
    Reused& reused = found->second;
    if (!is_new) return reused;
    if (!checks_) {
      pool_->checks().note_run();
      checks_ = pool_->checks().read(*pool_->state());
    }
    const Check& check = (*checks_)[arena.id];
    const Time present = now();
    reused.arena = &arena;
    if (check.time <= present) reused.last_check = check.time;
    if (check.is_good_at(present))
      reused.need = check.kind == Check::Kind::kRead ? Need::kNone : Need::kUnread;
    reused_bytes_ += cost_bytes(arena);
    return reused;
  }

  /// How much one run may read of the arenas that have this one's need.
  [[nodiscard]] std::uint64_t budget_bytes(const Reused& reused) const {
    // A good check is repeated only for a source that is read again, such as a touched file.
    if (reused.need == Need::kNone) return duplicate_bytes_ != 0 ? kSmallStoreBytes : 0;
    // Where one arena is beyond repair, its neighbours are not to be trusted either.
    if (found_loss_) return UINT64_MAX;
    if (reused.need == Need::kUnread) return reused.in_hand ? kInHandBudgetBytes : kSmallStoreBytes;
    // What has been read from the source pays for the checks of what follows it.
    return std::max(kLeastBudgetBytes, reused_bytes_ / kRunsForAll) + 2 * duplicate_bytes_;
  }

  /// Whether the arena is to be checked now. If so, it is charged to the budget.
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
  bool any_local_;
  std::optional<Checks> checks_;  // Read when the first arena is reused.
  std::map<ArenaId, Reused> reused_;
  std::uint64_t reused_bytes_ = 0;
  std::uint64_t duplicate_bytes_ = 0;
  std::array<std::uint64_t, 3> spent_bytes_{};  // For each Need.
  bool found_loss_ = false;
};

}  // namespace shardwell::detail
