#pragma once

// The part of the index that is on disk, and keeping it in step with the arenas that there are.

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/key_index.hpp"
#include "shardwell/dedup/detail/summary_cache.hpp"
#include "shardwell/os/detail/scratch_memory.hpp"

namespace shardwell::detail {

/// Suggests the arenas that may hold a chunk: by its name from one KeyIndex, and by its sketch from
/// another. Before it answers, it indexes the arenas that have appeared since it last looked.
/// Thread-safe, and it holds no lock while it calls the ArenaStore, which may read a device.
class SyncedKeys {
 public:
  /// Keeps its files in `folder`. The caller keeps the first three arguments alive.
  SyncedKeys(ArenaStore& arenas, SummaryCache& summaries, ScratchMemory& scratch,
             std::string folder, std::uint64_t memory_bytes)
      : arenas_{&arenas},
        summaries_{&summaries},
        folder_{std::move(folder)},
        memory_bytes_{memory_bytes},
        names_{folder_, memory_bytes},
        kept_memory_{&scratch} {}

  void open_sketches() {
    const std::lock_guard lock{mutex_};
    if (sketches_) return;
    sketches_.emplace(folder_.empty() ? folder_ : join_path(folder_, "sketches"), memory_bytes_ / 4,
                      kSketchRunMagic);
  }

  /// Makes the next look-up try again the arenas that could not be indexed.
  void retry_failures() {
    const std::lock_guard lock{mutex_};
    ++retries_;
  }

  /// Indexes an arena, unless it is indexed already.
  void add(const ArenaId& arena, const std::string& code, const Summary& summary) {
    const ArenaFacts facts{arena, code, summary.chunks().size(), summary.raw_bytes(),
                           summary.stored_bytes()};
    const auto names = transformed(summary.chunks(), [](auto& chunk) { return key_of(chunk.id); });
    const std::lock_guard lock{mutex_};
    if (!names_.facts(arena)) names_.add(facts, names);
    if (sketches_ && !sketches_->facts(arena)) sketches_->add(facts, feature_keys(summary));
  }

  /// The arenas that may hold the chunk. The newest comes first, because a chunk is stored again
  /// only when its older copy is not good enough. The pointers stay valid as long as this object.
  std::vector<const ArenaFacts*> holders_of(const ChunkId& id) {
    return asking([&] { return kept_newest_first(names_.find(key_of(id))); });
  }

  /// Like `holders_of`, for the chunks whose sketches have `feature`. It finds none until
  /// `open_sketches` is called.
  std::vector<const ArenaFacts*> holders_of_feature(std::uint64_t feature) {
    return asking([&] {
      return kept_newest_first(sketches_ ? sketches_->find(key_of_feature(feature))
                                         : std::vector<ArenaFacts>{});
    });
  }

  /// Returns nothing if the arena's summary has never been read.
  std::optional<ArenaFacts> facts(const ArenaId& arena) {
    return asking([&] { return names_.facts(arena); });
  }

  /// Returns a copy of `arena` that stays valid as long as this object.
  const ArenaFacts* keep(const ArenaFacts& arena) {
    const std::lock_guard lock{mutex_};
    return kept_newest_first({arena}).front();
  }

  /// Returns up to `count` of the arenas that are indexed, in order from `first` on.
  std::vector<ArenaFacts> arenas_from(const ArenaId& first, std::size_t count) {
    const std::lock_guard lock{mutex_};
    return names_.arenas_from(first, count);
  }

  /// Whether the ArenaStore has at least a part of the arena.
  bool is_present(const ArenaId& arena) {
    const std::uint64_t revision = arenas_->revision();
    Lock lock{mutex_};
    if (synced_ && synced_->revision == revision && listed_.contains(arena)) return true;
    lock.unlock();
    return arenas_->stat(arena).presence == Presence::kPresent;
  }

  /// Writes the entries that are only in memory to the cache folder, for later processes.
  void save() {
    const std::lock_guard lock{mutex_};
    for_each_index([](KeyIndex& index) { index.flush(); });
  }

