#pragma once

// Defines the methods of ChunkStore, and wires its parts together.

#include "shardwell/dedup/chunk_store.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/core/detail/separate.hpp"
#include "shardwell/dedup/detail/backed/collector.hpp"
#include "shardwell/dedup/detail/backed/settings.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/os/detail/buffered.hpp"
#include "shardwell/os/detail/path.hpp"

namespace shardwell {
namespace detail {

/// An open ChunkStore. The child of a fork gets its own parts on first use. Thread-safe.
class BackedStore final : public ContentsOwner {
 public:
  BackedStore(std::shared_ptr<Backing> backing, const ChunkStoreOptions& options)
      : backing_{std::move(backing)},
        options_{checked(options)},
        settings_{open_settings()},
        parts_{[this](const Parts*) {
          auto parts = std::make_shared<Parts>(backing_, settings_, options_);
          parts->contents.refresh();
          OpenBuffers::add(parts);
          return parts;
        }} {}

  /// Returns `options` with an absolute cache folder. Throws InvalidArgument if they cannot work.
  static ChunkStoreOptions checked(ChunkStoreOptions options) {
    if (options.threads > 1024) throw InvalidArgument{"there can be at most 1024 threads"};
    if (options.memory_bytes < std::uint64_t{16} << 20U)
      throw InvalidArgument{"the memory budget must be at least 16 MiB"};
    overridden({}, options).check();
    options.cache_folder = absolute_path(options.cache_folder);
    return options;
  }

  [[nodiscard]] const BackedSettings& settings() const noexcept { return settings_; }

  Contents& contents() override { return parts_.get().contents; }

  void flush() override {
    if (parts_.is_made()) contents().flush();
  }

  [[nodiscard]] std::size_t reading_threads() const override {
    const Parts& parts = parts_.get();
    const bool is_raised = options_.threads == 0 && parts.arenas.is_remote();
    return std::max(parts.contents.threads(), is_raised ? kRequestsAtOnce : 1);
  }

  GcReport gc(const GcOptions& options, Progress& progress) {
    Parts& parts = parts_.get();
    return BackedCollector{parts.arenas, parts.ledger, parts.contents, options, progress}.run();
  }

 private:
  /// All that belongs to one process. Its puts are flushed when it is destroyed, and at exit.
  struct Parts final : Buffered {
    Parts(std::shared_ptr<Backing> shared, const BackedSettings& settings,
          const ChunkStoreOptions& options)
        : backing{std::move(shared)},
          arenas{*backing, settings.format},
          ledger{*backing},
          chunks{arenas, std::make_unique<const ChunkPolicy>(settings.chunk_bytes),
                 options.cache_folder, options.memory_bytes},
          contents{arenas, ledger, chunks,
                   options.threads == 0 ? usable_cores() : options.threads} {}
    ~Parts() override { flush_or_report(); }

    void flush_or_report() noexcept override {
      if (!contents.needs_flush()) return;
      flush_unattended("the last puts to a chunk store were not saved",
                       [this] { contents.flush(); });
    }

    [[nodiscard]] bool may_flush_early() const noexcept override { return true; }

    std::shared_ptr<Backing> backing;
    BackedArenas arenas;
    PutLedger ledger;
    ChunkStore chunks;
    BackedContents contents;
  };

  static BackedSettings overridden(const BackedSettings& saved, const ChunkStoreOptions& options) {
    return {options.chunk_bytes.value_or(saved.chunk_bytes),
            {options.chunker.value_or(saved.format.chunker),
             options.compression.value_or(saved.format.compression),
             options.deltas.value_or(saved.format.deltas)}};
  }

  /// Returns the settings of this handle, and saves them if the store is new.
  [[nodiscard]] BackedSettings open_settings() const {
    if (!backing_) throw InvalidArgument{"the backing of a ChunkStore is null"};
    const std::optional<BackedSettings> saved = BackedSettings::read(*backing_);
    const BackedSettings settings = overridden(saved.value_or(BackedSettings{}), options_);
    settings.check();
    if (saved) return settings;
    require_nothing_foreign();
    backing_->put(BackedSettings::kName, settings.encode());
    return settings;
  }

  /// Throws InvalidArgument if a new store would hide other data, or its gc would delete some.
  void require_nothing_foreign() const {
    if (read_object(*backing_, "store.txt"))
      throw InvalidArgument{"this is the folder of a Store, so open it with Store.open"};
    const auto has_ids = [&](const char* folder) {
      return !ObjectFolder<ArenaId>{*backing_, folder}.list().empty();
    };
    if (has_ids("puts")) return;  // It is a store whose settings were deleted.
    for (const char* folder : {"chunks", "claims", "damaged", "releases"}) {
      // Another process may have made the store in the meantime.
      if (has_ids(folder) && !read_object(*backing_, BackedSettings::kName)) {
        throw InvalidArgument{
            std::string{"a chunk store cannot start here, because "} + folder +
            "/ has objects that gc would take for its own. Give it another place"};
      }
    }
  }

  std::shared_ptr<Backing> backing_;
  ChunkStoreOptions options_;
  BackedSettings settings_;
  PerProcess<Parts> parts_;
};

/// Makes the folder if it is absent, but not before the options have been checked.
inline std::shared_ptr<Backing> folder_backing(const std::string& folder,
                                               const ChunkStoreOptions& options) {
  if (folder.empty()) throw InvalidArgument{"the path of a ChunkStore's folder is empty"};
  if (is_url(folder)) {
    throw InvalidArgument{
        "a ChunkStore takes a folder, not a URL. Give it a Device instead, such as Python's "
        "url_device(URL)"};
  }
  BackedStore::checked(options);
  auto device = std::make_shared<DirectoryDevice>(absolute_path(folder));
  device->prepare();
  return device;
}

}  // namespace detail

SHARDWELL_DEDUP_INLINE ChunkStore::ChunkStore(const std::shared_ptr<detail::BackedStore>& store)
    : ContentStore{store}, store_{store} {}

SHARDWELL_DEDUP_INLINE ChunkStore::ChunkStore(std::shared_ptr<Backing> backing,
                                              const ChunkStoreOptions& options)
    : ChunkStore{std::make_shared<detail::BackedStore>(std::move(backing), options)} {}

SHARDWELL_DEDUP_INLINE ChunkStore::ChunkStore(const std::string& folder,
                                              const ChunkStoreOptions& options)
    : ChunkStore{detail::folder_backing(folder, options), options} {}

SHARDWELL_DEDUP_INLINE std::size_t ChunkStore::chunk_bytes() const noexcept {
  return store_->settings().chunk_bytes;
}

SHARDWELL_DEDUP_INLINE ChunkFormat ChunkStore::format() const noexcept {
  return store_->settings().format;
}

SHARDWELL_DEDUP_INLINE GcReport ChunkStore::gc(const GcOptions& options, Progress* progress) {
  return store_->gc(options, detail::or_no_progress(progress));
}

}  // namespace shardwell
