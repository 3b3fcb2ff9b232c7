#pragma once

// A store on real folders for the crash tests, with a model of what it must hold.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "shardwell/volume.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing::crashes {

inline constexpr std::size_t kDevices = 4;
inline constexpr const char* kVolume = "volume";

struct World {
  [[nodiscard]] std::string at(const std::string& name) const {
    return scratch / ("world/" + name);
  }
  [[nodiscard]] std::string disk(std::size_t number) const {
    return at("disk" + std::to_string(number));
  }

  [[nodiscard]] StoreOptions options(const Hook& hook = {}) const {
    StoreOptions options;
    options.threads = 1;
    options.open_device = [hook](const std::string& location) {
      return std::make_shared<HookedDevice>(std::make_shared<DirectoryDevice>(location), location,
                                            hook);
    };
    return options;
  }

  [[nodiscard]] Store open(const Hook& hook = {}) const {
    return with_limits(Store::open(at("store"), options(hook)), limits);
  }

  /// Takes devices away, for as long as the Store lives.
  [[nodiscard]] Store open_without(const std::set<std::string>& locations) const {
    return open([locations](const Operation& operation) {
      if (locations.contains(operation.location)) throw IoError{"it is unplugged", ENODEV};
    });
  }

  void create(const Hook& hook = {}, const ChunkFormat& format = {}) const {
    StoreLayout layout{{}, "rs:2+2", 1024};
    layout.format = format;
    for (std::size_t i = 0; i < kDevices; ++i) layout.devices.emplace_back(disk(i));
    Store::create(at("store"), layout, options(hook));
  }

  void backup(const std::string& name, const std::string& content, const Hook& hook = {}) {
    contents[name] = content;
    write_file(scratch / name, content);
    open(hook).backup({scratch / name});
    promised.insert(name);
  }

  void forget(const std::string& name, const Hook& hook = {}) {
    promised.erase(name);
    open(hook).forget({name});
  }

  void checkpoint(const Hook& hook = {}) const {
    detail::Session session{at("store"), options(hook), {}};
    session.pool().limits() = limits;
    testing::checkpoint(session);
  }

  [[nodiscard]] std::vector<fs::path> shards(std::size_t number) const {
    std::vector<fs::path> paths{fs::directory_iterator{disk(number) + "/arenas"}, {}};
    std::ranges::sort(paths, {}, [](const fs::path& path) { return fs::file_size(path); });
    return paths;
  }

  [[nodiscard]] std::uintmax_t shard_bytes() const {
    std::uintmax_t total = 0;
    for (std::size_t i = 0; i < kDevices; ++i) {
      for (const fs::path& path : shards(i)) total += fs::file_size(path);
    }
    return total;
  }

  /// Checks that each listed snapshot has the right content, and each acknowledged one is listed.
  void expect_intact(const Store& store) const {
    std::set<std::string> absent = promised;
    std::erase_if(absent, [](const std::string& name) { return name.starts_with('/'); });
    for (const Snapshot& snapshot : store.snapshots()) {
      absent.erase(snapshot.name);
      EXPECT_TRUE(cat(store, snapshot.id) == contents.at(snapshot.name)) << snapshot.name;
    }
    if (absent.erase(kVolume) != 0) expect_intact_volume(store);
    EXPECT_THAT(absent, ::testing::IsEmpty());
  }

  /// Writes a file of the volume whole. Each version of a file has the same content.
  void write(const std::string& name, const std::string& content, const Hook& hook = {}) {
    contents[name] = content;
    Volume{open(hook), kVolume}.replace(name, as_block(content));
    promised.insert({kVolume, "/" + name});
  }

  void expect_intact_volume(const Store& store) const {
    const Volume volume{store, kVolume, {.create = false}};
    for (const VersionInfo& line : volume.log()) {
      for (const VolumeEntry& entry : volume.list("", line.version))
        EXPECT_TRUE(as_text(volume.read(entry.path, line.version)) == contents.at(entry.path));
    }
    for (const std::string& name : promised) {
      if (!name.starts_with('/')) continue;
      EXPECT_EQ(volume.entry(name).path, name.substr(1));
    }
  }

  Scratch scratch;
  detail::SizeLimits limits;
  std::map<std::string, std::string> contents;
  std::set<std::string> promised;  // Snapshots, the volume, and its files after a slash.
};

}  // namespace shardwell::testing::crashes
