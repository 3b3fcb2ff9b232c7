#pragma once

// Computes where each block lies, in the object and in the shards. See docs/formats/shard.md.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "shardwell/core/detail/divide_up.hpp"
#include "shardwell/shard/detail/label.hpp"
#include "shardwell/shard/info.hpp"

namespace shardwell::detail {

/// A part of an object that is cut into k equal slices, one for each data shard.
struct Segment {
  std::uint64_t offset;  ///< In the object.
  std::size_t size_bytes;
  std::size_t slice_bytes;
  std::uint64_t first_stripe;
  std::uint64_t end_stripe;
};

/// The offsets and sizes of one object's shards. A shard is a label, one record for each stripe, an
/// optional trailer, and the label again. A record is a block and its checksum. Only the blocks of
/// the last stripe may be short.
class ShardLayout {
 public:
  /// `object` must satisfy has_possible_shape().
  explicit ShardLayout(const ObjectInfo& object)
      : size_bytes_{object.size_bytes},
        k_{object.k},
        word_bytes_{object.word_bytes},
        block_bytes_{object.block_bytes},
        segment_stripes_{object.segment_stripes},
        inner_{object.inner_parity},
        signature_bytes_{object.signature_bytes},
        label_bytes_{write_label(object, 0).size()},
        payload_bytes_{slice_bytes(size_bytes_)} {}

  [[nodiscard]] std::size_t label_bytes() const { return label_bytes_; }
  [[nodiscard]] std::size_t record_bytes() const { return block_bytes_ + kChecksumBytes; }
  [[nodiscard]] std::size_t segment_bytes() const { return k_ * segment_stripes_ * block_bytes_; }
  [[nodiscard]] std::uint64_t shard_bytes() const {
    return offset_of(stripes()) + trailer_bytes() + label_bytes_;
  }
  [[nodiscard]] std::uint64_t stripes() const { return divide_up(payload_bytes_, block_bytes_); }
  [[nodiscard]] std::uint64_t segments() const { return divide_up(size_bytes_, segment_bytes()); }

  [[nodiscard]] std::size_t block_bytes(std::uint64_t stripe) const {
    return std::min<std::uint64_t>(block_bytes_, payload_bytes_ - stripe * block_bytes_);
  }

  /// Where the stripe's record starts in each shard; for stripes(), where the records end.
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t stripe) const {
    return label_bytes_ + std::min(stripe * block_bytes_, payload_bytes_) + stripe * kChecksumBytes;
  }

  /// The bytes that the records of stripes `first` up to `end` take in one shard.
  [[nodiscard]] std::size_t run_bytes(std::uint64_t first, std::uint64_t end) const {
    return offset_of(end) - offset_of(first);
  }

  [[nodiscard]] const InnerParity& inner_parity() const { return inner_; }

  /// The number of parity blocks inside a shard.
  [[nodiscard]] std::uint64_t inner_blocks() const {
    return inner_ ? divide_up(stripes(), inner_.data_blocks) * inner_.parity_blocks : 0;
  }

  /// Where the inner parity of a group of blocks starts.
  [[nodiscard]] std::uint64_t inner_offset(std::uint64_t group) const {
    return offset_of(stripes()) + group * inner_.parity_blocks * record_bytes();
  }

  /// The size of the inner parity and the signature together. A group's parity blocks are as long
  /// as its first block, so only those of the last group may be short.
  [[nodiscard]] std::uint64_t trailer_bytes() const {
    const std::uint64_t signature = signature_bytes_ == 0 ? 0 : signature_bytes_ + kChecksumBytes;
    if (inner_blocks() == 0) return signature;
    const std::uint64_t last_group = (stripes() - 1) / inner_.data_blocks * inner_.data_blocks;
    return inner_blocks() * record_bytes() + signature -
           inner_.parity_blocks * (block_bytes_ - block_bytes(last_group));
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

  /// How many records to read or write at once. Runs are long enough to be efficient on a disk or a
  /// network, but are shortened so that `shards` of them fit a memory budget.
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
  InnerParity inner_;
  std::size_t signature_bytes_;
  std::size_t label_bytes_;
  std::uint64_t payload_bytes_;
};

}  // namespace shardwell::detail
