#pragma once

// Delta compression: finding stored chunks that resemble a new one, and compressing it against
// them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/dedup/detail/new_group.hpp"

namespace shardwell::detail {

/// New data chunks, which are whole so far. It borrows their bytes where it can, so that a worker
/// copies them, and only those that stay whole.
class DeltaBatch {
 public:
  struct Chunk {
    ChunkId id;
    Block bytes;
    bool may_be_delta = true;
    std::vector<ChunkId> similar{};  ///< Chunks that it probably resembles.
  };

  /// `capacity_bytes` bounds the size of the batch, unless it has only one chunk.
  explicit DeltaBatch(std::size_t capacity_bytes) : capacity_bytes_{capacity_bytes} {}

  [[nodiscard]] const std::vector<Chunk>& chunks() const noexcept { return chunks_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_bytes_; }

  [[nodiscard]] bool has_room(std::size_t size_bytes) const noexcept {
    return chunks_.empty() || size_bytes_ + size_bytes <= capacity_bytes_;
  }

  /// The batch must have room. `owner` is null, or keeps the chunk's bytes alive.
  void add(Chunk chunk, const std::shared_ptr<const Buffer>& owner) {
    if (!owner || !borrow(owner)) {
      if (copies_.empty()) copies_.reserve(std::max(capacity_bytes_, chunk.bytes.size()));
      append(copies_, chunk.bytes);
      chunk.bytes = Block{copies_}.last(chunk.bytes.size());
    }
    size_bytes_ += chunk.bytes.size();
    chunks_.push_back(std::move(chunk));
  }

 private:
  /// Where few chunks are new, copying them costs little, and their buffers would be many.
  static constexpr std::size_t kMostBorrowedBytes = std::size_t{4} << 20U;

  bool borrow(const std::shared_ptr<const Buffer>& owner) {
    if (!owners_.empty() && owners_.back() == owner) return true;
    if (borrowed_bytes_ + owner->capacity() > kMostBorrowedBytes) return false;
    borrowed_bytes_ += owner->capacity();
    owners_.push_back(owner);
    return true;
  }

  std::size_t capacity_bytes_;
  std::vector<Chunk> chunks_;
  std::size_t size_bytes_ = 0;
  Buffer copies_;  // It never grows past what was reserved, so views of it stay valid.
  std::vector<std::shared_ptr<const Buffer>> owners_;
  std::size_t borrowed_bytes_ = 0;
};

struct EncodedBatch {
  NewGroup wholes;
  NewGroup deltas;
  std::set<const ArenaFacts*> base_arenas{};  ///< The stored arenas that the deltas depend on.
};

/// Where a DeltaEncoder may take bases from. All of it is used from several threads.
struct BaseSources {
  ChunkStore* store;
  UnwrittenBases* unwritten;
  ArenaFilter accepts_arena;
  std::function<bool(const ChunkLocation&)> accepts_chunk;  ///< May be empty.
};

/// Encodes one batch. Candidates for a chunk's bases come from the caller, from its sketch, and
/// from where the previous chunk found its base. Those that together cover most of its samples are
/// chosen.
class DeltaEncoder {
 public:
  /// The caller keeps `sources` alive.
  DeltaEncoder(const BaseSources& sources, int level)
      : sources_{&sources}, level_{std::max(level, 1)}, reader_{sources.store->groups()} {}

  /// `reads_allowed` is how many groups may be read for bases that only a sketch or a neighbour
  /// suggests. Each costs as much as a hundred chunks, now and in every restore.
  EncodedBatch run(const DeltaBatch& batch, std::size_t reads_allowed) {
    reads_allowed_ = reads_allowed;
    std::vector<Block> wholes;
    std::size_t whole_bytes = 0;
    for (const auto& [id, bytes, may_be_delta, similar] : batch.chunks()) {
      Sketch sketch;
      if (bytes.size() >= kMinSketchedBytes) {
        take_samples(bytes, samples_);
        sketch = sketch_of(samples_, store_->policy());
        if (may_be_delta && add_delta(id, bytes, sketch, similar)) continue;
      }
      result_.wholes.contents.add_chunk(id, bytes.size(), sketch);
      whole_bytes += wholes.emplace_back(bytes).size();
    }
    result_.wholes.bytes.reserve(whole_bytes + kRoomToSealBytes);
    for (const Block bytes : wholes) append(result_.wholes.bytes, bytes);
    return std::move(result_);
  }

