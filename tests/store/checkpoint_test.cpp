// Tests checkpoints against commands that are suspended for long, and listings that they tear.

#include <climits>
#include <set>

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

class Checkpoints : public ::testing::Test {
 protected:
  static constexpr GcOptions kThorough{.max_unused = 0, .grace_seconds = 0};

  /// Leaves no record of what was collected.
  void collect_and_checkpoint() {
    for (int round = 0; round < 2; ++round) {
      rig_.open().gc(kThorough);
      checkpoint(*rig_.session());
    }
  }

  /// Runs `work` once for each of its device operations, with `meanwhile` just before that one.
  void suspend_at_each_step(const std::function<void(Store&)>& work,
                            const std::function<void()>& meanwhile,
                            const std::function<void()>& check) {
    const Rig::State start = rig_.save();
    int moment = 0;
    for (int left = -1; left < 0 && !HasFailure(); ++moment) {
      SCOPED_TRACE(moment);
      rig_.load(start);
      left = INT_MAX;
      Store store = rig_.open([&](const Operation&) {
        if (left-- == 0) meanwhile();
      });
      left = moment;
      work(store);
      if (left < 0) check();
    }
    EXPECT_GT(moment, 10);
  }

  [[nodiscard]] std::set<std::string> names() const {
    std::set<std::string> found;
    for (const Snapshot& snapshot : rig_.open().snapshots()) found.insert(snapshot.name);
    return found;
  }

  Rig rig_{2, "mirror:2"};
  std::string content_ = noise(3000, 1);
};

/// The parameter says whether the store is large.
class CheckpointsAtSize : public Checkpoints, public ::testing::WithParamInterface<bool> {
 protected:
  CheckpointsAtSize() { rig_.limits = GetParam() ? kTinyLimits : detail::SizeLimits{}; }
};

INSTANTIATE_TEST_SUITE_P(SmallAndLarge, CheckpointsAtSize, ::testing::Bool());

TEST_P(CheckpointsAtSize, ABackupMayWakeAfterAllThatItReusedIsGone) {
  rig_.backup("old", content_);
  rig_.open().forget({"old"});
  write_file(rig_.scratch / "new", content_ + "more");
  suspend_at_each_step([&](Store& store) { store.backup({rig_.scratch / "new"}); },
                       [&] { collect_and_checkpoint(); },
                       [&] {
                         EXPECT_EQ(cat(rig_.open(), "new"), content_ + "more");
                         EXPECT_THAT(rig_.open().scrub().damage, ::testing::IsEmpty());
                         // Every arena that the snapshot needs is committed, and no other.
                         const auto state = rig_.full_state();
                         for (const detail::ArenaId& arena : state->expected_arenas())
                           EXPECT_TRUE(state->arenas().contains(arena));
                         EXPECT_THAT(rig_.open().scrub({.repair = true}).damage,
                                     ::testing::IsEmpty());
                         EXPECT_EQ(rig_.full_state()->expected_arenas(), state->expected_arenas());
                       });
}

TEST_P(CheckpointsAtSize, ACollectorMayWakeAfterAnotherHasDoneItsWork) {
  rig_.backup("old", content_ + noise(3000, 2));
  rig_.backup("kept", content_);
  rig_.open().forget({"old"});
  suspend_at_each_step([&](Store& store) { store.gc(kThorough); },
                       [&] { collect_and_checkpoint(); },
                       [&] {
                         EXPECT_EQ(cat(rig_.open(), "kept"), content_);
                         EXPECT_THAT(rig_.open().scrub().damage, ::testing::IsEmpty());
                       });
}

TEST_P(CheckpointsAtSize, AForgetThatWakesLateStillCounts) {
  rig_.backup("old", content_);
  rig_.backup("kept", "other");
  bool is_forgetting = false;
  rig_.open([&](const Operation& operation) {
        if (operation.writes() && !std::exchange(is_forgetting, true)) collect_and_checkpoint();
      })
      .forget({"old"});
  EXPECT_THAT(names(), ::testing::ElementsAre("kept"));
  collect_and_checkpoint();
  EXPECT_THAT(names(), ::testing::ElementsAre("kept"));
}

