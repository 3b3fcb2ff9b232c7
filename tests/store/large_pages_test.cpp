// Tests the pages of a large store's catalog, and the tables of its checkpoint.

#include <climits>

#include "shardwell/archive/devices.hpp"
#include "store/large_store.hpp"

namespace shardwell::testing {
namespace {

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

}  // namespace
}  // namespace shardwell::testing
