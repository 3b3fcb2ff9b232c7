// Tests the accounting of free space while several arenas are being written.

#include <atomic>
#include <future>

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

/// Has as much free space as the test says, and counts how often it is asked.
class DiskOfStatedSpace final : public MemoryDevice {
 public:
  std::optional<DeviceSpace> space() const override {
    const DeviceSpace space{free_bytes, 16'000};  // So the reserve is 1000 bytes.
    ++questions;
    questions.notify_all();
    return space;
  }

  std::atomic<std::uint64_t> free_bytes = 0;
  mutable std::atomic<int> questions = 0;
};

TEST(SpaceKeeper, DoesNotCallADiskFullForAWriteThatCountsTwice) {
  detail::PoolState state = *Rig{1, "mirror:2"}.session()->pool().state();
  const auto disk = std::make_shared<DiskOfStatedSpace>();
  state.members[0].device = disk;
  const Code code{"mirror:2"};
  detail::SpaceKeeper keeper;
  const auto claim_400_bytes = [&] {
    return keeper.claim(state, detail::new_arena_id(), code, detail::Placement(2, detail::kNowhere),
                        200, detail::Reserve::kKeep);
  };
  disk->free_bytes = 1900;
  auto first = claim_400_bytes();
  disk->free_bytes -= 400;  // Its shards are stored, and its claim has not ended yet.
  disk->questions = 0;
  auto second = std::async(std::launch::async, claim_400_bytes);
  disk->questions.wait(0);
  first.reset();
  EXPECT_NO_THROW(second.get());
  disk->free_bytes -= 400;
  EXPECT_THAT(claim_400_bytes, ThrowsMessage<IoError>(HasSubstr("is full")));
}

}  // namespace
}  // namespace shardwell::testing
