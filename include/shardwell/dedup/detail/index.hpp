#pragma once

// The deduplication index, which maps a chunk's name to the places where the chunk is stored.

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/detail/lru.hpp"
#include "shardwell/dedup/detail/arena.hpp"
#include "shardwell/dedup/detail/key_index.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// Where one copy of a chunk is stored. `arena` stays valid as long as the Index.
struct ChunkLocation {
  const ArenaFacts* arena = nullptr;
  std::shared_ptr<const Summary> summary;
  std::size_t slot = 0;

  [[nodiscard]] const Summary::Chunk& chunk() const { return summary->chunks()[slot]; }
  [[nodiscard]] const Summary::Group& group() const { return summary->groups()[chunk().group]; }
  /// Empty unless this copy is a delta.
  [[nodiscard]] std::span<const ChunkId> bases() const { return summary->bases(slot); }
  [[nodiscard]] bool is_delta() const { return summary->is_delta(slot); }

  /// Whether a delta may depend on this copy. Whatever moves such a copy keeps it so.
  [[nodiscard]] bool may_be_base() const { return summary->has_bases() && !is_delta(); }

  friend bool operator==(const ChunkLocation& a, const ChunkLocation& b) noexcept {
    return a.arena == b.arena && a.slot == b.slot;
  }
};

/// All that it takes to read one copy of a chunk: the copy and, if it is a delta, one of each base.
struct ChunkCopy {
  ChunkLocation place;
  std::vector<ChunkLocation> bases{};

  /// Where most of the bytes come from: the copy itself, or its last base.
  [[nodiscard]] const ChunkLocation& main() const { return bases.empty() ? place : bases.back(); }
};

inline bool any_arena(const ArenaFacts& /*arena*/) { return true; }

/// Finds chunks by name. The KeyIndex in the local cache only suggests arenas. Every answer comes
/// from an arena's own summary, so a bad cache cannot cause a wrong answer.
///
/// Bloom filters in memory reject most absent chunks. Finding a chunk loads its arena's whole
/// summary, which then answers for the neighbouring chunks with no disk access. A second KeyIndex
/// finds chunks by their sketches in the same way. Thread-safe.
class Index {
 public:
  /// Keeps its files in `folder`. The caller keeps `arenas` and `policy` alive.
  Index(ArenaStore& arenas, const ChunkPolicy& policy, std::string folder,
        std::uint64_t memory_bytes)
      : arenas_{&arenas},
        policy_{&policy},
        folder_{std::move(folder)},
        memory_bytes_{memory_bytes},
        keys_{folder_, memory_bytes, [this](const ArenaId& arena) { return exists(arena); }},
        summaries_{memory_bytes / 16} {}

  /// Makes `find_resembling` work. Only writers need that, so readers are spared its cost.
  void open_sketches() {
    const std::lock_guard lock{mutex_};
    if (sketches_) return;
    sketches_.emplace(
        folder_.empty() ? folder_ : join_path(folder_, "sketches"), memory_bytes_ / 4,
        [this](const ArenaId& arena) { return exists(arena); }, kSketchRunMagic);
    synced_.reset();
  }

  /// Says that a writer starts, and that look-ups will follow the order in which data was stored.
  void begin_writing() {
    const std::lock_guard lock{mutex_};
    is_writing_ = true;
    has_waited_ = false;
  }

  /// Makes the next look-up retry the summaries that could not be read, and ends `begin_writing`.
  void forget_failures() {
    const std::lock_guard lock{mutex_};
    failures_.clear();
    is_writing_ = false;
    synced_.reset();
  }

  /// Empties the cache of summaries, so that each is read from the ArenaStore again.
  void forget_summaries() {
    const std::lock_guard lock{mutex_};
    summaries_.clear();
  }

  /// Indexes an arena that has just been written.
  void add(const ArenaId& arena, const std::string& code, const Summary& summary) {
    const std::lock_guard lock{mutex_};
    index_arena(arena, code, summary);
  }

  /// Returns a copy of the chunk in an arena that `accept` approves, if there is one. If it is a
  /// delta, its bases may be anywhere or gone. `accept` runs under the index's lock, so it must not
  /// call the index.
  std::optional<ChunkLocation> find(const ChunkId& id, const ArenaFilter& accept) {
    return find(id, accept, false);
  }

  /// Like `find`, in any arena.
  std::optional<ChunkLocation> find_any(const ChunkId& id) { return find(id, any_arena); }

  /// Like `find`, for a copy that may be a base.
  std::optional<ChunkLocation> find_base(const ChunkId& id, const ArenaFilter& accept) {
    return find(id, accept, true);
  }

