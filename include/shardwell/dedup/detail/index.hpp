#pragma once

// The deduplication index, which maps a chunk's name to the places where the chunk is stored.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/synced_keys.hpp"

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
/// finds chunks by their sketches in the same way. Thread-safe. No lock is held while a device is
/// read, or while a filter is asked.
class Index {
 public:
  /// Keeps its files in `folder`. The caller keeps the first three arguments alive.
  Index(ArenaStore& arenas, const ChunkPolicy& policy, ScratchMemory& scratch, std::string folder,
        std::uint64_t memory_bytes)
      : arenas_{&arenas},
        most_recent_{KeyIndex::table_entries_for(memory_bytes)},
        summaries_{arenas, policy, memory_bytes / 16},
        keys_{arenas, summaries_, scratch, std::move(folder), memory_bytes} {}

  /// Makes `find_resembling` work. Only writers need that, so readers are spared its cost.
  void open_sketches() { keys_.open_sketches(); }

  /// Says that look-ups will follow the order in which data was stored. From the second summary on,
  /// those of the next arenas are then read along with it: `threads` at once, or more if remote.
  void read_ahead(std::size_t threads) {
    at_once_ = arenas_->is_remote() ? kRequestsAtOnce : std::min(threads, kRequestsAtOnce);
    has_waited_ = false;
  }

  /// Makes the next look-up retry the summaries that could not be read, and ends `read_ahead`.
  void forget_failures() {
    summaries_.forget_failures();
    keys_.retry_failures();
    at_once_ = 1;
  }

  /// Empties the cache of summaries, so that each is read from the ArenaStore again.
  void forget_summaries() { summaries_.forget_summaries(); }

  /// Indexes an arena that has just been written.
  void add(const ArenaId& arena, const std::string& code, const Summary& summary) {
    keys_.add(arena, code, summary);
  }

  /// Returns a copy of the chunk in an arena that `accept` approves, if there is one. If it is a
  /// delta, its bases may be anywhere or gone.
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

  /// Returns what `find_best` would for the first few of `ids`, as far as they are whole chunks of
  /// one arena that was met lately. That may be none. It takes each lock once for all, so that
  /// threads which look up long lists do not hold one another up.
  std::vector<ChunkLocation> find_run(std::span<const ChunkId> ids, const ArenaFilter& accept) {
    std::vector<ChunkLocation> run;
    const auto [arena, count] = recent_run(ids);
    if (count == 0 || !accept(*arena) || !keys_.is_present(arena->id)) return run;
    const auto found = summary(arena->id);
    for (const ChunkId& id : ids.first(found ? count : 0)) {
      const auto slot = found->find(id);
      if (!slot || found->is_delta(*slot)) break;
      run.push_back({arena, found, *slot});
    }
    return run;
  }

  /// Returns every copy of the chunk, newest arena first.
  std::vector<ChunkLocation> find_all(const ChunkId& id) {
    std::vector<ChunkLocation> locations;
    for (const ArenaFacts* arena : keys_.holders_of(id)) {
      auto location = keys_.is_present(arena->id) ? find_in(*arena, id) : std::nullopt;
      if (location) locations.push_back(std::move(*location));
    }
    for (const ChunkLocation& location : locations) prefetch(location);
    return locations;
  }

  /// Returns a chunk whose sketch has `feature`, in the newest arena that `accept` approves. Call
  /// `open_sketches` first.
  std::optional<ChunkLocation> find_resembling(std::uint64_t feature, const ArenaFilter& accept) {
    for (const ArenaFacts* arena : keys_.holders_of_feature(feature)) {
      if (!keys_.is_present(arena->id) || !accept(*arena)) continue;
      auto found = summary(arena->id);
      const auto slot = found ? found->find_feature(feature) : std::nullopt;
      if (slot) return ChunkLocation{arena, std::move(found), *slot};
    }
    return std::nullopt;
  }

  /// Returns nothing if the arena's summary has never been read.
  std::optional<ArenaFacts> facts(const ArenaId& arena) { return keys_.facts(arena); }

  /// Returns the place of the arena's first chunk, or nothing if its summary cannot be read.
  std::optional<ChunkLocation> first_in(const ArenaId& arena) {
    const auto known = facts(arena);
    auto found = known ? summary(arena) : nullptr;
    if (!known || !found) return std::nullopt;
    return ChunkLocation{keys_.keep(*known), std::move(found)};
  }

