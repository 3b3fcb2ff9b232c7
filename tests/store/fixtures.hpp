#pragma once

// What the store's tests share: scratch folders, devices with hooks, and a store in memory.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "shardwell/archive.hpp"
#include "shardwell/archive/detail/backup.hpp"
#include "shardwell/store/detail/gc.hpp"

namespace shardwell::testing {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// A folder that is removed at the end. It is in memory where it can be, since stores sync a lot.
class Scratch {
 public:
  Scratch() {
    const fs::path parent =
        ::access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path();
    std::string pattern = parent / "shardwell-test-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw IoError{"cannot make " + pattern, errno};
    path_ = fs::canonical(pattern);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  fs::path path_;
};

inline std::string noise(std::size_t size_bytes, unsigned seed) {
  std::mt19937_64 random{seed};
  std::string bytes(size_bytes, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// Returns a near-copy that shares no chunk with `content`, and so is stored as deltas.
inline std::string edited(std::string content, std::size_t first) {
  for (std::size_t at = first; at < content.size(); at += 400) content[at] ^= 1;
  return content;
}

inline void write_file(const fs::path& path, const std::string& content) {
  fs::create_directories(path.parent_path());
  std::ofstream{path, std::ios::binary} << content;
}

inline std::string read_file(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream{path, std::ios::binary}.rdbuf();
  return content.str();
}

inline std::string cat(const Store& store, const std::string& snapshot,
                       const std::string& path = "") {
  std::string content;
  store.read(snapshot, path, [&](Block bytes) { content += as_text(bytes); });
  return content;
}

enum class Access : std::uint8_t { kPut, kRemove, kList, kGet };

struct Operation {
  Access access;
  std::string location;
  std::string name;

  [[nodiscard]] bool writes() const { return access <= Access::kRemove; }
  [[nodiscard]] bool in(std::string_view folder) const { return name.starts_with(folder); }
  [[nodiscard]] bool is_among_shards() const { return in("arenas") || in("shards"); }
};

using Hook = std::function<void(const Operation&)>;

/// Calls a hook before each operation. The hook may count it, wait, or throw in its place.
class HookedDevice final : public Device {
 public:
  HookedDevice(std::shared_ptr<Device> inner, std::string location, Hook hook)
      : inner_{std::move(inner)}, location_{std::move(location)}, hook_{std::move(hook)} {}

  void prepare() override { inner_->prepare(); }
  void put(const std::string& name, Block bytes) override {
    before(Access::kPut, name).put(name, bytes);
  }
  bool create(const std::string& name, Block bytes) override {
    return before(Access::kPut, name).create(name, bytes);
  }
  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override {
    before(Access::kGet, name).get(name, offset, out);
  }
  std::uint64_t size_bytes(const std::string& name) const override {
    return before(Access::kGet, name).size_bytes(name);
  }
  std::vector<std::string> list(const std::string& folder) const override {
    return before(Access::kList, folder).list(folder);
  }
  void remove(const std::string& name) override { before(Access::kRemove, name).remove(name); }
  void uncache(const std::string& name) const override { inner_->uncache(name); }
  std::string disk() const override { return location_; }

 private:
  Device& before(Access access, const std::string& name) const {
    if (hook_) hook_({access, location_, name});
    return *inner_;
  }

  std::shared_ptr<Device> inner_;
  std::string location_;
  Hook hook_;
};

/// Makes a store behave as a large one does from its first backup on.
inline constexpr detail::SizeLimits kTinyLimits{.folder_records = 0,
                                                .page_records = 2,
                                                .flat_arenas = 0,
                                                .unrecorded_bytes = 0,
                                                .checkpoint_arenas = 0,
                                                .table_arenas = 2};

inline Store with_limits(Store store, const detail::SizeLimits& limits) {
  detail::session_of(store)->pool().limits() = limits;
  return store;
}

/// Writes a checkpoint as gc does, however few records there are.
inline void checkpoint(detail::Session& session) {
  detail::Pool& pool = session.pool();
  const detail::FullListing everything{pool.devices()};
  const auto refresh = [&] { return detail::refresh_complete(pool, "gc"); };
  refresh();
  detail::write_checkpoint(pool, refresh);
}

/// A store on devices in memory, whose state can be saved and restored. It keeps no cache or health
/// log, so each Store that is opened knows only what is on the devices.
class Rig {
 public:
  using State = std::vector<std::map<std::string, Buffer>>;

  explicit Rig(std::size_t count = 6, const std::string& code = "rs:4+2") : devices(count) {
    StoreLayout layout{{}, code, 1024};
    for (std::size_t i = 0; i < count; ++i) {
      devices[i] = std::make_shared<MemoryDevice>();
      layout.devices.push_back("memory://" + std::to_string(i));
    }
    Store::create(scratch / "store", layout, options());
    fs::remove_all(scratch / "store/cache");
    write_file(scratch / "store/cache", "");
    fs::create_directory(scratch / "store/health");
  }

  [[nodiscard]] StoreOptions options(const Hook& hook = {}) const {
    return {.threads = 1, .open_device = [this, hook](const std::string& location) {
              const auto& device = devices.at(std::stoul(location.substr(9)));
              return std::make_shared<HookedDevice>(device, location, hook);
            }};
  }

  [[nodiscard]] Store open(const Hook& hook = {}) const {
    return with_limits(Store::open(scratch / "store", options(hook)), limits);
  }

  [[nodiscard]] std::unique_ptr<detail::Session> session(const Hook& hook = {}) const {
    auto opened =
        std::make_unique<detail::Session>(scratch / "store", options(hook), detail::RootKinds{});
    opened->pool().limits() = limits;
    return opened;
  }

  /// A state that lists every shard.
  [[nodiscard]] std::shared_ptr<const detail::PoolState> full_state() const {
    const auto opened = session();
    opened->pool().devices().list_all();
    return opened->pool().state();
  }

  /// Backs up one file with this content, under this name.
  BackupReport backup(const std::string& name, const std::string& content,
                      const BackupOptions& how = {}) const {
    write_file(scratch / name, content);
    return open().backup({scratch / name}, how);
  }

  [[nodiscard]] std::vector<std::string> shards(std::size_t device) const {
    return devices[device]->list("arenas");
  }

  /// Flips one bit of an object.
  void damage(std::size_t device, const std::string& name, std::size_t offset) const {
    Buffer bytes = detail::get_whole(*devices[device], name);
    bytes[offset] ^= std::byte{1};
    devices[device]->put(name, bytes);
  }

  [[nodiscard]] State save() const {
    State state(devices.size());
    for (std::size_t i = 0; i < devices.size(); ++i) {
      for (std::vector<std::string> paths = devices[i]->list(""); !paths.empty();) {
        const std::string path = paths.back();
        paths.pop_back();
        const std::vector<std::string> inside = devices[i]->list(path);
        if (inside.empty()) state[i][path] = detail::get_whole(*devices[i], path);
        for (const std::string& name : inside) paths.push_back(detail::join_path(path, name));
      }
    }
    return state;
  }

  void load(const State& state) {
    for (std::size_t i = 0; i < devices.size(); ++i) {
      devices[i] = std::make_shared<MemoryDevice>();
      for (const auto& [name, bytes] : state[i]) devices[i]->put(name, bytes);
    }
  }

  Scratch scratch;
  detail::SizeLimits limits;
  std::vector<std::shared_ptr<MemoryDevice>> devices;
};

}  // namespace shardwell::testing
