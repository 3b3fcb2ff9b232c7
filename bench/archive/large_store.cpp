// A store of millions of arenas, on devices that only pretend to hold them. Each step is a process
// of its own, and prints one JSON object. compare_arenas.py runs them.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "shardwell/archive.hpp"
#include "shardwell/pool/detail/checkpointing.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::bench {
namespace {

using Clock = std::chrono::steady_clock;
using detail::ArenaId;

constexpr std::size_t kDevices = 6;
constexpr const char* kCode = "rs:4+2";
constexpr std::size_t kChunkBytes = std::size_t{12} << 10U;
constexpr std::size_t kShardBytes = std::size_t{4} << 20U;

/// The simulated arenas are dated in 1970, and their number is in their last eight bytes.
ArenaId arena_numbered(std::uint64_t number) {
  ArenaId id;
  id.bytes[0] = detail::kArenaTopBit;
  for (std::size_t i = 0; i < 8; ++i) id.bytes[15 - i] = static_cast<std::byte>(number >> (8 * i));
  return id;
}

/// A folder that also lists one shard of each simulated arena, and knows its size. Such a shard
/// cannot be read. It counts requests as S3 would, which lists 1,000 names at a time and gives
/// their sizes along with them.
class SimulatedDevice final : public Device {
 public:
  static inline std::atomic<std::uint64_t> requests = 0;
  static inline std::chrono::milliseconds seek_time{0};  ///< Of each read of a shard.

  SimulatedDevice(const std::string& path, std::uint64_t arenas)
      : real_{path}, number_{std::stoul(detail::base_name(path))}, arenas_{arenas} {}

  void prepare() override { real_.prepare(); }
  void put(const std::string& name, Block bytes) override { counted().put(name, bytes); }
  bool create(const std::string& name, Block bytes) override {
    return counted().create(name, bytes);
  }
  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override {
    if (detail::shard_named(detail::base_name(name))) std::this_thread::sleep_for(seek_time);
    counted().get(name, offset, out);
  }
  [[nodiscard]] Buffer get_start(const std::string& name, std::size_t most_bytes) const override {
    return counted().get_start(name, most_bytes);
  }
  void remove(const std::string& name) override { counted().remove(name); }
  [[nodiscard]] std::string disk() const override { return std::to_string(number_); }

  [[nodiscard]] std::uint64_t size_bytes(const std::string& name) const override {
    return name.find("/8000000000000000") != std::string::npos ? kShardBytes
                                                               : counted().size_bytes(name);
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names = counted().list(folder);
    if (folder == detail::kFanOutFolder) {
      for (std::uint64_t i = 0; i < std::min<std::uint64_t>(arenas_, detail::kShardFolders); ++i) {
        const std::string name = detail::base_name(detail::shard_folder(arena_numbered(i)));
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    } else if (detail::parent_path(folder) == detail::kFanOutFolder) {
      for (std::uint64_t i = std::stoul(detail::base_name(folder), nullptr, 16); i < arenas_;
           i += detail::kShardFolders) {
        names.push_back(arena_numbered(i).hex() + "." + std::to_string((i + number_) % kDevices));
      }
    }
    requests += names.size() / 1000;
    return names;
  }

 private:
  DirectoryDevice& counted() const {
    ++requests;
    return real_;
  }

  mutable DirectoryDevice real_;
  std::size_t number_;
  std::uint64_t arenas_;
};

/// Samples the memory that the system cannot take back, which leaves out mapped files.
class PeakMemory {
 public:
  [[nodiscard]] std::uint64_t bytes() const { return std::max(peak_bytes_.load(), sample()); }

 private:
  static std::uint64_t sample() {
    std::ifstream status{"/proc/self/status"};
    for (std::string word; status >> word;) {
      if (std::uint64_t kibibytes = 0; word == "RssAnon:" && status >> kibibytes)
        return kibibytes * 1024;
    }
    return 0;
  }

  std::atomic<std::uint64_t> peak_bytes_ = 0;
  std::jthread sampler_{[this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{5}))
      peak_bytes_ = bytes();
  }};
};

StoreOptions options_for(std::uint64_t arenas) {
  return {.open_device = [arenas](const std::string& location) {
    return std::make_shared<SimulatedDevice>(location, arenas);
  }};
}

/// Makes a store, and indexes and commits its simulated arenas as their writers would have.
void make(const std::string& home, std::uint64_t arenas, std::size_t chunks) {
  StoreLayout layout{{}, kCode};
  for (std::size_t i = 0; i < kDevices; ++i)
    layout.devices.push_back(home + "/devices/" + std::to_string(i));
  Store::create(home + "/store", layout, options_for(0));
  const Store store = Store::open(home + "/store", options_for(arenas));
  detail::Session& session = *detail::session_of(store);
  detail::Index& index = session.chunks().index();
  index.open_sketches();
  std::mt19937_64 random{1};  // NOLINT(cert-msc*): every run gets the same store
  detail::CatalogUpdate update;
  for (std::uint64_t number = 0; number < arenas; ++number) {
    detail::Summary summary{detail::ChunkKind::kData};
    summary.add_group(chunks * kChunkBytes, false);
    for (std::size_t i = 0; i < chunks; ++i) {
      detail::ChunkId name;
      detail::store_little(name.bytes.data(), random());
      detail::Sketch sketch;
      for (std::uint64_t& one : sketch.features) one = random() & detail::Sketch::kFeatureMask;
      summary.add_chunk(name, kChunkBytes, sketch);
    }
    index.add(arena_numbered(number), kCode, summary);
    update.committed.insert(update.committed.end(), arena_numbered(number));
    if (update.committed.size() == 100'000 || number + 1 == arenas)
      session.catalog().publish(std::exchange(update, {}).encode());
  }
  index.save();
  detail::Pool& pool = session.pool();
  const detail::FullListing everything{pool.devices()};
  detail::write_checkpoint(pool, [&] {
    pool.refresh();
    return pool.state();
  });
}

int run(const std::vector<std::string>& words) {
  if (words.size() != 5) {
    std::cerr
        << "usage: bench_large_store make|backup|status|gc|slow-gc FOLDER ARENAS CHUNKS|THREADS\n";
    return 2;
  }
  const std::string& step = words[1];
  const std::string& home = words[2];
  const std::uint64_t arenas = std::stoull(words[3]);
  const PeakMemory memory;
  const auto start = Clock::now();
  if (step == "make") {
    make(home, arenas, std::stoul(words[4]));
  } else {
    StoreOptions options = options_for(arenas);
    options.threads = std::stoul(words[4]);
    Store store = Store::open(home + "/store", options);
    if (step == "backup") store.backup({home + "/source"});
    if (step == "slow-gc") SimulatedDevice::seek_time = std::chrono::milliseconds{5};
    if (step.ends_with("gc")) store.gc({.dry_run = true});
    if (step == "status" && store.status().stored_bytes < arenas * kDevices * kShardBytes)
      throw Error{"status has missed some of the shards"};
    if (!store.warnings().empty()) throw Error{store.warnings().front()};
  }
  std::cout << R"({"seconds": )" << std::chrono::duration<double>{Clock::now() - start}.count()
            << R"(, "requests": )" << SimulatedDevice::requests << R"(, "peak_bytes": )"
            << memory.bytes() << "}\n";
  return 0;
}

}  // namespace
}  // namespace shardwell::bench

int main(int argc, char** argv) {
  try {
    const std::span words{argv, static_cast<std::size_t>(argc)};
    return shardwell::bench::run({words.begin(), words.end()});
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