TEST_F(Checkpoints, ACommitmentThatComesLateStillCounts) {
  write_file(rig_.scratch / "new", content_);
  int records = 0;
  Store store = rig_.open([&](const Operation& operation) {
    if (!operation.writes() || !operation.in("catalog")) return;
    if (++records == 3) checkpoint(*rig_.session());  // Just before the confirmation.
  });
  store.backup({rig_.scratch / "new"});
  EXPECT_EQ(records, 4);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(rig_.full_state()->expected_arenas().size(), rig_.shards(0).size());
    checkpoint(*rig_.session());
  }
}

TEST_P(CheckpointsAtSize, AScrubTakesNothingThatIsDeletedMeanwhileForDamage) {
  rig_.backup("old", content_ + noise(3000, 2));
  rig_.backup("kept", content_);
  ScrubReport report;
  suspend_at_each_step([&](Store& store) { report = store.scrub(); },
                       [&] {
                         rig_.open().forget({"old"});
                         collect_and_checkpoint();
                       },
                       [&] {
                         for (const Damage& damage : report.damage)
                           ADD_FAILURE() << damage.object << ": " << damage.cause;
                       });
}

/// Its next listing of the catalog misses all that `meanwhile` adds and all that it removes.
class TearingDevice final : public MemoryDevice {
 public:
  std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names = MemoryDevice::list(folder);
    if (folder != "catalog" || !meanwhile) return names;
    std::exchange(meanwhile, {})();
    const std::vector<std::string> after = MemoryDevice::list(folder);
    std::erase_if(names, [&](const auto& name) { return std::ranges::count(after, name) == 0; });
    return names;
  }

  mutable std::function<void()> meanwhile;
};

TEST_F(Checkpoints, AListingThatMissesBothTheRecordsAndTheirCheckpointIsRepeated) {
  Rig rig{1, "mirror:2"};
  const auto device = std::make_shared<TearingDevice>();
  const Rig::State state = rig.save();
  for (const auto& [name, bytes] : state[0]) device->put(name, bytes);
  rig.devices[0] = device;
  for (std::size_t count = 1; count <= 2; ++count) {  // The first checkpoint, and a later one.
    rig.backup("file" + std::to_string(count), content_);
    device->meanwhile = [&] { checkpoint(*rig.session()); };
    EXPECT_EQ(rig.session()->pool().state()->catalog.live_roots().size(), count);
  }
}

/// Its new records reach only its cache, and are gone once that is dropped.
class ForgetfulDevice final : public MemoryDevice {
 public:
  void put(const std::string& name, Block bytes) override {
    MemoryDevice::put(name, bytes);
    if (name.starts_with("catalog/")) cached.insert(name);
  }
  bool create(const std::string& name, Block bytes) override {
    if (name.starts_with("catalog/")) cached.insert(name);
    return MemoryDevice::create(name, bytes);
  }
  void uncache(const std::string& name) const override {
    if (cached.erase(name) != 0) self_->remove(name);
  }

  mutable std::set<std::string> cached;

 private:
  MemoryDevice* self_ = this;
};

TEST_F(Checkpoints, GcDeletesNothingIfItsRetirementIsOnlyInACache) {
  Rig rig{1, "mirror:2"};
  rig.backup("old", content_);
  rig.open().forget({"old"});
  const auto device = std::make_shared<ForgetfulDevice>();
  const Rig::State state = rig.save();
  for (const auto& [name, bytes] : state[0]) device->MemoryDevice::put(name, bytes);
  rig.devices[0] = device;
  const std::vector<std::string> before = rig.shards(0);

  EXPECT_THROW(rig.open().gc(kThorough), Error);
  EXPECT_EQ(rig.shards(0), before);
}

}  // namespace
}  // namespace shardwell::testing
