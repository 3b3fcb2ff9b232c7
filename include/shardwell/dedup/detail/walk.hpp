#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/chunk_writer.hpp"
#include "shardwell/dedup/detail/root.hpp"

namespace shardwell::detail {

/// Finds every chunk that some roots keep alive, by their nodes' lists alone. It marks one copy of
/// each, the safest, and so needs two bits of memory a chunk.
class Walk {
 public:
  /// Called once for each marked copy. Returning false counts the chunk as lost.
  using Visit = std::function<bool(const Place&)>;

  Walk(ChunkStore& store, Progress& progress, Visit visit)
      : store_{&store},
        progress_{&progress},
        visit_{std::move(visit)},
        preferences_{store.arenas().preferences()} {}

  /// Whether everything under the root was found and every node could be read.
  bool visit_root(const Root& root) {
    may_look_again_ = true;
    std::vector<Frame> path;
    try {
      path.push_back(enter({}, Node::decode(root.body)));
    } catch (const FormatError&) {
      return false;
    }
    for (;;) {
      Frame& frame = path.back();
      if (frame.next < frame.children.size()) {
        const ChunkId child = frame.children[frame.next++];
        if (auto node = open(child))
          path.push_back(enter(child, std::move(*node)));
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

  /// Whether all under an extent of a visited root was found.
  bool is_whole(const Extent& extent) {
    if (extent.kind == Extent::Kind::kHole) return true;
    return extent.kind == Extent::Kind::kData ? mark(extent.id).has_value()
                                              : !broken_.contains(extent.id);
  }

  /// For a Visit that wants proof: whether some copy of the chunk reads back right.
  bool can_read(const ChunkId& id) {
    return with_retry([&] { return store_->try_every_copy(id); }).has_value();
  }

 private:
  struct Frame {
    ChunkId id;
    std::vector<ChunkId> children;
    std::size_t next = 0;
    bool whole = true;
  };

  /// A chunk may be data to one node and a node to another, so being seen is not being opened.
  struct Marks {
    std::vector<bool> seen;
    std::vector<bool> opened;
  };

  Frame enter(const ChunkId& id, Node node) {
    Frame frame{id, std::move(node.nodes), 0, true};
    for (const ChunkId& data : node.data) {
      if (!mark(data)) frame.whole = false;
    }
    return frame;
  }

  /// Nothing if the node has been opened before, or is broken.
  std::optional<Node> open(const ChunkId& id) {
    progress_->advance();
    if (const auto place = broken_.contains(id) ? std::nullopt : mark(id)) {
      auto opened = marks_[place->arena->id].opened[place->slot];
      if (opened) return std::nullopt;
      opened = true;
      try {
        return store_->read_node(id);
      } catch (const Unrecoverable&) {  // NOLINT(bugprone-empty-catch): it is broken
      } catch (const FormatError&) {    // NOLINT(bugprone-empty-catch): likewise
      }
    }
    broken_.insert(id);
    return std::nullopt;
  }

  /// Nothing if the chunk is lost.
  std::optional<Place> mark(const ChunkId& id) {
    std::optional<Place> place = locate(id);
    if (!place) return std::nullopt;
    Marks& marks = marks_[place->arena->id];
    marks.seen.resize(place->summary->chunks().size());
    marks.opened.resize(marks.seen.size());
    if (!marks.seen[place->slot]) {
      marks.seen[place->slot] = true;
      if (!visit_(*place)) rejected_.insert(id);
    }
    return rejected_.contains(id) ? std::nullopt : place;
  }

  std::optional<Place> locate(const ChunkId& id) {
    return with_retry([&] {
      for (const ArenaFilter& is_preferred : preferences_) {
        if (auto place = store_->index().find(id, is_preferred)) return place;
      }
      return store_->index().find(id, [](const ArenaFacts&) { return true; });
    });
  }

  /// gc may have moved what is sought. One look that shows no change is enough for a whole root.
  template <class Seek>
  std::invoke_result_t<Seek> with_retry(Seek seek) {
    for (;;) {
      const std::uint64_t revision = store_->arenas().revision();
      auto found = seek();
      if (found || !may_look_again_) return found;
      may_look_again_ = store_->refresh_if_changed(revision);
    }
  }

  ChunkStore* store_;
  Progress* progress_;
  Visit visit_;
  std::vector<ArenaFilter> preferences_;
  bool may_look_again_ = true;
  std::map<ArenaId, Marks> marks_;
  std::set<ChunkId> rejected_;
  std::set<ChunkId> broken_;  // Nodes under which something is lost.
};

/// Reads chunks from one store and gives them to the writer of another, or of the same, in batches
/// sorted by arena.
class Transfer {
 public:
  Transfer(ChunkStore& from, ChunkWriter& to, Progress& progress)
      : from_{&from}, to_{&to}, progress_{&progress} {}

  void add(const Place& place) {
    ids_.push_back(place.chunk().id);
    kinds_.push_back(place.summary->kind());
    if (ids_.size() == kBatchChunks) finish();
  }

  /// Has it pass over the chunks that cannot be read, and set `any_lost` if there are some.
  void tolerate_losses(bool& any_lost) noexcept { any_lost_ = &any_lost; }

  /// Throws Unrecoverable if a chunk cannot be read.
  void finish() {
    const std::vector<std::size_t> lost = from_->read_many(ids_, [&](std::size_t i, Block bytes) {
      to_->add_again(kinds_[i], ids_[i], bytes);
      progress_->advance(bytes.size());
    });
    if (!lost.empty()) {
      if (any_lost_ == nullptr) throw from_->lost(ids_[lost.front()]);
      *any_lost_ = true;
    }
    ids_.clear();
    kinds_.clear();
  }

 private:
  static constexpr std::size_t kBatchChunks = 8192;

  ChunkStore* from_;
  ChunkWriter* to_;
  Progress* progress_;
  bool* any_lost_ = nullptr;
  std::vector<ChunkId> ids_;
  std::vector<ChunkKind> kinds_;
};

/// Makes the writer hold everything under `roots`, reading what it lacks from `from`.
inline void copy_missing(const std::vector<Root>& roots, ChunkStore& from, ChunkWriter& to,
                         Progress& progress) {
  Transfer transfer{from, to, progress};
  Walk walk{from, progress, [&](const Place& place) {
              if (!to.holds(place.chunk().id)) transfer.add(place);
              return true;
            }};
  for (const Root& root : roots) {
    if (!walk.visit_root(root)) {
      throw Unrecoverable{"some chunks of the snapshot cannot be read" +
                          from.arenas().describe_offline()};
    }
  }
  transfer.finish();
}

}  // namespace shardwell::detail
