#pragma once

// Reading chunks by name. chunk_writer.hpp has the writing side.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/core/detail/failure.hpp"
#include "shardwell/dedup/detail/group_cache.hpp"
#include "shardwell/dedup/detail/index.hpp"
#include "shardwell/dedup/detail/node.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail {

/// Where the index is, in the folder of the cache.
inline constexpr const char* kIndexFolder = "index";

/// Indices into a list of chunk names, with one inner list for each stored group and one for the
/// names that were not found. A delta is listed under the group of its main base. Within a stored
/// group's list, equal names are adjacent.
using ReadOrder = std::vector<std::vector<std::size_t>>;

/// Returns the bases of a delta end to end, which is the prefix that it is compressed against. The
/// result may point into `room`.
inline Block join_bases(const std::vector<ChunkView>& bases, Buffer& room) {
  if (bases.size() == 1) return bases.front().bytes;
  room.clear();
  for (const ChunkView& base : bases) append(room, base.bytes);
  return room;
}

/// Reads chunks by name from an ArenaStore, and verifies each against its name. It owns the index
/// and a cache of decompressed groups. Thread-safe.
class ChunkStore {
 public:
  /// The caller keeps `arenas` alive. `memory_bytes` is the budget for the index and the caches.
  /// If `cache_folder` is empty, the index is temporary.
  ChunkStore(ArenaStore& arenas, std::unique_ptr<const ChunkPolicy> policy,
             const std::string& cache_folder, std::uint64_t memory_bytes)
      : arenas_{&arenas},
        policy_{std::move(policy)},
        scratch_{cache_folder, memory_bytes / 16},
        index_{arenas, *policy_, scratch_,
               cache_folder.empty() ? "" : join_path(cache_folder, kIndexFolder), memory_bytes},
        groups_{arenas, *policy_, memory_bytes / 16} {}

  [[nodiscard]] ArenaStore& arenas() const noexcept { return *arenas_; }
  [[nodiscard]] const ChunkPolicy& policy() const noexcept { return *policy_; }
  [[nodiscard]] ScratchMemory& scratch() noexcept { return scratch_; }
  [[nodiscard]] Index& index() noexcept { return index_; }
  [[nodiscard]] GroupCache& groups() noexcept { return groups_; }

  /// Starts an operation: refreshes the arenas, and forgets cached groups and earlier failures.
  void begin() {
    arenas_->begin();
    index_.forget_failures();
    groups_.clear();
    const std::lock_guard lock{mutex_};
    on_media_.clear();
  }

  /// Empties the caches of summaries and groups, so that they are read from the ArenaStore again.
  void forget_reads() {
    index_.forget_summaries();
    groups_.clear();
  }

  /// Reads one particular copy, for a caller that is about to rely on it. Whatever was cached
  /// before this operation is bypassed. Returns nothing if the copy is unreadable or does not match
  /// its name.
  std::optional<ChunkView> try_read(const ChunkLocation& location) {
    return try_copy(location, {.from_media = true});
  }

  /// Sorts chunks into the order in which they are stored. The result holds on to no summary.
  ReadOrder read_order(std::span<const ChunkId> ids) {
    bool has_deltas = false;
    return read_order(ids, has_deltas);
  }

  /// Calls `take(i, bytes)` for each of `copies`, in order. `bytes` points to the chunk, verified
  /// against its name, or is null. It tries no other copy, and blames no arena for a delta that
  /// comes out wrong.
  void read_copies(GroupReader& reader, std::span<const ChunkCopy> copies,
                   const std::function<void(std::size_t, const Block*)>& take) const {
    for (std::size_t first = 0; first < copies.size();) {
      std::vector<std::optional<ChunkView>> views;
      std::vector<Block> chunks;
      for (std::size_t bytes = 0; bytes < kHashedBytes && first + views.size() < copies.size();) {
        const auto& view =
            views.emplace_back(read_unverified(reader, copies[first + views.size()]));
        bytes += chunks.emplace_back(view ? view->bytes : Block{}).size();
      }
      const std::vector<ChunkId> names = policy_->names_of(chunks);
      for (std::size_t i = 0; i < views.size(); ++i, ++first) {
        const ChunkLocation& place = copies[first].place;
        const bool is_good = views[i] && names[i] == place.chunk().id;
        if (views[i] && !is_good && !place.is_delta()) arenas_->report_corruption(place.arena->id);
        take(first, is_good ? &chunks[i] : nullptr);
      }
    }
  }

