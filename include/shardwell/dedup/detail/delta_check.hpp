#pragma once

// Checking that the deltas of many arenas decode to their names.

#include <algorithm>
#include <cstddef>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/chunk_store.hpp"

namespace shardwell::detail {

/// Every version of a file has its bases in the same groups. So this gathers as many deltas as the
/// cache holds, and decodes them in the order of their bases, which reads each such group once.
class DeltaCheck {
 public:
  /// The caller keeps all the arguments alive.
  DeltaCheck(ChunkStore& store, Workers& workers, Progress& progress)
      : store_{&store}, workers_{&workers}, progress_{&progress} {}

  /// Adds the arena's deltas, but for those that lack a base.
  void add(const ArenaId& arena) {
    Index& index = store_->index();
    const auto first = index.first_in(arena);
    if (!first) return;
    const auto& summary = first->summary;
    for (std::size_t slot = 0; slot < summary->chunks().size(); ++slot) {
      if (!summary->is_delta(slot)) continue;
      auto copy = index.with_bases({first->arena, summary, slot}, any_arena);
      if (!copy) continue;
      // The summaries stay in memory while the batch points to them.
      for (const ChunkLocation& base : copy->bases) {
        if (held_.insert(base.summary.get()).second) batch_bytes_ += base.summary->memory_bytes();
      }
      batch_bytes_ += summary->chunks()[slot].form_bytes + 2 * sizeof(ChunkCopy);
      batch_.push_back(std::move(*copy));
      if (batch_bytes_ >= std::max(kLeastBatchBytes, store_->groups().size_bytes() / 2))
        run_batch();
    }
  }

  /// Returns the deltas that failed.
  std::vector<ChunkLocation> finish() {
    run_batch();
    return std::move(failed_);
  }

 private:
  static constexpr std::size_t kLeastBatchBytes = std::size_t{8} << 20U;
  static constexpr std::size_t kJobDeltas = 512;

  void run_batch() {
    std::ranges::sort(batch_, {}, [](const ChunkCopy& copy) {
      return std::pair{copy.main().arena->id, copy.main().slot};
    });
    Stage<std::vector<ChunkLocation>> checking{
        *workers_, 2 * workers_->count(),
        [this](const auto& bad) { failed_.insert(failed_.end(), bad.begin(), bad.end()); }};
    for (std::span<const ChunkCopy> rest = batch_; !rest.empty();) {
      const auto part = rest.first(std::min(kJobDeltas, rest.size()));
      rest = rest.subspan(part.size());
      progress_->advance();
      checking.submit([this, part] { return failures_in(part); });
    }
    checking.drain();
    batch_.clear();
    held_.clear();
    batch_bytes_ = 0;
  }

  [[nodiscard]] std::vector<ChunkLocation> failures_in(std::span<const ChunkCopy> copies) const {
    GroupReader reader{store_->groups()};
    std::vector<ChunkLocation> bad;
    store_->read_copies(reader, copies, [&](std::size_t i, const Block* bytes) {
      // The second way tries the other copies of each base, and reports the arena that is at fault.
      if (bytes == nullptr && !store_->try_read(copies[i].place)) bad.push_back(copies[i].place);
    });
    return bad;
  }

  ChunkStore* store_;
  Workers* workers_;
  Progress* progress_;
  std::vector<ChunkCopy> batch_;
  std::set<const Summary*> held_;
  std::size_t batch_bytes_ = 0;
  std::vector<ChunkLocation> failed_;
};

}  // namespace shardwell::detail