  /// Removes the entries of arenas that have been deleted.
  void drop(const std::set<ArenaId>& arenas) {
    const std::lock_guard lock{mutex_};
    for_each_index([&](KeyIndex& index) { index.compact(arenas); });
    for (const ArenaId& arena : arenas) listed_.erase(arena);
  }

 private:
  using Presence = ArenaStore::Stat::Presence;
  using Lock = std::unique_lock<std::mutex>;

  static constexpr int kRebuildAttempts = 64;
  static constexpr std::size_t kBatchArenas = 4096;

  /// All that a sync depends on.
  struct Stamp {
    std::uint64_t revision = 0;
    std::uint64_t retries = 0;
    std::size_t losses = 0;
    bool has_sketches = false;

    bool operator==(const Stamp&) const = default;
  };

  static std::vector<std::uint64_t> feature_keys(const Summary& summary) {
    std::vector<std::uint64_t> keys;
    for (std::size_t slot = 0; slot < summary.chunks().size(); ++slot) {
      for (const std::uint64_t feature : summary.sketch(slot).features) {
        if (feature != 0) keys.push_back(key_of_feature(feature));
      }
    }
    // Many chunks may share a feature, and equal keys would make one long chain in a hash table.
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    return keys;
  }

  template <class Change>
  void for_each_index(Change change) {
    change(names_);
    if (sketches_) change(*sketches_);
  }

  [[nodiscard]] Stamp stamp() const {
    return {arenas_->revision(), retries_, losses(), sketches_.has_value()};
  }

  [[nodiscard]] std::size_t losses() const noexcept {
    return names_.losses() + (sketches_ ? sketches_->losses() : 0);
  }

  std::vector<const ArenaFacts*> kept_newest_first(const std::vector<ArenaFacts>& arenas) {
    std::vector<const ArenaFacts*> kept;
    for (auto arena = arenas.rbegin(); arena != arenas.rend(); ++arena)
      kept.push_back(&kept_.try_emplace(arena->id, *arena).first->second);
    return kept;
  }

  /// Returns `ask()`, which runs under the lock once every arena that there is now has been
  /// indexed. It starts over if a damaged file of the index is discarded meanwhile.
  template <class Ask>
  auto asking(Ask ask) -> decltype(ask()) {
    Lock lock{mutex_};
    for (int attempt = 0; attempt < kRebuildAttempts; ++attempt) {
      if (synced_ != stamp()) sync(lock);
      auto answer = ask();
      if (synced_ && synced_->losses == losses()) return answer;
    }
    throw Error{"the index in the STORE's cache keeps getting damaged. Check its disk"};
  }

  /// One thread indexes, without `lock`. Others that need the result wait for it.
  void sync(Lock& lock) {
    sync_ended_.wait(lock, [&] { return !is_syncing_; });
    const Stamp current = stamp();
    if (synced_ == current) return;
    if (!synced_ || synced_->losses != current.losses ||
        synced_->has_sketches != current.has_sketches) {
      listed_ = {};
      indexed_set_.reset();
    }
    const ArenaIds before = listed_;
    is_syncing_ = true;
    const auto relock = [&] {
      lock.lock();
      is_syncing_ = false;
      sync_ended_.notify_all();
    };
    lock.unlock();
    ArenaIds listed;
    try {
      listed = index_changes(before, current);
    } catch (...) {
      relock();
      synced_.reset();
      throw;
    }
    relock();
    listed_ = std::move(listed);
    synced_ = current;
  }

