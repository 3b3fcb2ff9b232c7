#pragma once

// Delta compression: finding stored chunks that resemble a new one, and compressing it against
// them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/dedup/detail/delta_batch.hpp"
#include "shardwell/dedup/detail/new_group.hpp"

namespace shardwell::detail {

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
    for (const DeltaBatch::Chunk& chunk : batch.chunks()) encode(chunk);
    commit_deltas();
    result_.wholes.bytes.reserve(result_.wholes.contents.raw_bytes() + kRoomToSealBytes);
    for (const Block bytes : wholes_) append(result_.wholes.bytes, bytes);
    return std::move(result_);
  }

 private:
  static constexpr std::size_t kMostCandidates = 8;
  static constexpr std::size_t kMostBases = 3;
  /// A delta must be smaller than this share of the chunk as it would otherwise compress. One that
  /// saves less is worth more as a whole chunk, which can be the base of later versions.
  static constexpr double kMostDeltaShare = 0.65;
  /// If the caller's candidates cover this share of a chunk's samples, no others are looked for.
  static constexpr double kEnoughCoverage = 0.95;
  /// If they cover this share, another is seldom better, and no group is read to find out.
  static constexpr double kFairCoverage = 0.5;
  /// Bases are hashed faster side by side, so this many deltas wait for that together.
  static constexpr std::size_t kVerifiedTogether = 8;

  /// Whether a candidate's group is read, if it is not at hand.
  enum class Reading : std::uint8_t { kNever, kIfAllowed, kAlways };

  struct Candidate {
    BaseLocation where;
    ChunkView view;
    SampleSet samples;
  };

  struct Base {
    BaseLocation where;
    ChunkView view;

    [[nodiscard]] const ChunkId& id() const { return where.place.chunk().id; }
  };

  /// A delta whose bases have not been checked against their names yet.
  struct Unverified {
    const DeltaBatch::Chunk* chunk;
    Sketch sketch;
    Buffer delta;
    std::vector<Base> bases;
  };

  void encode(const DeltaBatch::Chunk& chunk) {
    if (chunk.bytes.size() < kMinSketchedBytes) return add_whole(chunk, {});
    take_samples(chunk.bytes, samples_);
    const Sketch sketch = sketch_of(samples_, store_->policy());
    if (!chunk.may_be_delta || !try_delta(chunk, sketch)) add_whole(chunk, sketch);
    if (unverified_.size() == kVerifiedTogether) commit_deltas();
  }

  void add_whole(const DeltaBatch::Chunk& chunk, const Sketch& sketch) {
    result_.wholes.contents.add_chunk(chunk.id, chunk.bytes.size(), sketch);
    wholes_.push_back(chunk.bytes);
  }

  /// Adds the chunk to `unverified_`. Returns false if it is better stored whole.
  bool try_delta(const DeltaBatch::Chunk& chunk, const Sketch& sketch) {
    gather(chunk, sketch);
    std::vector<Base> bases = choose();
    last_base_.reset();
    if (bases.empty()) return false;

    // The chunk would compress about as well as its main base did.
    const Summary::Group& group = bases.back().where.place.group();
    const double alone = static_cast<double>(chunk.bytes.size() * group.stored_bytes) /
                         static_cast<double>(group.raw_bytes);
    const auto most_bytes = static_cast<std::size_t>(kMostDeltaShare * alone);
    const std::size_t name_bytes = bases.size() * sizeof(ChunkId);
    if (most_bytes <= name_bytes) return false;

    std::optional<Buffer> delta = compress_against(bases, chunk.bytes, most_bytes - name_bytes);
    if (!delta) return false;

    for (const Base& base : bases) {
      if (!last_base_ || follows(base.where.place, last_base_->place)) last_base_ = base.where;
    }
    unverified_.push_back({&chunk, sketch, std::move(*delta), std::move(bases)});
    return true;
  }

  /// zstd is faster if the chunk lies directly after its prefix, which is worth a copy of both.
  std::optional<Buffer> compress_against(const std::vector<Base>& bases, Block bytes,
                                         std::size_t most_bytes) {
    joined_.clear();
    for (const Base& base : bases) append(joined_, base.view.bytes);
    const std::size_t prefix_bytes = joined_.size();
    append(joined_, bytes);
    const Block joined = joined_;
    return compress(joined.subspan(prefix_bytes), level_, most_bytes, joined.first(prefix_bytes));
  }

  static bool follows(const ChunkLocation& a, const ChunkLocation& b) {
    return a.arena != b.arena || a.slot > b.slot;
  }

  /// Moves `unverified_` to the result. A delta against a damaged base would be lost as soon as
  /// that base was healed, so its chunk is stored whole.
  void commit_deltas() {
    const std::map<const std::byte*, ChunkId> names = names_of_bases();
    const auto is_intact = [&](const Base& base) {
      if (names.at(base.view.bytes.data()) == base.id()) return true;
      if (!base.where.unwritten) store_->arenas().report_corruption(base.where.place.arena->id);
      return false;
    };
    for (const auto& [chunk, sketch, delta, bases] : unverified_) {
      if (!std::ranges::all_of(bases, is_intact)) {
        add_whole(*chunk, sketch);
        continue;
      }
      result_.deltas.contents.add_delta(chunk->id, chunk->bytes.size(), delta.size(),
                                        transformed(bases, &Base::id));
      append(result_.deltas.bytes, delta);
      for (const Base& base : bases) {
        if (!base.where.unwritten) result_.base_arenas.insert(base.where.place.arena);
      }
    }
    unverified_.clear();
  }

  /// Hashes each base of `unverified_` once. The result goes by where a base's bytes start.
  [[nodiscard]] std::map<const std::byte*, ChunkId> names_of_bases() const {
    std::map<const std::byte*, ChunkId> names;
    std::vector<Block> distinct;
    for (const Unverified& one : unverified_) {
      for (const Base& base : one.bases) {
        if (names.try_emplace(base.view.bytes.data()).second) distinct.push_back(base.view.bytes);
      }
    }
    const std::vector<ChunkId> found = store_->policy().names_of(distinct);
    for (std::size_t i = 0; i < distinct.size(); ++i) names[distinct[i].data()] = found[i];
    return names;
  }

  /// Sets `candidates_`.
  void gather(const DeltaBatch::Chunk& chunk, const Sketch& sketch) {
    earlier_ = std::exchange(candidates_, {});
    const auto consider = [&](std::optional<BaseLocation> where, Reading reading) {
      if (where && where->place.chunk().id != chunk.id) add_candidate(std::move(*where), reading);
    };
    for (const ChunkId& name : chunk.similar) {
      if (auto base = find_base(name)) {
        consider(std::move(base), Reading::kAlways);
      } else if (const auto delta = store_->index().find_any(name)) {
        for (const ChunkId& id : delta->bases()) consider(find_base(id), Reading::kAlways);
      }
    }
    const double covered = coverage();
    if (covered > kEnoughCoverage) return;
    const Reading reading = covered > kFairCoverage ? Reading::kNever : Reading::kIfAllowed;

    // If no name says what was in the chunk's place, it may span several of the next bases.
    const std::size_t reach_bytes = candidates_.empty() ? chunk.bytes.size() : 1;
    for (const std::uint64_t feature : sketch.features) {
      if (feature != 0) consider(find_resembling(feature), reading);
    }
    if (!last_base_) return;
    BaseLocation next = *last_base_;
    for (std::size_t passed_bytes = 0; passed_bytes < reach_bytes;) {
      if (++next.place.slot == next.place.summary->chunks().size() || !next.place.may_be_base())
        break;
      passed_bytes += next.place.chunk().size_bytes;
      consider(next, reading);
      if (candidates_.size() + 1 >= kMostCandidates) break;
    }
    consider(last_base_, reading);
  }

  /// The share of `samples_` that some candidate has too.
  [[nodiscard]] double coverage() const {
    if (candidates_.empty() || samples_.empty()) return 0;
    const auto covered = std::ranges::count_if(samples_, [&](std::uint64_t sample) {
      return std::ranges::any_of(
          candidates_, [&](const Candidate& one) { return one.samples.contains(sample); });
    });
    return static_cast<double>(covered) / static_cast<double>(samples_.size());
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

  void add_candidate(BaseLocation where, Reading reading) {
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
    if (reading != Reading::kAlways && !reader_.is_at_hand(place)) {
      if (reading == Reading::kNever || reads_allowed_ == 0) return;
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
  std::vector<Base> choose() {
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
    if (4 * samples_.size() > 3 * total) return {};
    return transformed(chosen, [](const Candidate* one) { return Base{one->where, one->view}; });
  }

  const BaseSources* sources_;
  ChunkStore* store_ = sources_->store;
  int level_;
  GroupReader reader_;
  std::size_t reads_allowed_ = 0;
  EncodedBatch result_{NewGroup{ChunkKind::kData, true}, NewGroup{ChunkKind::kData, true}};
  std::vector<Block> wholes_;  // The bytes of `result_.wholes`, which are copied at the end.
  std::vector<Unverified> unverified_;
  std::optional<BaseLocation> last_base_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> earlier_;  // Those of the previous chunk, which often serve again.
  Samples samples_;                 // Of the new chunk.
  Samples others_;
  Buffer joined_;
};

}  // namespace shardwell::detail