  /// Returns `place` with its bases, if each has a copy in an arena that `accept` approves.
  std::optional<ChunkCopy> with_bases(ChunkLocation place, const ArenaFilter& accept) {
    ChunkCopy copy{std::move(place)};
    for (const ChunkId& id : copy.place.bases()) {
      auto base = find_base(id, accept);
      if (!base) return std::nullopt;
      copy.bases.push_back(std::move(*base));
    }
    return copy;
  }

  /// Returns a copy of the chunk that lies, with any bases, in arenas that `accept` approves.
  std::optional<ChunkCopy> find_complete(const ChunkId& id, const ArenaFilter& accept) {
    auto first = find(id, accept);
    if (!first) return std::nullopt;
    if (auto copy = with_bases(std::move(*first), accept)) return copy;
    return find_best(id, accept);
  }

  /// Like `find_complete`, but prefers a whole copy, and then the newest delta.
  std::optional<ChunkCopy> find_best(const ChunkId& id, const ArenaFilter& accept) {
    auto first = find(id, accept);
    if (!first) return std::nullopt;
    if (!first->is_delta()) return ChunkCopy{std::move(*first)};
    std::optional<ChunkCopy> delta;
    for (ChunkLocation& place : find_all(id)) {
      if (!accept(*place.arena)) continue;
      if (!place.is_delta()) return ChunkCopy{std::move(place)};
      if (!delta) delta = with_bases(std::move(place), accept);
    }
    return delta;
  }

  /// Returns every copy of the chunk, newest arena first.
  std::vector<ChunkLocation> find_all(const ChunkId& id) {
    Lock lock{mutex_};
    std::vector<ChunkLocation> locations;
    for (const std::uint32_t arena : candidates(keys_, key_of(id))) {
      if (auto location = find_in(lock, arena, id)) locations.push_back(std::move(*location));
    }
    return locations;
  }

  /// Returns a chunk whose sketch has `feature`, in the newest arena that `accept` approves. Call
  /// `open_sketches` first.
  std::optional<ChunkLocation> find_resembling(std::uint64_t feature, const ArenaFilter& accept) {
    Lock lock{mutex_};
    if (!sketches_) return std::nullopt;
    for (const std::uint32_t number : candidates(*sketches_, key_of_feature(feature))) {
      const auto arena = keys_.number(sketches_->facts(number).id);
      const ArenaFacts* const facts = arena ? &keys_.facts(*arena) : nullptr;
      if (facts == nullptr || !is_present(facts->id) || !accept(*facts)) continue;
      auto summary = load(lock, facts->id);
      lock.unlock();
      const auto slot = summary ? summary->find_feature(feature) : std::nullopt;
      if (slot) return ChunkLocation{facts, std::move(summary), *slot};
      lock.lock();
    }
    return std::nullopt;
  }

  /// Returns null if the arena's summary has never been read. The result stays valid as long as the
  /// index.
  const ArenaFacts* facts(const ArenaId& arena) {
    const std::lock_guard lock{mutex_};
    sync();
    const auto number = keys_.number(arena);
    return number ? &keys_.facts(*number) : nullptr;
  }

  /// Returns the arena's summary, or null if it cannot be read.
  std::shared_ptr<const Summary> summary(const ArenaId& arena) {
    Lock lock{mutex_};
    return load(lock, arena);
  }

  /// Writes the entries that are only in memory to the cache folder, for later processes.
  void save() {
    const std::lock_guard lock{mutex_};
    flush();
  }

  /// Removes the entries of arenas that have just been deleted.
  void drop(const std::set<ArenaId>& arenas) {
    const std::lock_guard lock{mutex_};
    dropped_ = arenas;
    keys_.compact();
    if (sketches_) sketches_->compact();
  }

 private:
  using Presence = ArenaStore::Stat::Presence;
  using Lock = std::unique_lock<std::mutex>;

  static constexpr int kRebuildAttempts = 64;

  struct Fetched {
    ArenaId arena;
    std::uint64_t revision = 0;
    std::shared_ptr<const Summary> summary{};  ///< Null if it could not be read.
    std::string code{};
  };

  [[nodiscard]] bool exists(const ArenaId& arena) const {
    return !dropped_.contains(arena) && arenas_->stat(arena).presence != Presence::kGone;
  }

  [[nodiscard]] bool is_present(const ArenaId& arena) const {
    return std::ranges::binary_search(listed_, arena) ||
           arenas_->stat(arena).presence == Presence::kPresent;
  }

