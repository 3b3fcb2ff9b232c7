#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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
#include "shardwell/dedup/detail/index.hpp"
#include "shardwell/dedup/detail/node.hpp"

namespace shardwell::detail {

/// A chunk's bytes, checked against its name, and the group that keeps them alive.
struct ChunkView {
  Block bytes;
  std::shared_ptr<const void> owner;
};

/// Whether the groups that a read brings in are kept for later reads.
enum class Caching : bool { kKeep, kDiscard };

/// Indices into a list of names: one list for each group, in which equal names are neighbours, and
/// one for those that are not found.
using ReadOrder = std::vector<std::vector<std::size_t>>;

/// Name in, chunk out. Thread-safe.
class ChunkStore {
 public:
  ChunkStore(ArenaStore& arenas, std::unique_ptr<const ChunkPolicy> policy,
             const std::string& cache_folder, std::uint64_t memory_bytes)
      : arenas_{&arenas},
        policy_{std::move(policy)},
        index_{arenas, *policy_, join_path(cache_folder, "index"), memory_bytes},
        groups_{memory_bytes / 16} {}

  [[nodiscard]] ArenaStore& arenas() const noexcept { return *arenas_; }
  [[nodiscard]] const ChunkPolicy& policy() const noexcept { return *policy_; }
  [[nodiscard]] Index& index() noexcept { return index_; }

  /// Starts an operation from what the devices hold now, not from what an earlier one read.
  void begin() {
    arenas_->begin();
    index_.forget_failures();
    const std::lock_guard lock{mutex_};
    groups_.clear();
    on_media_.clear();
  }

  /// Has every summary and chunk read from the devices again.
  void forget_reads() {
    index_.forget_summaries();
    const std::lock_guard lock{mutex_};
    groups_.clear();
  }

  /// For one who is about to rely on this very copy: it is read from the media, as a new process
  /// would after a restart. Nothing if it is unreadable or is not what its name says.
  std::optional<ChunkView> try_read(const Place& place) {
    return is_on_media(place) ? try_copy(place) : std::nullopt;
  }

  /// Sorts chunks into the order in which they are stored. It keeps no summary in memory.
  ReadOrder read_order(std::span<const ChunkId> ids) {
    std::vector<std::tuple<GroupKey, std::size_t, std::size_t>> located;
    located.reserve(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const std::optional<Place> place = find_any(ids[i]);
      located.emplace_back(place ? group_of(*place) : GroupKey{}, place ? place->slot : 0, i);
    }
    std::sort(located.begin(), located.end());
    ReadOrder order;
    GroupKey last;
    for (const auto& [key, slot, i] : located) {
      if (std::exchange(last, key) != key || order.empty()) order.emplace_back();
      order.back().push_back(i);
    }
    return order;
  }