 private:
  static constexpr std::size_t kMostCandidates = 8;
  static constexpr std::size_t kMostBases = 3;
  /// A delta must be smaller than this share of the chunk as it would otherwise compress. One that
  /// saves less is worth more as a whole chunk, which can be the base of later versions.
  static constexpr double kMostDeltaShare = 0.65;

  struct Candidate {
    BaseLocation where;
    ChunkView view;
    SampleSet samples;
    mutable bool is_verified = false;
  };

  /// Returns false if the chunk is better stored whole.
  bool add_delta(const ChunkId& id, Block bytes, const Sketch& sketch,
                 const std::vector<ChunkId>& similar) {
    gather(id, bytes.size(), sketch, similar);
    const std::vector<const Candidate*> bases = choose();
    last_base_.reset();
    if (bases.empty()) return false;
    std::vector<ChunkView> views;
    std::vector<ChunkId> ids;
    for (const Candidate* base : bases) {
      views.push_back(base->view);
      ids.push_back(base->where.place.chunk().id);
    }
    // The chunk would compress about as well as its main base did.
    const Summary::Group& group = bases.back()->where.place.group();
    const double alone = static_cast<double>(bytes.size() * group.stored_bytes) /
                         static_cast<double>(group.raw_bytes);
    const auto most_bytes = static_cast<std::size_t>(kMostDeltaShare * alone);
    const std::size_t name_bytes = ids.size() * sizeof(ChunkId);
    if (most_bytes <= name_bytes) return false;
    const auto delta = compress(bytes, level_, most_bytes - name_bytes, join_bases(views, joined_));
    // A delta against a damaged base would be lost as soon as that base was healed.
    if (!delta || !std::ranges::all_of(bases, [&](auto* base) { return is_intact(*base); })) {
      return false;
    }
    result_.deltas.contents.add_delta(id, bytes.size(), delta->size(), ids);
    append(result_.deltas.bytes, *delta);
    for (const Candidate* base : bases) {
      if (!base->where.unwritten) result_.base_arenas.insert(base->where.place.arena);
      if (!last_base_ || follows(base->where.place, last_base_->place)) last_base_ = base->where;
    }
    return true;
  }

  static bool follows(const ChunkLocation& a, const ChunkLocation& b) {
    return a.arena != b.arena || a.slot > b.slot;
  }

  [[nodiscard]] bool is_intact(const Candidate& base) const {
    const ChunkLocation& place = base.where.place;
    base.is_verified =
        base.is_verified || store_->policy().name(base.view.bytes) == place.chunk().id;
    if (base.is_verified) return true;
    if (!base.where.unwritten) store_->arenas().report_corruption(place.arena->id);
    return false;
  }

  /// Sets `candidates_`.
  void gather(const ChunkId& id, std::size_t size_bytes, const Sketch& sketch,
              const std::vector<ChunkId>& similar) {
    earlier_ = std::exchange(candidates_, {});
    const auto consider = [&](std::optional<BaseLocation> where, bool is_named = false) {
      if (where && where->place.chunk().id != id) add_candidate(std::move(*where), is_named);
    };
    for (const ChunkId& name : similar) {
      if (auto base = find_base(name)) {
        consider(std::move(base), true);
      } else if (const auto delta = store_->index().find_any(name)) {
        for (const ChunkId& its_base : delta->bases()) consider(find_base(its_base), true);
      }
    }
    // If no name says what was in the chunk's place, it may span several of the next bases.
    const std::size_t reach_bytes = candidates_.empty() ? size_bytes : 1;
    for (const std::uint64_t feature : sketch.features) {
      if (feature != 0) consider(find_resembling(feature));
    }
    if (!last_base_) return;
    BaseLocation next = *last_base_;
    for (std::size_t passed_bytes = 0; passed_bytes < reach_bytes;) {
      if (++next.place.slot == next.place.summary->chunks().size() || !next.place.may_be_base())
        break;
      passed_bytes += next.place.chunk().size_bytes;
      consider(next);
      if (candidates_.size() + 1 >= kMostCandidates) break;
    }
    consider(last_base_);
  }

