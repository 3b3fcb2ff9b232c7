#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/shard/detail/checksum.hpp"
#include "shardwell/shard/detail/inner_group.hpp"
#include "shardwell/shard/detail/layout.hpp"
#include "shardwell/shard/detail/read_buffer.hpp"
#include "shardwell/shard/detail/roster.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

struct GoodBlock {
  Block bytes;
  std::uint64_t hash;
};

/// What to do about a run of blocks that a source failed to read. One bad sector fails a whole run,
/// but a dying disk is slow to fail, so its blocks are tried singly only as a last resort.
enum class Effort : bool { kSkipFailedRuns, kRetrySingly };

/// Yields the verified blocks of one source, fetching a run at a time. For one thread and one
/// operation: what it learns of failures does not outlast a fault that passes.
class ShardCursor {
 public:
  ShardCursor(const ShardSource* source, const ShardLayout& layout, std::uint64_t label_checksum,
              FaultLog& log, std::size_t index)
      : source_{source},
        layout_{&layout},
        label_checksum_{label_checksum},
        log_{&log},
        index_{index},
        readable_stripes_{source != nullptr ? layout.stripes() : 0} {}

  /// Of its source.
  [[nodiscard]] std::size_t index() const { return index_; }

  /// Whether the block is already known to be out of reach, at no cost.
  [[nodiscard]] bool lacks(std::uint64_t stripe) const { return stripe >= readable_stripes_; }

  /// The block, valid until another stripe is asked for. Reads ahead up to stripe `until`.
  /// One that inner parity mends counts as good, though the damage is noted.
  std::optional<GoodBlock> block(std::uint64_t stripe, std::uint64_t until, Effort effort) {
    if (source_ == nullptr) complain([] { return kMissing; });
    if (lacks(stripe)) return std::nullopt;
    if (auto good = as_stored(stripe, until, effort); good || !layout_->inner_parity()) return good;
    if (lacks(stripe)) return std::nullopt;
    if (!group_ || !group_->covers(stripe)) {
      group_ = std::make_unique<InnerGroup>(*source_, *layout_, label_checksum_, stripe);
    }
    const std::optional<Block> mended = group_->block(stripe);
    return mended ? std::optional{GoodBlock{*mended, xxh3(*mended)}} : std::nullopt;
  }

 private:
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool holds(std::uint64_t stripe) const { return first <= stripe && stripe < end; }
  };

  std::optional<GoodBlock> as_stored(std::uint64_t stripe, std::uint64_t until, Effort effort) {
    if (!run_.holds(stripe)) {
      if (!failed_.holds(stripe)) fetch(stripe, until);
      if (failed_.holds(stripe) && effort == Effort::kRetrySingly) try_fetch(stripe, stripe + 1);
      if (!run_.holds(stripe)) return std::nullopt;
    }
    const Block bytes =
        records_.subspan(layout_->run_bytes(run_.first, stripe), layout_->block_bytes(stripe));
    const std::uint64_t hash = xxh3(bytes);
    if (load_little<std::uint64_t>(bytes.data() + bytes.size()) ==
        block_checksum(label_checksum_, stripe, hash)) {
      return GoodBlock{bytes, hash};
    }
    complain([&] {
      return "the block at byte " + std::to_string(layout_->offset_of(stripe)) +
             " fails its checksum";
    });
    return std::nullopt;
  }

  template <class Reason>
  void complain(Reason reason) {
    if (!std::exchange(complained_, true)) log_->note(index_, reason());
  }

  /// Asks for the source's size only after a failure, to tell truncation from a bad sector.
  void fetch(std::uint64_t first, std::uint64_t end) {
    end = std::min(end, readable_stripes_);
    const auto failure = try_fetch(first, end);
    if (!failure) return;
    std::uint64_t size_bytes = 0;
    const bool absent = failure_of([&] { size_bytes = source_->size_bytes(); }).has_value();
    readable_stripes_ = layout_->stripes_within(size_bytes);
    const bool truncated = !absent && readable_stripes_ < end;
    complain(
        [&] { return truncated ? wrong_length(size_bytes, layout_->shard_bytes()) : *failure; });
    end = std::min(end, readable_stripes_);
    if (first < end && (!truncated || try_fetch(first, end))) failed_ = {first, end};
  }

  std::optional<std::string> try_fetch(std::uint64_t first, std::uint64_t end) {
    const std::uint64_t offset = layout_->offset_of(first);
    const std::size_t size = layout_->run_bytes(first, end);
    run_ = {};
    if (const auto view = source_->view()) {
      if (view->size() < offset + size) return "it ends too early";
      records_ = view->subspan(offset, size);
    } else {
      const MutableBlock out = buffer_.room(size);
      if (auto failure = failure_of([&] { source_->read(offset, out); })) return failure;
      records_ = out;
    }
    run_ = {first, end};
    return std::nullopt;
  }

  const ShardSource* source_;
  const ShardLayout* layout_;
  std::uint64_t label_checksum_;
  FaultLog* log_;
  std::size_t index_;
  std::uint64_t readable_stripes_;
  bool complained_ = false;
  Run run_;
  Run failed_;
  Block records_;
  ReadBuffer buffer_;
  std::unique_ptr<InnerGroup> group_;
};

}  // namespace shardwell::detail
