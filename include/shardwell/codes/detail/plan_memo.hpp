#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "shardwell/codes/block_indices.hpp"
#include "shardwell/codes/repair_plan.hpp"

namespace shardwell::detail {

/// The first plans that a code makes. While a device is away, every stripe asks for the same one.
/// A slot is written once and kept, so threads need no lock and memory is bounded.
class PlanMemo {
 public:
  PlanMemo() = default;
  PlanMemo(const PlanMemo&) = delete;
  PlanMemo& operator=(const PlanMemo&) = delete;
  ~PlanMemo() {
    for (const auto& slot : slots_) delete slot.load();
  }

  [[nodiscard]] const RepairPlan* find(BlockIndices lost, std::uint64_t search_steps) const {
    const Entry* entry = slots_[slot_of(lost, search_steps)].load(std::memory_order_acquire);
    if (entry == nullptr || entry->search_steps != search_steps) return nullptr;
    const auto rebuilds = entry->plan.rebuilds();
    const bool same = std::equal(lost.begin(), lost.end(), rebuilds.begin(), rebuilds.end());
    return same ? &entry->plan : nullptr;
  }

  /// Keeps `plan` if it is small and its slot is free.
  void offer(const RepairPlan& plan, std::uint64_t search_steps) {
    auto& slot = slots_[slot_of(plan.rebuilds(), search_steps)];
    const Entry* expected = slot.load(std::memory_order_relaxed);
    if (expected != nullptr || plan.reads().size() * plan.rebuilds().size() > kLargest) return;
    const auto* const entry = new Entry{plan, search_steps};
    if (!slot.compare_exchange_strong(expected, entry)) delete entry;
  }

 private:
  static constexpr std::size_t kLargest = 1024;  // Coefficients.
  // A prime modulo which the powers of two below 2^64 all differ.
  static constexpr std::size_t kSlots = 131;

  struct Entry {
    RepairPlan plan;
    std::uint64_t search_steps;
  };

  static std::size_t slot_of(BlockIndices lost, std::uint64_t search_steps) noexcept {
    std::uint64_t key = search_steps == 0 ? 1 : 0;
    for (const std::size_t block : lost) key += std::uint64_t{2} << block % 63;
    return key % kSlots;
  }

  std::array<std::atomic<const Entry*>, kSlots> slots_{};
};

}  // namespace shardwell::detail