  std::optional<BaseLocation> find_base(const ChunkId& id) {
    if (auto found = sources_->unwritten->find(key_of(id))) return found;
    auto place = store_->index().find_base(id, sources_->accepts_arena);
    return place ? std::optional{BaseLocation{std::move(*place)}} : std::nullopt;
  }

  std::optional<BaseLocation> find_resembling(std::uint64_t feature) {
    if (auto found = sources_->unwritten->find(key_of_feature(feature))) return found;
    auto place = store_->index().find_resembling(feature, sources_->accepts_arena);
    return place ? std::optional{BaseLocation{std::move(*place)}} : std::nullopt;
  }

  void add_candidate(BaseLocation where, bool is_named) {
    const ChunkLocation& place = where.place;
    const auto is_same = [&](const Candidate& other) {
      return other.where.place.chunk().id == place.chunk().id;
    };
    if (candidates_.size() == kMostCandidates || std::ranges::any_of(candidates_, is_same)) return;
    if (const auto known = std::ranges::find_if(earlier_, is_same); known != earlier_.end()) {
      candidates_.push_back(std::move(*known));
      earlier_.erase(known);
      return;
    }
    if (!where.unwritten && sources_->accepts_chunk && !sources_->accepts_chunk(place)) return;
    if (!is_named && !reader_.is_at_hand(place)) {
      if (reads_allowed_ == 0) return;
      --reads_allowed_;
    }
    auto view = reader_.read(place, where.unwritten ? Block{where.unwritten->bytes} : Block{});
    if (!view) return;
    take_samples(view->bytes, others_);
    candidates_.push_back({std::move(where), std::move(*view), SampleSet{others_}});
  }

  /// A restore goes through the groups of main bases in order. A further base anywhere else would
  /// cost it a whole group for one chunk.
  static bool are_near(const ChunkLocation& a, const ChunkLocation& b) {
    return a.arena == b.arena && a.chunk().group <= b.chunk().group + 1 &&
           b.chunk().group <= a.chunk().group + 1;
  }

  /// Greedily picks the candidates that cover `samples_`, which it consumes. The best comes last,
  /// where zstd finds it most cheaply. Returns none if they cover under a quarter.
  std::vector<const Candidate*> choose() {
    const std::size_t total = samples_.size();
    std::vector<const Candidate*> chosen;
    while (chosen.size() < kMostBases) {
      const Candidate* best = nullptr;
      std::size_t most = std::max<std::size_t>(2, total / 25);  // Fewer may be false positives.
      for (const Candidate& one : candidates_) {
        if (!chosen.empty() && !are_near(one.where.place, chosen.back()->where.place)) continue;
        const auto covered = static_cast<std::size_t>(std::ranges::count_if(
            samples_, [&](auto sample) { return one.samples.contains(sample); }));
        if (covered < most) continue;
        most = covered + 1;
        best = &one;
      }
      if (best == nullptr) break;
      chosen.insert(chosen.begin(), best);
      std::erase_if(samples_, [&](auto sample) { return best->samples.contains(sample); });
    }
    if (4 * samples_.size() > 3 * total) chosen.clear();
    return chosen;
  }

  const BaseSources* sources_;
  ChunkStore* store_ = sources_->store;
  int level_;
  GroupReader reader_;
  std::size_t reads_allowed_ = 0;
  EncodedBatch result_{NewGroup{ChunkKind::kData, true}, NewGroup{ChunkKind::kData, true}};
  std::optional<BaseLocation> last_base_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> earlier_;  // Those of the previous chunk, which often serve again.
  Samples samples_;                 // Of the new chunk.
  Samples others_;
  Buffer joined_;
};

}  // namespace shardwell::detail
