#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/shard/detail/checksum.hpp"
#include "shardwell/shard/detail/stripe_reader.hpp"

namespace shardwell::detail {

/// Reads every byte of every source, and notes in a log whatever is wrong.
class Audit {
 public:
  /// `copy` is empty, or as long as the object, whose bytes it then gets.
  Audit(const OpenObject& object, FaultLog& log, MutableBlock copy)
      : object_{&object},
        log_{&log},
        copy_{copy},
        reader_{object, log},
        data_positions_(object.code.k()),
        data_(object.code.k()),
        parity_(object.code.m()) {
    std::iota(data_positions_.begin(), data_positions_.end(), 0);
  }

  /// Says whether the whole object can be read.
  bool run(Progress& progress) {
    const ShardLayout& layout = object_->layout;
    const std::size_t n = object_->code.n();
    std::uint64_t longest_bytes = 0;
    for (std::size_t position = 0; position < n; ++position) {
      for (const std::size_t index : object_->roster.holders[position]) {
        if (auto failure = failure_of([&] { check_ends(index, position, longest_bytes); })) {
          log_->note(index, *failure);
        }
      }
      progress.advance(2 * layout.label_bytes());
    }
    // A label may claim any size, so the sources' lengths bound the work.
    const std::uint64_t stripes = layout.stripes_within(longest_bytes);
    bool recoverable = stripes == layout.stripes();
    for (std::uint64_t stripe = 0; stripe < stripes; ++stripe) {
      recoverable = check_stripe(stripe) && recoverable;
      progress.advance(n * layout.run_bytes(stripe, stripe + 1));
    }
    return recoverable && !digest_.contradicts(object_->roster.object);
  }

 private:
  /// Throws FormatError with what is wrong, or what the source throws.
  void check_ends(std::size_t index, std::size_t position, std::uint64_t& longest_bytes) const {
    if (!object_->sources[index]) throw FormatError{kMissing};
    const ShardSource& source = *object_->sources[index];
    const std::uint64_t size_bytes = source.size_bytes();
    longest_bytes = std::max(longest_bytes, size_bytes);
    const auto [label, first_is_damaged] = find_label(source);
    if (label.object != object_->roster.object) throw FormatError{belongs_to(label.object)};
    if (label.position != position) throw FormatError{holds_position(label.position)};
    if (first_is_damaged) throw FormatError{std::string{kFirstLabelDamaged}};
    if (const std::uint64_t expected = object_->layout.shard_bytes(); size_bytes != expected) {
      throw FormatError{wrong_length(size_bytes, expected)};
    }
    Buffer last(object_->layout.label_bytes());
    source.read(size_bytes - last.size(), last);
    if (last != write_label(label.object, position)) throw FormatError{"its last label is damaged"};
  }

  bool check_stripe(std::uint64_t stripe) {
    const ShardLayout& layout = object_->layout;
    reader_.seek(stripe, layout.stripes());
    for (std::size_t position = 0; position < object_->code.n(); ++position) {
      reader_.stored(position);
    }
    // Blocks of padding are never read as data, so their loss loses nothing.
    const Segment segment = layout.segment(stripe / object_->roster.object.segment_stripes);
    std::size_t used = 0;
    while (used < data_.size() && layout.start_of(segment, used, stripe) < segment.size_bytes) {
      ++used;
    }
    const bool complete = reader_.recover(data_positions_);
    if (!complete && !reader_.recover(std::span{data_positions_}.first(used))) return false;
    for (std::size_t position = 0; position < (complete ? data_.size() : used); ++position) {
      const GoodBlock block = reader_.block(position);
      data_[position] = block.bytes;
      if (position >= used) continue;
      const std::size_t start = layout.start_of(segment, position, stripe);
      digest_.add(segment.offset + start, block.hash);
      if (copy_.empty()) continue;
      copy_bytes(block.bytes.first(std::min(block.bytes.size(), segment.size_bytes - start)),
                 copy_.subspan(segment.offset + start));
    }
    if (complete) compare_copies(stripe);
    return true;
  }

  /// Compares the parity that is stored, and every duplicate, with what the data gives.
  void compare_copies(std::uint64_t stripe) {
    const std::size_t size = data_.front().size();
    scratch_.resize(parity_.size() * size);
    for (std::size_t i = 0; i < parity_.size(); ++i) {
      parity_[i] = MutableBlock{scratch_}.subspan(i * size, size);
    }
    object_->code.encode_blocks(data_, parity_);
    for (std::size_t position = 0; position < object_->code.n(); ++position) {
      const bool is_data = position < data_.size();
      const Block expected = is_data ? data_[position] : parity_[position - data_.size()];
      const auto& holders = object_->roster.holders[position];
      if (is_data && holders.size() == 1) continue;
      for (std::size_t i = 0; i < holders.size(); ++i) {
        const std::optional<GoodBlock> found =
            holders.size() == 1
                ? reader_.stored(position)
                : reader_.cursors(position)[i].block(stripe, stripe + 1, Effort::kSkipFailedRuns);
        if (!found || as_text(found->bytes) == as_text(expected)) continue;
        log_->note(holders[i], "the block at byte " +
                                   std::to_string(object_->layout.offset_of(stripe)) +
                                   " passes its checksum but disagrees with the data");
      }
    }
  }

  const OpenObject* object_;
  FaultLog* log_;
  MutableBlock copy_;
  StripeReader reader_;
  std::vector<std::size_t> data_positions_;
  std::vector<Block> data_;
  std::vector<MutableBlock> parity_;
  Buffer scratch_;
  ContentDigest digest_;
};

}  // namespace shardwell::detail
