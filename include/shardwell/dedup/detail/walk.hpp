#pragma once

// Traversing all that a root refers to.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/node_lookahead.hpp"

namespace shardwell::detail {

/// Finds every chunk that some roots keep alive, as the mark phase of a garbage collector does. It
/// follows the lists in nodes and never interprets a payload. It marks one copy of each chunk, the
/// safest, and the bases of each delta that it marks. It needs three bits a chunk, in the store's
/// ScratchMemory. Use it from one thread, which is also the one that runs the callbacks.
class Walk {
 public:
  /// Called once for each marked copy. Returning false counts the chunk as lost.
  using Visit = std::function<bool(const ChunkLocation&)>;

  /// Called for a delta that a Visit has just accepted. Returning false leaves its bases unmarked.
  using NeedsBases = std::function<bool(const ChunkCopy&)>;

  /// For a walk that stores every chunk afresh, and so has no use for bases.
  static bool no_bases(const ChunkCopy& /*delta*/) { return false; }

  /// The caller keeps `store` and `progress` alive.
  Walk(ChunkStore& store, Progress& progress, Visit visit, NeedsBases needs_bases = {})
      : store_{&store},
        progress_{&progress},
        visit_{std::move(visit)},
        needs_bases_{std::move(needs_bases)} {}

  /// Has other threads read the nodes ahead of the walk, and look their chunks up.
  void use_threads(std::size_t threads) {
    lookahead_.emplace(*store_, threads);
    store_->index().read_ahead(threads);
  }

  /// Marks all that is under `root`. Returns whether every chunk was found and every node was read.
  bool visit_root(const Root& root) {
    may_refresh_ = true;
    std::vector<Frame> path;
    if (!best_effort<FormatError>([&] { path.push_back(enter({}, {Node::decode(root.body)})); }))
      return false;
    for (;;) {
      Frame& frame = path.back();
      if (frame.next < frame.children.size()) {
        const ChunkId child = frame.children[frame.next];
        if (LocatedNode next = open(child, take_prepared(frame, path.size())); next.node)
          path.push_back(enter(child, std::move(next)));
        else if (broken_.contains(child))
          frame.whole = false;
        continue;
      }
      if (path.size() == 1) return frame.whole;
      if (!frame.whole) {
        broken_.insert(frame.id);
        path[path.size() - 2].whole = false;
      }
      path.pop_back();
    }
  }

  /// Whether every chunk under `extent` was found. The extent must belong to a visited root.
  bool is_whole(const Extent& extent) {
    if (extent.kind == Extent::Kind::kHole) return true;
    return extent.kind == Extent::Kind::kData ? mark(locate(extent.id))
                                              : !broken_.contains(extent.id);
  }

  /// Whether some copy of the chunk reads back correctly. The walk itself only looks data chunks
  /// up, so a Visit calls this if it must be sure.
  bool can_read(const ChunkId& id) {
    return with_retry([&] { return store_->try_every_copy(id); }).has_value();
  }

  /// Why a copy is marked.
  enum class Use : std::uint8_t {
    kNone,
    kBase,     ///< Only deltas refer to it.
    kContent,  ///< A node refers to it.
  };

  /// Safe from many threads while the walk is idle.
  [[nodiscard]] Use use_of(const ArenaId& arena, std::size_t slot) const {
    const auto marks = marks_.find(arena);
    if (marks == marks_.end() || !marks->second[slot * kFlags + kMarked]) return Use::kNone;
    return marks->second[slot * kFlags + kIsContent] ? Use::kContent : Use::kBase;
  }

 private:
  /// The bits that each slot of an arena has. The same chunk may be both file data and a node, so
  /// having been marked does not imply that its children have been visited.
  static constexpr std::size_t kMarked = 0;
  static constexpr std::size_t kIsContent = 1;
  static constexpr std::size_t kOpened = 2;
  static constexpr std::size_t kFlags = 3;

  /// The nodes that are being prepared, by their index among a frame's children.
  struct Ahead {
    std::vector<std::size_t> indices;
    std::future<NodeLookahead::Batch> coming;
    NodeLookahead::Batch batch{};
    std::size_t taken = 0;
  };