  /// Calls `take(i, bytes)` for each of `ids` that can be read, in the order in which they are
  /// stored, so that each group is read once. Returns the others' indices.
  template <class Take>
  std::vector<std::size_t> read_many(std::span<const ChunkId> ids, Take take,
                                     Caching caching = Caching::kKeep) {
    std::vector<std::size_t> failed;
    for (const std::vector<std::size_t>& members : read_order(ids)) {
      GroupReader reader{*this, caching};
      for (const std::size_t i : members) {
        if (const std::optional<Block> bytes = reader.read(ids[i])) {
          take(i, *bytes);
        } else {
          failed.push_back(i);
        }
      }
    }
    // Another copy may be good, or gc may have moved the chunk since the last look.
    for (int look = 0; !failed.empty() && look < kMaxRefreshes; ++look) {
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

  std::optional<ChunkView> try_every_copy(const ChunkId& id) {
    for (const Place& place : index_.find_all(id)) {
      if (auto view = try_copy(place)) return view;
    }
    return std::nullopt;
  }

  /// Refreshes the arenas, and returns whether they have changed since the revision `before`.
  bool refresh_if_changed(std::uint64_t before) {
    arenas_->refresh();
    if (arenas_->revision() == before) return false;
    const std::lock_guard lock{mutex_};
    groups_.clear();
    return true;
  }

  [[nodiscard]] Unrecoverable lost(const ChunkId& id) const {
    return Unrecoverable{"too few good shards are left to read chunk " + id.hex().substr(0, 16) +
                         arenas_->describe_offline()};
  }

 private:
  static constexpr int kMaxRefreshes = 16;

  using GroupKey = std::pair<ArenaId, std::uint32_t>;

  struct LoadedGroup {
    std::mutex mutex;
    bool tried = false;
    std::optional<GroupBytes> bytes;
  };

  /// Reads chunks that share a group. It holds on to the group, and checks a repeated chunk once.
  class GroupReader {
   public:
    GroupReader(ChunkStore& store, Caching caching) : store_{&store}, caching_{caching} {}

    /// Valid until the next call.
    std::optional<Block> read(const ChunkId& id) {
      if (bytes_ && id == id_) return bytes_;
      const std::optional<Place> place = store_->find_any(id);
      if (!place) return std::nullopt;
      if (std::exchange(key_, group_of(*place)) != group_of(*place) || !group_) {
        group_ = store_->load(*place, caching_);
      }
      id_ = id;
      return bytes_ = store_->verified(*group_, *place);
    }

   private:
    ChunkStore* store_;
    Caching caching_;
    GroupKey key_;
    std::shared_ptr<const LoadedGroup> group_;
    ChunkId id_;
    std::optional<Block> bytes_;
  };

  static GroupKey group_of(const Place& place) { return {place.arena->id, place.chunk().group}; }

  std::optional<Place> find_any(const ChunkId& id) {
    return index_.find(id, [](const ArenaFacts&) { return true; });
  }

  [[nodiscard]] std::optional<Block> verified(const LoadedGroup& group, const Place& place) const {
    if (!group.bytes) return std::nullopt;
    const Summary::Chunk& chunk = place.chunk();
    const Block bytes = group.bytes->chunks.subspan(chunk.offset, chunk.size_bytes);
    if (policy_->name(bytes) == chunk.id) return bytes;
    arenas_->report_corruption(place.arena->id);
    return std::nullopt;
  }

  std::optional<ChunkView> try_copy(const Place& place) {
    const std::shared_ptr<const LoadedGroup> group = load(place, Caching::kKeep);
    const std::optional<Block> bytes = verified(*group, place);
    if (!bytes) return std::nullopt;
    return ChunkView{*bytes, group};
  }

  /// Whether the arena's summary can be read from the media. The first call in an operation drops
  /// all that is cached of the arena.
  bool is_on_media(const Place& place) {
    const ArenaId& arena = place.arena->id;
    std::unique_lock lock{mutex_};
    if (const auto found = on_media_.find(arena); found != on_media_.end()) return found->second;
    for (std::uint32_t i = 0; i < place.summary->groups().size(); ++i) groups_.erase({arena, i});
    lock.unlock();
    arenas_->uncache(arena);
    const bool is_read = !failure_of([&] { read_summary({*arenas_, arena}, *policy_); });
    lock.lock();
    return on_media_[arena] = is_read;
  }

  /// Threads that want one group wait for the first to read it. A failure is remembered too.
  std::shared_ptr<const LoadedGroup> load(const Place& place, Caching caching) {
    const GroupKey key = group_of(place);
    const Summary::Group& group = place.summary->groups()[key.second];
    std::unique_lock lock{mutex_};
    auto loaded = groups_.find(key);
    if (!loaded) {
      loaded = std::make_shared<LoadedGroup>();
      if (caching == Caching::kKeep) {
        groups_.insert(key, loaded, group.raw_bytes + sizeof(LoadedGroup));
      }
    }
    lock.unlock();
    const std::lock_guard first{loaded->mutex};
    if (loaded->tried) return loaded;
    try {
      loaded->bytes = read_group({*arenas_, key.first}, group, *policy_);
    } catch (const FormatError&) {
      arenas_->report_corruption(key.first);  // Its shards passed their checksums.
    } catch (const Error&) {
      loaded->bytes.reset();
    }
    loaded->tried = true;
    return loaded;
  }

  ArenaStore* arenas_;
  std::unique_ptr<const ChunkPolicy> policy_;
  Index index_;
  std::mutex mutex_;
  Lru<GroupKey, LoadedGroup> groups_;
  std::map<ArenaId, bool> on_media_;  // The answers of `is_on_media` in this operation.
};

}  // namespace shardwell::detail
