// Tests a large store whose shards are not where its catalog says.

#include <thread>

#include "shardwell/archive/devices.hpp"
#include "store/large_store.hpp"

namespace shardwell::testing {
namespace {

TEST_F(LargeStore, AnArenaThatHasLostShardsIsNotReusedWhateverItsRecordSays) {
  keep_cache();
  for (const std::size_t lost : {1U, 3U}) {
    const std::string name = "file" + std::to_string(lost);
    rig_.backup(name, noise(3000, static_cast<unsigned>(lost)));
    checkpoint(*rig_.session());
    for (std::size_t device = 0; device < lost; ++device)
      rig_.devices[device]->remove_many(objects(device, "shards/"));
    const std::string id = rig_.open().backup({rig_.scratch / name}).id;
    const Store rest = rig_.open([](const Operation& operation) {
      if (operation.location > "memory://1") throw IoError{"away", ENODEV};
    });
    EXPECT_EQ(cat(rest, id), noise(3000, static_cast<unsigned>(lost)));
  }
}

TEST_F(LargeStore, ABackupOfAnUnchangedFileHealsALostArena) {
  keep_cache();
  write_file(rig_.scratch / "file", noise(300'000, 1));
  std::this_thread::sleep_for(std::chrono::milliseconds{50});  // Or it counts as still changing.
  Store store = rig_.open();
  store.backup({rig_.scratch / "file"});
  ASSERT_EQ(store.backup({rig_.scratch / "file"}).read_bytes, 0);
  for (std::size_t device = 0; device < 3; ++device)
    rig_.devices[device]->remove(largest_shard(device));
  const std::string id = store.backup({rig_.scratch / "file"}).id;
  EXPECT_TRUE(cat(rig_.open(), id) == noise(300'000, 1));
}

TEST_F(LargeStore, AFindingOutlivesTheRefreshesOfOtherThreads) {
  for (const std::size_t lost : {3U, 4U}) {
    fill(1);
    const auto session = rig_.session();
    detail::Pool& pool = session->pool();
    const detail::ArenaId arena = pool.state()->catalog.updates().committed.back();
    for (const auto& [position, device] : rig_.full_state()->copies(arena)) {
      if (device < lost) rig_.devices[device]->remove(detail::shard_path(arena, position));
    }
    if (lost == 3) pool.devices().list_all();
    pool.placements().confirm({arena});
    for (const bool lists_all : {false, true, false}) {
      lists_all ? pool.devices().list_all() : static_cast<void>(pool.refresh());
      EXPECT_EQ(detail::count_placed(pool.placements().of(arena)), 4 - lost);
    }
  }
}

TEST_F(LargeStore, TheChunksOfALostArenaCountAsMissing) {
  const std::string name = fill(1).front();
  Store store = rig_.open();
  expect_contents(store);
  const std::vector<ChunkId> ids{ChunkId::from_hex(name).value_or(ChunkId{})};
  ASSERT_THAT(store.missing(ids), IsEmpty());
  for (std::size_t device = 0; device < 3; ++device)
    rig_.devices[device]->remove_many(objects(device, "shards/"));
  EXPECT_THAT(store.missing(ids), SizeIs(1));
}

TEST_F(LargeStore, APutOfLostContentStoresItAgain) {
  keep_cache();
  const std::string name = fill(1).front();
  Store store = rig_.open();
  expect_contents(store);  // Its summary is now in memory.
  for (std::size_t device = 0; device < 3; ++device)
    rig_.devices[device]->remove_many(objects(device, "shards/"));
  store.put(as_block(contents_[name]));
  store.flush();
  expect_contents(rig_.open());
}

TEST_F(LargeStore, ShardsThatHaveMovedAreReadAndReusedUntilGcRecordsThem) {
  fill(5);
  checkpoint(*rig_.session());
  Rig::State moved = rig_.save();
  const Rig::State before = moved;
  for (std::size_t device = 0; device < 4; ++device) {
    for (const std::string& name : objects(device, "shards/")) {
      moved[(device + 1) % 4][name] = before[device].at(name);
      moved[device].erase(name);
    }
  }
  rig_.load(moved);
  Store store = rig_.open();
  expect_contents(store);
  EXPECT_THAT(store.warnings(), IsEmpty());
  const auto shards = objects(0, "shards/");
  store = rig_.open();
  for (const auto& [name, content] : contents_) store.put(as_block(content));
  store.flush();
  EXPECT_EQ(objects(0, "shards/"), shards);

  store.gc();
  expect_contents(rig_.open([](const Operation& operation) {
    EXPECT_FALSE(operation.access == Access::kList && operation.in("shards/"));
  }));
}

TEST_F(LargeStore, ShardsThatARepairFilledInCountForReuse) {
  {
    Store store = rig_.open([](const Operation& operation) {
      if (operation.location == "memory://3") throw IoError{"away", ENODEV};
    });
    fill(store, 3);
  }
  const auto refuse_checkpoints = [](const Operation& operation) {
    if (operation.writes() && operation.in("tables/")) throw IoError{"denied", EACCES};
  };
  rig_.open(refuse_checkpoints).scrub({.repair = true});
  const auto shards = objects(3, "shards/");
  ASSERT_THAT(shards, SizeIs(3));
  Store store = rig_.open();
  for (const auto& [name, content] : contents_) store.put(as_block(content));
  store.flush();
  EXPECT_EQ(objects(3, "shards/"), shards);
  EXPECT_THAT(store.warnings(), IsEmpty());
}

TEST_F(LargeStore, TheArenasOfAKilledBackupAreReused) {
  write_file(rig_.scratch / "file", noise(5000, 1));
  int records = 0;
  const auto kill_at_its_root = [&](const Operation& operation) {
    if (operation.writes() && operation.in("catalog") && ++records > 2 * 4) throw Cancelled{};
  };
  EXPECT_THROW(rig_.open(kill_at_its_root).backup({rig_.scratch / "file"}), Cancelled);
  EXPECT_THAT(rig_.open().snapshots(), IsEmpty());
  EXPECT_EQ(rig_.open().backup({rig_.scratch / "file"}).new_bytes, 0);
}

TEST_F(LargeStore, AChunkIsFoundInAnArenaThatNoRecordNames) {
  fill(1);
  const auto session = rig_.session();
  const auto state = session->pool().state();
  const detail::RecordId root = state->catalog.root_records().begin()->first;
  for (const auto& [id, update] : state->catalog.log().updates()) {
    for (const auto& copy : state->catalog.listing().copies(id)) copy.device->remove(copy.path);
  }
  session->catalog().publish(detail::CatalogUpdate{.confirmed = {root}}.encode());
  expect_contents(rig_.open());
}

TEST_F(LargeStore, MovesThatNoCheckpointRecordsMakeWritersMeasureTheDevices) {
  fill(3);
  Store store = rig_.open();
  set_device(store, "0", "capacity=1GB");
  rig_.devices.push_back(std::make_shared<MemoryDevice>());
  Store killed = rig_.open([](const Operation& operation) {
    if (operation.writes() && operation.in("tables/")) throw Cancelled{};
  });
  EXPECT_THROW(replace_device(killed, "1", DeviceSpec::parse("memory://4")), Cancelled);
  EXPECT_TRUE(rig_.session()->pool().state()->lists_all);
  rig_.open().gc();
  EXPECT_FALSE(rig_.session()->pool().state()->lists_all);
}

}  // namespace
}  // namespace shardwell::testing
