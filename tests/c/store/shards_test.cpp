#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "c/abuse.hpp"

namespace shardwell::c_test {
namespace {

class Shards : public testing::Test {
 protected:
  [[nodiscard]] std::size_t shard_length() const {
    std::uint64_t length = 0;
    EXPECT_OK(sw_shard_bytes(code, data.size(), &options, &length));
    return length;
  }

  void SetUp() override {
    ASSERT_OK(sw_shards_encode(code, data.data(), data.size(), &options, at, 5, size));
    for (std::size_t i = 0; i < 5; ++i) sources[i] = {at[i], size, nullptr, nullptr};
  }

  const Bytes data = random_bytes(20000), id = random_bytes(16, 2);
  const Owned<sw_code> code{sw_code_new, "rs:3+2"};
  const sw_shard_options options{id.data(), 1024, 0, 0, 0, 1};
  const std::size_t size = shard_length();
  Blocks shards{5, size};
  void** const at = shards.at.data();
  sw_shard sources[5]{};
};

TEST_F(Shards, SurviveAMissingAndARottenOne) {
  const std::vector<Bytes> before = shards.bytes;
  shards.bytes[1][size / 2] ^= 1U;
  sources[0] = {};
  sources[3] = {nullptr, size,
                [](void* shard, std::uint64_t offset, void* out, std::size_t length) -> sw_status {
                  std::memcpy(out, static_cast<const char*>(shard) + offset, length);
                  return SW_OK;
                },
                at[3]};
  const Owned<sw_shard_set> set{sw_shard_set_open, +sources, 5U};

  sw_object_info info{};
  ASSERT_OK(sw_shard_set_info(set, &info));
  EXPECT_THAT(info, testing::FieldsAre(testing::ElementsAreArray(id), data.size(), size,
                                       testing::StrEq("rs:3+2"), 3, 5));
  Bytes out(data.size() - 100);
  ASSERT_OK(sw_shard_set_read(set, 100, out.data(), out.size()));
  EXPECT_EQ(out, Bytes(data.begin() + 100, data.end()));

  std::size_t faulty[5], count = 0;
  int is_recoverable = 0;
  ASSERT_OK(sw_shard_set_check(set, faulty, 5, &count, &is_recoverable));
  EXPECT_THAT(Indices(faulty, faulty + count), ElementsAre(0, 1));
  EXPECT_EQ(is_recoverable, 1);
  ASSERT_OK(sw_shard_set_rebuild(set, 1, at[1], size));
  EXPECT_EQ(shards.bytes, before);
}

TEST_F(Shards, ACallbackThatFailsCountsAsALoss) {
  const auto fail = [](void*, std::uint64_t, void*, std::size_t) -> sw_status { return SW_ERROR; };
  sources[0] = sources[2] = {nullptr, size, fail, nullptr};
  Bytes out(data.size());
  const Owned<sw_shard_set> enough{sw_shard_set_open, +sources, 5U};
  ASSERT_OK(sw_shard_set_read(enough, 0, out.data(), out.size()));
  EXPECT_EQ(out, data);
  const Owned<sw_shard_set> too_few{sw_shard_set_open, +sources, 4U};
  EXPECT_STATUS(sw_shard_set_read(too_few, 0, out.data(), out.size()), SW_UNRECOVERABLE, "");
}

TEST_F(Shards, FailuresGiveAStatus) {
  const std::vector<Bytes> before = shards.bytes;
  std::uint64_t length = 0;
  sw_shard_set* new_set = nullptr;
  ABUSE_BUT((2), sw_shard_bytes, code, data.size(), &options, &length);
  ABUSE_BUT((3), sw_shards_encode, code, data.data(), data.size(), &options, at, 5, size);
  ABUSE(sw_shard_set_open, sources, 5, &new_set);

  const Owned<sw_shard_set> set{sw_shard_set_open, sources + 1, 4U};
  sw_object_info info{};
  Bytes out(data.size());
  std::size_t faulty[5], count = 0;
  int is_recoverable = 0;
  ABUSE(sw_shard_set_info, set, &info);
  ABUSE(sw_shard_set_read, set, 0, out.data(), out.size());
  ABUSE(sw_shard_set_check, set, faulty, 5, &count, &is_recoverable);
  ABUSE(sw_shard_set_rebuild, set, 0, at[0], size);
  EXPECT_EQ(out, data);
  EXPECT_EQ(shards.bytes, before);
}

}  // namespace
}  // namespace shardwell::c_test
