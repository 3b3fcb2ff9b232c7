#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "codes/stripe.hpp"

namespace shardwell::codes_test {
namespace {

using Equations = std::vector<Indices>;

Equations equations_by_brute_force(const Code& code, std::size_t block, Mask unavailable) {
  const Mask available = all_blocks(code) & ~unavailable & ~(Mask{1} << block);
  Equations found;
  for (std::size_t size = 1; size < code.n(); ++size) {
    for (const Mask set : subsets(code.n(), size)) {
      const auto is_part = [&](const Indices& known) { return (mask_of(known) & ~set) == 0; };
      if ((set & ~available) != 0 || std::ranges::any_of(found, is_part)) continue;
      if (determines(code, set, Mask{1} << block)) found.push_back(indices_of(set));
    }
  }
  return found;
}

TEST(RecoveryEquations, AreThoseOfThePapersChainCode) {
  const Code code{"chain:3,d=3"};
  EXPECT_EQ(recovery_equations(code, 0).reads, (Equations{{1, 3}, {2, 5}, {1, 4, 5}, {2, 3, 4}}));
  EXPECT_EQ(recovery_equations(code, 3).reads, (Equations{{0, 1}, {4, 5}, {0, 2, 4}, {1, 2, 5}}));
}

TEST(RecoveryEquations, AreEveryMinimalSufficientSet) {
  for (const char* spec : {"hd:6", "chain:5,d=4", "lrc:6+4,groups=2", "rs:4+3", "mirror:3"}) {
    const Code code{spec};
    for (const std::size_t block : {std::size_t{0}, code.n() - 1}) {
      for (const Indices& unavailable : {Indices{}, Indices{1}}) {
        const RecoveryEquations found = recovery_equations(code, block, {unavailable});
        Equations expected = equations_by_brute_force(code, block, mask_of(unavailable));
        std::ranges::sort(expected, std::ranges::lexicographical_compare);
        std::ranges::stable_sort(expected, {}, [](const Indices& set) { return set.size(); });
        EXPECT_TRUE(found.is_complete);
        EXPECT_EQ(found.reads, expected) << spec;
      }
    }
  }
}

TEST(RecoveryEquations, StopAtTheirLimitsAndSaySo) {
  for (const char* spec : {"chain:15,d=4", "rs:10+4"}) {
    const RecoveryEquations found = recovery_equations(Code{spec}, 0, {.limit = 3});
    EXPECT_EQ(found.reads.size(), 3U);
    EXPECT_FALSE(found.is_complete);
  }
  const RecoveryEquations hasty = recovery_equations(Code{"star:20"}, 4, {.search_steps = 0});
  EXPECT_EQ(hasty.reads.size(), 1U);
  EXPECT_FALSE(hasty.is_complete);
  EXPECT_THROW(recovery_equations(Code{"rs:2+1"}, 0, {.unavailable = {1}}), Unrecoverable);
  EXPECT_THROW(recovery_equations(Code{"rs:2+1"}, 3), InvalidArgument);
}

/// Runs every plan, checks the loads against the devices that they read, and returns the peak and
/// the total in blocks.
std::pair<std::size_t, std::size_t> run_schedule(const Code& code, std::size_t device,
                                                 const RecoverySchedule& schedule, bool rotated) {
  const Stripe stripe{code, 8};
  Indices reads(code.n());
  for (std::size_t s = 0; s < schedule.plans.size(); ++s) {
    const RepairPlan& plan = schedule.plans[s];
    const std::size_t shift = rotated ? s : 0;
    EXPECT_TRUE(stripe.is_rebuilt_by(plan));
    EXPECT_EQ((plan.rebuilds()[0] + shift) % code.n(), device);
    for (const std::size_t block : plan.reads()) ++reads[(block + shift) % code.n()];
  }
  for (std::size_t i = 0; i < code.n(); ++i) {
    EXPECT_DOUBLE_EQ(schedule.load[i],
                     static_cast<double>(reads[i]) / static_cast<double>(schedule.plans.size()));
  }
  return {std::ranges::max(reads), std::accumulate(reads.begin(), reads.end(), std::size_t{0})};
}

TEST(Schedules, MatchThePapersExamples) {
  const Code chain{"chain:3,d=3"};
  const RecoverySchedule fixed = simultaneous_schedule(chain, 0);
  EXPECT_EQ(fixed.load, (std::vector<double>{0, 0.5, 0.5, 0.5, 0, 0.5}));
  EXPECT_TRUE(fixed.is_optimal);
  run_schedule(chain, 0, fixed, false);
  // Over six stripes, two devices' worth is read, and half of the busiest.
  EXPECT_THAT(run_schedule(chain, 0, rotated_schedule(chain, 0), true), testing::Pair(3, 12));

  const Code raid{"raid6:4"};
  const RecoverySchedule even = simultaneous_schedule(raid, 0);
  EXPECT_EQ(even.load, (std::vector<double>{0, 0.8, 0.8, 0.8, 0.8, 0.8}));
  run_schedule(raid, 0, even, false);
  EXPECT_THAT(run_schedule(raid, 2, rotated_schedule(raid, 2), true), testing::Pair(5, 24));
}

/// Calls `visit(peak, total)` for every way to take one equation from each list.
template <class Visit>
void for_each_choice(std::span<const Equations> lists, Indices loads, const Visit& visit) {
  if (lists.empty()) {
    return visit(std::ranges::max(loads),
                 std::accumulate(loads.begin(), loads.end(), std::size_t{0}));
  }
  for (const Indices& devices : lists[0]) {
    for (const std::size_t device : devices) ++loads[device];
    for_each_choice(lists.subspan(1), loads, visit);
    for (const std::size_t device : devices) --loads[device];
  }
}

TEST(Schedules, NoRotatedScheduleIsBetter) {
  for (const char* spec : {"stepped:4", "lrc:3+3,groups=2", "xor:3,parity=1/3/6/7"}) {
    const Code code{spec};
    const std::size_t n = code.n();
    const Indices unavailable = code.m() == 4 ? Indices{5} : Indices{};
    std::vector<Equations> stripes;
    for (std::size_t s = 0; s < n; ++s) {
      const Mask gone = unavailable.empty() ? 0 : Mask{1} << (5 + n - s) % n;
      for (Indices& set :
           stripes.emplace_back(equations_by_brute_force(code, (2 + n - s) % n, gone))) {
        for (std::size_t& read : set) read = (read + s) % n;
      }
    }
    std::pair best{n * n, n * n};
    for_each_choice(stripes, Indices(n), [&](auto... score) { best = std::min(best, {score...}); });
    const RecoverySchedule schedule = rotated_schedule(code, 2, {unavailable});
    EXPECT_TRUE(schedule.is_optimal);
    EXPECT_EQ(run_schedule(code, 2, schedule, true), best) << spec;
  }
}

TEST(Schedules, NoSimultaneousScheduleOfAFewEquationsIsBetter) {
  for (const char* spec : {"stepped:4", "hd:6", "chain:4,d=4"}) {
    const Code code{spec};
    const RecoverySchedule schedule = simultaneous_schedule(code, 1);
    const auto ours = run_schedule(code, 1, schedule, false);
    const std::size_t plans = schedule.plans.size();
    EXPECT_TRUE(schedule.is_optimal);
    for (std::size_t count = 1; count <= 4; ++count) {
      const std::vector<Equations> lists(count, equations_by_brute_force(code, 1, 0));
      for_each_choice(lists, Indices(code.n()), [&](std::size_t peak, std::size_t total) {
        ASSERT_LE(std::pair(ours.first * count, ours.second * count),
                  std::pair(peak * plans, total * plans));
      });
    }
  }
}

TEST(Schedules, BeyondTheirBoundAreStillRightAndSpreadTheLoad) {
  const Code code{"hd:15,d=3"};
  const RecoverySchedule schedule = rotated_schedule(code, 0, {.search_steps = 300'000});
  EXPECT_FALSE(schedule.is_optimal);
  // Table II's read load of 0.25 over 21 stripes is 5.25 blocks.
  EXPECT_LE(run_schedule(code, 0, schedule, true).first, 7U);
  EXPECT_THROW(rotated_schedule(code, 21), InvalidArgument);
  EXPECT_THROW(simultaneous_schedule(code, 0, {.max_depth = 0}), InvalidArgument);
  EXPECT_THROW(simultaneous_schedule(Code{"rs:2+1"}, 0, {.unavailable = {1}}), Unrecoverable);
}

}  // namespace
}  // namespace shardwell::codes_test
