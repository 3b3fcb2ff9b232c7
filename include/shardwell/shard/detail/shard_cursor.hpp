#pragma once

// Reads and verifies the blocks of one shard.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/os/detail/per_thread.hpp"
#include "shardwell/shard/detail/checksum.hpp"
#include "shardwell/shard/detail/fault_log.hpp"
#include "shardwell/shard/detail/inner_group.hpp"
#include "shardwell/shard/detail/layout.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// A buffer that returns its memory to a small per-thread pool when it is destroyed. A degraded
/// read needs several at once. If they were freed, malloc would give them back to the system, and
/// each read would spend more time on page faults than on decoding.
class ReadBuffer {
 public:
  ReadBuffer() = default;
  ReadBuffer(ReadBuffer&&) noexcept = default;
  ReadBuffer& operator=(ReadBuffer&&) noexcept = default;
  ReadBuffer(const ReadBuffer&) = delete;
  ReadBuffer& operator=(const ReadBuffer&) = delete;
  ~ReadBuffer() {
    if (bytes_.empty() || bytes_.size() > kMostKeptBytes) return;
    const Spares spares;
    if (spares->size() < spares->capacity()) spares->push_back(std::move(bytes_));
  }

  /// Returns `size_bytes` of uninitialised memory. The result of any earlier call becomes invalid.
  MutableBlock room(std::size_t size_bytes) {
    const Spares spares;
    spares->reserve(kMostKept);
    if (bytes_.empty() && !spares->empty()) {
      bytes_ = std::move(spares->back());
      spares->pop_back();
    }
    if (bytes_.size() < size_bytes) bytes_ = Buffer(size_bytes);
    return MutableBlock{bytes_}.first(size_bytes);
  }

 private:
  static constexpr std::size_t kMostKept = 10;
  static constexpr std::size_t kMostKeptBytes = std::size_t{3} << 19U;

  using Spares = PerThread<std::vector<Buffer>>;

  Buffer bytes_;
};

/// A block that has passed its checksum or has been rebuilt, with its XXH3 hash.
struct GoodBlock {
  Block bytes;
  std::uint64_t hash;
};

/// What to do about a run of blocks that a source failed to read. One bad sector fails a whole run,
/// but a dying disk is slow to fail, so its blocks are tried singly only as a last resort.
enum class FailedRuns : bool { kSkip, kRetrySingly };

/// Returns the verified blocks of one lane of a source, which it fetches a run at a time. A cursor
/// serves one operation on one thread, so a transient read failure is forgotten when that operation
/// ends.
class ShardCursor {
 public:
  ShardCursor(const ShardSource* source, const ShardLayout& layout, std::uint64_t label_checksum,
              std::size_t lane, FaultLog& log, std::size_t index)
      : source_{source},
        layout_{&layout},
        seed_{lane_checksum(label_checksum, lane % layout.shard_lanes())},
        lane_{lane},
        log_{&log},
        index_{index},
        readable_stripes_{source != nullptr ? layout.stripes() : 0} {}

  /// The index of the cursor's source.
  [[nodiscard]] std::size_t index() const { return index_; }

  /// Null if the shard is missing.
  [[nodiscard]] const ShardSource* source() const { return source_; }

  /// Whether the block is already known to be unreadable, because the source is missing or
  /// truncated. This does no I/O.
  [[nodiscard]] bool lacks(std::uint64_t stripe) const { return stripe >= readable_stripes_; }

  /// Returns the block of `stripe`, or nothing if it is bad. It stays valid until another stripe is
  /// asked for. Reads ahead up to stripe `until`. A block that inner parity repairs is returned as
  /// good, but its damage is still logged.
  std::optional<GoodBlock> block(std::uint64_t stripe, std::uint64_t until,
                                 FailedRuns failed_runs) {
    if (source_ == nullptr) note_fault([] { return kMissing; });
    if (lacks(stripe)) return std::nullopt;
    if (auto good = as_stored(stripe, until, failed_runs); good || !layout_->inner_parity())
      return good;
    if (lacks(stripe)) return std::nullopt;
    if (!group_ || !group_->covers(stripe)) {
      group_ = std::make_unique<InnerGroup>(*source_, *layout_, seed_, lane_, stripe);
    }
    const std::optional<Block> repaired = group_->block(stripe);
    return repaired ? std::optional{GoodBlock{*repaired, xxh3(*repaired)}} : std::nullopt;
  }

  // With the methods below, a RunFetcher does for many cursors at once what fetch() does for one.

