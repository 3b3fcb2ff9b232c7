#include "shardwell/reliability/placement.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace shardwell::reliability {
namespace {

constexpr double kWeakDisk = 1.2e-4;
constexpr double kSoundDisk = 2.4e-5;

std::vector<Slot> two_kinds_of_slot(std::size_t weak, std::size_t count) {
  std::vector<Slot> slots(count, {kSoundDisk});
  std::fill_n(slots.begin(), weak, Slot{kWeakDisk});
  return slots;
}

/// Lifetimes spread evenly from 100,000 to 500,000 hours, and repairs of 12.
std::vector<Slot> graded_slots(std::size_t count) {
  std::vector<Slot> slots;
  slots.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    slots.push_back({12 / (1e5 + 4e5 * static_cast<double>(i) / static_cast<double>(count - 1))});
  }
  return slots;
}

double rme_in_order(const MinimalErasures& erasures, const std::vector<Slot>& slots,
                    const std::vector<std::size_t>& slot_of) {
  std::vector<Slot> placed;
  placed.reserve(slots.size());
  for (const std::size_t slot : slot_of) placed.push_back(slots[slot]);
  return relative_mttdl(erasures, placed);
}

/// The distinct RMEs of all n! placements, in ascending order.
std::vector<double> rme_classes(const MinimalErasures& erasures, const std::vector<Slot>& slots) {
  std::vector<double> all;
  std::vector<std::size_t> order = shardwell::detail::first_combination(slots.size());
  do {
    all.push_back(rme_in_order(erasures, slots, order));
  } while (std::next_permutation(order.begin(), order.end()));
  std::sort(all.begin(), all.end());
  const auto same = [](double a, double b) { return b < a * (1 + 1e-13); };
  all.erase(std::unique(all.begin(), all.end(), same), all.end());
  return all;
}

TEST(BlockPlacement, GivesThePapersRmeForMirroredPairs) {
  const MinimalErasures pairs = minimal_erasures(Code{"xor:4,parity=1/2/4/8"});
  const std::vector<Slot> slots = two_kinds_of_slot(4, 8);
  EXPECT_NEAR(relative_mttdl(pairs, slots), 86.8e6, 0.05e6);
  EXPECT_NEAR(rme_in_order(pairs, slots, {4, 0, 5, 1, 6, 2, 7, 3}), 33.4e6, 0.05e6);
  EXPECT_NEAR(place_blocks(pairs, slots).rme, 86.8e6, 0.05e6);
}

TEST(BlockPlacement, FallsInThePapersClassesAndTheSearchFindsTheBest) {
  struct Case {
    const char* spec;
    std::size_t of_two_kinds;
    std::size_t of_graded;
  };
  for (const Case& known : {Case{"xor:6,parity=15/51", 6, 280},
                            {"xor:5,parity=7/11/29", 7, 840},
                            {"xor:4,parity=1/2/4/8", 3, 105}}) {
    const Code code{known.spec};
    const MinimalErasures erasures = minimal_erasures(code, {.max_size = code.m()});
    for (const bool graded : {false, true}) {
      const std::vector<Slot> slots = graded ? graded_slots(8) : two_kinds_of_slot(4, 8);
      const std::vector<double> classes = rme_classes(erasures, slots);
      EXPECT_EQ(classes.size(), graded ? known.of_graded : known.of_two_kinds) << known.spec;
      const BlockPlacement best = place_blocks(erasures, slots);
      EXPECT_TRUE(best.is_optimal);
      EXPECT_NEAR(best.rme / classes.back(), 1, 1e-11) << known.spec;
      EXPECT_NEAR(rme_in_order(erasures, slots, best.slot_of) / best.rme, 1, 1e-11);
    }
  }
}

TEST(BlockPlacement, AnnealingFindsTheExhaustiveOptimumOnTwelveDevices) {
  for (const char* spec : {"xor:10,parity=127/911", "xor:9,parity=31/227/365"}) {
    const MinimalErasures erasures = minimal_erasures(Code{spec});
    for (std::size_t weak = 0; weak < 12; ++weak) {
      const std::vector<Slot> slots = weak == 0 ? graded_slots(12) : two_kinds_of_slot(weak, 12);
      const BlockPlacement best = place_blocks(
          erasures, slots, {.search = PlacementSearch::kExhaustive, .steps = 1ULL << 34U});
      ASSERT_TRUE(best.is_optimal);
      const BlockPlacement annealed =
          place_blocks(erasures, slots, {.search = PlacementSearch::kAnnealing});
      EXPECT_NEAR(annealed.rme / best.rme, 1, 1e-11) << spec << " " << weak;
    }
  }
}

TEST(BlockPlacement, KeepsAFatalSetOffOneDeviceAndOutOfOneSite) {
  const MinimalErasures pairs = minimal_erasures(Code{"xor:3,parity=1/2/4"});
  for (const auto label : {&Slot::device, &Slot::site}) {
    std::vector<Slot> slots(6, {kWeakDisk});
    for (std::size_t i = 0; i < 6; ++i) slots[i].*label = i % 3;
    const BlockPlacement best = place_blocks(pairs, slots);
    for (std::size_t i = 0; i < 3; ++i) EXPECT_NE(best.slot_of[i] % 3, best.slot_of[i + 3] % 3);
    EXPECT_NEAR(best.rme / rme_classes(pairs, slots).back(), 1, 1e-11);
    const double together = label == &Slot::device ? kWeakDisk : 1e-4 + kWeakDisk * kWeakDisk;
    EXPECT_NEAR(relative_mttdl(pairs, slots) * 3 * together, 1, 1e-6);
  }
}

TEST(BlockPlacement, ALargeCodeGetsAGoodPlacementWithinItsSteps) {
  const MinimalErasures erasures = minimal_erasures(Code{"hd:15,d=3"});
  const std::vector<Slot> slots = graded_slots(21);
  const BlockPlacement found = place_blocks(erasures, slots);
  EXPECT_FALSE(found.is_optimal);
  EXPECT_GT(found.rme, relative_mttdl(erasures, slots));
  EXPECT_EQ(found.slot_of, place_blocks(erasures, slots).slot_of);
  EXPECT_TRUE(std::is_permutation(found.slot_of.begin(), found.slot_of.end(),
                                  shardwell::detail::first_combination(21).begin()));
}

TEST(BlockPlacement, RefusesSlotsThatMakeNoSense) {
  const MinimalErasures erasures = minimal_erasures(Code{"rs:2+1"});
  EXPECT_THROW((void)place_blocks(erasures, graded_slots(4)), InvalidArgument);
  EXPECT_THROW((void)place_blocks(erasures, std::vector<Slot>(3, {1.5})), InvalidArgument);
}

}  // namespace
}  // namespace shardwell::reliability
