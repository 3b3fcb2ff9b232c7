// Runs backups and gc against each other in every order of device operations that could matter.

#include <atomic>
#include <chrono>
#include <iostream>
#include <set>

#include "store/explorer.hpp"

namespace shardwell::testing {
namespace {

TEST(Explorer, FindsEveryOrderOfConflictingSteps) {
  // Each put can come before or after each listing: the shuffles of three and four steps.
  std::string order;
  std::set<std::string> orders;
  const auto process = [&](Access access, char letter, int steps) {
    return [&order, access, letter, steps](const Hook& hook) {
      for (int i = 0; i < steps; ++i) {
        hook({access, "", "catalog"});
        order += letter;
      }
    };
  };
  const auto reset = [&] { order.clear(); };
  const auto record = [&] {
    if (order.size() == 7) orders.insert(order);
  };
  EXPECT_EQ(Explorer::explore(
                {reset, {process(Access::kPut, 'p', 3), process(Access::kList, 'l', 4)}, record}),
            35);
  EXPECT_EQ(orders.size(), 35);
  EXPECT_EQ(Explorer::explore(
                {reset, {process(Access::kList, 'a', 3), process(Access::kList, 'b', 4)}, record}),
            1);
  EXPECT_EQ(Explorer::explore({reset,
                               {process(Access::kPut, 'p', 2), process(Access::kList, 'l', 2),
                                process(Access::kRemove, 'r', 3)},
                               record}),
            210);
}

/// The fixture for races, in which each snapshot is one file named after its content. These tests
/// take minutes, so only `./dev test --full` runs them.
class Race : public ::testing::Test {
 protected:
  /// What counts as one step. The longer races have too many orders to try shard by shard.
  enum class Grain : std::uint8_t {
    kShard,    ///< Each operation.
    kArena,    ///< Writing, reading or removing an arena.
    kRefresh,  ///< As kArena, and a whole refresh is one step too.
  };

  // Without a cache the index is kept in temporary files, which are quicker in the scratch folder.
  void SetUp() override { ::setenv("TMPDIR", (rig_.scratch / "").c_str(), 1); }
  void TearDown() override { ::unsetenv("TMPDIR"); }

  void prepare(const std::string& name, const std::string& content) {
    contents_[name] = content;
    write_file(rig_.scratch / name, content);
  }

  void start_with(const std::string& name) { rig_.open().backup({rig_.scratch / name}); }

  /// Checks that a backup of this file would store a delta, and leaves the store as it was.
  void expect_delta(const std::string& name) {
    const Rig::State before = rig_.save();
    start_with(name);
    const auto session = rig_.session();
    const auto id = session->chunks().policy().name(as_block(contents_.at(name)));
    const auto place = session->chunks().index().find_any(id);
    EXPECT_TRUE(place && place->is_delta());
    rig_.load(before);
  }

  /// Wraps `work` as a process. Opening the store is not explored, since it is only a refresh that
  /// the operation repeats.
  Explorer::Process process(const std::function<void(Store&)>& work) {
    return process_on([this](const Hook& hook) { return rig_.open(hook); }, work);
  }

  /// A process that writes a checkpoint, after a collection if it `collects`.
  Explorer::Process checkpointer(bool collects = false) {
    return process_on([this](const Hook& hook) { return rig_.session(hook); },
                      [collects](const std::unique_ptr<detail::Session>& session) {
                        if (collects)
                          detail::collect_garbage(*session, kThorough, detail::no_progress());
                        checkpoint(*session);
                      });
  }

