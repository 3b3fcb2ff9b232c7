#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/shard/detail/stripe_reader.hpp"
#include "shardwell/shard/detail/whole_stripe.hpp"

namespace shardwell::detail {

/// Reads every byte of every source, and notes in a log whatever is wrong.
class Audit {
 public:
  /// `copy` is empty, or as long as the object, whose bytes it then gets.
  Audit(const OpenObject& object, FaultLog& log, MutableBlock copy)
      : object_{&object}, log_{&log}, copy_{copy}, reader_{object, log}, whole_{object} {}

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
    recoverable = recoverable && !whole_.contradicts_id();
    // Unless the id vouches for the data, the shard that disagrees with it may be the good one.
    if (recoverable || !object_->roster.object.named_by_content) {
      for (const auto& [index, stripe] : disagreements_) {
        log_->note(index, "the block at byte " + std::to_string(layout.offset_of(stripe)) +
                              " passes its checksum but disagrees with the data");
      }
    }
    return recoverable;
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
    if (!whole_.load(reader_, stripe)) return false;
    if (!copy_.empty()) copy_data(stripe);
    compare_copies(stripe);
    return true;
  }

  void copy_data(std::uint64_t stripe) {
    const ShardLayout& layout = object_->layout;
    const Segment segment = layout.segment(stripe / object_->roster.object.segment_stripes);
    for (std::size_t position = 0; position < object_->code.k(); ++position) {
      if (reader_.is_padding(position)) break;
      const Block block = whole_.block(position);
      const std::size_t start = layout.start_of(segment, position, stripe);
      copy_bytes(block.first(std::min(block.size(), segment.size_bytes - start)),
                 copy_.subspan(segment.offset + start));
    }
  }

  /// Compares stored parity and padding, and every duplicate, with what the data gives.
  void compare_copies(std::uint64_t stripe) {
    for (std::size_t position = 0; position < object_->code.n(); ++position) {
      const bool is_data = position < object_->code.k() && !reader_.is_padding(position);
      const Block expected = whole_.block(position);
      const auto& holders = object_->roster.holders[position];
      if (is_data && holders.size() == 1) continue;
      for (std::size_t i = 0; i < holders.size(); ++i) {
        const std::optional<GoodBlock> found =
            holders.size() == 1
                ? reader_.stored(position)
                : reader_.cursors(position)[i].block(stripe, stripe + 1, Effort::kSkipFailedRuns);
        if (!found || as_text(found->bytes) == as_text(expected)) continue;
        disagreements_.try_emplace(holders[i], stripe);
      }
    }
  }

  const OpenObject* object_;
  FaultLog* log_;
  MutableBlock copy_;
  StripeReader reader_;
  WholeStripe whole_;
  /// The first such stripe, by index of source.
  std::map<std::size_t, std::uint64_t> disagreements_;
};

}  // namespace shardwell::detail
