#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "codes/stripe.hpp"

namespace shardwell::codes_test {
namespace {

using testing::ElementsAre;

TEST(Repair, RecoversEveryBlockThatLinearAlgebraAllowsAndNoOther) {
  for (const char* spec :
       {"rs:3+3", "rs:4+3,matrix=isal", "mirror:4", "lrc:4+4,groups=2", "stepped:4,d=4",
        "xor:5,parity=7/11/29", "xor:3,parity=1/3", "matrix:3,w=16,rows=1.2.3/2.4.6/0.7.9"}) {
    const Code code{spec};
    const Stripe stripe{code, 6};
    for (Mask mask = 0; mask <= all_blocks(code); ++mask) {
      const Indices lost = indices_of(mask);
      Indices hopeless = lost;
      std::erase_if(hopeless, [&](std::size_t block) {
        return determines(code, all_blocks(code) & ~mask, Mask{1} << block);
      });
      ASSERT_EQ(code.unrecoverable(lost), hopeless) << spec << " " << mask;
      EXPECT_EQ(code.can_recover(lost), survives(code, mask));

      Stripe damaged = stripe.without(lost);
      if (hopeless.empty()) {
        code.repair_blocks(damaged.edit(), lost);
        EXPECT_EQ(damaged, stripe) << spec << " " << mask;
      } else {
        EXPECT_THROW(code.repair_blocks(damaged.edit(), lost), Unrecoverable);
        EXPECT_EQ(damaged, stripe.without(lost));
      }
      damaged = stripe.without(lost);
      EXPECT_EQ(code.repair_partially(damaged.edit(), lost), hopeless);
      EXPECT_EQ(damaged, stripe.without(hopeless)) << spec << " " << mask;
    }
  }
}

TEST(Repair, SolvesAPatternOnWhichPeelingStops) {
  // Every parity covers at least two of the lost blocks.
  const Code code{"xor:3,parity=3/6/7"};
  EXPECT_TRUE(Stripe(code, 32).is_rebuilt_by(code.plan_repair({0, 1, 2})));
}

TEST(Repair, ReedSolomonRebuildsAnyMBlocksInEveryField) {
  std::mt19937 random{11};
  for (const char* spec :
       {"rs:10+10", "rs:10+6,w=4", "rs:10+10,w=32", "rs:10+10,field=composite", "rs:246+10",
        "rs:7+5,w=16,field=composite", "rs:7+5,w=32,field=composite,layout=planes", "raid6:255",
        "rs:10+10,matrix=isal-cauchy", "rs:10+10,matrix=backblaze", "rs:10+10,matrix=zfec",
        "rs:10+10,matrix=jerasure", "rs:250+6,matrix=jerasure", "rs:250+6,matrix=zfec"}) {
    const Code code{spec};
    const Stripe stripe{code, 3 * code.word_bytes()};
    for (int trial = 0; trial < 20; ++trial) {
      const Indices lost = random_subset(code.n(), code.m(), random);
      EXPECT_TRUE(stripe.is_rebuilt_by(code.plan_repair(lost))) << spec;
    }
  }
}

TEST(Repair, AWideStripeRebuildsTwoHundredBlocks) {
  const Code code{"rs:1000+200"};
  std::mt19937 random{13};
  const Stripe stripe{code, 2};
  const Indices lost = random_subset(1200, 200, random);
  Stripe damaged = stripe.without(lost);
  code.repair_blocks(damaged.edit(), lost);
  EXPECT_EQ(damaged, stripe);
}

TEST(Repair, ASingularPatternOfTheIsalMatrixIsAnError) {
  const Code code{"rs:10+5,matrix=isal,allow=non-mds"};
  EXPECT_THROW((void)code.plan_repair({0, 3, 5}, {.unavailable = {12, 13}}), Unrecoverable);
  EXPECT_TRUE(Stripe(code, 9).is_rebuilt_by(code.plan_repair({0, 3, 5, 12, 14})));
  EXPECT_FALSE(Code{"rs:22+4,matrix=isal,allow=non-mds"}.can_recover({0, 10, 21, 24}));
}

TEST(Repair, RepeatsCountOnceAndPlansKeepTheOrderAskedFor) {
  for (const char* spec : {"rs:4+2", "raid6:4", "hd:4"}) {
    const Code code{spec};
    const RepairPlan plan = code.plan_repair({4, 1, 4, 1, 1}, {.unavailable = {1}});
    EXPECT_EQ(Indices(plan.rebuilds().begin(), plan.rebuilds().end()), (Indices{4, 1}));
    EXPECT_TRUE(Stripe(code, 8).is_rebuilt_by(plan));
    EXPECT_TRUE(code.can_recover({2, 2, 2, 2, 2}));
    EXPECT_TRUE(code.plan_repair({}).reads().empty());
    code.plan_repair({}).execute({}, {});
  }
}

TEST(Repair, BadArgumentsAreRefused) {
  const Code code{"lrc:4+3,groups=2"};
  Stripe stripe{code, 8};
  const auto plan = [&](const RepairOptions& options) {
    return message_of([&] { (void)code.plan_repair({0}, options); });
  };
  using testing::HasSubstr;
  EXPECT_THAT(plan({.unavailable = {7}}), HasSubstr("blocks 0 to 6"));
  EXPECT_THAT(plan({.costs = {1, 1}}), HasSubstr("each of the 7 blocks"));
  for (const double cost : {-1.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
    EXPECT_THAT(plan({.costs = std::vector<double>(7, cost)}), HasSubstr("finite"));
  }
  EXPECT_THROW((void)code.can_recover({7}), InvalidArgument);
  EXPECT_THROW(code.repair_blocks(stripe.edit(), {7}), InvalidArgument);
  EXPECT_THROW(code.plan_repair({0}).execute(stripe.view(), {}), InvalidArgument);

  // Block 3 is not among those that the repair of block 0 reads.
  std::vector<MutableBlock> blocks = stripe.edit();
  blocks[0] = blocks[3];
  EXPECT_THAT(message_of([&] { code.repair_blocks(blocks, {0}); }), HasSubstr("overlaps"));
  blocks.pop_back();
  EXPECT_THAT(message_of([&] { code.repair_blocks(blocks, {0}); }), HasSubstr("7 blocks"));
  EXPECT_EQ(stripe, Stripe(code, 8));
}

TEST(Repair, UnrecoverableNamesTheBlocks) {
  EXPECT_EQ(message_of<Unrecoverable>(
                [] { (void)Code{"rs:4+2"}.plan_repair({3}, {.unavailable = {5, 0}}); }),
            "cannot rebuild block 3: without blocks 0, 3, 5, code \"rs:4+2\" needs 4 blocks and 3 "
            "are left");
}

double cost_of(Mask blocks, const std::vector<double>& costs) {
  double total = 0;
  for (const std::size_t block : indices_of(blocks)) total += costs[block];
  return total;
}

TEST(Planning, NoSufficientSetIsCheaperThanThePlan) {
  std::mt19937 random{17};
  for (const char* spec : {"rs:5+4", "raid6:6", "lrc:6+4,groups=2", "chain:5,d=4", "stepped:7",
                           "spc:4", "rs:6+5,matrix=isal,allow=non-mds"}) {
    const Code code{spec};
    const Stripe stripe{code, 8};
    for (int trial = 0; trial < 20; ++trial) {
      const Indices gone = random_subset(code.n(), 1 + random() % (code.distance() - 1), random);
      const auto lost = std::span{gone}.first(1 + random() % gone.size());
      std::vector<double> costs(code.n(), 1);
      if (trial % 4 != 0) std::ranges::generate(costs, [&] { return random() % 9; });
      const RepairPlan plan = code.plan_repair(lost, {.unavailable = gone, .costs = costs});
      const Mask reads = mask_of(plan.reads());
      EXPECT_TRUE(plan.is_minimal());
      EXPECT_TRUE(stripe.is_rebuilt_by(plan));
      EXPECT_EQ(reads & mask_of(gone), 0U);

      const std::pair price{cost_of(reads, costs), std::popcount(reads)};
      const Mask available = all_blocks(code) & ~mask_of(gone);
      for (Mask other = available; other != 0; other = (other - 1) & available) {
        if (std::pair{cost_of(other, costs), std::popcount(other)} >= price) continue;
        ASSERT_FALSE(determines(code, other, mask_of(lost))) << spec << " " << trial;
      }
    }
  }
}

Indices reads_of(const RepairPlan& plan) { return {plan.reads().begin(), plan.reads().end()}; }

TEST(Planning, PrefersDataAndTheLocalGroup) {
  EXPECT_THAT(reads_of(Code{"rs:4+2"}.plan_repair({1})), ElementsAre(0, 2, 3, 4));
  EXPECT_THAT(reads_of(Code{"lrc:6+4,groups=2"}.plan_repair({4})), ElementsAre(3, 5, 7));
}

// Greenan et al., "A spin-up saved is energy earned": in the (5,3) code,
// D4 = D0 + D5 + D6 + D7.
TEST(Planning, RebuildsASleepingDiskFromThoseThatSpin) {
  const Code code{"xor:5,parity=7/11/29"};
  const RepairPlan plan = code.plan_repair({4}, {.costs = {1, 99, 99, 99, 99, 1, 1, 1}});
  EXPECT_THAT(reads_of(plan), ElementsAre(0, 5, 6, 7));
}

TEST(Planning, BeyondItsBoundAPlanIsMarkedHeuristicAndIsStillRight) {
  const Code code{"hd:99,d=4"};
  const Stripe stripe{code, 8};
  const RepairPlan hasty = code.plan_repair({5, 11}, {.search_steps = 0});
  const RepairPlan brief = code.plan_repair({5, 11}, {.search_steps = 100'000});
  EXPECT_FALSE(hasty.is_minimal());
  EXPECT_FALSE(brief.is_minimal());
  EXPECT_LT(brief.reads().size(), hasty.reads().size());
  EXPECT_TRUE(stripe.is_rebuilt_by(hasty));
  EXPECT_TRUE(stripe.is_rebuilt_by(brief));
}

TEST(Planning, ARememberedPlanServesOnlyTheSameRequest) {
  const Code code{"stepped:8,d=4"};
  std::mt19937 random{31};
  for (int trial = 0; trial < 400; ++trial) {
    const Indices lost = random_subset(code.n(), 1 + random() % 2, random);
    RepairOptions options{.search_steps = random() % 3 * 1000};
    if (trial % 5 == 0) options.unavailable = {random() % code.n()};
    const RepairPlan fresh = Code{code.spec()}.plan_repair(lost, options);
    const RepairPlan plan = code.plan_repair(lost, options);
    EXPECT_EQ(Indices(plan.rebuilds().begin(), plan.rebuilds().end()), lost);
    EXPECT_EQ(reads_of(plan), reads_of(fresh));
    EXPECT_EQ(plan.is_minimal(), fresh.is_minimal());
  }
}

TEST(PlanCache, KeepsWhatFitsUnderItsWholeKeyUntilCleared) {
  constexpr std::size_t kCapacity = detail::PlanCache::kMaxCapacity;
  const Code code{"rs:200+2"};
  detail::PlanCache cache{kCapacity};
  for (std::size_t block = 0; block < 200; ++block) {
    cache.insert({{block}, {200}, 1}, code.plan_repair({block}));
    cache.insert({{block}, {200}, 1}, std::nullopt);
  }
  for (std::size_t block = 0; block < 200; ++block) {
    const auto* found = cache.find({{block}, {200}, 1});
    ASSERT_EQ(found != nullptr, block < kCapacity) << block;
    if (found != nullptr) {
      EXPECT_EQ(found->value().rebuilds()[0], block);
    }
    EXPECT_EQ(cache.find({{block}, {201}, 1}), nullptr);
    EXPECT_EQ(cache.find({{block}, {200}, 2}), nullptr);
    EXPECT_EQ(cache.find({{block, 200}, {}, 1}), nullptr);
  }

  cache.clear();
  EXPECT_EQ(cache.find({{0}, {200}, 1}), nullptr);
  cache.insert({{0}, {200}, 1}, std::nullopt);
  const auto* impossible = cache.find({{0}, {200}, 1});
  ASSERT_NE(impossible, nullptr);
  EXPECT_FALSE(impossible->has_value());
}

TEST(Planning, ALongChainIsPlannedExactly) {
  const RepairPlan plan = Code{"chain:200,d=4"}.plan_repair({100}, {.unavailable = {99, 300}});
  EXPECT_TRUE(plan.is_minimal());
  EXPECT_THAT(reads_of(plan), ElementsAre(97, 297, 298));
}

}  // namespace
}  // namespace shardwell::codes_test
