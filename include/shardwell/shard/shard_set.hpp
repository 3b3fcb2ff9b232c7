#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/shard/detail/audit.hpp"
#include "shardwell/shard/detail/range_reader.hpp"
#include "shardwell/shard/detail/roster.hpp"
#include "shardwell/shard/detail/signature_audit.hpp"
#include "shardwell/shard/detail/stripe_reader.hpp"
#include "shardwell/shard/detail/whole_stripe.hpp"
#include "shardwell/shard/info.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell {

/// What a shard says about itself, from either end. Throws FormatError if neither is a label.
inline ShardLabel inspect_shard(const ShardSource& shard) {
  return detail::find_label(shard).label;
}

inline ShardLabel inspect_shard(Block shard) { return inspect_shard(MemoryShard{shard}); }

/// Which shards to accept. Others are left out as foreign.
struct ShardFilter {
  std::optional<ObjectId> object_id{};
  std::optional<Code> code{};
};

struct ShardCheck {
  /// One for each position that lacks a flawless shard, in order. rebuild() makes them good.
  std::vector<ShardFault> faults{};
  /// Whether the whole object can be read.
  bool recoverable = false;
  /// Some shards pass their checksums but disagree, and the code cannot tell which is wrong. None
  /// is blamed for that, the object does not count as recoverable, and a rebuild could spread it.
  bool disputed = false;
};

/// What a rebuild does with those blocks of a parity shard that pass their checksums.
enum class GoodParity : bool {
  kRecompute,  ///< They may have been miscomputed.
  kKeep,       ///< So that no more is read than the damage needs.
};

/// The shards of one object. Every byte that it returns has been verified, and a bad block is an
/// erasure of that block alone. Cheap to copy; all methods are safe from many threads.
class ShardSet {
 public:
  /// For shards whose places are known: `sources[i]` should be position i of `object`, or null if
  /// it is missing. Reads one label if it can: that of position `first`, or else the cheapest.
  /// Throws Unrecoverable if none describes the object.
  ShardSet(const ObjectId& object, ShardSources sources, std::optional<std::size_t> first = {}) {
    auto log = std::make_shared<detail::FaultLog>();
    detail::Roster roster = detail::roster_by_position(object, sources, first, *log);
    open_ = std::make_shared<const detail::OpenObject>(std::move(roster), std::move(sources),
                                                       std::move(log), std::nullopt);
  }

  /// For shards in any order, with duplicates, nulls and strangers among them. Reads a label of
  /// each. Throws Unrecoverable if there is no shard, or if they leave the object in doubt: another
  /// has as many shards as the one with the most, or enough to be decoded.
  explicit ShardSet(ShardSources sources, const ShardFilter& filter = {}) {
    auto log = std::make_shared<detail::FaultLog>();
    const std::string spec = filter.code ? filter.code->spec() : "";
    detail::Roster roster = detail::roster_by_label(sources, filter.object_id, spec, *log);
    open_ = std::make_shared<const detail::OpenObject>(std::move(roster), std::move(sources),
                                                       std::move(log), filter.code);
  }

  [[nodiscard]] const ObjectInfo& object() const { return open_->roster.object; }
  [[nodiscard]] const Code& code() const { return open_->code; }
  [[nodiscard]] std::uint64_t size_bytes() const { return object().size_bytes; }
  [[nodiscard]] std::uint64_t shard_bytes() const { return open_->layout.shard_bytes(); }

  /// The positions for which no source was given.
  [[nodiscard]] std::vector<std::size_t> missing() const;

  /// The indices of the sources taken for `position`, which is below n.
  [[nodiscard]] std::span<const std::size_t> sources_of(std::size_t position) const {
    return open_->roster.holders.at(position);
  }

  /// Source `index` of those given, which may be null.
  [[nodiscard]] const ShardSource* source(std::size_t index) const {
    return open_->sources.at(index).get();
  }

  /// Throws if the range is outside the object (InvalidArgument), or if the sources are plainly too
  /// few or too short for it (Unrecoverable). A label can claim any size: ask before allocating.
  void require_range(std::uint64_t offset, std::uint64_t size_bytes) const;

  /// Fills `out` with the object's bytes from `offset`. While they are healthy and no others are
  /// cheaper, reads only the shards that hold them. Throws Unrecoverable, naming the positions, and
  /// then `out` is undefined.
  void read(std::uint64_t offset, MutableBlock out) const;

  /// The whole object.
  [[nodiscard]] Buffer decode() const;

  /// Passes a range to `sink` in order, holding one segment in memory.
  void stream(std::uint64_t offset, std::uint64_t size_bytes,
              const std::function<void(Block)>& sink) const;

  /// Reads everything: both labels, every block, and parity against data. Advances `progress` by
  /// n * shard_bytes(), and leaves it to the caller to expect that.
  /// To have the object too without a second read, give `data` of size_bytes(). What it gets counts
  /// only if the object is recoverable. Later reads and rebuilds avoid the blocks that it convicts.
  [[nodiscard]] ShardCheck check(Progress* progress = nullptr, MutableBlock data = {}) const;

  /// Reads only the end of each shard. It finds those that are absent, misplaced or of the wrong
  /// length and, if they are signed, those that were not encoded together. It finds no rot.
  [[nodiscard]] ShardCheck audit() const;

  /// The whole shard, byte for byte. Throws Unrecoverable. It reads only as far as the repair
  /// needs. If that is enough to give an object that is named by its content, it is held against
  /// its id.
  [[nodiscard]] Buffer rebuild(std::size_t position) const;

  /// Rebuilds several shards in one pass and in bounded memory. Each shard's bytes reach
  /// `sink(position, bytes)` in order, and count only if the call returns.
  void rebuild(std::vector<std::size_t> positions,
               const std::function<void(std::size_t, Block)>& sink,
               GoodParity parity = GoodParity::kRecompute) const;

  /// The positions that rebuilding `positions` with GoodParity::kKeep reads, in ascending order, if
  /// it meets no damage. They suffice for any rebuild() of those positions. Reads nothing. Throws
  /// Unrecoverable.
  [[nodiscard]] std::vector<std::size_t> reads_to_rebuild(std::vector<std::size_t> positions) const;

  /// The first fault met so far at each position.
  [[nodiscard]] std::vector<ShardFault> faults() const;

  /// The same by index of source, and with the sources that were left out altogether.
  [[nodiscard]] std::vector<ShardRejection> rejections() const;

 private:
  void require_within(std::uint64_t offset, std::uint64_t size_bytes) const;
  void require_held(std::uint64_t size_bytes) const;
  [[nodiscard]] std::vector<ShardFault> adopt(const detail::FaultLog& log) const;
  void put_in_order(std::vector<std::size_t>& positions) const;
  [[nodiscard]] std::optional<std::vector<std::size_t>> cheapest_reads(
      const std::vector<std::size_t>& positions, const std::vector<std::size_t>& absent) const;
  [[nodiscard]] bool rebuild_reads_all_data(const std::vector<std::size_t>& positions) const;

  std::shared_ptr<const detail::OpenObject> open_;
};

/// The object that a range of shards in memory holds. See ShardSet for what they may be.
template <class Shards>
Buffer decode_shards(const Shards& shards, const ShardFilter& filter = {}) {
  return ShardSet{memory_shards(shards), filter}.decode();
}

}  // namespace shardwell

#include "shardwell/shard/detail/shard_set.inl"