  /// Whether block() would begin by reading a run.
  [[nodiscard]] bool must_fetch(std::uint64_t stripe) const {
    return !lacks(stripe) && !run_.holds(stripe) && !failed_.holds(stripe);
  }

  /// Reads a run of records, on any thread. Throws what the source throws, or FormatError if a
  /// block is bad, in which case the run is kept all the same.
  void read_ahead(std::uint64_t first, std::uint64_t end) {
    read_run(first, run_end(first, end));
    for (std::uint64_t stripe = first; stripe < run_.end; ++stripe) {
      const Block record = records_.subspan(layout_->run_bytes(first, stripe),
                                            layout_->run_bytes(stripe, stripe + 1));
      if (!passes_checksum(record, seed_, stripe)) throw FormatError{"a block is bad"};
    }
  }

  /// Counts a run that could not be read as lost. explain() must follow.
  void give_up(std::uint64_t first, std::uint64_t end) { failed_ = {first, run_end(first, end)}; }

  /// Logs why the run that was given up failed, given the source's size unless that failed too. If
  /// the source is truncated, what there is of the run may be read again.
  void explain(const std::string& failure, std::optional<std::uint64_t> size_bytes) {
    readable_stripes_ = layout_->stripes_within(size_bytes.value_or(0), lane_);
    if (!size_bytes || readable_stripes_ >= failed_.end) return note_fault([&] { return failure; });
    note_fault([&] { return wrong_length(*size_bytes, layout_->shard_bytes()); });
    failed_ = {};
  }

 private:
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool holds(std::uint64_t stripe) const { return first <= stripe && stripe < end; }
  };

  [[nodiscard]] std::uint64_t run_end(std::uint64_t first, std::uint64_t end) const {
    return layout_->run_end(first, std::min(end, readable_stripes_));
  }

  std::optional<GoodBlock> as_stored(std::uint64_t stripe, std::uint64_t until,
                                     FailedRuns failed_runs) {
    if (!run_.holds(stripe)) {
      if (!failed_.holds(stripe)) fetch(stripe, until);
      if (failed_.holds(stripe) && failed_runs == FailedRuns::kRetrySingly)
        try_fetch(stripe, stripe + 1);
      if (!run_.holds(stripe)) return std::nullopt;
    }
    const Block bytes =
        records_.subspan(layout_->run_bytes(run_.first, stripe), layout_->block_bytes(stripe));
    const std::uint64_t hash = xxh3(bytes);
    if (load_little<std::uint64_t>(bytes.data() + bytes.size()) ==
        block_checksum(seed_, stripe, hash)) {
      return GoodBlock{bytes, hash};
    }
    note_fault([&] {
      return "the block at byte " + std::to_string(layout_->offset_of(stripe, lane_)) +
             " fails its checksum";
    });
    return std::nullopt;
  }

  template <class Reason>
  void note_fault(Reason reason) {
    if (!std::exchange(noted_fault_, true)) log_->note(index_, reason());
  }

  /// Reads a run of records. Only after a failure does it ask for the source's size, to tell
  /// truncation from a bad sector.
  void fetch(std::uint64_t first, std::uint64_t end) {
    end = run_end(first, end);
    const auto failure = try_fetch(first, end);
    if (!failure) return;
    give_up(first, end);
    std::optional<std::uint64_t> size_bytes;
    failure_of([&] { size_bytes = source_->size_bytes(); });
    explain(*failure, size_bytes);
    if (must_fetch(first) && try_fetch(first, readable_stripes_)) give_up(first, end);
  }

  std::optional<std::string> try_fetch(std::uint64_t first, std::uint64_t end) {
    return failure_of([&] { read_run(first, end); });
  }

  void read_run(std::uint64_t first, std::uint64_t end) {
    const std::uint64_t offset = layout_->offset_of(first, lane_);
    const std::size_t size = layout_->run_bytes(first, end);
    run_ = {};
    if (const auto view = source_->view()) {
      if (view->size() < offset + size) throw FormatError{"it ends too early"};
      records_ = view->subspan(offset, size);
    } else {
      const MutableBlock out = buffer_.room(size);
      source_->read(offset, out);
      records_ = out;
    }
    run_ = {first, end};
  }

  const ShardSource* source_;
  const ShardLayout* layout_;
  std::uint64_t seed_;
  std::size_t lane_;
  FaultLog* log_;
  std::size_t index_;
  std::uint64_t readable_stripes_;
  bool noted_fault_ = false;
  Run run_;
  Run failed_;
  Block records_;
  ReadBuffer buffer_;
  std::unique_ptr<InnerGroup> group_;
};

}  // namespace shardwell::detail
