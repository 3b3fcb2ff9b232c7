#pragma once

// The part of a Walk that runs on other threads: reading nodes, and finding their chunks.

#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/dedup/detail/node.hpp"

namespace shardwell::detail {

/// Returns the safest copy of a chunk that has all its bases, as of the last refresh.
inline std::optional<ChunkCopy> find_safest(Index& index, const ChunkId& id,
                                            const std::vector<ArenaFilter>& preferences) {
  for (const ArenaFilter& is_preferred : preferences) {
    if (auto copy = index.find_best(id, is_preferred)) return copy;
  }
  return index.find_best(id, any_arena);
}

/// Does `find_safest` for the first of `ids`, and for as many more as that makes cheap. Appends the
/// results to `copies`.
inline void find_some_safest(Index& index, std::span<const ChunkId> ids,
                             const std::vector<ArenaFilter>& preferences,
                             std::vector<std::optional<ChunkCopy>>& copies) {
  const bool follows_delta = !copies.empty() && copies.back() && copies.back()->place.is_delta();
  std::vector<ChunkLocation> run;
  if (!follows_delta && !preferences.empty()) run = index.find_run(ids, preferences.front());
  if (run.empty()) copies.push_back(find_safest(index, ids.front(), preferences));
  for (ChunkLocation& place : run) copies.emplace_back(ChunkCopy{std::move(place)});
}

/// Returns nothing if the node is lost or invalid.
inline std::optional<Node> try_read_node(ChunkStore& store, const ChunkId& id) {
  try {
    return store.read_node(id);
  } catch (const Unrecoverable&) {
    return std::nullopt;
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

/// A node, and where the first of its data chunks are.
struct LocatedNode {
  std::optional<Node> node;
  std::vector<std::optional<ChunkCopy>> copies{};
  std::uint64_t revision = 0;  ///< Of the arenas. In any other, `copies` may be out of date.
};

/// Prepares nodes on threads of its own. The caller keeps `store` alive.
class NodeLookahead {
 public:
  using Batch = std::vector<LocatedNode>;

  NodeLookahead(ChunkStore& store, std::size_t threads) : store_{&store}, workers_{threads} {}

  /// How many batches keep the threads busy. It is zero if there are none.
  [[nodiscard]] std::size_t depth() const noexcept {
    return workers_.count() > 1 ? 2 * workers_.count() : 0;
  }

  /// How many nodes make a batch. A local node takes less time than handing it to a thread does.
  [[nodiscard]] std::size_t batch_nodes() const { return is_remote_ ? 1 : 8; }

  std::future<Batch> start(std::vector<ChunkId> ids, std::vector<ArenaFilter> preferences,
                           std::uint64_t revision) {
    auto task = std::make_shared<std::packaged_task<Batch()>>(
        [store = store_, ids = std::move(ids), preferences = std::move(preferences), revision] {
          return prepare(*store, ids, preferences, revision);
        });
    std::future<Batch> result = task->get_future();
    workers_.run([task] { (*task)(); });
    return result;
  }

 private:
  /// A copy keeps its arena's summary in memory. So the chunks of a batch that is scattered over
  /// more summaries than this are left for the walk itself to find.
  static constexpr std::size_t kMostHeldBytes = std::size_t{4} << 20U;

  static Batch prepare(ChunkStore& store, const std::vector<ChunkId>& ids,
                       const std::vector<ArenaFilter>& preferences, std::uint64_t revision) {
    std::set<const Summary*> held;
    std::size_t held_bytes = 0;
    const auto hold = [&](const ChunkLocation& place) {
      if (held.insert(place.summary.get()).second) held_bytes += place.summary->memory_bytes();
    };
    Batch batch;
    for (const ChunkId& id : ids) {
      LocatedNode& one = batch.emplace_back(LocatedNode{try_read_node(store, id), {}, revision});
      while (one.node && one.copies.size() < one.node->data.size() &&
             held_bytes <= kMostHeldBytes) {
        find_some_safest(store.index(), std::span{one.node->data}.subspan(one.copies.size()),
                         preferences, one.copies);
        const auto& copy = one.copies.back();  // Any before it are in the same arena.
        if (!copy) continue;
        hold(copy->place);
        for (const ChunkLocation& base : copy->bases) hold(base);
      }
    }
    return batch;
  }

  ChunkStore* store_;
  bool is_remote_ = store_->arenas().is_remote();
  Workers workers_;
};

}  // namespace shardwell::detail
