#pragma once

// Copying chunks to a writer, within a store or from one to another.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/chunk_writer.hpp"
#include "shardwell/dedup/detail/walk.hpp"

namespace shardwell::detail {

/// Picks, from the deltas of several versions, about one version's worth. Versions may be cut in
/// different places, so it counts how many of each base's bytes the deltas so far stand for.
class BaseCover {
 public:
  /// The caller keeps `index` alive.
  explicit BaseCover(Index& index) : index_{&index} {}

  /// Picks a delta, and returns true, if its bases have at least half its size left uncovered.
  bool add(std::span<const ChunkId> bases, std::uint64_t size_bytes) {
    std::vector<std::uint64_t*> rests;
    std::uint64_t uncovered = 0;
    for (const ChunkId& id : bases) {
      const auto [rest, is_new] = rests_.try_emplace(id, size_bytes);
      if (const auto base = is_new ? index_->find_any(id) : std::nullopt) {
        rest->second = base->chunk().size_bytes;
      }
      // A base that an earlier delta began is finished first.
      rests.insert(is_new ? rests.end() : rests.begin(), &rest->second);
      uncovered += rest->second;
    }
    if (2 * uncovered < size_bytes) return false;
    for (std::uint64_t* rest : rests) {
      const std::uint64_t taken = std::min(*rest, size_bytes);
      *rest -= taken;
      size_bytes -= taken;
    }
    return true;
  }

 private:
  Index* index_;
  std::map<ChunkId, std::uint64_t> rests_;  // The bytes of each base that no delta stands for yet.
};

/// Copies chunks from a store to a writer, which may belong to the same store. It reads in batches
/// that are sorted by arena, and stores each chunk even if the destination has it.
///
/// A delta is decoded and stored afresh, so it does not need its old bases afterwards. Within a
/// store, a chunk that may be a base stays one, and a delta stays one if it can.
class Transfer {
 public:
  Transfer(ChunkStore& from, ChunkWriter& to, Progress& progress)
      : from_{&from}, to_{&to}, progress_{&progress} {}

  /// Queues a chunk. Throws Unrecoverable if this or an earlier one cannot be read.
  void add(const ChunkLocation& location) {
    if (!location.is_delta()) return enqueue(location.arena->id, *location.summary, location.slot);
    std::vector<bool>& waiting = deltas_[location.arena->id];
    waiting.resize(location.summary->chunks().size());
    waiting[location.slot] = true;
  }

  /// Makes the transfer skip unreadable chunks and set `any_lost`, instead of throwing. The caller
  /// keeps `any_lost` alive.
  void tolerate_losses(bool& any_lost) noexcept { any_lost_ = &any_lost; }

  /// Copies the queued chunks. Throws Unrecoverable if one cannot be read.
  void finish() {
    end_pass();
    // Deltas come last, when their bases have arrived. If those have not, the newest version of a
    // chunk is stored whole and the older ones become its deltas, since they are forgotten sooner.
    for (const auto& [arena, waiting] : std::exchange(deltas_, {})) {
      const auto summary = from_->index().summary(arena);
      if (!summary) {
        note_lost(Unrecoverable{"arena " + arena.hex() + " can no longer be read" +
                                from_->arenas().describe_offline()});
        continue;
      }
      // An arena may hold several versions of a chunk, the newest first. That one goes ahead, to
      // be the others' base.
      BaseCover cover{from_->index()};
      std::vector<std::size_t> later;
      for (std::size_t slot = 0; slot < waiting.size(); ++slot) {
        if (!waiting[slot]) continue;
        if (cover.add(summary->bases(slot), summary->chunks()[slot].size_bytes)) {
          enqueue(arena, *summary, slot);
        } else {
          later.push_back(slot);
        }
      }
      end_pass();
      for (const std::size_t slot : later) enqueue(arena, *summary, slot);
      end_pass();
    }
  }

 private:
  static constexpr std::size_t kBatchChunks = 8192;

  struct Item {
    ArenaId arena;
    ChunkKind kind;
    Form form;
    std::vector<ChunkId> similar{};
  };

  void enqueue(const ArenaId& arena, const Summary& summary, std::size_t slot) {
    const std::span bases = summary.bases(slot);
    const bool keeps_form = summary.has_bases() && from_ == &to_->store();
    const Form form = !keeps_form ? Form::kAny : bases.empty() ? Form::kBase : Form::kDelta;
    ids_.push_back(summary.chunks()[slot].id);
    items_.push_back({arena, summary.kind(), form, {bases.begin(), bases.end()}});
    if (ids_.size() == kBatchChunks) copy_batch();
  }

  /// Copies what is queued. All of it will have arrived before the next delta is made.
  void end_pass() {
    copy_batch();
    last_arena_ = {};
  }

  [[nodiscard]] bool may_be_delta(const Item& item) const {
    return item.form == Form::kDelta ||
           (item.form == Form::kAny && item.kind == ChunkKind::kData && to_->format().deltas);
  }

  void note_lost(const Unrecoverable& error) {
    if (any_lost_ == nullptr) throw Unrecoverable{error};
    *any_lost_ = true;
  }

  void copy_batch() {
    const std::vector<std::size_t> lost = from_->read_many(ids_, [&](std::size_t i, Block bytes) {
      Item& item = items_[i];
      // Versions of a file lie in different arenas, and one must have arrived to be the next's
      // base.
      if (may_be_delta(item) && std::exchange(last_arena_, item.arena) != item.arena) to_->settle();
      to_->add_again(item.kind, ids_[i], bytes, item.form, std::move(item.similar));
      progress_->advance(bytes.size());
    });
    if (!lost.empty()) note_lost(from_->lost(ids_[lost.front()]));
    ids_.clear();
    items_.clear();
  }

  ChunkStore* from_;
  ChunkWriter* to_;
  Progress* progress_;
  bool* any_lost_ = nullptr;
  ArenaId last_arena_{};
  std::vector<ChunkId> ids_;
  std::vector<Item> items_;
  // For each arena, newest first, the slots of the deltas that wait for `finish`.
  std::map<ArenaId, std::vector<bool>, std::greater<>> deltas_;
};

/// Copies from `from` each chunk under `roots` that the writer lacks. Both stores must name chunks
/// alike; otherwise use a Renamer. Throws Unrecoverable if a chunk is lost.
inline void copy_missing(const std::vector<Root>& roots, ChunkStore& from, ChunkWriter& to,
                         Progress& progress) {
  Transfer transfer{from, to, progress};
  const auto visit = [&](const ChunkLocation& location) {
    if (!to.holds(location.chunk().id)) transfer.add(location);
    return true;
  };
  Walk walk{from, progress, visit, Walk::no_bases};
  for (const Root& root : roots) {
    if (!walk.visit_root(root)) {
      throw Unrecoverable{"some chunks of the snapshot cannot be read" +
                          from.arenas().describe_offline()};
    }
  }
  transfer.finish();
}

}  // namespace shardwell::detail
