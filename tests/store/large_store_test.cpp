// Tests that the cost of an operation does not grow with a large store, and that it stays right.

#include <atomic>
#include <future>
#include <set>

#include "shardwell/archive/devices.hpp"
#include "shardwell/volume.hpp"
#include "store/large_store.hpp"

namespace shardwell::testing {
namespace {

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