  template <class Open, class Work>
  Explorer::Process process_on(const Open& open, const Work& work) {
    return [this, open, work](const Hook& hook) {
      bool opened = false;
      bool was_reading = false;
      auto store = open([&](const Operation& operation) {
        if (!opened || operation.name.ends_with(".copy"))
          return;  // A second copy behaves as the first does.
        const bool reading = operation.access == Access::kGet && operation.is_among_shards();
        const bool continues = reading ? was_reading : operation.name.ends_with(".1");
        was_reading = reading;
        if (grain_ == Grain::kRefresh && operation.access == Access::kList) {
          if (operation.name == "catalog")
            hook({Access::kList, operation.location, "catalog and arenas"});
        } else if (grain_ == Grain::kShard || !continues) {
          hook(operation);
        }
      });
      opened = true;
      try {
        work(store);
      } catch (const Cancelled&) {
        return;
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    };
  }

  Explorer::Process backup(const std::string& name) {
    return process([this, name](Store& store) {
      acknowledged_.insert(store.backup({rig_.scratch / name}).id);
    });
  }

  /// A backup that is killed if it starts over, to limit the number of orders. gc_test.cpp tests
  /// its second attempt.
  Explorer::Process one_attempt(const std::string& name) {
    return [this, name](const Hook& hook) {
      int records = 0;
      backup(name)([&](const Operation& operation) {
        if (operation.writes() && ++records > 2) throw Cancelled{};
        hook(operation);
      });
    };
  }

  /// Leaves the shared chunk live, in an arena that gc will repack.
  void start_half_dead() {
    Store store = rig_.open();
    put_ = store.put(as_block(kShared));
    store.release(store.put(as_block("a dead chunk")));
  }

  static void collect(Store& store) { store.gc(kThorough); }

  std::size_t explore(std::vector<Explorer::Process> processes) {
    const Rig::State start = rig_.save();
    const auto reset = [&] {
      rig_.load(start);
      acknowledged_ = kept_;
      forgotten_.clear();
    };
    const auto check = [&] {
      const Store store = rig_.open();
      std::set<std::string> unlisted = acknowledged_;
      for (const Snapshot& snapshot : store.snapshots()) {
        unlisted.erase(snapshot.id);
        EXPECT_FALSE(forgotten_.contains(snapshot.name));
        EXPECT_NO_THROW(EXPECT_EQ(cat(store, snapshot.id), contents_.at(snapshot.name)));
      }
      EXPECT_THAT(unlisted, ::testing::IsEmpty());
      if (!put_.empty()) {
        EXPECT_NO_THROW(EXPECT_EQ(as_text(store.get(put_)), kShared));
      }
    };
    const std::size_t orders = Explorer::explore({reset, std::move(processes), check});
    std::cout << orders << " orders\n";
    return orders;
  }

  static constexpr GcOptions kThorough{.max_unused = 0, .grace_seconds = 0};
  static constexpr const char* kShared = "the same chunk";
  static constexpr std::size_t kDeltaBytes = 512;  // One chunk, and long enough to be a delta.

  Grain grain_ = Grain::kArena;
  std::string put_;
  Rig rig_{1, "mirror:2"};
  std::map<std::string, std::string> contents_;
  std::set<std::string> kept_;  // The ids of snapshots that no process forgets.
  std::set<std::string> acknowledged_;
  std::set<std::string> forgotten_;  // By name.
};

TEST_F(Race, BackupReusesWhatForgetAndGcRemove) {
  prepare("old", kShared);
  prepare("new", kShared);
  start_with("old");
  EXPECT_GT(explore({backup("new"), process([](Store& store) {
                       store.forget({"old"});
                       collect(store);
                     })}),
            100);
}

TEST_F(Race, GcTakesWhatABackupHasJustWritten) {
  grain_ = Grain::kShard;
  prepare("new", "a new chunk");
  EXPECT_GT(explore({backup("new"), process(collect)}), 100);
}

TEST_F(Race, GcMovesWhatABackupReuses) {
  grain_ = Grain::kRefresh;
  start_half_dead();
  prepare("new", kShared);
  EXPECT_GT(explore({one_attempt("new"), process(collect)}), 100);
}

TEST_F(Race, GcRemovesTheBaseOfANewDelta) {
  grain_ = Grain::kRefresh;
  prepare("old", noise(kDeltaBytes, 1));
  prepare("new", edited(noise(kDeltaBytes, 1), 7));
  start_with("old");
  rig_.open().forget({"old"});
  expect_delta("new");
  EXPECT_GT(explore({backup("new"), process(collect)}), 100);
}

TEST_F(Race, GcFreesTheBaseOfADeltaThatABackupReuses) {
  grain_ = Grain::kRefresh;
  prepare("old", noise(kDeltaBytes, 1));
  for (const char* name : {"delta", "new"}) prepare(name, edited(noise(kDeltaBytes, 1), 7));
  start_with("old");
  expect_delta("delta");
  start_with("delta");
  rig_.open().forget({"old"});
  EXPECT_GT(explore({one_attempt("new"), process(collect)}), 100);
}

TEST_F(Race, TwoCollectorsRepackOneArena) {
  grain_ = Grain::kRefresh;
  start_half_dead();
  EXPECT_GT(explore({process(collect), process(collect)}), 100);
}

TEST_F(Race, CheckpointBesideABackup) {
  grain_ = Grain::kRefresh;
  prepare("new", "a new chunk");
  EXPECT_GT(explore({backup("new"), checkpointer()}), 50);
}

TEST_F(Race, CheckpointDropsTheRetirementOfWhatABackupReuses) {
  grain_ = Grain::kRefresh;
  prepare("old", kShared);
  prepare("new", kShared);
  start_with("old");
  rig_.open().forget({"old"});
  EXPECT_GT(explore({one_attempt("new"), checkpointer(true)}), 100);
}

TEST_F(Race, CheckpointOfALargeStoreDropsTheRetirementOfWhatABackupReuses) {
  grain_ = Grain::kRefresh;
  rig_.limits = kTinyLimits;
  rig_.limits.page_records = 64;  // Each new page would add a refresh.
  rig_.limits.unrecorded_bytes = UINT64_MAX;
  prepare("old", kShared);
  prepare("new", kShared);
  start_with("old");
  rig_.open().forget({"old"});
  EXPECT_GT(explore({one_attempt("new"), process(collect)}), 100);
}

TEST_F(Race, CheckpointBesideAForget) {
  grain_ = Grain::kRefresh;
  prepare("old", kShared);
  start_with("old");
  checkpoint(*rig_.session());
  EXPECT_GT(explore({checkpointer(), process([this](Store& store) {
                       store.forget({"old"});
                       forgotten_.insert("old");
                     })}),
            10);
}

TEST_F(Race, TwoCheckpoints) {
  grain_ = Grain::kRefresh;
  prepare("kept", kShared);
  kept_ = {rig_.open().backup({rig_.scratch / "kept"}).id};
  EXPECT_GT(explore({checkpointer(), checkpointer()}), 100);
}

}  // namespace
}  // namespace shardwell::testing