  struct Frame {
    ChunkId id;
    std::vector<ChunkId> children;
    std::size_t next = 0;
    bool whole = true;
    std::size_t considered = 0;  ///< How many of the children `look_ahead` has been through.
    std::list<Ahead> ahead{};
  };

  /// Levels below this one are walked by one thread, which bounds the nodes that are held.
  static constexpr std::size_t kMostLevelsAhead = 16;

  /// `located` has a node.
  Frame enter(const ChunkId& id, LocatedNode located) {
    Node node = std::move(located.node).value_or(Node{});
    Frame frame{id, std::move(node.nodes)};
    std::vector<std::optional<ChunkCopy>>& copies = located.copies;
    for (std::size_t i = 0; i < node.data.size(); ++i) {
      if (i == copies.size()) {
        find_some_safest(store_->index(), std::span{node.data}.subspan(i), preferences(), copies);
        located.revision = revision_.value_or(0);
      }
      if (!copies[i] || located.revision != store_->arenas().revision())
        copies[i] = locate(node.data[i]);
      if (!mark(copies[i])) frame.whole = false;
      if (i != 0) copies[i - 1].reset();  // It would keep a summary in memory.
    }
    return frame;
  }

  /// Starts preparing the next children that have not been opened yet.
  void look_ahead(Frame& frame, NodeLookahead& lookahead) {
    while (frame.ahead.size() < lookahead.depth() && frame.considered < frame.children.size()) {
      std::vector<std::size_t> indices;
      for (; indices.size() < lookahead.batch_nodes() && frame.considered < frame.children.size();
           ++frame.considered) {
        const auto copy =
            find_safest(store_->index(), frame.children[frame.considered], preferences());
        if (copy && !flag(copy->place, kOpened)) indices.push_back(frame.considered);
      }
      if (indices.empty()) return;
      auto ids = transformed(indices, [&](std::size_t i) { return frame.children[i]; });
      auto coming = lookahead.start(std::move(ids), preferences_, revision_.value_or(0));
      frame.ahead.push_back({std::move(indices), std::move(coming)});
    }
  }

  /// Moves on to the frame's next child, and returns that if another thread has prepared it.
  std::optional<LocatedNode> take_prepared(Frame& frame, std::size_t level) {
    const std::size_t index = frame.next++;
    if (lookahead_ && level <= kMostLevelsAhead && frame.children.size() > 1)
      look_ahead(frame, *lookahead_);
    if (frame.ahead.empty()) return std::nullopt;
    Ahead& first = frame.ahead.front();
    if (first.indices[first.taken] != index) return std::nullopt;
    if (first.taken == 0) first.batch = first.coming.get();
    LocatedNode prepared = std::move(first.batch[first.taken++]);
    if (first.taken == first.indices.size()) frame.ahead.pop_front();
    return prepared;
  }

  /// Marks and reads a node. The result has none if it was opened before, or if it is unreadable,
  /// in which case it joins `broken_`.
  LocatedNode open(const ChunkId& id, std::optional<LocatedNode> prepared) {
    progress_->advance();
    if (const auto copy = broken_.contains(id) ? std::nullopt : locate(id); copy && mark(copy)) {
      if (flag(copy->place, kOpened)) return {};
      flag(copy->place, kOpened) = true;
      LocatedNode read = prepared ? std::move(*prepared) : LocatedNode{try_read_node(*store_, id)};
      if (read.node) return read;
    }
    broken_.insert(id);
    return {};
  }

  /// Marks a chunk that a node refers to. Returns false if it is lost.
  bool mark(const std::optional<ChunkCopy>& copy) {
    if (!copy) return false;
    flag(copy->place, kIsContent) = true;
    return mark_copy(*copy);
  }

  std::pmr::vector<bool>::reference flag(const ChunkLocation& place, std::size_t which) {
    if (std::exchange(last_arena_, place.arena) != place.arena) {
      last_marks_ = &marks_[place.arena->id];
      last_marks_->resize(kFlags * place.summary->chunks().size());
    }
    return (*last_marks_)[place.slot * kFlags + which];
  }

