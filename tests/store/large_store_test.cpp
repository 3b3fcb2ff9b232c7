// Tests what only large stores have: pages of records, shards that are fanned out, and tables of
// arenas. The limits are tiny, so that a few puts reach them.

#include <atomic>
#include <climits>
#include <future>
#include <set>
#include <thread>

#include "shardwell/archive/devices.hpp"
#include "shardwell/volume.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class LargeStore : public ::testing::Test {
 protected:
  static constexpr GcOptions kThorough{.max_unused = 0, .grace_seconds = 0};

  LargeStore() { rig_.limits = kTinyLimits; }

  /// Gives each put an arena and two records of its own.
  std::vector<std::string> fill(Store& store, std::size_t count) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string content = noise(100, ++seed_);
      contents_[names.emplace_back(store.put(as_block(content)))] = content;
      store.flush();
    }
    return names;
  }

  std::vector<std::string> fill(std::size_t count) {
    Store store = rig_.open();
    return fill(store, count);
  }

  void expect_contents(const Store& store) const {
    for (const auto& [name, content] : contents_) EXPECT_EQ(as_text(store.get(name)), content);
  }

  [[nodiscard]] std::vector<std::string> objects(std::size_t device, std::string_view in) const {
    return detail::filtered(detail::keys_in(rig_.save()[device]),
                            [&](const std::string& name) { return name.starts_with(in); });
  }

  [[nodiscard]] std::string largest_shard(std::size_t device) const {
    return std::ranges::max(objects(device, "shards/"), {},
                            [&](auto& name) { return rig_.devices[device]->size_bytes(name); });
  }

  /// Gives the rig the cache that real stores have.
  void keep_cache() const { fs::remove(rig_.scratch / "store/cache"); }

  Rig rig_{4, "rs:2+2"};
  std::map<std::string, std::string> contents_;
  unsigned seed_ = 0;
};

TEST_F(LargeStore, APutAndAReleaseListNoMoreAsTheStoreGrows) {
  rig_.limits.unrecorded_bytes = UINT64_MAX;
  std::size_t requests = 0;
  std::size_t names = 0;
  Store store = rig_.open([&](const Operation& operation) {
    ++requests;
    if (operation.access == Access::kList && operation.location == "memory://0")
      names += rig_.devices[0]->list(operation.name).size();
    EXPECT_NE(operation.access, Access::kRemove);
  });
  const auto cost_of_ten = [&] {
    requests = names = 0;
    for (const std::string& name : fill(store, 10)) store.release(name);
    return std::pair{requests, names};
  };
  fill(store, 20);
  const auto early = cost_of_ten();
  fill(store, 400);
  const auto late = cost_of_ten();
  EXPECT_LE(late.first, early.first * 11 / 10);
  // Each of the 50 refreshes lists a shelf and a few records.
  EXPECT_LT(late.second, 50 * (64 + 20));
}

TEST_F(LargeStore, ASmallBackupListsNoFolderOfShardsAndReadsFewTables) {
  keep_cache();
  fill(60);
  rig_.backup("file", noise(3000, 0));
  checkpoint(*rig_.session());
  ASSERT_GT(objects(0, "tables/").size(), 25);
  rig_.backup("other", "This one brings the index up to date.");
  write_file(rig_.scratch / "file", noise(3000, 0) + "more");
  std::set<std::string> tables;
  const BackupReport report =
      rig_.open([&](const Operation& operation) {
            EXPECT_FALSE(operation.access == Access::kList && operation.in("shards/"));
            if (operation.in("tables/")) tables.insert(operation.name);
          })
          .backup({rig_.scratch / "file"});
  EXPECT_LT(report.new_bytes, 2500);
  EXPECT_LE(tables.size(), 2);
}

TEST_F(LargeStore, OpenStoresAgreeWithAModelWhateverEachDoes) {
  std::mt19937 random{1};
  std::size_t away = SIZE_MAX;
  const auto hook = [&](const Operation& operation) {
    if (operation.location == "memory://" + std::to_string(away)) throw IoError{"away", ENODEV};
  };
  std::vector<Store> stores{rig_.open(hook), rig_.open(hook), rig_.open(hook)};
  for (int step = 0; step < 250 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    Store& store = stores[random() % stores.size()];
    const auto action = random() % 20;
    if (action < 11 || contents_.empty()) {
      fill(store, 1);
    } else if (action < 17) {
      const auto victim = std::next(contents_.begin(), std::ssize(contents_) / 2);
      store.release(contents_.extract(victim).key());
    } else if (action < 19) {
      away = random() % 8;
    } else {
      away = SIZE_MAX;
      store.gc(kThorough);
      store.scrub({.repair = true});
    }
    const Store& reader = stores[random() % stores.size()];
    ASSERT_EQ(reader.names(), detail::keys_in(contents_));
    if (step % 25 == 0) expect_contents(reader);
  }
  away = SIZE_MAX;
  expect_contents(rig_.open());
}

