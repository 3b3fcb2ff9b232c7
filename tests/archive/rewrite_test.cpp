// Rewriting and filters through the C++ interface. The Python tests have the many cases.

#include "shardwell/archive/rewrite.hpp"

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(Rewrite, ChangesTheSnapshotsOfOneHostAndGcNamesTheOthers) {
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "work");
  write_file(scratch / "work/key", "a secret");
  write_file(scratch / "work/notes", "notes");
  Store store = Store::create(scratch / "store");
  const BackupReport web = store.backup({scratch / "work"}, {.host = "web"});
  const BackupReport db = store.backup({scratch / "work"}, {.host = "db"});

  const RewriteReport report = rewrite(store, {.exclude = {"key"}, .only = {.hosts = {"web"}}});

  ASSERT_EQ(report.rewritten.size(), 1U);
  EXPECT_EQ(report.rewritten.front().old_id, web.id);
  EXPECT_EQ(store.snapshot("latest", {.hosts = {"web"}}).files, 1U);
  EXPECT_THAT(store.gc().remains, ::testing::ElementsAre(::testing::HasSubstr(db.id.substr(0, 8))));
}

}  // namespace
}  // namespace shardwell::testing
