#include "c/support.hpp"

namespace shardwell::c_test {
namespace {

TEST(WithoutStore, ItsFunctionsSayWhatIsMissing) {
  EXPECT_EQ(sw_has_store(), 0);
  auto* store = reinterpret_cast<sw_chunk_store*>(this);
  EXPECT_STATUS(sw_chunk_store_open("store", nullptr, &store), SW_UNSUPPORTED, "only on Linux");
  EXPECT_EQ(store, nullptr);
  EXPECT_OK(sw_chunk_store_close(store));
  sw_profile* profile = nullptr;
  EXPECT_STATUS(sw_profile_open(nullptr, &profile), SW_UNSUPPORTED, "profiles");
  sw_shard_set* set = nullptr;
  EXPECT_STATUS(sw_shard_set_open(nullptr, 0, &set), SW_UNSUPPORTED, "shards");
}

}  // namespace
}  // namespace shardwell::c_test
