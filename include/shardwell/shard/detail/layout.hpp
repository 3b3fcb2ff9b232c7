#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "shardwell/shard/detail/label.hpp"
#include "shardwell/shard/info.hpp"

namespace shardwell::detail {

constexpr std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) { return (a + b - 1) / b; }

/// A part of an object that is cut into k equal slices, one for each data shard.
struct Segment {
  std::uint64_t offset;  ///< In the object.
  std::size_t size_bytes;
  std::size_t slice_bytes;
  std::uint64_t first_stripe;
  std::uint64_t end_stripe;
};

/// Where everything is. A shard is a label, one record for each stripe, and the label again; a
/// record is a block and its checksum. Only the blocks of the last stripe may be short.
class ShardLayout {
 public:
  /// `object` has a possible shape.
  explicit ShardLayout(const ObjectInfo& object)
      : size_bytes_{object.size_bytes},
        k_{object.k},
        word_bytes_{object.word_bytes},
        block_bytes_{object.block_bytes},
        segment_stripes_{object.segment_stripes},
        label_bytes_{write_label(object, 0).size()},
        payload_bytes_{slice_bytes(size_bytes_)} {}

  [[nodiscard]] std::size_t label_bytes() const { return label_bytes_; }
  [[nodiscard]] std::size_t record_bytes() const { return block_bytes_ + kChecksumBytes; }
  [[nodiscard]] std::size_t segment_bytes() const { return k_ * segment_stripes_ * block_bytes_; }
  [[nodiscard]] std::uint64_t shard_bytes() const { return offset_of(stripes()) + label_bytes_; }
  [[nodiscard]] std::uint64_t stripes() const { return divide_up(payload_bytes_, block_bytes_); }
  [[nodiscard]] std::uint64_t segments() const { return divide_up(size_bytes_, segment_bytes()); }

  [[nodiscard]] std::size_t block_bytes(std::uint64_t stripe) const {
    return std::min<std::uint64_t>(block_bytes_, payload_bytes_ - stripe * block_bytes_);
  }

  /// Where the stripe's record starts in each shard; for stripes(), where the last label does.
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t stripe) const {
    return label_bytes_ + std::min(stripe * block_bytes_, payload_bytes_) + stripe * kChecksumBytes;
  }

  /// The bytes that the records of stripes `first` up to `end` take in one shard.
  [[nodiscard]] std::size_t run_bytes(std::uint64_t first, std::uint64_t end) const {
    return offset_of(end) - offset_of(first);
  }

  /// The number of whole records in a shard that is cut to `size_bytes`.
  [[nodiscard]] std::uint64_t stripes_within(std::uint64_t size_bytes) const {
    if (size_bytes >= offset_of(stripes())) return stripes();
    return size_bytes < label_bytes_ ? 0 : (size_bytes - label_bytes_) / record_bytes();
  }

  [[nodiscard]] Segment segment(std::uint64_t index) const {
    const std::uint64_t offset = index * segment_bytes();
    const std::size_t size = std::min<std::uint64_t>(segment_bytes(), size_bytes_ - offset);
    const std::uint64_t first = index * segment_stripes_;
    return {offset, size, slice_bytes(size), first, std::min(first + segment_stripes_, stripes())};
  }

  /// Where a data block starts within its segment. At or past its size, the block is all padding.
  [[nodiscard]] std::size_t start_of(const Segment& segment, std::size_t position,
                                     std::uint64_t stripe) const {
    return position * segment.slice_bytes + (stripe - segment.first_stripe) * block_bytes_;
  }

  /// How many records to read or write at once: enough for a disk or a network, within a budget
  /// for `shards` shards together.
  [[nodiscard]] std::size_t run_stripes(std::size_t shards) const {
    constexpr std::size_t kRunBytes = std::size_t{2} << 20U;
    constexpr std::size_t kBudgetBytes = std::size_t{32} << 20U;
    return std::max<std::size_t>(1, std::min(kRunBytes, kBudgetBytes / shards) / block_bytes_);
  }

 private:
  [[nodiscard]] std::uint64_t slice_bytes(std::uint64_t size_bytes) const {
    return divide_up(size_bytes, k_ * word_bytes_) * word_bytes_;
  }

  std::uint64_t size_bytes_;
  std::size_t k_;
  std::size_t word_bytes_;
  std::size_t block_bytes_;
  std::size_t segment_stripes_;
  std::size_t label_bytes_;
  std::uint64_t payload_bytes_;
};

}  // namespace shardwell::detail
