// The work of a query, counted in pages of the volume's tree, is in proportion to its answer.

#include <random>

#include "shardwell/volume/detail/link_edits.hpp"
#include "shardwell/volume/detail/query.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing::volume_index {
namespace {

std::string path_of(int file) { return std::to_string(file / 1000) + "/" + std::to_string(file); }

/// A volume that is changed through Edits, since a commit for each file would take too long.
class IndexedVolume {
 public:
  IndexedVolume() {
    session_->chunks().begin();
    replica_.emplace(*session_, "volume");
    commit([](detail::Edit& edit) { detail::open_volume(edit, "volume", {}, true); });
  }

  Version commit(const detail::Replica::Build& build) { return replica_->commit(build); }
  void pack() { replica_->pack(); }

  /// Expects `search` to give `answers` results, for at most 40 pages each and 20 besides.
  template <class Search>
  void expect_cheap(const std::string& what, Version at, std::size_t answers, Search search) {
    replica_->inspect(at, [&](detail::History& history, Version version) {
      ASSERT_TRUE(history.recent().empty());
      const std::uint64_t before = history.trees().page_visits();
      EXPECT_EQ(search(history, version).size(), answers) << what;
      const std::uint64_t visits = history.trees().page_visits() - before;
      EXPECT_LE(visits, 20 + 40 * answers) << what;
      ::testing::Test::RecordProperty(what, std::to_string(visits));
    });
  }

  void expect_cheap_query(const std::string& what, const AttributeMap& attributes, Version at,
                          std::size_t answers) {
    expect_cheap(what, at, answers, [&](detail::History& history, Version version) {
      return detail::find_files(history, attributes, version);
    });
  }

 private:
  Rig rig_{1, "rs:1+1"};
  std::unique_ptr<detail::Session> session_ = rig_.session();
  std::optional<detail::Replica> replica_;
};

void tag(detail::Edit& edit, int file, const AttributeUpdates& updates) {
  const detail::SharedFile found = edit.require(path_of(file));
  Metadata metadata = found->metadata;
  metadata.attributes = detail::tagged(metadata.attributes, updates);
  edit.set_metadata(found->inode, metadata);
}

void expect_cheap_searches_among(int files) {
  IndexedVolume volume;
  const Version filled = volume.commit([&](detail::Edit& edit) {
    for (int file = 0; file < files; ++file) {
      Metadata metadata;
      metadata.attributes["user.state"] = "new";
      if (file % (files / 10) == 7) metadata.attributes["user.rare"] = "yes";
      if (file % 100 == 7) metadata.attributes["user.percent"] = "yes";
      const detail::InodeNumber inode = edit.create(path_of(file), metadata, true);
      if (file % 10 != 7) continue;
      const detail::InodeNumber folder = edit.folder_of(path_of(file), false);
      detail::set_link(edit, {inode, folder, {{"n", std::to_string(file)}, {"to", "up"}}}, true);
    }
  });
  const Version worked = volume.commit([&](detail::Edit& edit) {
    for (int file = 0; file < files; ++file) {
      if (file % (files / 10) != 7) tag(edit, file, {{"state", "done"}});
    }
  });
  volume.pack();

  volume.expect_cheap_query("none", {{"rare", "no"}}, filled, 0);
  volume.expect_cheap_query("rare", {{"rare", "yes"}}, filled, 10);
  volume.expect_cheap_query("percent", {{"percent", "yes"}}, filled,
                            static_cast<std::size_t>(files / 100));
  volume.expect_cheap_query("rare_and_common", {{"rare", "yes"}, {"state", "new"}}, filled, 10);
  volume.expect_cheap_query("common_earlier", {{"state", "new"}}, worked, 10);
  volume.expect_cheap_query("common_later", {{"state", "done"}}, filled, 0);
  volume.expect_cheap("links", kNewest, 1, [](detail::History& history, Version version) {
    return detail::find_links(history, {{"n", "1007"}, {"to", "up"}}, version);
  });
  volume.expect_cheap("backlinks", kNewest, 100, [](detail::History& history, Version version) {
    return detail::follow_links(history, "1", version, {.backwards = true});
  });
}

TEST(VolumeIndex, WorksInProportionToTheAnswer) { expect_cheap_searches_among(2'000); }

// This takes seconds, so only the full suite runs it.
TEST(VolumeIndex, DISABLED_WorksInProportionToTheAnswerAmongAHundredThousandFiles) {
  expect_cheap_searches_among(100'000);
}

TEST(VolumeIndex, FindsEachVersionOfAnAttributeThatMovesFromFileToFile) {
  constexpr int kFew = 1500;
  IndexedVolume volume;
  volume.commit([](detail::Edit& edit) {
    for (int file = 0; file < kFew; ++file) edit.create(path_of(file), {}, true);
  });
  std::mt19937 random{1};
  std::map<Version, std::set<int>> running;
  std::set<int> last;
  for (int round = 0; round < 200; ++round) {
    std::set<int> next;
    while (round % 2 == 0 && next.size() < 12) next.insert(static_cast<int>(random() % kFew));
    const Version version = volume.commit([&](detail::Edit& edit) {
      for (const int file : last) tag(edit, file, {{"state", std::nullopt}});
      for (const int file : next) tag(edit, file, {{"state", "running"}});
    });
    running[version] = last = next;
    if (round % 50 == 49) volume.pack();
  }
  for (const auto& [version, files] : running) {
    volume.expect_cheap("moving", version, files.size(), [](detail::History& history, Version at) {
      return detail::find_files(history, {{"state", "running"}}, at);
    });
  }
}

TEST(Lifetimes, KeepEveryVersionWhenTheirRangesAreJoined) {
  std::mt19937 random{2};
  for (const std::size_t count : {0U, 1U, 64U, 65U, 500U}) {
    detail::Lifetimes lifetimes;
    std::set<Version> versions;
    while (versions.size() < count) versions.insert(1 + random() % 5000);
    for (const Version version : versions) lifetimes.add({version, version + 1});
    const auto decoded = detail::Lifetimes::decode(lifetimes.encode());
    for (Version version = 0; version < 5002; ++version) {
      if (count > 64 && !versions.contains(version)) continue;
      ASSERT_EQ(decoded.contains(version), versions.contains(version)) << count << " " << version;
    }
    EXPECT_FALSE(decoded.contains(5002));
  }
}

}  // namespace
}  // namespace shardwell::testing::volume_index
