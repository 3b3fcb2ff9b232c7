// The Bloom filter, the KeyIndex against a model, and how many reads the Index makes.

#include <future>
#include <map>
#include <set>

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(Bloom, HoldsEveryKeyAndFewOthersAlsoWhenFolded) {
  constexpr std::size_t kKeys = 50'000;
  std::mt19937_64 random{1};
  std::vector<std::uint64_t> keys(kKeys);
  std::ranges::generate(keys, std::ref(random));
  const std::size_t lines = detail::Bloom::lines_for(kKeys);
  detail::Bloom full{lines};
  for (const auto key : keys) full.add(key);
  detail::Bloom half{lines / 2};
  half.fold_in(0, full.bytes(), 2);
  std::size_t passed_full = 0;
  std::size_t passed_half = 0;
  for (const auto key : keys) {
    ASSERT_TRUE(full.may_hold(key) && half.may_hold(key));
    passed_full += full.may_hold(random()) ? 1U : 0U;
    passed_half += half.may_hold(random()) ? 1U : 0U;
  }
  // Split-block filters pass about 0.13% at 16 bits a key, and 3.3% at 8.
  EXPECT_LT(passed_full, kKeys * 25 / 10'000);
  EXPECT_LT(passed_half, kKeys * 45 / 1'000);
}

class KeyIndexModel : public ::testing::Test {
 protected:
  /// A budget so small that the index flushes, merges and folds its filters all the time.
  static constexpr std::uint64_t kBudgetBytes = 32 << 10;

  void reopen(const std::string& folder) { index_.emplace(folder, kBudgetBytes); }

  /// A few keys repeat, and one is in every arena so that it spans pages.
  void fill(std::size_t arenas) {
    for (std::size_t i = 0; i < arenas; ++i) {
      const auto arena = detail::random_id<detail::ArenaId>();
      std::set<std::uint64_t> keys{UINT64_MAX / 2, random_() % 50};
      for (auto count = random_() % 60; count > 0; --count) keys.insert(random_());
      for (const auto key : keys) model_[key].insert(arena);
      index_->add({arena, "rs:4+2", keys.size(), 0, 0}, std::vector(keys.begin(), keys.end()));
    }
  }

  std::set<detail::ArenaId> find(std::uint64_t key) {
    std::set<detail::ArenaId> arenas;
    for (const auto& arena : index_->find(key)) arenas.insert(arena.id);
    return arenas;
  }

  void expect_model() {
    for (const auto& [key, arenas] : model_) ASSERT_EQ(find(key), arenas);
    for (int i = 0; i < 1000; ++i) ASSERT_TRUE(find(random_()).empty());
  }

  Scratch scratch_;
  std::mt19937_64 random_{2};
  std::map<std::uint64_t, std::set<detail::ArenaId>> model_;
  std::optional<detail::KeyIndex> index_;
};

TEST_F(KeyIndexModel, AgreesWithAMapThroughMergesAndReopening) {
  reopen(scratch_ / "index");
  fill(800);
  expect_model();
  index_->flush();
  EXPECT_LE(detail::list_folder(scratch_ / "index").size(), 5);
  reopen(scratch_ / "index");
  expect_model();
}

TEST_F(KeyIndexModel, CompactingDropsArenasThatAreGone) {
  reopen(scratch_ / "index");
  fill(100);
  const std::set<detail::ArenaId> gone = model_.begin()->second;
  for (auto& [key, arenas] : model_)
    std::erase_if(arenas, [&](const detail::ArenaId& id) { return gone.contains(id); });
  index_->compact(gone);
  expect_model();
  EXPECT_FALSE(index_->facts(*gone.begin()));
}

TEST_F(KeyIndexModel, WorksWhereItsFolderCannotBeWritten) {
  write_file(scratch_ / "file", "");
  reopen(scratch_ / "file/index");
  fill(100);
  expect_model();
}

TEST_F(KeyIndexModel, ReportsDamageInAnyPageRatherThanMissAKey) {
  reopen(scratch_ / "index");
  fill(60);
  index_->compact();
  const std::string path = fs::directory_iterator{scratch_ / "index"}->path();
  const std::string intact = read_file(path);
  for (std::size_t offset = 7; offset < intact.size(); offset += detail::kPageBytes) {
    std::string damaged = intact;
    damaged[offset] ^= 1;
    write_file(path, damaged);
    reopen(scratch_ / "index");
    for (const auto& [key, arenas] : model_) {
      const std::set<detail::ArenaId> found = find(key);
      ASSERT_TRUE(found == arenas || !index_->facts(*arenas.begin()));
    }
    EXPECT_FALSE(fs::exists(path)) << offset;
  }
}

TEST_F(KeyIndexModel, ForgetsThatItIsCompleteWhenARunIsGone) {
  reopen(scratch_ / "index");
  fill(100);
  const auto set = detail::random_id<detail::ArenaSetId>();
  index_->note_complete(set);
  reopen(scratch_ / "index");
  EXPECT_TRUE(index_->is_complete(set));
  EXPECT_FALSE(index_->is_complete({}));
  const auto files = detail::list_folder(scratch_ / "index");
  fs::remove(scratch_ / ("index/" + files[files[0] == "complete" ? 1 : 0]));
  reopen(scratch_ / "index");
  EXPECT_FALSE(index_->is_complete(set));
}

TEST(Index, AnswersWhileAnotherThreadWaitsForADevice) {
  const Rig rig;
  rig.backup("known", "a known chunk");
  std::function<void()> at_next_read;
  const auto session = rig.session([&](const Operation& operation) {
    if (operation.in("arenas/") && at_next_read) std::exchange(at_next_read, {})();
  });
  detail::Index& index = session->chunks().index();
  const auto name_of = [&](const char* text) {
    return session->chunks().policy().name(as_block(text));
  };
  ASSERT_TRUE(index.find_any(name_of("a known chunk")));
  rig.backup("new", "another chunk");
  session->chunks().begin();
  std::future<bool> answer;
  at_next_read = [&] {
    answer = std::async(std::launch::async,
                        [&] { return index.find_any(name_of("a known chunk")).has_value(); });
    EXPECT_EQ(answer.wait_for(std::chrono::minutes{1}), std::future_status::ready);
  };
  EXPECT_TRUE(index.find_any(name_of("another chunk")));  // This reads the new arena's summary.
  EXPECT_TRUE(answer.get());
}

TEST(Index, DuplicatesCostAFewReadsForEachArenaAndNoneForEachChunk) {
  const Rig rig;
  const std::string content = noise(2 << 20, 3);  // About 2,000 chunks.
  rig.backup("first", content);
  write_file(rig.scratch / "second", content);
  std::size_t reads = 0;
  const BackupReport report =
      rig.open([&](const Operation& operation) {
           reads += operation.access == Access::kGet && operation.in("arenas") ? 1U : 0U;
         })
          .backup({rig.scratch / "second"});
  EXPECT_EQ(report.new_bytes, 0);
  EXPECT_LT(reads, 30 + 2 * 6);  // It also checks each shard of the two arenas, with one read.
}

}  // namespace
}  // namespace shardwell::testing
