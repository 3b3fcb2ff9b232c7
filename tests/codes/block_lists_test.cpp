// A program's own containers serve as blocks.

#include "shardwell/codes/block_lists.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codes/stripe.hpp"

namespace shardwell::codes_test {
namespace {

TEST(BlockLists, EncodeAndRepairInTheCallersContainers) {
  const Code code{"rs:2+1"};  // Its parity is the XOR.
  std::vector<std::string> stripe{"ab", "  ", "??"};
  code.encode_blocks(as_blocks(std::span{stripe}.first(2)),
                     as_mutable_blocks(std::span{stripe}.last(1)));
  EXPECT_EQ(stripe[2], "AB");

  stripe[0] = "??";
  const std::vector<MutableBlock> blocks = as_mutable_blocks(stripe);
  code.repair_blocks(blocks, {0});
  EXPECT_EQ(stripe[0], "ab");
  EXPECT_TRUE(code.verify(as_blocks(blocks)));
}

TEST(BlockLists, CoverEveryByteOfWiderNumbers) {
  const std::vector<std::array<std::uint32_t, 2>> data{{0x01020304, 5}, {0x10203040, 6}};
  std::vector parity(1, std::vector<std::uint32_t>(2));
  Code{"rs:2+1"}.encode_blocks(as_blocks(data), as_mutable_blocks(parity));
  EXPECT_EQ(parity[0], (std::vector<std::uint32_t>{0x11223344, 3}));
}

}  // namespace
}  // namespace shardwell::codes_test