  /// Returns the arena's summary, or null if it cannot be read.
  std::shared_ptr<const Summary> summary(const ArenaId& arena) {
    return summaries_.get(arena, [&] { return to_read_ahead(arena); });
  }

  /// Writes the entries that are only in memory to the cache folder, for later processes.
  void save() { keys_.save(); }

  /// Removes the entries of arenas that have just been deleted.
  void drop(const std::set<ArenaId>& arenas) { keys_.drop(arenas); }

 private:
  std::optional<ChunkLocation> find(const ChunkId& id, const ArenaFilter& accept, bool as_base) {
    for (const bool from_disk : {false, true}) {
      for (const ArenaFacts* arena : from_disk ? keys_.holders_of(id) : recent_holders_of(id)) {
        if (!accept(*arena) || !keys_.is_present(arena->id)) continue;
        auto location = find_in(*arena, id);
        if (location && from_disk) prefetch(*location);
        if (location && (!as_base || location->may_be_base())) return location;
      }
    }
    return std::nullopt;
  }

  std::optional<ChunkLocation> find_in(const ArenaFacts& arena, const ChunkId& id) {
    auto found = summary(arena.id);
    const auto slot = found ? found->find(id) : std::nullopt;
    if (!slot) return std::nullopt;
    return ChunkLocation{&arena, std::move(found), *slot};
  }

  std::vector<ArenaId> to_read_ahead(const ArenaId& arena) {
    constexpr std::uint64_t kMostChunks = 32768;
    std::vector<ArenaId> ahead;
    if (at_once_ <= 1 || !has_waited_.exchange(true)) return ahead;
    std::uint64_t chunks = 0;
    for (const ArenaFacts& next : keys_.arenas_from(arena, at_once_)) {
      if (next.id == arena || !keys_.is_present(next.id)) continue;
      chunks += next.chunks;
      if (chunks > kMostChunks) break;
      ahead.push_back(next.id);
    }
    return ahead;
  }

  std::vector<const ArenaFacts*> recent_holders_of(const ChunkId& id) {
    std::vector<std::uint32_t> numbers;
    const std::shared_lock lock{mutex_};
    recent_.find(key_of(id), numbers);
    return transformed(numbers, [&](std::uint32_t number) { return recent_arenas_[number]; });
  }

  /// The first recent holder of the first of `ids`, and for how many in a row it is that.
  std::pair<const ArenaFacts*, std::size_t> recent_run(std::span<const ChunkId> ids) {
    constexpr std::size_t kLongestRun = 128;  // Bounds the work that a delta among them wastes.
    std::pair<const ArenaFacts*, std::size_t> run{};
    std::vector<std::uint32_t> numbers;
    const std::shared_lock lock{mutex_};
    for (const ChunkId& id : ids.first(std::min(ids.size(), kLongestRun))) {
      numbers.clear();
      recent_.find(key_of(id), numbers);
      if (numbers.empty() || (run.second != 0 && recent_arenas_[numbers.front()] != run.first))
        break;
      run = {recent_arenas_[numbers.front()], run.second + 1};
    }
    return run;
  }

  /// Adds all of an arena's chunks to `recent_`, since chunks that were stored together tend to be
  /// looked up together.
  void prefetch(const ChunkLocation& found) {
    const std::lock_guard lock{mutex_};
    if (prefetched_.contains(found.arena)) return;
    if (recent_.size() + found.summary->chunks().size() > most_recent_) {
      recent_.clear();
      recent_arenas_.clear();
      prefetched_.clear();
    }
    const auto number = static_cast<std::uint32_t>(recent_arenas_.size());
    for (const Summary::Chunk& chunk : found.summary->chunks())
      recent_.insert({key_of(chunk.id), number});
    recent_arenas_.push_back(found.arena);
    prefetched_.insert(found.arena);
  }

  ArenaStore* arenas_;
  std::size_t most_recent_;
  SummaryCache summaries_;
  SyncedKeys keys_;
  std::atomic<std::size_t> at_once_ = 1;
  std::atomic<bool> has_waited_ = false;  // Whether a summary has been read since `read_ahead`.
  std::shared_mutex mutex_;               // Guards what follows.
  KeyTable recent_;                       // Its entries index `recent_arenas_`.
  std::vector<const ArenaFacts*> recent_arenas_;
  std::set<const ArenaFacts*> prefetched_;  // The same arenas.
};

}  // namespace shardwell::detail
