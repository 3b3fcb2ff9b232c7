#pragma once

// The unit of a deployment: a group of chunks as it is stored, still compressed, and where on the
// disk each goes. A piece needs no other, so they are installed in any order and side by side.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_store.hpp"
#include "shardwell/image/detail/deploy_targets.hpp"

namespace shardwell::detail {

/// A chunk that some targets need at one place.
struct Delivery {
  DiskRange range;
  ChunkId id;
  TargetSet targets;
  std::size_t start = 0;  ///< In its group, uncompressed.
};

class DeployPiece {
 public:
  /// Takes verified bytes that go to an offset of some targets.
  using Write = std::function<void(std::uint64_t, Block, const TargetSet&)>;

  /// One piece for each group, in the order in which the disk first needs them.
  static std::vector<DeployPiece> plan(ChunkStore& store, const std::vector<Delivery>& deliveries) {
    std::map<std::pair<ArenaId, std::uint32_t>, DeployPiece> by_group;
    DeployPiece strays;
    for (const Delivery& delivery : deliveries) {
      const auto place = store.index().find(delivery.id, [](const ArenaFacts&) { return true; });
      if (!place || place->chunk().size_bytes != delivery.range.size_bytes) {
        strays.deliveries_.push_back(delivery);
        continue;
      }
      DeployPiece& piece = by_group[{place->arena->id, place->chunk().group}];
      piece.arena_ = place->arena->id;
      piece.group_ = place->summary->groups()[place->chunk().group];
      piece.deliveries_.emplace_back(delivery).start = place->chunk().offset;
    }
    std::vector<DeployPiece> pieces;
    for (auto& [key, piece] : by_group) pieces.push_back(std::move(piece));
    if (!strays.deliveries_.empty()) pieces.push_back(std::move(strays));
    std::ranges::sort(pieces, {}, &DeployPiece::first_offset);
    return pieces;
  }

  [[nodiscard]] std::uint64_t first_offset() const { return deliveries_.front().range.offset; }
  [[nodiscard]] std::size_t stored_bytes() const noexcept { return stored_.size(); }

  /// Waits for the devices, and does little else.
  void fetch(ArenaStore& arenas) {
    stored_.resize(group_.stored_bytes);
    try {
      if (!stored_.empty()) ArenaReader{arenas, arena_}.read(group_.offset, stored_);
    } catch (const Error&) {
      stored_.clear();
    }
  }

  /// Checks each chunk against its name, and writes it. What the group does not supply is looked
  /// for in the rest of the store. Returns the ranges that are lost.
  [[nodiscard]] std::vector<DiskRange> install(ChunkStore& store, const Write& write) const {
    const GroupBytes group = unpack(store);
    const Block raw = group.chunks;
    std::map<std::size_t, bool> verdicts;
    std::vector<const Delivery*> failed;
    Delivery run;
    const auto end_run = [&] {
      if (run.range.size_bytes == 0) return;
      write(run.range.offset, raw.subspan(run.start, run.range.size_bytes), run.targets);
    };
    for (const Delivery& next : deliveries_) {
      const auto [verdict, is_new] = verdicts.try_emplace(next.start, false);
      if (is_new && !raw.empty()) {
        verdict->second =
            store.policy().name(raw.subspan(next.start, next.range.size_bytes)) == next.id;
      }
      if (!verdict->second) {
        failed.push_back(&next);
      } else if (next.range.offset == run.range.end() && next.targets == run.targets &&
                 next.start == run.start + run.range.size_bytes) {
        run.range.size_bytes += next.range.size_bytes;
      } else {
        end_run();
        run = next;
      }
    }
    end_run();
    return install_from_elsewhere(store, failed, write);
  }

 private:
  /// Empty if it cannot be had.
  [[nodiscard]] GroupBytes unpack(ChunkStore& store) const {
    if (stored_.empty()) return {};
    try {
      Summary::Group alone = group_;
      alone.offset = 0;
      return read_group({store.arenas(), arena_, stored_}, alone, store.policy());
    } catch (const Error&) {
      return {};
    }
  }

  static std::vector<DiskRange> install_from_elsewhere(ChunkStore& store,
                                                       const std::vector<const Delivery*>& wanted,
                                                       const Write& write) {
    std::vector<ChunkId> ids;
    for (const Delivery* delivery : wanted) ids.push_back(delivery->id);
    std::vector<DiskRange> lost;
    const auto take = [&](std::size_t i, Block chunk) {
      if (chunk.size() != wanted[i]->range.size_bytes) return lost.push_back(wanted[i]->range);
      write(wanted[i]->range.offset, chunk, wanted[i]->targets);
    };
    for (const std::size_t i : store.read_many(ids, take)) lost.push_back(wanted[i]->range);
    return lost;
  }

  ArenaId arena_;
  Summary::Group group_;
  Buffer stored_;
  std::vector<Delivery> deliveries_;  // In the order of the disk.
};

}  // namespace shardwell::detail
