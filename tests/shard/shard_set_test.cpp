#include <algorithm>
#include <array>
#include <thread>

#include "shard/shard_fixtures.hpp"

namespace shardwell::shard_test {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20U;

TEST(ShardSetReads, OpensWithOneReadAndTouchesOnlyTheShardThatHoldsARange) {
  const Stored stored{"rs:4+2", 2 * kMiB};
  const ShardSet set = stored.open();
  EXPECT_THAT(stored.take_reads(), ElementsAre(1, 0, 0, 0, 0, 0));
  EXPECT_TRUE(read_range(set, kMiB + 5, 100'000) == slice(stored.data, kMiB + 5, 100'000));
  EXPECT_THAT(stored.take_reads(), ElementsAre(0, 0, 1, 0, 0, 0));
  EXPECT_EQ(stored.disks[2]->read_bytes, 25 * (4096 + 8));
  EXPECT_TRUE(read_range(set, kMiB - 9000, 20'000) == slice(stored.data, kMiB - 9000, 20'000));
  EXPECT_THAT(stored.take_reads(), ElementsAre(0, 1, 1, 0, 0, 0));
  EXPECT_THAT(set.faults(), IsEmpty());
}

TEST(ShardSetReads, ADegradedReadFetchesEachShardOnce) {
  const Stored stored{"rs:4+2", kMiB};
  const ShardSet set = stored.open();
  stored.disks[0]->gone = stored.disks[2]->gone = true;
  (void)stored.take_reads();
  EXPECT_TRUE(set.decode() == stored.data);
  EXPECT_THAT(stored.take_reads(), ElementsAre(1, 1, 1, 1, 1, 1));
  EXPECT_THAT(positions_of(set.faults()), ElementsAre(0, 2));
}

TEST(ShardSetReads, ALocalCodeRebuildsFromItsGroup) {
  const Stored stored{"lrc:6+4,groups=2", 100'000, {.object_id = ObjectId{}}};
  ShardSources sources = stored.sources();
  sources[1] = nullptr;
  const ShardSet set{stored.object.id, sources};
  (void)stored.take_reads();
  EXPECT_TRUE(set.rebuild(1) == stored.shards[1]);
  EXPECT_THAT(stored.take_reads(), ElementsAre(1, 0, 1, 0, 0, 0, 1, 0, 0, 0));
}

/// The model: a byte can be read if its own block is good, or at most m of its stripe are bad.
TEST(ShardSetReads, ScatteredRotLosesExactlyWhatTheModelLoses) {
  std::mt19937_64 random{7};
  for (int round = 0; round < 150; ++round) {
    const Stored stored{"rs:4+2", 768, kTiny};
    std::array<std::array<bool, 6>, 12> bad{};
    for (std::size_t i = 0; i < 72; ++i) {
      if (random() % 4 != 0) continue;
      bad[i / 6][i % 6] = true;
      stored.rot(i % 6, i / 6);
    }
    const ShardSet set = stored.open();
    for (int read = 0; read < 8; ++read) {
      const std::size_t offset = random() % 768;
      const std::size_t size = random() % (769 - offset);
      bool readable = true;
      for (std::size_t at = offset; at < offset + size; ++at) {
        const auto& stripe = bad[at / 256 * 4 + at % 64 / 16];
        readable = readable && (!stripe[at % 256 / 64] || std::ranges::count(stripe, true) <= 2);
      }
      if (readable) {
        ASSERT_EQ(read_range(set, offset, size), slice(stored.data, offset, size));
      } else {
        ASSERT_THROW(read_range(set, offset, size), Unrecoverable);
      }
    }
    const auto repairable = [](const auto& stripe) {
      return std::ranges::count(stripe, true) <= 2;
    };
    ASSERT_EQ(set.check().recoverable, std::ranges::all_of(bad, repairable));
  }
}

TEST(ShardSetReads, ATruncatedShardGivesItsGoodBlocks) {
  const Stored stored{"rs:2+1", 256, kTiny};
  stored.disks[0]->bytes.resize(stored.layout.offset_of(4) + 20);
  for (std::uint64_t stripe = 0; stripe < 4; ++stripe) stored.rot(1, stripe);
  const ShardSet set = stored.open();
  EXPECT_EQ(set.decode(), stored.data);
  EXPECT_THAT(set.faults()[0].reason, HasSubstr("truncated"));
  stored.rot(1, 4);
  EXPECT_THROW((void)set.decode(), Unrecoverable);
}

TEST(ShardSetReads, ABadSectorCostsOnlyItsBlock) {
  const Stored stored{"rs:2+1", 2048, {.block_bytes = 16}};
  for (std::size_t i = 0; i < 3; ++i) stored.disks[i]->bad_byte = stored.layout.offset_of(20 + i);
  const ShardSet set = stored.open();
  EXPECT_EQ(set.decode(), stored.data);
  EXPECT_TRUE(set.check().recoverable);
  EXPECT_THAT(positions_of(set.check().faults), ElementsAre(0, 1, 2));
  for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(set.rebuild(i), stored.shards[i]);
}

TEST(ShardSetReads, ACheckCanDeliverTheObjectToo) {
  for (const std::size_t size_bytes : {1U, 63U, 64U, 700U, 4096U}) {
    const Stored stored{"rs:4+2", size_bytes, kTiny};
    stored.rot(0, 0);
    const ShardSet set = stored.open();
    Buffer data = noise(size_bytes, 99);
    EXPECT_TRUE(set.check(nullptr, data).recoverable);
    EXPECT_EQ(data, stored.data);
    data.resize(size_bytes + 1);
    EXPECT_THROW((void)set.check(nullptr, data), InvalidArgument);
  }
}

TEST(ShardSetReads, NamesThePositionsAndRecoversWhenADiskReturns) {
  const Stored stored{"rs:4+2", 5000};
  const ShardSet set = stored.open();
  stored.disks[1]->gone = stored.disks[3]->gone = stored.disks[5]->gone = true;
  EXPECT_THAT([&] { (void)set.decode(); },
              ThrowsMessage<Unrecoverable>(HasSubstr("positions 1, 3, 5")));
  stored.disks[5]->gone = false;
  EXPECT_EQ(set.decode(), stored.data);
}

TEST(ShardSetReads, LeavesOutMisplacedAndForeignShards) {
  const Stored stored{"rs:4+3", 5000};
  stored.disks[0]->bytes = encode_shards(stored.code, noise(5000, 2))[0];
  std::swap(stored.disks[1]->bytes, stored.disks[2]->bytes);
  const ShardSet set = stored.open();
  EXPECT_EQ(set.decode(), stored.data);
  const ShardCheck check = set.check();
  ASSERT_THAT(positions_of(check.faults), ElementsAre(0, 1, 2));
  EXPECT_THAT(check.faults[0].reason, HasSubstr("another object"));
  EXPECT_THAT(check.faults[2].reason, HasSubstr("position 1"));
  EXPECT_THROW((ShardSet{ObjectId{}, stored.sources()}), Unrecoverable);
}

TEST(ShardSetReads, RefusesARangeOutsideTheObject) {
  const ShardSet set = Stored{"rs:4+2", 100}.open();
  EXPECT_THAT(read_range(set, 100, 0), IsEmpty());
  EXPECT_THROW(read_range(set, 100, 1), InvalidArgument);
  EXPECT_THROW(read_range(set, UINT64_MAX, 2), InvalidArgument);
  EXPECT_THROW((void)set.rebuild(6), InvalidArgument);
}

TEST(ShardSetReads, ServesManyThreadsAtOnce) {
  const Stored stored{"rs:4+2", 4096, kTiny};
  stored.disks[1]->gone = true;
  for (std::uint64_t stripe = 0; stripe < 64; ++stripe) stored.rot(2 + stripe % 4, stripe);
  const ShardSet set = stored.open();
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < 8; ++i) {
    threads.emplace_back(
        [&, i] { EXPECT_EQ(read_range(set, i, 4000), slice(stored.data, i, 4000)); });
  }
}

TEST(ShardSetCheck, FindsMiscomputedParityAndRebuildRepairsIt) {
  const Stored stored{"rs:4+2", 700, kTiny};
  stored.miscompute(4, 5);
  const ShardSet set = stored.open();
  const ShardCheck check = set.check();
  ASSERT_THAT(positions_of(check.faults), ElementsAre(4));
  EXPECT_THAT(check.faults[0].reason, HasSubstr("disagrees"));
  EXPECT_TRUE(check.recoverable);
  EXPECT_EQ(set.rebuild(4), stored.shards[4]);
}

TEST(ShardSetCheck, TheIdCatchesDataDecodedFromMiscomputedParity) {
  const Stored stored{"rs:4+1", 700, kTiny};
  stored.miscompute(4, 5);
  stored.disks[0]->gone = true;
  EXPECT_THAT([&] { (void)stored.open().decode(); },
              ThrowsMessage<Unrecoverable>(HasSubstr("does not match its id")));
  EXPECT_FALSE(stored.open().check().recoverable);
}

TEST(ShardSetCheck, MiscomputedParityGivesNoWrongShardAndNoFalseBlame) {
  const Stored stored{"rs:4+2", 700, kTiny};
  stored.miscompute(4, 5);
  stored.disks[0]->gone = true;
  const ShardSet set = stored.open();
  EXPECT_THAT([&] { (void)set.rebuild(0); },
              ThrowsMessage<Unrecoverable>(HasSubstr("does not match its id")));
  EXPECT_THROW((void)set.rebuild(5), Unrecoverable);
  EXPECT_THAT(positions_of(set.check().faults), ElementsAre(0));
}

TEST(ShardSetCheck, AgreesWithDecodeAndRebuildOnTooFewShardsOfATinyObject) {
  for (const std::size_t size_bytes : {0U, 2U}) {
    const Stored stored{"rs:4+2", size_bytes};
    const ShardSet set{ShardSources{stored.disks[0], stored.disks[1]}};
    EXPECT_FALSE(set.check().recoverable);
    EXPECT_THROW((void)set.decode(), Unrecoverable);
    EXPECT_THROW((void)set.rebuild(5), Unrecoverable);
  }
}

TEST(ShardSetCheck, ABlockOfPaddingIsNeverLost) {
  for (const ShardOptions& options : {ShardOptions{}, ShardOptions{.object_id = ObjectId{}}}) {
    const Stored stored{"rs:4+2", 16'385, options};
    for (std::size_t i = 3; i < 6; ++i) stored.rot(i, 1);
    const ShardSet set = stored.open();
    EXPECT_TRUE(set.check().recoverable);
    EXPECT_TRUE(set.decode() == stored.data);
    for (std::size_t i = 0; i < 6; ++i) EXPECT_TRUE(set.rebuild(i) == stored.shards[i]) << i;
  }
}

TEST(ShardSetCheck, CountsEveryByteAndCanBeCancelled) {
  const Stored stored{"rs:4+2", 700, kTiny};
  Progress progress;
  EXPECT_THAT(stored.open().check(&progress).faults, IsEmpty());
  EXPECT_EQ(progress.done(), 6 * stored.shards[0].size());
  progress.cancel();
  EXPECT_THROW((void)stored.open().check(&progress), Cancelled);
}

TEST(ShardSetCheck, FindsTrailingBytesAndMissingShardsOfAnEmptyObject) {
  const Stored stored{"rs:4+2", 0};
  stored.disks[1]->bytes.push_back(std::byte{0});
  stored.disks[4]->gone = true;
  EXPECT_THAT(positions_of(stored.open().check().faults), ElementsAre(1, 4));
  EXPECT_EQ(stored.open().rebuild(4), stored.shards[4]);
}

TEST(ShardSetChoice, TwoDamagedCopiesOfAShardMakeAGoodOne) {
  const Stored stored{"rs:2+1", 256, kTiny};
  stored.rot(0, 1);
  const Buffer first = stored.disks[0]->bytes;
  stored.rot(0, 1);
  stored.rot(0, 6);
  const std::array shards{first, stored.shards[2], stored.disks[0]->bytes};
  const ShardSet set{memory_shards(shards)};
  EXPECT_EQ(set.decode(), stored.data);
  EXPECT_THAT(positions_of(set.check().faults), ElementsAre(0, 1));
  EXPECT_EQ(set.rejections().size(), 2);
}

TEST(ShardSetChoice, NeverGuessesBetweenObjects) {
  const Code code{"rs:2+4"};
  const Buffer data = noise(100);
  const auto ours = encode_shards(code, data);
  const auto theirs = encode_shards(code, noise(100, 2));
  const auto mirror = encode_shards(Code{"mirror:2"}, noise(100, 3));
  const std::array both{ours[0], theirs[0], theirs[1], theirs[2], ours[5]};
  EXPECT_THAT([&] { decode_shards(both); },
              ThrowsMessage<Unrecoverable>(HasSubstr("different objects")));
  EXPECT_EQ(decode_shards(both, {.object_id = inspect_shard(ours[0]).object.id}), data);
  EXPECT_EQ(decode_shards(std::array{theirs[0], theirs[0], theirs[0], ours[1], ours[2]}), data);
  EXPECT_THROW(decode_shards(std::array{mirror[0], ours[0]}), Unrecoverable);
  EXPECT_EQ(decode_shards(std::array{mirror[0], ours[0], ours[3]}, {.code = code}), data);
}

}  // namespace
}  // namespace shardwell::shard_test
