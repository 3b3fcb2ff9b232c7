// Tests the memory that spills to files.

#include "shardwell/os/detail/scratch_memory.hpp"

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(ScratchMemory, MapsFilesBeyondItsBudgetAndKeepsWhatIsWritten) {
  const Scratch folder;
  const auto is_mapped = [&] {
    return read_file("/proc/self/maps").find(folder / "") != std::string::npos;
  };
  detail::ScratchMemory memory{folder / "", 1 << 20};
  {
    std::pmr::vector<std::uint32_t> numbers(1000, &memory);
    EXPECT_FALSE(is_mapped());
    for (std::uint32_t i = 1000; i < 1'000'000; ++i) numbers.push_back(i);
    EXPECT_TRUE(is_mapped());
    for (std::uint32_t i = 1000; i < 1'000'000; ++i) ASSERT_EQ(numbers[i], i);
  }
  EXPECT_FALSE(is_mapped());
}

}  // namespace
}  // namespace shardwell::testing
