#pragma once

// The cache of repair plans that a Code and a ShardSet each keep. While a device is missing, every
// stripe needs the same plan.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "shardwell/codes/block_indices.hpp"
#include "shardwell/codes/repair_plan.hpp"
#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail {

/// The request that a cached plan answers. The caller owns the lists.
struct PlanKey {
  BlockIndices lost;
  BlockIndices unavailable;
  std::uint64_t search_steps = 0;
};

/// A bounded hash table of plans. `find` and `insert` are safe from many threads, and `find`
/// neither locks nor allocates. That is why this is not an Lru: there every hit reorders a list,
/// so all the threads that repair with one Code would queue for one lock.
class PlanCache : Pinned {
 public:
  static constexpr std::size_t kMaxCapacity = 128;

  /// `capacity` is the most plans to keep, and is at most kMaxCapacity.
  explicit PlanCache(std::size_t capacity) noexcept : capacity_{capacity} {}
  ~PlanCache() { clear(); }

  /// Returns what was inserted for `key`, or null. The pointer is valid until `clear`.
  [[nodiscard]] const std::optional<RepairPlan>* find(const PlanKey& key) const noexcept {
    for (std::size_t slot = first_slot(key);; slot = (slot + 1) % kSlots) {
      const Entry* const entry = slots_[slot].load(std::memory_order_acquire);
      if (entry == nullptr) return nullptr;
      if (entry->matches(key)) return &entry->plan;
    }
  }

  /// Keeps `plan` unless the cache is full or has `key` already. An empty `plan` records that the
  /// repair is impossible.
  void insert(const PlanKey& key, const std::optional<RepairPlan>& plan) {
    if (is_full() || size_++ >= capacity_) return;
    const auto* const entry = new Entry{{key.lost.begin(), key.lost.end()},
                                        {key.unavailable.begin(), key.unavailable.end()},
                                        key.search_steps,
                                        plan};
    for (std::size_t slot = first_slot(key);; slot = (slot + 1) % kSlots) {
      const Entry* occupant = nullptr;
      if (slots_[slot].compare_exchange_strong(occupant, entry)) return;
      if (occupant->matches(key)) break;
    }
    delete entry;
    --size_;
  }

  [[nodiscard]] bool is_full() const noexcept { return size_ >= capacity_; }

  /// Drops every plan. The caller must keep other threads out of the cache meanwhile.
  void clear() noexcept {
    if (size_.exchange(0) == 0) return;
    for (auto& slot : slots_) {
      delete slot.load(std::memory_order_relaxed);
      slot.store(nullptr, std::memory_order_relaxed);
    }
  }

 private:
  /// At least half of the slots stay empty, so that every search soon ends at one.
  static constexpr std::size_t kSlots = 2 * kMaxCapacity;

  struct Entry {
    std::vector<std::size_t> lost;
    std::vector<std::size_t> unavailable;
    std::uint64_t search_steps;
    std::optional<RepairPlan> plan;

    [[nodiscard]] bool matches(const PlanKey& key) const noexcept {
      return search_steps == key.search_steps && std::ranges::equal(lost, key.lost) &&
             std::ranges::equal(unavailable, key.unavailable);
    }
  };

  static std::size_t first_slot(const PlanKey& key) noexcept {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    std::uint64_t hash = key.search_steps + 1;
    for (const std::size_t block : key.lost) hash = (hash + block) * kGoldenRatio;
    for (const std::size_t block : key.unavailable) hash = (hash + block) * kGoldenRatio;
    return (hash >> 56U) % kSlots;
  }

  std::size_t capacity_;
  std::atomic<std::size_t> size_{0};
  std::array<std::atomic<const Entry*>, kSlots> slots_{};
};

}  // namespace shardwell::detail
