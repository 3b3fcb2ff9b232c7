// Gives each command that writes a crash, a power cut, EIO and ENOSPC at its device operations. The
// `EveryStep` tests try every operation, and the others try a sample.

#include "store/crash_world.hpp"
#include "store/power_cuts.hpp"

namespace shardwell::testing::crashes {
namespace {

struct Command {
  const char* name;
  void (*prepare)(World&);
  void (*run)(World&, const Hook&);
  void (*expect_done)(World&);
  /// What the command says when it is run again and finds its work done, if that is an error.
  const char* already_done = nullptr;
};

void PrintTo(const Command& command, std::ostream* out) { *out << command.name; }

void two_snapshots(World& world) {
  world.create();
  world.backup("old", noise(9000, 1) + noise(9000, 2));
  world.backup("new", noise(9000, 2) + noise(3000, 3));
}

constexpr std::size_t kVersionBytes = 20'000;
/// With parity, this allows for one whole version and the deltas of others, but not for two.
constexpr std::size_t kOneVersionLimit = 7 * kVersionBytes / 2;

/// Two snapshots, in a store that has pages, tables, and shards that are fanned out.
void large_store(World& world) {
  world.limits = kTinyLimits;
  two_snapshots(world);
  world.checkpoint();
}

void two_versions(World& world, const ChunkFormat& format = {}) {
  world.create({}, format);
  world.backup("old", noise(kVersionBytes, 1));
  world.backup("new", edited(noise(kVersionBytes, 1), 7));
}

void expect_one_whole_version(World& world) {
  world.open().gc({.max_unused = 0, .grace_seconds = 0});
  EXPECT_LT(world.shard_bytes(), kOneVersionLimit);
}

/// Makes a volume with one packed version and two in its journal: one replicated, one
/// erasure-coded.
void three_writes(World& world) {
  world.create();
  Volume{world.open(), kVolume, {.window_seconds = 0}}.pack();
  world.write("packed", noise(5000, 6));
  Volume{world.open(), kVolume}.pack();
  world.write("tiny", "a few bytes");
  world.write("coded", noise(2000, 7));
}

void flip_bit(const fs::path& path) {
  std::string bytes = read_file(path);
  bytes[bytes.size() / 2] ^= 1;
  write_file(path, bytes);
}

void expect_no_damage(World& world) {
  for (const Damage& damage : world.open().scrub().damage) {
    ADD_FAILURE() << damage.location << " " << damage.object << ": " << damage.cause;
  }
}

const std::vector<Command> kCommands{
    {"init", [](World&) {}, [](World& world, const Hook& hook) { world.create(hook); },
     [](World& world) {
       expect_no_damage(world);
       world.backup("first", "content");
     },
     "is a store already"},
    {"backup", two_snapshots,
     [](World& world, const Hook& hook) {
       world.backup("next", noise(9000, 2) + noise(5000, 4), hook);
     },
     [](World& world) { EXPECT_EQ(world.open().snapshot("latest").name, "next"); }},
    {"forget", two_snapshots, [](World& world, const Hook& hook) { world.forget("old", hook); },
     [](World& world) { EXPECT_EQ(world.open().snapshots().size(), 1U); },
     "no snapshot has the name"},
    {"gc",
     [](World& world) {
       two_snapshots(world);
       world.backup("dead", noise(9000, 5));
       world.forget("dead");
       world.forget("old");
     },
     [](World& world, const Hook& hook) {
       world.open(hook).gc({.max_unused = 0, .grace_seconds = 0});
     },
     // The limit allows for the 12,000 live bytes with parity, but not for 9,000 dead ones as well.
     [](World& world) { EXPECT_LT(world.shard_bytes(), 38'000U); }},
    {"checkpoint",
     [](World& world) {
       two_snapshots(world);
       world.checkpoint();
       world.forget("old");
     },
     [](World& world, const Hook& hook) { world.checkpoint(hook); },
     [](World& world) {
       EXPECT_EQ(world.open().snapshots().size(), 1U);
       expect_no_damage(world);
       // The configuration, a root record, the checkpoint, and the update that began its epoch.
       EXPECT_EQ(DirectoryDevice{world.disk(1)}.list("catalog").size(), 4U);
     }},
    {"backup_to_a_large_store", large_store,
     [](World& world, const Hook& hook) {
       world.backup("next", noise(9000, 2) + noise(5000, 4), hook);
     },
     [](World& world) { EXPECT_EQ(world.open().snapshot("latest").name, "next"); }},
    {"gc_of_a_large_store",
     [](World& world) {
       large_store(world);
       world.forget("old");
     },
     [](World& world, const Hook& hook) {
       world.open(hook).gc({.max_unused = 0, .grace_seconds = 0});
     },
     [](World& world) {
       expect_no_damage(world);
       EXPECT_LT(world.open().status().stored_bytes, 38'000U);
     }},
    {"backup_of_deltas",
     [](World& world) {
       two_versions(world);
       expect_one_whole_version(world);
     },
     [](World& world, const Hook& hook) {
       world.backup("next", edited(noise(kVersionBytes, 1), 99), hook);
     },
     [](World& world) { EXPECT_EQ(world.open().snapshot("latest").name, "next"); }},
    {"gc_of_bases",
     [](World& world) {
       two_versions(world);
       world.forget("old");
     },
     [](World& world, const Hook& hook) {
       world.open(hook).gc({.max_unused = 0, .grace_seconds = 0});
     },
     [](World& world) {
       // The limit allows for the live version with parity, but not for deltas as well.
       EXPECT_LT(world.shard_bytes(), 51'000U);
     }},
    {"upgrade",
     [](World& world) { two_versions(world, {.chunker = ChunkAlgorithm::kGear, .deltas = false}); },
     [](World& world, const Hook& hook) {
       Store store = world.open(hook);
       upgrade(store, {.deltas = true});
     },
     expect_one_whole_version},
    {"repair",
     [](World& world) {
       two_snapshots(world);
       flip_bit(world.shards(0).back());
       fs::remove(world.shards(1).front());
       flip_bit(world.disk(2) + "/label");
       flip_bit(*fs::directory_iterator{world.disk(3) + "/catalog"});
     },
     [](World& world, const Hook& hook) {
       for (const Damage& damage : world.open(hook).scrub({.repair = true}).damage) {
         if (!damage.repaired) throw Error{damage.cause};
       }
     },
     expect_no_damage},
    {"replace",
     [](World& world) {
       two_snapshots(world);
       world.write("coded", noise(2000, 7));
       fs::remove_all(world.disk(0));
     },
     [](World& world, const Hook& hook) {
       Store store = world.open(hook);
       replace_device(store, world.disk(0), DeviceSpec::parse(world.disk(kDevices)));
     },
     [](World& world) {
       expect_no_damage(world);
       world.expect_intact(world.open_without({world.disk(1), world.disk(2)}));
     }},
    {"recode", two_snapshots,
     [](World& world, const Hook& hook) {
       Store store = world.open(hook);
       recode(store, {.code = "rs:1+3"});
     },
     [](World& world) {
       world.expect_intact(world.open_without({world.disk(0), world.disk(1), world.disk(2)}));
     }},
    {"volume_creation", [](World& world) { world.create(); },
     [](World& world, const Hook& hook) { world.write("first", "content", hook); },
     [](World& world) { EXPECT_EQ(list_volumes(world.open()).size(), 1U); }},
    {"volume_write", three_writes,
     [](World& world, const Hook& hook) { world.write("next", noise(2000, 8), hook); },
     [](World& world) { EXPECT_EQ(Volume(world.open(), kVolume).list().size(), 4U); }},
    {"volume_expiry", three_writes,
     [](World& world, const Hook& hook) {
       Store store = world.open(hook);
       expire_versions(store);
     },
     [](World& world) {
       world.open().gc({.max_unused = 0, .grace_seconds = 0});
       EXPECT_EQ(Volume(world.open(), kVolume).info().oldest, 4U);
     }},
};

/// Simulates the death of the process: the store does not catch it, and no device operation
/// follows.
struct Crash : std::exception {};

enum class Fault : std::uint8_t { kCrash, kOneError, kDeadDevice, kFullDevice };

/// Injects a fault at operation number `step`, counting only those to which the fault can happen.
class Saboteur {
 public:
  Saboteur(Fault fault, std::size_t step) : fault_{fault}, left_{step} {}

  [[nodiscard]] const std::optional<Operation>& victim() const { return victim_; }

  void operator()(const Operation& operation) {
    if (victim_ && fault_ == Fault::kCrash) throw Crash{};
    if (fault_ == Fault::kCrash && !operation.writes()) return;
    if (fault_ == Fault::kFullDevice && operation.access != Access::kPut) return;
    if (!victim_) {
      if (left_-- != 0) return;
      victim_ = operation;
    } else if (fault_ == Fault::kOneError || operation.location != victim_->location) {
      return;
    }
    if (fault_ == Fault::kCrash) throw Crash{};
    throw IoError{"cannot use " + operation.name, fault_ == Fault::kFullDevice ? ENOSPC : EIO};
  }

 private:
  Fault fault_;
  std::size_t left_;
  std::optional<Operation> victim_;
};

class Interrupted : public ::testing::TestWithParam<std::tuple<Command, std::size_t>> {
 protected:
  void SetUp() override {
    fs::create_directory(top());
    command_.prepare(world_);
    files_ = read_files(top());
    promised_ = world_.promised;
  }

  void try_fault(Fault fault) {
    std::size_t step = stride_ / 2;
    for (; !HasFailure(); step += stride_) {
      replace_files(top(), files_);
      world_.promised = promised_;
      Saboteur saboteur{fault, step};
      try {
        command_.run(world_, std::ref(saboteur));
      } catch (const Crash&) {
        ASSERT_EQ(fault, Fault::kCrash);
      } catch (const Error& error) {
        ASSERT_TRUE(saboteur.victim()) << error.what();
      }
      if (!saboteur.victim()) break;
      SCOPED_TRACE("step " + std::to_string(step) + ", at " + saboteur.victim()->location + "/" +
                   saboteur.victim()->name);
      expect_recovery(step);
    }
    EXPECT_TRUE(stride_ > 1 || step >= kDevices) << "the command never met the fault";
  }

  void try_power_cuts() {
    std::set<Files> during;
    std::set<Files> after;
    {
      PowerCuts cuts{top()};
      command_.run(world_, {});
      during = cuts.outcomes();
      after = cuts.outcomes_now();
    }
    ASSERT_GE(during.size(), kDevices);
    const std::set<std::string> promised_after = world_.promised;
    std::erase_if(promised_, [&](const auto& name) { return !promised_after.contains(name); });
    const Files written = on_devices(read_files(top()));
    for (const Files& files : after) {
      SCOPED_TRACE("after the command succeeded");
      // Redundancy would otherwise hide a copy that was never synced.
      EXPECT_TRUE(on_devices(files) == written) << "a change to a device was not durable";
      replace_files(top(), files);
      world_.promised = promised_after;
      command_.expect_done(world_);
      expect_intact_less_a_device(0);
    }
    std::size_t step = 0;
    for (const Files& files : during) {
      if (step++ % stride_ != 0 || HasFailure()) continue;
      replace_files(top(), files);
      world_.promised = promised_;
      expect_recovery(step);
    }
  }

 private:
  [[nodiscard]] std::string top() const { return world_.scratch / "world"; }

  static Files on_devices(Files files) {
    std::erase_if(files, [](const auto& file) {
      // An empty folder holds no object, so its removal need not be durable.
      return !file.first.starts_with("disk") || !file.second;
    });
    return files;
  }

  void expect_intact_less_a_device(std::size_t position) {
    world_.expect_intact(world_.open_without({world_.disk(position % kDevices)}));
  }

  void expect_recovery(std::size_t position) {
    if (!world_.promised.empty()) expect_intact_less_a_device(position);
    try {
      command_.run(world_, {});
    } catch (const Error& error) {
      ASSERT_NE(command_.already_done, nullptr) << error.what();
      ASSERT_THAT(error.what(), HasSubstr(command_.already_done));
    }
    command_.expect_done(world_);
    expect_intact_less_a_device(position + 1);
  }

  Command command_ = std::get<0>(GetParam());
  std::size_t stride_ = std::get<1>(GetParam());
  World world_;
  Files files_;
  std::set<std::string> promised_;
};

TEST_P(Interrupted, ByACrash) { try_fault(Fault::kCrash); }
TEST_P(Interrupted, ByAPowerCut) { try_power_cuts(); }
TEST_P(Interrupted, ByOneIoError) { try_fault(Fault::kOneError); }
TEST_P(Interrupted, ByADeviceThatDies) { try_fault(Fault::kDeadDevice); }
TEST_P(Interrupted, ByAFullDevice) { try_fault(Fault::kFullDevice); }

std::string name_of(const ::testing::TestParamInfo<Interrupted::ParamType>& info) {
  return std::get<0>(info.param).name;
}

auto each_command(std::size_t stride) {
  return ::testing::Combine(::testing::ValuesIn(kCommands), ::testing::Values(stride));
}

INSTANTIATE_TEST_SUITE_P(SomeSteps, Interrupted, each_command(37), name_of);
INSTANTIATE_TEST_SUITE_P(EveryStep, Interrupted, each_command(1), name_of);

}  // namespace
}  // namespace shardwell::testing::crashes
