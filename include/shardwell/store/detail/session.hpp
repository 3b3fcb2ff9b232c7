#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/buffered.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/pool/detail/backend_set.hpp"
#include "shardwell/pool/detail/pool_arenas.hpp"
#include "shardwell/store/detail/keys.hpp"
#include "shardwell/store/detail/puts.hpp"
#include "shardwell/store/detail/root_kind.hpp"
#include "shardwell/store/detail/sealed_policy.hpp"
#include "shardwell/store/detail/setup.hpp"

namespace shardwell::detail {

/// An open store: its pool, chunk store and puts, wired together. The child of a fork gets its own
/// of each on first use, without its parent's unflushed puts. Thread-safe.
class Session {
 public:
  /// Opens the store whose STORE folder is `folder`. Throws NotFound if there is none, and
  /// PasswordError if it is encrypted and `options` neither unlock it nor allow it to stay locked.
  Session(std::string folder, const StoreOptions& options, RootKinds kinds)
      : folder_{std::move(folder)},
        kinds_{std::move(kinds)},
        threads_{options.threads == 0 ? usable_cores() : options.threads},
        threads_are_set_{options.threads != 0},
        memory_bytes_{options.memory_bytes},
        backends_{options.backends},
        settings_{settings(options)},
        parts_{
            [this, first = &options](const Parts* inherited) { return open(inherited, first); }} {
    const auto state = pool().state();
    backends_.check_suits(state->config.code, state->config.strong_code);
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

  /// The number of threads for work that mostly waits for reads. Unless the user set the number, it
  /// is raised when a device is remote.
  [[nodiscard]] std::size_t reading_threads() const {
    const bool is_raised = !threads_are_set_ && any_remote(pool().state()->members);
    return is_raised ? std::max(threads_, kRequestsAtOnce) : threads_;
  }

  [[nodiscard]] Pool& pool() const { return parts_.get().pool; }
  [[nodiscard]] ReplicatedCatalog& catalog() const { return pool().catalog(); }
  [[nodiscard]] const RootKinds& kinds() const noexcept { return kinds_; }
  [[nodiscard]] bool encrypted() const noexcept { return is_encrypted(settings_.store); }

  /// Whether the store is encrypted and was opened without a password. Only the pool works then:
  /// `chunks` and `puts` throw PasswordError.
  [[nodiscard]] bool locked() const { return !parts_.get().chunks; }

  void require_unlocked() const {
    if (locked()) throw needs_password(folder_);
  }

  [[nodiscard]] ChunkStore& chunks() {
    require_unlocked();
    return *parts_.get().chunks;
  }

  [[nodiscard]] Puts& puts() {
    require_unlocked();
    return *parts_.get().puts;
  }

  /// Flushes the puts. It does nothing in a locked store, or in a forked child that has not used
  /// the store.
  void flush() {
    if (parts_.is_made() && !locked()) puts().flush();
  }

  /// The key that the password opened. Not set if the store is locked or not encrypted.
  [[nodiscard]] std::optional<KeyId> key_in_use() const {
    Parts& parts = parts_.get();
    const std::lock_guard lock{parts.key_mutex};
    return parts.key;
  }

  /// Makes `key` the key in use, and returns the previous one.
  KeyId use_key(const KeyId& key) {
    Parts& parts = parts_.get();
    const std::lock_guard lock{parts.key_mutex};
    return std::exchange(parts.key, key).value_or(KeyId{});
  }

  /// Returns the STORE folder and the locations of the present devices, which backups leave out.
  [[nodiscard]] std::vector<std::string> own_folders() const {
    std::vector<std::string> folders{folder_};
    const auto state = pool().state();
    for (const Member& member : state->members) {
      if (member.device) folders.push_back(member.location);
    }
    return folders;
  }

  /// Removes the temporary files that killed commands left in the cache, and ignores errors. A
  /// running command may lose one too, which costs it only a cache entry.
  void sweep_cache() const {
    best_effort([&] {
      DirectoryDevice cache{cache_folder()};
      for (const char* folder : {"", "index", "index/sketches"}) cache.sweep(folder);
    });
  }

 private:
  /// All that belongs to one process. Its puts are flushed when it is destroyed, and at exit.
  struct Parts final : Buffered {
    Parts(const PoolSettings& settings, const std::string& folder)
        : loss{"the last puts to " + folder + " were not saved"}, pool{settings} {}
    ~Parts() override { flush_or_report(); }

    void flush_or_report() noexcept override {
      if (puts && puts->needs_flush()) flush_unattended(loss, [this] { puts->flush(); });
    }

    [[nodiscard]] bool may_flush_early() const noexcept override { return true; }

    std::string loss;  ///< The message to print if such a flush fails.
    Pool pool;
    PoolArenas arenas{pool};
    std::shared_ptr<const Keyring> keys;
    std::mutex key_mutex;
    std::optional<KeyId> key;
    std::unique_ptr<ChunkStore> chunks;
    std::unique_ptr<Puts> puts;
  };

  /// Opens the store for this process. A forked child takes the keys from its parent's parts,
  /// `inherited`, and so does not use `options`. A locked store gets no chunk store and no puts.
  [[nodiscard]] std::shared_ptr<Parts> open(const Parts* inherited,
                                            const StoreOptions* options) const {
    auto parts = std::make_shared<Parts>(settings_, folder_);
    parts->key = inherited != nullptr ? inherited->key : unlock(parts->pool, folder_, *options);
    if (inherited != nullptr && inherited->keys) parts->pool.devices().unlock(inherited->keys);
    if (encrypted() && !parts->key) return parts;
    parts->keys = parts->pool.catalog().keys();
    parts->chunks = std::make_unique<ChunkStore>(parts->arenas, policy(parts->pool), cache_folder(),
                                                 memory_bytes_);
    parts->puts = std::make_unique<Puts>(parts->pool, *parts->chunks, threads_);
    OpenBuffers::add(parts);
    return parts;
  }

  [[nodiscard]] PoolSettings settings(const StoreOptions& options) const {
    check(options);
    const auto status = status_of(folder_);
    if (!status || !status->is_folder() || !status_of(join_path(folder_, kStoreFileName))) {
      if (status && status->is_folder() && status_of(join_path(folder_, Label::kNames[0])) &&
          status_of(join_path(folder_, kCatalogFolder))) {
        throw NotFound{folder_ +
                       " is not a store, but a device of one. Give the STORE folder that init "
                       "made, or make a new one with: shardwell attach STORE DEVICE..."};
      }
      throw NotFound{folder_ +
                     " is not a store. Make a new one with shardwell init, or find an "
                     "existing one from its devices with shardwell attach"};
    }
    StoreFile file = StoreFile::read(folder_, kStoreFileName);
    try_make_private_folder(cache_folder());  // The store also works without a cache.
    const StoreId store = file.store;
    return {store,
            StoreLocations{folder_, std::move(file)},
            or_folders(options.open_device),
            join_path(folder_, kHealthFileName),
            threads_ > 1,
            join_path(folder_, kSeenFileName),
            join_path(cache_folder(), "records"),
            join_path(folder_, kSeenVolumesFileName),
            backends_,
            memory_bytes_ / 16};
  }

  [[nodiscard]] std::unique_ptr<const ChunkPolicy> policy(Pool& opened) const {
    const std::size_t chunk_bytes = opened.state()->config.chunk_bytes;
    check_chunk_bytes(chunk_bytes);
    if (encrypted())
      return std::make_unique<const SealedPolicy>(chunk_bytes, opened.catalog().keys());
    return std::make_unique<const ChunkPolicy>(chunk_bytes);
  }

  std::string folder_;
  RootKinds kinds_;
  std::size_t threads_;
  bool threads_are_set_;
  std::uint64_t memory_bytes_;
  BackendSet backends_;
  PoolSettings settings_;
  PerProcess<Parts> parts_;
};

/// Moves the data in journals into arenas. Until then that data keeps the code and the devices that
/// it was written with. In a locked store this does nothing, and the next gc packs them.
inline void pack_journals(Session& session) {
  if (session.locked()) return;
  session.chunks().begin();
  for (const auto& kind : session.kinds()) kind->pack_journals(session);
}

/// Wraps `next`, which reads from the session's chunks, as a Cursor that keeps the session open.
/// The cursor throws InvalidArgument if it is used in a forked child.
template <class Next>
auto cursor_of(std::shared_ptr<Session> session, Next next) {
  return [open = std::move(session), next = std::move(next), process = process_id()]() mutable {
    if (process != process_id())
      throw InvalidArgument{"this listing was begun before a fork. Begin it again in this process"};
    return next();
  };
}

}  // namespace shardwell::detail
