// Tests of particular races between gc and a backup, or between two gcs.

#include <set>

#include "shardwell/volume.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(Gc, RefreshesAfterCopyingInCaseAnotherTookTheHalfWrittenCopy) {
  constexpr GcOptions kEverything{.max_unused = 0, .grace_seconds = 0};
  const Rig rig;
  const std::string content = noise(30'000, 20);
  rig.backup("gone", content + noise(30'000, 21));
  rig.backup("kept", content);
  rig.open().forget({"gone"});
  const auto cannot_copy = [](const Operation& operation) {
    if (operation.access == Access::kPut && operation.in("arenas"))
      throw IoError{"cannot write", ENOSPC};
  };
  int shards = 0;
  rig.open([&](const Operation& operation) {
       if (operation.access != Access::kPut || !operation.in("arenas") || ++shards != 4) return;
       EXPECT_THROW(rig.open(cannot_copy).gc(kEverything), IoError);
     })
      .gc(kEverything);
  EXPECT_GT(shards, 6);
  EXPECT_EQ(cat(rig.open(), "kept"), content);
}

TEST(Gc, MayMoveWhatABackupReusesAtAnyMomentOfIt) {
  Rig rig;
  const std::string content = noise(9'000, 22);
  rig.backup("gone", content + noise(9'000, 23));
  rig.backup("kept", content);
  rig.open().forget({"gone"});
  write_file(rig.scratch / "new", content);
  const Rig::State start = rig.save();
  for (int moment = 1, steps = 1; moment <= steps; ++moment) {
    rig.load(start);
    steps = 0;
    Store store = rig.open([&](const Operation& operation) {
      const bool matters = operation.access != Access::kGet && operation.location.ends_with('0');
      if (matters && ++steps == moment) rig.open().gc({.max_unused = 0, .grace_seconds = 0});
    });
    const BackupReport report = store.backup({rig.scratch / "new"});
    ASSERT_EQ(cat(rig.open(), report.id), content) << moment;
  }
}

TEST(Gc, ABackupThatCannotReadARetirementDoesNotReportSuccess) {
  const Rig rig;
  rig.backup("old", "one chunk");
  rig.open().forget({"old"});
  const std::vector<std::string> readable = rig.devices[0]->list("catalog");
  bool retired = false;
  write_file(rig.scratch / "new", "one chunk");
  std::set<std::string> forbidden;
  Store store = rig.open([&](const Operation& operation) {
    if (operation.access == Access::kGet && forbidden.contains(operation.name))
      throw IoError{"cannot read", EACCES};
    if (!operation.writes() || std::exchange(retired, true)) return;
    const auto suspend = [](const Operation& step) {
      if (step.access == Access::kRemove) throw Cancelled{};
    };
    EXPECT_THROW(rig.open(suspend).gc(), Cancelled);
    for (const std::string& name : rig.devices[0]->list("catalog")) {
      if (std::ranges::count(readable, name) == 0) forbidden.insert("catalog/" + name);
    }
  });
  EXPECT_THAT([&] { store.backup({rig.scratch / "new"}); },
              ThrowsMessage<FormatError>(HasSubstr("is unreadable")));
  EXPECT_THAT(rig.open().snapshots(), ::testing::IsEmpty());
}

TEST(Gc, DropsTheVersionsOfAVolumeThatHaveLeftItsWindow) {
  const Rig rig;
  Store store = rig.open();
  Volume volume{store, "work", {.window_seconds = 0}};
  const std::string packed = noise(9'000, 24);
  const Version first = volume.replace("file", as_block(packed));
  volume.pack();
  const Version second = volume.replace("file", as_block("in the journal"));
  volume.revert(first);
  EXPECT_EQ(store.gc({.dry_run = true}).versions_dropped, 0U);
  EXPECT_EQ(as_text(volume.read("file", second)), "in the journal");
  EXPECT_EQ(store.gc({.max_unused = 0, .grace_seconds = 0}).versions_dropped, 3U);
  const Volume later{rig.open(), "work"};
  EXPECT_THROW(static_cast<void>(later.read("file", first)), NotFound);
  EXPECT_THROW(static_cast<void>(later.read("file", second)), NotFound);
  EXPECT_EQ(as_text(later.read("file")), packed);
  EXPECT_EQ(expire_versions(store), 0U);
}

}  // namespace
}  // namespace shardwell::testing
