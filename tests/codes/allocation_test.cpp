// Replaces operator new for the whole program, to count each thread's allocations.

#include <cstddef>
#include <vector>

#include "codes/stripe.hpp"
#include "core/replaced_new.hpp"

namespace {
thread_local std::size_t allocation_count = 0;
}

bool may_allocate() noexcept {
  ++allocation_count;
  return true;
}

namespace shardwell::codes_test {
namespace {

TEST(Allocation, NoneInEncodingUpdatingOrExecutingAPlan) {
  for (const char* spec :
       {"rs:10+4", "rs:4+2,w=4", "rs:300+9", "rs:4+2,w=32,layout=planes",
        "rs:4+2,w=16,field=composite", "lrc:12+4,groups=2", "star:20", "rs:300+40"}) {
    const Code code{spec};
    std::vector<Bytes> storage(code.n(), Bytes(1280, std::byte{3}));
    const std::vector<MutableBlock> blocks(storage.begin(), storage.end());
    const std::vector<Block> view(storage.begin(), storage.end());
    const auto parity = std::span{blocks}.subspan(code.k());
    const std::size_t before_planning = allocation_count;
    const RepairPlan plan = code.plan_repair({0, 1});
    ASSERT_GT(allocation_count, before_planning) << "the counter does not work";

    const std::size_t before = allocation_count;
    if (code.k() < 300) (void)code.plan_repair({0, 1});  // It is remembered.
    code.encode_blocks(std::span{view}.first(code.k()), parity);
    code.accumulate_parity(1, view[1], parity);
    code.update_parity(1, view[1], view[2], parity);
    plan.execute(std::span{view}.last(plan.reads().size()), std::span{blocks}.first(2));
    EXPECT_EQ(allocation_count - before, 0U) << spec;
  }
}

TEST(Allocation, NoneInRepairingANewPatternWithAWorkspace) {
  std::mt19937 random{1};
  for (const char* spec : {"rs:10+3", "rs:32+32", "rs:300+9", "rs:4+2,w=32", "raid6:8",
                           "lrc:12+4,groups=2", "star:20", "less:10+4"}) {
    const Code code{spec};
    Stripe stripe{code, 24 * code.word_bytes()};
    std::vector<MutableBlock> blocks = stripe.edit();
    std::ranges::reverse(blocks);  // Addresses that do not ascend take the slower check.
    RepairWorkspace workspace{code};
    for (std::size_t count = 1; count < code.distance(); ++count) {
      const Indices gone = random_subset(code.n(), count, random);
      const std::size_t before = allocation_count;
      code.repair_blocks(blocks, gone, workspace);
      code.repair_blocks(blocks, std::span{gone}.first(1), std::span{gone}.subspan(1), workspace);
      EXPECT_EQ(allocation_count - before, 0U) << spec;
    }
  }
}

TEST(Allocation, NoneInCodingShortBlocks) {
  const Code code{"rs:10+3"};
  Stripe stripe{code, 1200};
  std::vector<MutableBlock> blocks = stripe.edit();
  for (std::size_t i = 0; i < code.k(); ++i) blocks[i] = blocks[i].first(111 * i);
  const std::vector<Block> data(blocks.begin(), blocks.begin() + 10);
  const auto parity = std::span{blocks}.subspan(code.k());
  RepairWorkspace workspace{code};
  const std::size_t before = allocation_count;
  encode_padded(code, data, parity);
  accumulate_padded(code, 3, data[3], parity);
  update_padded(code, 3, data[3], data[4], parity);
  repair_padded(code, blocks, {2, 7}, {11}, workspace);
  EXPECT_EQ(allocation_count - before, 0U);
}

}  // namespace
}  // namespace shardwell::codes_test