  /// Marks a copy and its bases, and calls the Visit for each the first time. Returns false if the
  /// chunk is lost.
  bool mark_copy(const ChunkCopy& copy) {
    const ChunkId& id = copy.place.chunk().id;
    if (take(copy.place) &&
        !(visit_(copy.place) && (mark_bases(copy) || mark_another_copy(copy.place)))) {
      rejected_.insert(id);
    }
    return !rejected_.contains(id);
  }

  /// Sets a copy's mark, and returns whether it was not set before.
  bool take(const ChunkLocation& place) {
    auto marked = flag(place, kMarked);
    return !marked && (marked = true);
  }

  bool mark_bases(const ChunkCopy& copy) {
    if (!copy.place.is_delta() || (needs_bases_ && !needs_bases_(copy))) return true;
    bool is_whole = true;
    for (const ChunkLocation& base : copy.bases) is_whole = mark_copy({base}) && is_whole;
    if (!copy.bases.empty()) return is_whole;
    // Some base is left only as a delta, which is rare. Whatever can be read is kept.
    for (const ChunkId& base : copy.place.bases()) {
      const std::optional<ChunkCopy> any = locate(base);
      is_whole = any && mark_copy(*any) && is_whole;
    }
    return is_whole;
  }

  /// For a delta that has lost a base.
  bool mark_another_copy(const ChunkLocation& broken) {
    for (const ChunkLocation& place : store_->index().find_all(broken.chunk().id)) {
      const auto copy =
          place == broken ? std::nullopt : store_->index().with_bases(place, any_arena);
      if (!copy) continue;
      flag(place, kIsContent) = true;
      if (!take(place) || (visit_(place) && mark_bases(*copy))) return true;
    }
    return false;
  }

  /// New arenas may come with new preferences, as when a recode has changed the strong code.
  const std::vector<ArenaFilter>& preferences() {
    const std::uint64_t revision = store_->arenas().revision();
    if (std::exchange(revision_, revision) != revision)
      preferences_ = store_->arenas().preferences();
    return preferences_;
  }

  /// The result is a delta with no `bases` if it can be read only by way of other deltas.
  std::optional<ChunkCopy> locate(const ChunkId& id) {
    return with_retry([&]() -> std::optional<ChunkCopy> {
      if (auto copy = find_safest(store_->index(), id, preferences())) return copy;
      for (const ChunkLocation& place : store_->index().find_all(id)) {
        if (store_->try_read(place)) return ChunkCopy{place};
      }
      return std::nullopt;
    });
  }

  /// Calls `seek` until it finds something, with a refresh in between, because gc may have moved
  /// the chunk. Once a refresh shows no change, there are no more retries until the next root.
  template <class Seek>
  std::invoke_result_t<Seek> with_retry(Seek seek) {
    constexpr int kMostRefreshes = 16;  // A busy writer changes something before every one.
    for (int refreshes = 1;; ++refreshes) {
      const std::uint64_t revision = store_->arenas().revision();
      auto found = seek();
      if (found || !may_refresh_) return found;
      may_refresh_ = store_->refresh_if_changed(revision) && refreshes < kMostRefreshes;
    }
  }

  ChunkStore* store_;
  Progress* progress_;
  Visit visit_;
  NeedsBases needs_bases_;
  std::vector<ArenaFilter> preferences_;
  std::optional<std::uint64_t> revision_;  // Of the arenas, when `preferences_` was made.
  bool may_refresh_ = true;
  std::pmr::monotonic_buffer_resource memory_{&store_->scratch()};
  std::pmr::map<ArenaId, std::pmr::vector<bool>> marks_{&memory_};
  const ArenaFacts* last_arena_ = nullptr;  // The next chunk is likely in the same.
  std::pmr::vector<bool>* last_marks_ = nullptr;
  std::set<ChunkId> rejected_;
  std::set<ChunkId> broken_;  // Nodes under which something is lost.
  std::optional<NodeLookahead> lookahead_;
};

}  // namespace shardwell::detail
