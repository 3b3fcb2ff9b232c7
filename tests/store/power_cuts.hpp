#pragma once

// What a power cut would leave of a folder, at each moment of a command that writes to it.

#include <sys/syscall.h>
#include <unistd.h>

#include <optional>
#include <set>

#include "store/fixtures.hpp"

namespace shardwell::testing {

/// Everything under a folder, by path. A folder has no content.
using Files = std::map<std::string, std::optional<std::string>>;

inline Files read_files(const fs::path& top) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator{top}) {
    files[entry.path().string().substr(top.string().size() + 1)] =
        entry.is_directory() ? std::nullopt : std::optional{read_file(entry.path())};
  }
  return files;
}

inline void replace_files(const fs::path& top, const Files& files) {
  fs::remove_all(top);
  fs::create_directory(top);
  for (const auto& [path, content] : files) {
    if (content) {
      std::ofstream{top / path, std::ios::binary} << *content;
    } else {
      fs::create_directory(top / path);
    }
  }
}

/// Intercepts each `fsync` of this program during its lifetime, and so knows what is durable under
/// `top`. Only one thread may write meanwhile.
class PowerCuts {
 public:
  static inline PowerCuts* watching = nullptr;

  explicit PowerCuts(fs::path top) : top_{std::move(top)} {
    make_durable(top_);
    for (const auto& entry : fs::recursive_directory_iterator{top_}) make_durable(entry.path());
    watching = this;
  }
  PowerCuts(const PowerCuts&) = delete;
  PowerCuts& operator=(const PowerCuts&) = delete;
  ~PowerCuts() { watching = nullptr; }

  void before_sync(int descriptor) {
    outcomes_.merge(outcomes_now());
    make_durable("/proc/self/fd/" + std::to_string(descriptor));
  }

  /// Returns the states that a power cut at any moment so far could have left.
  [[nodiscard]] const std::set<Files>& outcomes() const { return outcomes_; }

  /// Unsynced bytes are gone. Unsynced changes to folders are all gone, or else all there.
  [[nodiscard]] std::set<Files> outcomes_now() {
    Files synced_names;
    add_synced(synced_names, inode_of(top_), "");
    Files all_names = read_files(top_);
    for (auto& [path, content] : all_names) {
      if (content) content = contents_[inode_of(top_ / path)];
    }
    return {synced_names, all_names};
  }

 private:
  struct Name {
    ino_t inode;
    bool is_folder;
  };

  /// Keeps the file open, so that its inode number is not reused.
  ino_t inode_of(const fs::path& path) {
    detail::File file = detail::File::open(path);
    const ino_t inode = file.status().st_ino;
    held_.try_emplace(inode, std::move(file));
    return inode;
  }

  void make_durable(const fs::path& path) {
    if (!fs::is_directory(path)) {
      contents_[inode_of(path)] = read_file(path);
      return;
    }
    auto& names = folders_[inode_of(path)];
    names.clear();
    for (const auto& entry : fs::directory_iterator{path}) {
      names[entry.path().filename()] = {inode_of(entry.path()), entry.is_directory()};
    }
  }

  void add_synced(Files& files, ino_t folder, const std::string& prefix) {
    for (const auto& [name, found] : folders_[folder]) {
      files[prefix + name] = found.is_folder ? std::nullopt : std::optional{contents_[found.inode]};
      if (found.is_folder) add_synced(files, found.inode, prefix + name + "/");
    }
  }

  fs::path top_;
  std::map<ino_t, detail::File> held_;
  std::map<ino_t, std::string> contents_;
  std::map<ino_t, std::map<std::string, Name>> folders_;
  std::set<Files> outcomes_;
};

}  // namespace shardwell::testing

/// Replaces the C library's `fsync` in this test program.
extern "C" int fsync(int descriptor) {  // NOLINT(misc-definitions-in-headers): one file includes it
  if (auto* cuts = shardwell::testing::PowerCuts::watching) cuts->before_sync(descriptor);
  return static_cast<int>(::syscall(SYS_fsync, descriptor));
}