  [[nodiscard]] bool is_indexed(const ArenaId& arena) const {
    return keys_.number(arena) && (!sketches_ || sketches_->number(arena));
  }

  [[nodiscard]] std::size_t losses() const noexcept {
    return keys_.losses() + (sketches_ ? sketches_->losses() : 0);
  }

  void flush() {
    keys_.flush();
    if (sketches_) sketches_->flush();
  }

  void index_arena(const ArenaId& arena, const std::string& code, const Summary& summary) {
    const ArenaFacts facts{arena, code, summary.chunks().size(), summary.raw_bytes(),
                           summary.stored_bytes()};
    if (!keys_.number(arena)) {
      keys_.add(facts, transformed(summary.chunks(), [](auto& chunk) { return key_of(chunk.id); }));
    }
    if (!sketches_ || sketches_->number(arena)) return;
    std::vector<std::uint64_t> keys;
    for (std::size_t slot = 0; slot < summary.chunks().size(); ++slot) {
      for (const std::uint64_t feature : summary.sketch(slot).features) {
        if (feature != 0) keys.push_back(key_of_feature(feature));
      }
    }
    // Many chunks may share a feature, and equal keys would make one long chain in a hash table.
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    sketches_->add(facts, keys);
  }

  std::optional<ChunkLocation> find(const ChunkId& id, const ArenaFilter& accept, bool as_base) {
    Lock lock{mutex_};
    sync();
    std::vector<std::uint32_t> arenas;
    recent_.find(key_of(id), arenas);
    for (const bool from_disk : {false, true}) {
      if (from_disk) arenas = candidates(keys_, key_of(id));
      for (const std::uint32_t arena : arenas) {
        if (!accept(keys_.facts(arena))) continue;
        auto location = find_in(lock, arena, id);
        if (location && (!as_base || location->may_be_base())) return location;
      }
    }
    return std::nullopt;
  }

  /// Indexes every listed arena that is not indexed yet and whose summary can be read. It repeats
  /// if a damaged file of the index is discarded meanwhile.
  void sync() {
    const std::uint64_t revision = arenas_->revision();
    for (int attempt = 0; synced_ != revision || losses_ != losses(); ++attempt) {
      if (attempt == kRebuildAttempts)
        throw Error{"the index in the STORE's cache keeps getting damaged. Check its disk"};
      losses_ = losses();
      synced_.reset();
      std::vector<ArenaId> unknown;
      listed_ = arenas_->list();
      for (const ArenaId& arena : listed_) {
        if (!is_indexed(arena) && !has_failed(arena)) unknown.push_back(arena);
      }
      if (index_arenas(unknown, arenas_->is_remote())) flush();
      synced_ = revision;
    }
  }

  /// Reads and indexes the summaries of `arenas`. Returns whether any could be read.
  bool index_arenas(std::span<const ArenaId> arenas, bool remote) {
    bool added = false;
    while (!arenas.empty()) {
      std::vector<Fetched> batch(std::min(arenas.size(), remote ? kRequestsAtOnce : 1));
      parallel_for(batch.size(), batch.size(), [&](std::size_t i) { batch[i] = fetch(arenas[i]); });
      for (const Fetched& one : batch) {
        if (!remember(one)) continue;
        index_arena(one.arena, one.code, *one.summary);
        added = true;
      }
      arenas = arenas.subspan(batch.size());
    }
    return added;
  }

  /// The arenas that may have `key` in `index`. The newest comes first, because a chunk is stored
  /// again only when its older copy is not good enough.
  std::vector<std::uint32_t> candidates(KeyIndex& index, std::uint64_t key) {
    std::vector<std::uint32_t> arenas;
    do {
      sync();
      arenas.clear();
      index.find(key, arenas);
    } while (losses_ != losses());
    std::ranges::sort(arenas, std::greater{}, [&](std::uint32_t a) { return index.facts(a).id; });
    arenas.erase(std::unique(arenas.begin(), arenas.end()), arenas.end());
    return arenas;
  }

  /// Whether reading the arena's summary has failed, and the arena has not changed since.
  [[nodiscard]] bool has_failed(const ArenaId& arena) const {
    const auto failure = failures_.find(arena);
    return failure != failures_.end() && failure->second == arenas_->stat(arena).revision;
  }

  /// Reads a summary. This changes no member, so several calls may run at once.
  [[nodiscard]] Fetched fetch(const ArenaId& arena) const {
    Fetched fetched{arena, arenas_->stat(arena).revision};
    try {
      fetched.summary = std::make_shared<const Summary>(read_summary({*arenas_, arena}, *policy_));
      fetched.code = arenas_->code_of(arena);
    } catch (const NewerFormat&) {
      throw;
    } catch (const Error&) {
      fetched.summary.reset();
    }
    return fetched;
  }

