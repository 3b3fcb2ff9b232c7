#include "shard_fixtures.hpp"

namespace shardwell::shard_test {
namespace {

using testing::Gt;

TEST(ReadCost, ACostlyShardIsReadOnlyWhereCheapOnesDoNotSuffice) {
  const Stored stored{"rs:4+2", 100'000};
  stored.disks[0]->cost = 3;
  stored.disks[4]->cost = 2;
  EXPECT_EQ(stored.open().decode(), stored.data);
  EXPECT_THAT(stored.take_reads(), ElementsAre(0, Gt(0), Gt(0), Gt(0), 0, Gt(0)));

  stored.rot(2, 1);
  EXPECT_EQ(stored.open().decode(), stored.data);
  EXPECT_THAT(stored.take_reads(), ElementsAre(0, Gt(0), Gt(0), Gt(0), 1, Gt(0)));

  stored.rot(3, 1);
  EXPECT_EQ(stored.open().decode(), stored.data);
  EXPECT_EQ(stored.take_reads()[0], 1U);
}

TEST(ReadCost, ACheckReadsCostlyShardsToo) {
  const Stored stored{"rs:4+2", 100'000};
  stored.disks[0]->cost = 3;
  stored.rot(0, 2);
  EXPECT_THAT(positions_of(stored.open().check().faults), ElementsAre(0));
}

TEST(ReadCost, ARebuildReadsWhatItSaysItWill) {
  const Stored stored{"lrc:6+4,groups=2", 100'000, {.object_id = ObjectId{}}};
  ShardSources sources = stored.sources();
  sources[1] = nullptr;
  EXPECT_THAT(ShardSet({}, sources).reads_to_rebuild({1}), ElementsAre(0, 2, 6));

  stored.disks[6]->cost = 2;
  const ShardSet set{{}, sources};
  static_cast<void>(stored.take_reads());
  EXPECT_EQ(set.rebuild(1), stored.shards[1]);
  std::vector<std::size_t> read;
  for (std::size_t position = 0; position < stored.code.n(); ++position) {
    if (stored.disks[position]->reads != 0) read.push_back(position);
  }
  EXPECT_EQ(set.reads_to_rebuild({1}), read);
  EXPECT_EQ(stored.disks[6]->reads, 0U);
}

}  // namespace
}  // namespace shardwell::shard_test
