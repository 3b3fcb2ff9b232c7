#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/setup.hpp"
#include "shardwell/cas/detail/puts.hpp"

namespace shardwell::detail {

/// An open store: its pool, chunks and puts, wired together. Thread-safe.
class Session {
 public:
  Session(std::string folder, const StoreOptions& options)
      : folder_{std::move(folder)},
        threads_{options.threads == 0 ? usable_cores() : options.threads},
        pool_{settings(options)},
        chunks_{pool_, policy(), cache_folder(), options.memory_bytes},
        puts_{chunks_, threads_} {}

  /// Throws InvalidArgument for options that cannot work.
  static void check(const StoreOptions& options) {
    if (options.threads > 1024) throw InvalidArgument{"there can be at most 1024 threads"};
    if (options.memory_bytes < std::uint64_t{16} << 20U) {
      throw InvalidArgument{"the memory budget must be at least 16 MiB"};
    }
  }

  [[nodiscard]] std::string cache_folder() const { return join_path(folder_, kCacheFolder); }
  [[nodiscard]] std::size_t threads() const noexcept { return threads_; }
  [[nodiscard]] Pool& pool() noexcept { return pool_; }
  [[nodiscard]] ChunkStore& chunks() noexcept { return chunks_; }
  [[nodiscard]] Puts& puts() noexcept { return puts_; }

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
    return {store, StoreLocations{folder_, std::move(file)}, opener_for(options),
            join_path(folder_, kHealthFileName), threads_ > 1};
  }

  [[nodiscard]] std::unique_ptr<const ChunkPolicy> policy() const {
    const std::size_t chunk_bytes = pool_.survey()->config.chunk_bytes;
    check_chunk_bytes(chunk_bytes);
    return std::make_unique<const ChunkPolicy>(chunk_bytes);
  }

  std::string folder_;
  std::size_t threads_;
  Pool pool_;
  ChunkStore chunks_;
  Puts puts_;
};

}  // namespace shardwell::detail