  std::shared_ptr<const Summary> remember(const Fetched& fetched) {
    if (fetched.summary) {
      summaries_.insert(fetched.arena, fetched.summary, fetched.summary->memory_bytes());
    } else {
      failures_[fetched.arena] = fetched.revision;
    }
    return fetched.summary;
  }

  /// Releases `lock` while it reads. Threads that want the same summary wait for the first.
  std::shared_ptr<const Summary> load(Lock& lock, const ArenaId& arena) {
    loaded_.wait(lock, [&] { return !loading_.contains(arena); });
    if (auto summary = summaries_.find(arena)) return summary;
    if (has_failed(arena)) return nullptr;
    std::vector<ArenaId> wanted = to_read_ahead(arena);
    wanted.push_back(arena);
    loading_.insert(wanted.begin(), wanted.end());
    const auto relock = [&] {
      lock.lock();
      for (const ArenaId& one : wanted) loading_.erase(one);
      loaded_.notify_all();
    };
    std::vector<Fetched> fetched(wanted.size());
    lock.unlock();
    try {
      parallel_for(wanted.size(), wanted.size(),
                   [&](std::size_t i) { fetched[i] = fetch(wanted[i]); });
    } catch (...) {
      relock();
      throw;
    }
    relock();
    std::shared_ptr<const Summary> summary;
    for (const Fetched& one : fetched) summary = remember(one);
    return summary;
  }

  /// A writer looks chunks up on one thread, and would wait for remote summaries one by one. So
  /// from its second on, those of the arenas that were written next are read along with it.
  std::vector<ArenaId> to_read_ahead(const ArenaId& arena) {
    constexpr std::uint64_t kMostChunks = 32768;
    std::vector<ArenaId> ahead;
    if (!is_writing_ || !arenas_->is_remote() || !std::exchange(has_waited_, true)) return ahead;
    std::uint64_t chunks = 0;
    auto next = std::ranges::upper_bound(listed_, arena);
    for (std::size_t i = 1; i < kRequestsAtOnce && next != listed_.end(); ++i, ++next) {
      const auto number = keys_.number(*next);
      if (!number || loading_.contains(*next) || has_failed(*next) || summaries_.find(*next))
        continue;
      chunks += keys_.facts(*number).chunks;
      if (chunks > kMostChunks) break;
      ahead.push_back(*next);
    }
    return ahead;
  }

  std::optional<ChunkLocation> find_in(Lock& lock, std::uint32_t arena, const ChunkId& id) {
    const ArenaFacts& facts = keys_.facts(arena);
    if (!is_present(facts.id)) return std::nullopt;
    auto summary = load(lock, facts.id);
    const auto slot = summary ? summary->find(id) : std::nullopt;
    if (!slot) return std::nullopt;
    prefetch(arena, *summary);
    return ChunkLocation{&facts, std::move(summary), *slot};
  }

  /// Adds all of an arena's chunks to `recent_`, since chunks that were stored together tend to be
  /// looked up together.
  void prefetch(std::uint32_t arena, const Summary& summary) {
    if (prefetched_.contains(arena)) return;
    if (recent_.size() + summary.chunks().size() > keys_.table_entries()) {
      recent_ = {};
      prefetched_.clear();
    }
    for (const Summary::Chunk& chunk : summary.chunks()) recent_.insert({key_of(chunk.id), arena});
    prefetched_.insert(arena);
  }

  ArenaStore* arenas_;
  const ChunkPolicy* policy_;
  std::string folder_;
  std::uint64_t memory_bytes_;
  std::mutex mutex_;
  KeyIndex keys_;
  std::optional<KeyIndex> sketches_;
  std::optional<std::uint64_t> synced_;  // The revision of `arenas_` that has been indexed.
  std::vector<ArenaId> listed_;          // The arenas of that revision.
  std::size_t losses_ = 0;               // The value of `losses()` at the last sync.
  Lru<ArenaId, const Summary> summaries_;
  std::map<ArenaId, std::uint64_t> failures_;  // Unreadable summaries, and at which revision.
  std::set<ArenaId> loading_;                  // The summaries that some thread is reading.
  std::condition_variable loaded_;
  bool is_writing_ = false;
  bool has_waited_ = false;  // Whether the writer has read a remote summary yet.
  std::set<ArenaId> dropped_;
  KeyTable recent_;  // The chunks of the arenas in `prefetched_`.
  std::set<std::uint32_t> prefetched_;
};

}  // namespace shardwell::detail