TEST_F(LargeStore, ARecordThatComesAfterItsPageWasClosedIsStillSeen) {
  fill(4);
  const Rig::State start = rig_.save();
  int moment = 0;
  for (int left = -1; left < 0 && !HasFailure(); ++moment) {
    SCOPED_TRACE(moment);
    rig_.load(start);
    Store watcher = rig_.open();
    left = INT_MAX;
    Store slow = rig_.open([&](const Operation& operation) {
      if (operation.location == "memory://0" && operation.in("catalog") && left-- == 0)
        fill(watcher, 3);
    });
    left = moment;
    const std::string name = fill(slow, 1).front();
    EXPECT_TRUE(watcher.contains(name));
    slow.release(name);
    EXPECT_FALSE(watcher.contains(name));
  }
  EXPECT_GT(moment, 10);
}

TEST_F(LargeStore, APlantedLastPageHidesNoLaterRecord) {
  for (const char digit : {'a', 'b'})
    rig_.devices[0]->put("catalog/0.4294967295/63/" + std::string(32, digit), as_block("stray"));
  fill(3);
  expect_contents(rig_.open());
}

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

TEST_F(LargeStore, APageIsNotClosedByALaterOneThatWasEmptyWhenItWasListed) {
  Rig rig{1, "mirror:2"};
  rig.limits = kTinyLimits;
  rig.limits.page_records = 4;
  rig.limits.unrecorded_bytes = UINT64_MAX;
  Store writer = rig.open();
  const auto put = [&] {
    writer.put(as_block(noise(100, ++seed_)));
    writer.flush();
  };
  put();
  rig.devices[0]->put("catalog/0.0/1/unfinished", as_block("so that the folder is listed"));
  int pages_left = -1;
  const Store reader = rig.open([&](const Operation& operation) {
    if (operation.access != Access::kList || !operation.in("catalog/0.0/") || --pages_left != 0)
      return;
    put();
    put();
  });
  pages_left = 2;
  static_cast<void>(reader.names());
  EXPECT_THAT(reader.names(), SizeIs(3));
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

TEST_F(LargeStore, AScrubHealsTablesAndPagedRecords) {
  fill(6);
  checkpoint(*rig_.session());
  fill(2);
  const Rig::State whole = rig_.save();
  rig_.damage(0, objects(0, "tables/").front(), 9);
  rig_.devices[1]->remove(objects(1, "tables/").back());
  rig_.damage(2, objects(2, "catalog/1.0/").front(), 9);
  expect_contents(rig_.open());
  EXPECT_THAT(rig_.open().scrub({.repair = true}).damage, SizeIs(3));
  EXPECT_TRUE(rig_.save() == whole);
}

TEST_F(LargeStore, ATableThatIsLostCostsNothingAndGcReplacesIt) {
  fill(6);
  checkpoint(*rig_.session());
  const std::string table = objects(0, "tables/").front();
  for (const auto& device : rig_.devices) device->remove(table);
  expect_contents(rig_.open());
  EXPECT_EQ(rig_.open().scrub().arenas, 6);
  const ScrubReport report = rig_.open().scrub({.repair = true});
  ASSERT_THAT(report.damage, SizeIs(4));
  EXPECT_THAT(report.damage.front().cause, HasSubstr("gc writes a new table"));
  rig_.open().gc();
  EXPECT_THAT(rig_.open().scrub().damage, IsEmpty());
  EXPECT_THAT(rig_.full_state()->expected_arenas(), SizeIs(6));
  expect_contents(rig_.open());
}

TEST_F(LargeStore, AnArenaOfATableIsMissedWhenAllItsShardsAreGone) {
  fill(3);
  checkpoint(*rig_.session());
  for (std::size_t device = 0; device < 4; ++device)
    rig_.devices[device]->remove(objects(device, "shards/").front());
  EXPECT_THAT(rig_.open().status().damage_warnings, Contains(HasSubstr("data is lost")));
}

TEST_F(LargeStore, ANewDeviceGetsThePagesAndTheTables) {
  fill(6);
  checkpoint(*rig_.session());
  fill(2);
  rig_.devices.push_back(std::make_shared<MemoryDevice>());
  Store store = rig_.open();
  replace_device(store, "0", DeviceSpec::parse("memory://4"));
  EXPECT_EQ(objects(4, "tables/"), objects(1, "tables/"));
  EXPECT_EQ(objects(4, "catalog/"), objects(1, "catalog/"));
  EXPECT_THAT(store.scrub().damage, IsEmpty());
  expect_contents(rig_.open());
}

TEST_F(LargeStore, ThatIsEmptiedAndCollectedKeepsNoPageOrTable) {
  Store store = rig_.open();
  const std::vector<std::string> names = fill(store, 30);
  store.gc();
  for (const std::string& name : names) store.release(name);
  store.gc(kThorough);
  // The configuration, the checkpoint, the update that began its epoch, two labels and a marker.
  EXPECT_THAT(objects(0, ""), SizeIs(6));
}

TEST_F(LargeStore, ACapacityIsKeptWithoutListingTheShards) {
  fill(3);
  checkpoint(*rig_.session());
  Store store = rig_.open();
  set_device(store, "0", "capacity=200KB");
  store.gc();  // It measures what the last checkpoint had no reason to.
  const auto put_another = [&] {
    Store writer = rig_.open([](const Operation& operation) {
      EXPECT_FALSE(operation.access == Access::kList && operation.in("shards/"));
    });
    writer.put(as_block(noise(20'000, ++seed_)));
    writer.flush();
  };
  for (int i = 0; i < 5; ++i) put_another();
  checkpoint(*rig_.session());
  for (int i = 0; i < 30; ++i) {
    if (const auto failure = detail::failure_of(put_another)) {
      EXPECT_THAT(*failure, HasSubstr("is full"));
    }
  }
  std::size_t used_bytes = 0;
  for (const std::string& name : objects(0, "shards/"))
    used_bytes += rig_.devices[0]->size_bytes(name);
  // A sixteenth is kept for gc, and one more shard would not have fitted.
  EXPECT_LE(used_bytes, 187'500);
  EXPECT_GT(used_bytes, 187'500 - 12'000);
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

TEST_F(LargeStore, ASmallVolumeIsPackedWithoutListingTheShards) {
  fill(10);
  Volume volume{rig_.open([](const Operation& operation) {
                  EXPECT_FALSE(operation.access == Access::kList && operation.in("shards/"));
                }),
                "volume"};
  const Volume follower{rig_.open(), "volume"};
  for (const char* name : {"first", "second", "third"}) {
    volume.replace(name, as_block(name));
    volume.pack();
    EXPECT_EQ(as_text(follower.read(name)), name);
  }
}

TEST_F(LargeStore, AnUpgradeEmptiesACrowdedFolderOfShards) {
  rig_.limits = {};
  fill(5);
  ASSERT_THAT(objects(0, "arenas/"), SizeIs(5));
  Store store = with_limits(rig_.open(), kTinyLimits);
  upgrade(store, {});
  EXPECT_THAT(objects(0, "arenas/"), IsEmpty());
  expect_contents(rig_.open());
}

TEST_F(LargeStore, ItsDevicesAreNotTakenForEmptyOnes) {
  fill(1);
  const StoreLayout layout{{"memory://0", "memory://1"}, "mirror:2"};
  EXPECT_THAT([&] { Store::create(rig_.scratch / "other", layout, rig_.options()); },
              ThrowsMessage<Error>(HasSubstr("is a device of an existing store")));
}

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

TEST_F(LargeStore, AWalkOnThreadsMarksWhatOneThreadDoes) {
  for (unsigned file = 0; file < 60; ++file) {
    // Some files are equal, so that their nodes are met twice.
    write_file(rig_.scratch / ("tree/" + std::to_string(file % 7) + "/" + std::to_string(file)),
               noise(5000, file % 40));
  }
  rig_.open().backup({rig_.scratch / "tree"});
  const auto session = rig_.session();
  const auto marked_with = [&](std::size_t threads) {
    std::vector<detail::ChunkId> marked;
    detail::Walk walk{session->chunks(), detail::no_progress(), [&](const auto& place) {
                        marked.push_back(place.chunk().id);
                        return true;
                      }};
    walk.use_threads(threads);
    const auto state = session->pool().state();
    EXPECT_TRUE(walk.visit_root(*state->catalog.live_roots().front()));
    return marked;
  };
  EXPECT_GT(marked_with(1).size(), 150);
  EXPECT_TRUE(marked_with(4) == marked_with(1));
}

TEST_F(LargeStore, FlushesThatWaitForOneShareTheNextPublication) {
  constexpr int kThreads = 8;
  std::promise<void> is_publishing;
  std::promise<void> all_have_put;
  std::atomic<int> arenas = 0;
  Store store = rig_.open([&](const Operation& operation) {
    if (!operation.writes() || !operation.in("shards") || operation.location != "memory://0")
      return;
    if (++arenas != 1) return;
    is_publishing.set_value();
    all_have_put.get_future().wait();
  });
  store.put(as_block("first"));
  std::vector<std::future<void>> flushes;
  flushes.push_back(std::async(std::launch::async, [&] { store.flush(); }));
  is_publishing.get_future().wait();
  for (int i = 0; i < kThreads; ++i) {
    const std::string name = store.put(as_block("put " + std::to_string(i)));
    flushes.push_back(std::async(std::launch::async, [&, name] {
      store.flush();
      EXPECT_TRUE(rig_.open().contains(name));
    }));
  }
  all_have_put.set_value();
  for (auto& flush : flushes) flush.get();
  EXPECT_EQ(arenas, 2);
}

}  // namespace
}  // namespace shardwell::testing