  /// Calls `take(i, bytes)` for each of `ids` that can be read, in the order in which they are
  /// stored, so that each group is read once. `bytes` is valid only during the call. Returns the
  /// indices of the chunks that could not be read.
  template <class Take>
  std::vector<std::size_t> read_many(std::span<const ChunkId> ids, Take take,
                                     Caching caching = Caching::kKeep) {
    std::vector<std::size_t> failed;
    bool has_deltas = false;
    for (const std::vector<std::size_t>& indices : read_order(ids, has_deltas)) {
      // Deltas come back to the groups of other lists.
      GroupReader reader{groups_, has_deltas ? Caching::kKeep : caching};
      std::vector<ChunkCopy> copies;
      std::vector<std::span<const std::size_t>> askers;  // The indices that want each copy.
      for (std::span<const std::size_t> rest = indices; !rest.empty();) {
        std::size_t count = 1;
        while (count < rest.size() && ids[rest[count]] == ids[rest[0]]) ++count;
        const auto same = rest.first(count);
        rest = rest.subspan(count);
        if (auto copy = index_.find_complete(ids[same[0]], any_arena)) {
          copies.push_back(std::move(*copy));
          askers.push_back(same);
        } else {
          failed.insert(failed.end(), same.begin(), same.end());
        }
      }
      read_copies(reader, copies, [&](std::size_t copy, const Block* bytes) {
        for (const std::size_t i : askers[copy]) {
          if (bytes != nullptr) {
            take(i, *bytes);
          } else {
            failed.push_back(i);
          }
        }
      });
    }
    // Another copy may be good, or gc may have moved the chunk since the last refresh.
    for (int attempt = 0; !failed.empty() && attempt < kMaxRefreshes; ++attempt) {
      const std::uint64_t revision = arenas_->revision();
      std::erase_if(failed, [&](std::size_t i) {
        const auto view = try_every_copy(ids[i]);
        if (view) take(i, view->bytes);
        return view.has_value();
      });
      if (!failed.empty() && !refresh_if_changed(revision)) break;
    }
    if (!failed.empty()) arenas_->report_lost_chunk();
    return failed;
  }

  /// Throws Unrecoverable if no copy can be read.
  Buffer read(const ChunkId& id) {
    Buffer bytes;
    if (!read_many({&id, 1}, [&](std::size_t, Block found) { append(bytes, found); }).empty()) {
      throw lost(id);
    }
    return bytes;
  }

  Node read_node(const ChunkId& id) { return Node::decode(read(id)); }

  /// Returns the first copy of the chunk that can be read, if any. Unlike `read`, it never
  /// refreshes.
  std::optional<ChunkView> try_every_copy(const ChunkId& id) {
    return try_every_copy(id, {false, 0});
  }

  /// Refreshes the arenas, and returns whether they have changed since the revision `before`.
  bool refresh_if_changed(std::uint64_t before) {
    arenas_->refresh();
    if (arenas_->revision() == before) return false;
    groups_.clear();
    return true;
  }

  /// The exception to throw for a chunk that cannot be read.
  [[nodiscard]] Unrecoverable lost(const ChunkId& id) const {
    return Unrecoverable{"too few good shards are left to read chunk " + id.hex().substr(0, 16) +
                         arenas_->describe_offline()};
  }

 private:
  static constexpr int kMaxRefreshes = 16;
  /// If every whole copy of a base is lost, a delta of it will do, up to this depth.
  static constexpr int kMaxDeltaDepth = 3;
  /// Chunks are verified this many bytes at a time, which fills the lanes of the hash.
  static constexpr std::size_t kHashedBytes = std::size_t{2} << 20U;

  struct Attempt {
    bool from_media = false;
    int depth = 0;  ///< The number of deltas that are waiting for this chunk.
  };

