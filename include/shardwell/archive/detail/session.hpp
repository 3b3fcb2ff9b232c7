#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/file_cache.hpp"
#include "shardwell/archive/detail/setup.hpp"
#include "shardwell/archive/detail/unlock.hpp"
#include "shardwell/cas/detail/puts.hpp"
#include "shardwell/cas/detail/sealed_policy.hpp"

namespace shardwell::detail {

/// An open store: its pool, chunks and puts, wired together. Thread-safe.
class Session {
 public:
  Session(std::string folder, const StoreOptions& options)
      : folder_{std::move(folder)},
        threads_{options.threads == 0 ? usable_cores() : options.threads},
        threads_are_set_{options.threads != 0},
        pool_{settings(options)},
        key_{unlock(pool_, folder_, options)} {
    if (encrypted() && !key_) return;
    chunks_ = std::make_unique<ChunkStore>(pool_, policy(), cache_folder(), options.memory_bytes);
    puts_ = std::make_unique<Puts>(*chunks_, threads_);
  }

  /// Throws InvalidArgument for options that cannot work.
  static void check(const StoreOptions& options) {
    if (options.threads > 1024) throw InvalidArgument{"there can be at most 1024 threads"};
    if (options.memory_bytes < std::uint64_t{16} << 20U) {
      throw InvalidArgument{"the memory budget must be at least 16 MiB"};
    }
  }

  [[nodiscard]] const std::string& folder() const noexcept { return folder_; }
  [[nodiscard]] std::string cache_folder() const { return join_path(folder_, kCacheFolder); }
  [[nodiscard]] std::size_t threads() const noexcept { return threads_; }

  /// For work that mostly waits for reads. By default there are more if those are round trips.
  [[nodiscard]] std::size_t reading_threads() const {
    const bool is_raised = !threads_are_set_ && any_remote(pool_.survey()->members);
    return is_raised ? std::max(threads_, kRequestsAtOnce) : threads_;
  }

  [[nodiscard]] Pool& pool() noexcept { return pool_; }
  [[nodiscard]] bool encrypted() const noexcept { return is_encrypted(pool_.settings().store); }

  /// Whether it is encrypted and was opened without a password, so that only the pool works.
  [[nodiscard]] bool locked() const noexcept { return !chunks_; }

  void require_unlocked() const {
    if (locked()) throw needs_password(folder_);
  }

  [[nodiscard]] ChunkStore& chunks() {
    require_unlocked();
    return *chunks_;
  }

  [[nodiscard]] Puts& puts() {
    require_unlocked();
    return *puts_;
  }

  [[nodiscard]] CacheFile file_cache(const std::vector<std::string>& paths) {
    return file_cache_of(cache_folder(), chunks().policy(), paths);
  }

  [[nodiscard]] std::optional<KeyId> key_in_use() const {
    const std::lock_guard lock{key_mutex_};
    return key_;
  }

  /// Returns the key that was in use.
  KeyId use_key(const KeyId& key) {
    const std::lock_guard lock{key_mutex_};
    return std::exchange(key_, key).value_or(KeyId{});
  }

  /// The STORE, and the devices that are present.
  [[nodiscard]] std::vector<std::string> own_folders() const {
    std::vector<std::string> folders{folder_};
    const auto seen = pool_.survey();
    for (const Member& member : seen->members) {
      if (member.device) folders.push_back(member.location);
    }
    return folders;
  }

  /// Removes what killed commands left in the cache. A running one only loses what it would save.
  void sweep_cache() const {
    try {
      DirectoryDevice cache{cache_folder()};
      for (const char* folder : {"", "index"}) cache.sweep(folder);
    } catch (const Error&) {
      return;
    }
  }

 private:
  [[nodiscard]] PoolSettings settings(const StoreOptions& options) const {
    check(options);
    const auto status = status_of(folder_);
    if (!status || !S_ISDIR(status->st_mode) || !status_of(join_path(folder_, kStoreFileName))) {
      throw NotFound{folder_ +
                     " is not a store. Make a new one with shardwell init, or find an "
                     "existing one from its devices with shardwell attach"};
    }
    StoreFile file = StoreFile::read(folder_, kStoreFileName);
    ::mkdir(cache_folder().c_str(), 0777);  // If it cannot be made, the store works without.
    const StoreId store = file.store;
    return {store,
            StoreLocations{folder_, std::move(file)},
            or_folders(options.open_device),
            join_path(folder_, kHealthFileName),
            threads_ > 1,
            join_path(folder_, kSeenFileName),
            join_path(cache_folder(), "records"),
            join_path(folder_, kSeenVolumesFileName)};
  }

  [[nodiscard]] std::unique_ptr<const ChunkPolicy> policy() const {
    const std::size_t chunk_bytes = pool_.survey()->config.chunk_bytes;
    check_chunk_bytes(chunk_bytes);
    if (encrypted()) return std::make_unique<const SealedPolicy>(chunk_bytes, pool_.keys());
    return std::make_unique<const ChunkPolicy>(chunk_bytes);
  }

  std::string folder_;
  std::size_t threads_;
  bool threads_are_set_;
  Pool pool_;
  mutable std::mutex key_mutex_;
  std::optional<KeyId> key_;
  std::unique_ptr<ChunkStore> chunks_;
  std::unique_ptr<Puts> puts_;
};

}  // namespace shardwell::detail
