// Tests the store's rules in docs/architecture.md by watching the operations on its devices.

#include <set>

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

constexpr GcOptions kThorough{.max_unused = 0, .grace_seconds = 0};

class Rules : public ::testing::Test {
 protected:
  /// Leaves one snapshot, "kept", in an arena that is half dead.
  void make_garbage() {
    rig_.backup("gone", content_ + noise(40'000, 11));
    rig_.backup("kept", content_);
    rig_.open().forget({"gone"});
  }

  /// Runs `work`, killing it before its first write, then its second, and so on to the end.
  void kill_at_each_write(const std::function<void(Store&)>& work,
                          const std::function<void()>& check) {
    struct Killed : std::exception {};
    const Rig::State start = rig_.save();
    for (int allowed = 0;; ++allowed) {
      SCOPED_TRACE(allowed);
      rig_.load(start);
      int writes = 0;
      Store store = rig_.open([&](const Operation& operation) {
        if (operation.writes() && ++writes > allowed) throw Killed{};
      });
      try {
        work(store);
        EXPECT_GT(allowed, 5);
        return;
      } catch (const Killed&) {
        EXPECT_THAT(rig_.open().scrub().damage, ::testing::IsEmpty());
        check();
      }
    }
  }

  /// Damages the first data arena, at the start of its data, on three devices.
  void rot_beyond_repair() const {
    for (std::size_t device = 0; device < 6; ++device) {
      for (const std::string& name : rig_.shards(device)) {
        const bool is_data = rig_.devices[device]->size_bytes("arenas/" + name) > 10'000;
        if (is_data && std::string_view{"045"}.find(name.back()) != std::string::npos) {
          rig_.damage(device, "arenas/" + name, 1000);
        }
      }
    }
  }

  Rig rig_;
  std::string content_ = noise(60'000, 10);
};

TEST_F(Rules, ABackupOnlyAddsAndWritesShardsBeforeRecords) {
  write_file(rig_.scratch / "file", content_);
  std::string order;
  rig_.open([&](const Operation& operation) {
        EXPECT_NE(operation.access, Access::kRemove);
        if (operation.writes()) order += operation.name.front();
      })
      .backup({rig_.scratch / "file"});
  EXPECT_EQ(order, std::string(12, 'a') + std::string(12, 'c'));
}

TEST_F(Rules, ReadersWriteNothingEvenWhenTheyMeetDamage) {
  rig_.backup("file", content_);
  for (const std::string& name : rig_.shards(0)) rig_.damage(0, "arenas/" + name, 200);
  Store store = rig_.open([](const Operation& operation) { EXPECT_FALSE(operation.writes()); });
  store.restore("file", rig_.scratch / "out");
  EXPECT_EQ(read_file(rig_.scratch / "out"), content_);
  EXPECT_EQ(store.scrub().damage.size(), 2);
  EXPECT_EQ(store.status().survives_devices, 1);
}

TEST_F(Rules, AKilledBackupLeavesNoDamageAndCanBeRunAgain) {
  rig_.backup("old", content_);
  const std::string longer = content_ + noise(9'000, 12);
  write_file(rig_.scratch / "new", longer);
  kill_at_each_write([&](Store& store) { store.backup({rig_.scratch / "new"}); },
                     [&] {
                       Store store = rig_.open();
                       store.gc(kThorough);
                       for (const Snapshot& snapshot : store.snapshots()) {
                         EXPECT_EQ(cat(store, snapshot.id),
                                   snapshot.name == "old" ? content_ : longer);
                       }
                       EXPECT_EQ(cat(store, store.backup({rig_.scratch / "new"}).id), longer);
                     });
}

TEST_F(Rules, AKilledGcLosesNothingAndTheNextFinishes) {
  make_garbage();
  kill_at_each_write([](Store& store) { store.gc(kThorough); },
                     [&] {
                       Store store = rig_.open();
                       EXPECT_EQ(cat(store, "kept"), content_);
                       store.gc(kThorough);
                       EXPECT_EQ(cat(store, "kept"), content_);
                       EXPECT_LT(store.status().deduplicated_bytes, 65'000);
                       EXPECT_THAT(store.scrub().damage, ::testing::IsEmpty());
                     });
}

TEST_F(Rules, LiveDataThatAKilledGcLeftInARetiredArenaIsStillLookedAfter) {
  make_garbage();
  Store killed = rig_.open([](const Operation& operation) {
    if (operation.access == Access::kPut && operation.in("arenas"))
      throw IoError{"cannot write", EIO};
  });
  EXPECT_THROW(killed.gc(kThorough), IoError);
  for (const std::string& name : rig_.shards(0)) {
    if (rig_.devices[0]->size_bytes("arenas/" + name) > 10'000)
      rig_.devices[0]->remove("arenas/" + name);
  }
  EXPECT_EQ(rig_.open().status().survives_devices, 1);
  EXPECT_EQ(rig_.open().scrub().damage.size(), 1);
}

TEST_F(Rules, GcFreesDeadArenasBeforeItTakesUpAKilledOnesCopying) {
  make_garbage();
  const auto full = [](const Operation& operation) {
    if (operation.access == Access::kPut && operation.in("arenas"))
      throw IoError{"cannot write", ENOSPC};
  };
  EXPECT_THROW(rig_.open(full).gc(kThorough), IoError);
  const std::vector<std::string> before = rig_.shards(0);
  rig_.backup("large", noise(50'000, 14));
  rig_.open().forget({"large"});
  EXPECT_THROW(rig_.open(full).gc(kThorough), IoError);
  EXPECT_EQ(rig_.shards(0), before);
  EXPECT_EQ(cat(rig_.open(), "kept"), content_);
}

TEST(LoneDevice, SurvivesAndRepairsAFlippedBitInAnyRecord) {
  Rig rig{1, "rs:8+2"};
  rig.backup("file", "content");
  const Rig::State whole = rig.save();
  for (const std::string& name : rig.devices[0]->list("catalog")) {
    rig.damage(0, "catalog/" + name, 9);
    EXPECT_EQ(cat(rig.open(), "file"), "content");
    EXPECT_EQ(rig.open().scrub({.repair = true}).damage.size(), 1);
    EXPECT_EQ(rig.save(), whole);
  }
}

TEST_F(Rules, AReaderLooksAgainIfGcMovesAChunkAtAnyMoment) {
  make_garbage();
  const Rig::State start = rig_.save();
  for (int moment = 1, steps = 1; moment <= steps; ++moment) {
    rig_.load(start);
    steps = 0;
    const Store reader = rig_.open([&](const Operation& operation) {
      const bool matters =
          operation.in("arenas") || (operation.in("catalog") && operation.location.ends_with('0'));
      if (matters && ++steps == moment) rig_.open().gc(kThorough);
    });
    ASSERT_EQ(cat(reader, "kept"), content_) << moment;
  }
}

TEST_F(Rules, ADeviceThatWasAwayNeitherHidesASnapshotNorBringsOneBack) {
  rig_.backup("gone", "one");
  const auto away = std::exchange(rig_.devices[0], std::make_shared<MemoryDevice>());
  EXPECT_THAT(rig_.backup("kept", content_).missing_devices, ::testing::ElementsAre("memory://0"));
  rig_.open().forget({"gone"});
  EXPECT_THAT([&] { rig_.open().gc(); }, ThrowsMessage<Error>(HasSubstr("needs every device")));
  EXPECT_THAT(rig_.devices[0]->list(""), ::testing::IsEmpty());
  rig_.devices[0] = away;
  ASSERT_EQ(rig_.open().snapshots().size(), 1);
  EXPECT_EQ(rig_.open().snapshots().front().name, "kept");
}

TEST_F(Rules, AChunkWithLessRedundancyThanNewDataIsStoredAgain) {
  rig_.backup("first", content_);
  const auto away = std::exchange(rig_.devices[0], std::make_shared<MemoryDevice>());
  EXPECT_EQ(rig_.backup("second", content_).new_bytes, 0);
  rig_.devices[0] = away;
  for (const std::string& name : rig_.shards(0)) rig_.devices[0]->remove("arenas/" + name);
  EXPECT_GT(rig_.backup("third", content_).new_bytes, content_.size());
  rig_.open().gc(kThorough);
  EXPECT_EQ(rig_.open().status().survives_devices, 2);
}

TEST_F(Rules, GcStopsAtARecordThatItDoesNotUnderstand) {
  make_garbage();
  const Block record = as_block("SWXX\x01 from a later release");
  rig_.devices[3]->put(detail::record_path(detail::digest_as<detail::RecordId>(record)), record);
  const Rig::State before = rig_.save();
  EXPECT_THAT([&] { rig_.open().gc(kThorough); }, ThrowsMessage<FormatError>(HasSubstr("Upgrade")));
  EXPECT_EQ(rig_.save(), before);
}

TEST_F(Rules, GcDeletesNothingWhileALiveNodeIsUnreadable) {
  make_garbage();
  for (std::size_t device = 0; device < 6; ++device) {
    for (const std::string& name : rig_.shards(device)) {
      if (rig_.devices[device]->size_bytes("arenas/" + name) < 5'000)
        rig_.devices[device]->remove("arenas/" + name);
    }
  }
  const Rig::State before = rig_.save();
  EXPECT_THAT([&] { rig_.open().gc(kThorough); },
              ThrowsMessage<Unrecoverable>(HasSubstr("(kept)")));
  EXPECT_EQ(rig_.save(), before);
  rig_.open().forget({"kept"});
  rig_.open().gc(kThorough);
  EXPECT_THAT(rig_.shards(0), ::testing::IsEmpty());
  EXPECT_THAT(rig_.open().scrub().damage, ::testing::IsEmpty());
}

TEST_F(Rules, GcNamesTheSnapshotWhoseDataItCannotMove) {
  make_garbage();
  rot_beyond_repair();
  const std::string sparse = rig_.shards(0).front();
  EXPECT_THAT([&] { rig_.open().gc(kThorough); },
              ThrowsMessage<Unrecoverable>(HasSubstr("(kept)")));
  EXPECT_THAT(rig_.shards(0), ::testing::Contains(sparse));
}

TEST_F(Rules, DamageThatAScrubFoundIsNotReusedEvenWithoutACache) {
  fs::remove(rig_.scratch / "store/health");
  rig_.backup("old", content_);
  rot_beyond_repair();
  EXPECT_TRUE(rig_.open().scrub().data_lost());
  rig_.backup("new", content_);
  EXPECT_EQ(cat(rig_.open(), "new"), content_);
}

TEST_F(Rules, ComparingByValueHealsOlderSnapshots) {
  rig_.backup("old", content_);
  rot_beyond_repair();
  EXPECT_THROW(cat(rig_.open(), "old"), Unrecoverable);
  EXPECT_EQ(rig_.open().scrub().broken.size(), 1);
  rig_.backup("new", content_, {.compare_by_value = true});
  EXPECT_EQ(cat(rig_.open(), "old"), content_);
  EXPECT_FALSE(rig_.open().scrub().data_lost());
}

TEST_F(Rules, GcKeepsTheGoodOneOfTwoCopiesWhicheverItIs) {
  const Rig::State empty = rig_.save();
  for (const bool newer_is_good : {false, true}) {
    std::vector<Rig::State> halves;
    for (const bool newer : {false, true}) {
      rig_.load(empty);
      rig_.backup(newer ? "newer" : "older", content_);
      if (newer != newer_is_good) rot_beyond_repair();
      halves.push_back(rig_.save());
    }
    for (std::size_t device = 0; device < 6; ++device) halves[0][device].merge(halves[1][device]);
    rig_.load(halves[0]);
    EXPECT_GT(rig_.open().gc(kThorough).arenas_deleted, 0);
    EXPECT_EQ(cat(rig_.open(), "older"), content_);
  }
}

TEST_F(Rules, GcRemovesDeadArenasBeforeItWritesAnyAndJoinsSmallOnes) {
  for (unsigned i = 0; i < 9; ++i) rig_.backup(std::to_string(i), noise(300, i));
  rig_.open().forget({"8"});
  std::string order;
  rig_.open([&](const Operation& operation) {
        if (operation.writes() && operation.in("arenas"))
          order += operation.access == Access::kPut ? '+' : '-';
      })
      .gc();
  EXPECT_EQ(order, std::string(6, '-') + std::string(6, '+') + std::string(48, '-'));
  for (unsigned i = 0; i < 8; ++i) EXPECT_EQ(cat(rig_.open(), std::to_string(i)), noise(300, i));
}

TEST_F(Rules, AStreamThatConflictsWithGcFailsRatherThanMakeABrokenSnapshot) {
  rig_.backup("old", "one chunk");
  bool sent = false;
  bool collected = false;
  Store store = rig_.open([&](const Operation& operation) {
    if (!operation.writes() || std::exchange(collected, true)) return;
    rig_.open().forget({"old"});
    rig_.open().gc(kThorough);
  });
  const auto stream = [&](MutableBlock out) {
    detail::copy_bytes(as_block("one chunk"), out);
    return std::size_t{std::exchange(sent, true) ? 0U : 9U};
  };
  EXPECT_THAT([&] { store.backup_stream(stream); },
              ThrowsMessage<Error>(HasSubstr("run it again")));
  EXPECT_THAT(rig_.open().snapshots(), ::testing::IsEmpty());
}

TEST_F(Rules, RestoreReadsEachGroupOnceHoweverTheFileIsShuffled) {
  const std::string original = noise(3 << 20, 13);
  std::string shuffled;
  for (std::size_t i = 0; i < 192; ++i) shuffled += original.substr(i * 67 % 192 * 16384, 16384);
  rig_.backup("original", original);
  rig_.backup("shuffled", shuffled);
  std::size_t reads = 0;
  rig_.open([&](const Operation& operation) { reads += operation.in("arenas/") ? 1U : 0U; })
      .restore("shuffled", rig_.scratch / "out");
  EXPECT_EQ(read_file(rig_.scratch / "out"), shuffled);
  EXPECT_LT(reads, 80);  // There are 3,000 chunks.
}

}  // namespace
}  // namespace shardwell::testing
