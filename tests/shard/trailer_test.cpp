// Parity inside a shard, signatures, and shards that pass their checksums but disagree.

#include "shard_fixtures.hpp"

namespace shardwell::shard_test {
namespace {

constexpr ShardOptions kTrailed{.object_id = ObjectId{},
                                .block_bytes = 16,
                                .segment_bytes = 256,
                                .inner_parity = {5, 2},
                                .sign = true};

Buffer rebuilt_in_place(const ShardSet& set, std::size_t position) {
  Buffer shard;
  set.rebuild(
      {position}, [&](std::size_t, Block bytes) { detail::append(shard, bytes); },
      GoodParity::kKeep);
  return shard;
}

TEST(InnerParity, RepairsAnyByteOfAShardFromThatShardAlone) {
  for (const std::size_t size : {0U, 1U, 165U, 230U}) {
    const Stored stored{"rs:2+1", size, kTrailed};
    ShardSources alone(3);
    alone[2] = stored.disks[2];
    DiskShard& disk = *stored.disks[2];
    const std::size_t label_bytes = stored.layout.label_bytes();
    for (std::size_t at = label_bytes; at < disk.bytes.size() - label_bytes; ++at) {
      disk.bytes[at] ^= std::byte{4};
      ASSERT_THAT(positions_of(stored.open().check().faults), ElementsAre(2)) << at;
      ASSERT_EQ(rebuilt_in_place({{}, alone}, 2), stored.shards[2]) << at;
      disk.bytes[at] ^= std::byte{4};
    }
  }
}

TEST(InnerParity, ABadSectorWakesNoOtherDiskUntilAGroupHasTooMany) {
  const Stored stored{"rs:2+1", 4000, {.inner_parity = {5, 2}}};
  const Stored large{"rs:2+1", 200'000, {.object_id = ObjectId{}, .inner_parity = {5, 2}}};
  large.disks[0]->bad_byte = large.layout.offset_of(6) + 7;
  large.rot(0, 7);
  EXPECT_EQ(read_range(large.open(), 0, 100'000), slice(large.data, 0, 100'000));
  EXPECT_THAT(large.take_reads(), ElementsAre(testing::Gt(0), 0, 0));
  large.rot(0, 8);
  EXPECT_EQ(read_range(large.open(), 0, 100'000), slice(large.data, 0, 100'000));
  EXPECT_NE(large.take_reads()[2], 0U);

  for (std::size_t position = 0; position < 3; ++position) stored.rot(position, 0);
  EXPECT_EQ(stored.open().decode(), stored.data);
}

TEST(InnerParity, IsParsedOrRefused) {
  EXPECT_EQ(InnerParity::parse("62+2"), (InnerParity{62, 2}));
  EXPECT_FALSE(InnerParity::parse("none"));
  for (const char* bad : {"62", "62+", "+2", "62+0", "0+0", "2+3", "255+2", "62+2x", "-1+1",
                          "18446744073709551615+2"}) {
    EXPECT_THROW(InnerParity::parse(bad), InvalidArgument) << bad;
  }
}

TEST(SignatureAudit, PassesEveryFamilyFromTheEndsOfItsShards) {
  for (const char* spec : {"rs:4+2", "rs:3+2,w=4", "rs:3+2,w=16,layout=planes", "rs:3+2,w=32",
                           "lrc:6+4,groups=2", "chain:4,d=3", "mirror:3"}) {
    const Stored stored{spec, 700'000, {.sign = true}};
    const ShardCheck audit = stored.open().audit();
    EXPECT_THAT(audit.faults, IsEmpty()) << spec;
    EXPECT_TRUE(audit.recoverable) << spec;
    for (const auto& disk : stored.disks) EXPECT_LT(disk->read_bytes, 2000U) << spec;
  }
}

TEST(SignatureAudit, FindsAShardThatWasEncodedFromOtherData) {
  const Stored stored{"rs:4+2", 700, kTrailed};
  Buffer other = stored.data;
  other[0] ^= std::byte{1};
  for (const std::size_t position : {0U, 4U, 5U}) {
    stored.disks[position]->bytes = encode_shards(stored.code, other, kTrailed)[position];
    EXPECT_THAT(positions_of(stored.open().audit().faults), ElementsAre(position));
    stored.disks[1]->gone = true;
    EXPECT_TRUE(stored.open().audit().disputed);
    EXPECT_THAT(positions_of(stored.open().audit().faults), ElementsAre(1));
    stored.disks[1]->gone = false;
    stored.disks[position]->bytes = stored.shards[position];
  }
}

TEST(GivenId, CheckFindsWhicheverShardWasMiscomputed) {
  for (std::size_t position = 0; position < 6; ++position) {
    const Stored stored{"rs:4+2", 700, kTrailed};
    stored.miscompute(position, 5);
    const ShardSet set = stored.open();
    Buffer data(700);
    const ShardCheck check = set.check(nullptr, data);
    EXPECT_THAT(positions_of(check.faults), ElementsAre(position));
    EXPECT_TRUE(check.recoverable);
    EXPECT_EQ(data, stored.data);
    EXPECT_EQ(set.decode(), stored.data);
    EXPECT_EQ(rebuilt_in_place(set, position), stored.shards[position]);
  }
}

TEST(GivenId, CheckBlamesNoShardThatTheCodeCannotLocate) {
  const Stored stored{"rs:4+2", 700, kTrailed};
  stored.miscompute(4, 5);
  stored.disks[0]->gone = true;
  const ShardCheck check = stored.open().check();
  EXPECT_THAT(positions_of(check.faults), ElementsAre(0));
  EXPECT_TRUE(check.disputed);
  EXPECT_FALSE(check.recoverable);
}

}  // namespace
}  // namespace shardwell::shard_test