  /// Indexes what has been listed since `before`, and returns the new list.
  ArenaIds index_changes(const ArenaIds& before, const Stamp& current) {
    const ArenaStore::Listing listing = arenas_->list();
    std::vector<ArenaId> batch;
    bool is_whole = true;
    const auto index_batch = [&] { is_whole = index_all(std::exchange(batch, {})) && is_whole; };
    const auto take = [&](const ArenaId& arena) {
      batch.push_back(arena);
      if (batch.size() == kBatchArenas) index_batch();
    };
    const auto& older = listing.older;
    if (older && (!older->id || (older->id != indexed_set_ && !is_noted_complete(*older->id)))) {
      is_whole = older->for_each(take) && is_whole;
      index_batch();
      if (is_whole && older->id) note_complete(*older->id, current);
    }
    if (older && older->id) indexed_set_ = older->id;
    for (const ArenaId& arena : std::exchange(unreadable_, {})) {
      if (arenas_->stat(arena).presence != Presence::kGone) take(arena);
    }
    listing.arenas.for_each_added(before, take);
    index_batch();
    if (std::exchange(has_read_any_, false)) save();
    prune_if_crowded(listing.arenas.size() + (older ? older->count : 0));
    return listing.arenas;
  }

  /// Returns whether all of `arenas` are now indexed.
  bool index_all(std::vector<ArenaId> arenas) {
    Lock lock{mutex_};
    std::erase_if(arenas, [&](const ArenaId& arena) {
      return names_.facts(arena) && (!sketches_ || sketches_->facts(arena));
    });
    lock.unlock();
    std::set<ArenaId> unread{arenas.begin(), arenas.end()};
    summaries_->read_each(arenas, [&](const SummaryCache::Loaded& loaded) {
      add(loaded.arena, loaded.code, *loaded.summary);
      unread.erase(loaded.arena);
      has_read_any_ = true;
    });
    unreadable_.insert(unread.begin(), unread.end());
    return unread.empty();
  }

  bool is_noted_complete(const ArenaSetId& set) {
    const std::lock_guard lock{mutex_};
    return names_.is_complete(set) && (!sketches_ || sketches_->is_complete(set));
  }

  void note_complete(const ArenaSetId& set, const Stamp& since) {
    const std::lock_guard lock{mutex_};
    if (since.has_sketches != sketches_.has_value()) return;
    for_each_index([](KeyIndex& index) { index.flush(); });
    if (since.losses == losses())
      for_each_index([&](KeyIndex& index) { index.note_complete(set); });
  }

  /// Drops the arenas that other machines have deleted, once they are a fifth of the index.
  void prune_if_crowded(std::uint64_t arenas) {
    Lock lock{mutex_};
    const std::uint64_t expected = std::max(arenas, pruned_at_);
    if (names_.arena_count() <= expected + expected / 4 + 16) return;
    lock.unlock();
    std::set<ArenaId> gone;
    for (std::vector<ArenaFacts> page{{}}; !page.empty();) {
      page = arenas_from(page.back().id, kBatchArenas);
      for (const ArenaFacts& arena : page) {
        if (arenas_->stat(arena.id).presence == Presence::kGone) gone.insert(arena.id);
      }
      if (page.size() < kBatchArenas) page.clear();
    }
    if (!gone.empty()) drop(gone);
    lock.lock();
    pruned_at_ = names_.arena_count();
  }

  ArenaStore* arenas_;
  SummaryCache* summaries_;
  std::string folder_;
  std::uint64_t memory_bytes_;

  std::mutex mutex_;  // Guards what follows.
  KeyIndex names_;
  std::optional<KeyIndex> sketches_;
  std::pmr::monotonic_buffer_resource kept_memory_;
  std::pmr::map<ArenaId, ArenaFacts> kept_{
      &kept_memory_};  // The arenas that look-ups have returned.
  std::uint64_t retries_ = 0;
  std::optional<Stamp> synced_;  // When the last sync began.
  ArenaIds listed_;              // What it found.
  bool is_syncing_ = false;
  std::condition_variable sync_ended_;

  // Only the thread that syncs uses these.
  std::optional<ArenaSetId> indexed_set_;  // The older arenas that it has gone through.
  std::set<ArenaId> unreadable_;
  bool has_read_any_ = false;
  std::uint64_t pruned_at_ = 0;
};

}  // namespace shardwell::detail