  ReadOrder read_order(std::span<const ChunkId> ids, bool& has_deltas) {
    std::vector<std::tuple<GroupKey, std::size_t, std::uint64_t, std::size_t>> located;
    located.reserve(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const std::optional<ChunkCopy> copy = index_.find_complete(ids[i], any_arena);
      const ChunkLocation* const place = copy ? &copy->main() : nullptr;
      has_deltas = has_deltas || (copy && copy->place.is_delta());
      located.emplace_back(place != nullptr ? group_of(*place) : GroupKey{},
                           place != nullptr ? place->slot : 0, key_of(ids[i]), i);
    }
    std::sort(located.begin(), located.end());
    ReadOrder order;
    GroupKey last;
    for (const auto& [key, slot, name, i] : located) {
      if (std::exchange(last, key) != key || order.empty()) order.emplace_back();
      order.back().push_back(i);
    }
    return order;
  }

  [[nodiscard]] std::optional<ChunkView> verified(ChunkView whole,
                                                  const ChunkLocation& location) const {
    if (policy_->name(whole.bytes) == location.chunk().id) return whole;
    arenas_->report_corruption(location.arena->id);
    return std::nullopt;
  }

  /// The result is not verified. Returns nothing if the delta does not decode.
  static std::optional<ChunkView> apply_delta(Block delta, const std::vector<ChunkView>& bases,
                                              const Summary::Chunk& chunk) {
    Buffer joined;
    auto bytes = try_value<FormatError>([&] {
      return std::make_shared<const Buffer>(
          decompress(delta, chunk.size_bytes, join_bases(bases, joined)));
    });
    if (!bytes) return std::nullopt;
    return ChunkView{**bytes, *bytes};
  }

  static std::optional<ChunkView> read_unverified(GroupReader& reader, const ChunkCopy& copy) {
    std::optional<ChunkView> stored = reader.read(copy.place);
    if (!stored || !copy.place.is_delta()) return stored;
    std::vector<ChunkView> bases;
    for (const ChunkLocation& place : copy.bases) {
      auto base = reader.read(place);
      if (!base) return std::nullopt;
      bases.push_back(std::move(*base));
    }
    return apply_delta(stored->bytes, bases, copy.place.chunk());
  }

  std::optional<ChunkView> try_every_copy(const ChunkId& id, Attempt attempt) {
    const std::vector<ChunkLocation> copies = index_.find_all(id);
    for (const bool as_delta : {false, true}) {
      for (const ChunkLocation& location : copies) {
        if (location.is_delta() != as_delta) continue;
        if (auto view = try_copy(location, attempt)) return view;
      }
    }
    return std::nullopt;
  }

  /// Verifies each base of a delta too, so that it can tell which arena is at fault.
  std::optional<ChunkView> try_copy(const ChunkLocation& location, Attempt attempt) {
    if (location.is_delta() && attempt.depth == kMaxDeltaDepth) return std::nullopt;
    if (attempt.from_media && !is_on_media(location)) return std::nullopt;
    const std::optional<ChunkView> stored = GroupReader{groups_}.read(location);
    if (!stored) return std::nullopt;
    if (!location.is_delta()) return verified(*stored, location);
    std::vector<ChunkView> bases;
    for (const ChunkId& id : location.bases()) {
      auto base = try_every_copy(id, {attempt.from_media, attempt.depth + 1});
      if (!base) return std::nullopt;
      bases.push_back(std::move(*base));
    }
    auto view = apply_delta(stored->bytes, bases, location.chunk());
    if (view) return verified(std::move(*view), location);
    arenas_->report_corruption(location.arena->id);
    return std::nullopt;
  }

  /// Whether the arena's summary can be read from the storage itself. The first call for an arena
  /// in each operation drops the arena's cached groups, and has the ArenaStore drop its caches too.
  bool is_on_media(const ChunkLocation& location) {
    const ArenaId& arena = location.arena->id;
    std::unique_lock lock{mutex_};
    if (const auto found = on_media_.find(arena); found != on_media_.end()) return found->second;
    lock.unlock();
    groups_.erase_arena(location);
    arenas_->uncache(arena);
    const bool is_read = !failure_of([&] { read_summary({*arenas_, arena}, *policy_); });
    lock.lock();
    return on_media_[arena] = is_read;
  }

  ArenaStore* arenas_;
  std::unique_ptr<const ChunkPolicy> policy_;
  ScratchMemory scratch_;
  Index index_;
  GroupCache groups_;
  std::mutex mutex_;
  std::map<ArenaId, bool> on_media_;  // The answers of `is_on_media` in this operation.
};

}  // namespace shardwell::detail
