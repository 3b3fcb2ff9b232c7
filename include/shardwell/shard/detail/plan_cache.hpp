#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// Positions to rebuild, and others that cannot be read. Both ascend.
struct Erasures {
  std::vector<std::size_t> lost;
  std::vector<std::size_t> unavailable;

  friend bool operator==(const Erasures&, const Erasures&) = default;
  friend bool operator<(const Erasures& a, const Erasures& b) {
    return a.lost != b.lost ? a.lost < b.lost : a.unavailable < b.unavailable;
  }
};

/// The repair plans of one code, each made once. Safe from many threads.
class PlanCache {
 public:
  /// Null if the erasures cannot be repaired. `costs` is empty, or has one for each position; a
  /// plan that is known already is not made again for other costs.
  std::shared_ptr<const RepairPlan> get(const Code& code, const Erasures& erasures,
                                        const std::vector<double>& costs) {
    const std::lock_guard lock{mutex_};
    if (const auto known = plans_.find(erasures); known != plans_.end()) return known->second;
    if (plans_.size() == kMostPlans) plans_.clear();
    return plans_[erasures] = make(code, erasures, costs);
  }

 private:
  static constexpr std::size_t kMostPlans = 64;
  /// A millisecond or two: a read waits for it, and scattered rot needs many plans.
  static constexpr std::uint64_t kSearchSteps = kDefaultSearchSteps / 16;

  static std::shared_ptr<const RepairPlan> make(const Code& code, const Erasures& erasures,
                                                const std::vector<double>& costs) {
    try {
      const RepairOptions options{
          .unavailable = erasures.unavailable, .costs = costs, .search_steps = kSearchSteps};
      return std::make_shared<const RepairPlan>(code.plan_repair(erasures.lost, options));
    } catch (const Unrecoverable&) {
      return nullptr;
    }
  }

  std::mutex mutex_;
  std::map<Erasures, std::shared_ptr<const RepairPlan>> plans_;
};

}  // namespace shardwell::detail
