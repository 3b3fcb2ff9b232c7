#pragma once

// Encodes an object into shard records. This takes two passes, because each checksum covers the
// object's id, which is known only at the end. The first pass writes each block's bare hash in
// place of its checksum, and finalize_checksums then replaces it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/shard/detail/checksum.hpp"
#include "shardwell/shard/detail/layout.hpp"
#include "shardwell/shard/detail/trailer.hpp"
#include "shardwell/shard/info.hpp"

namespace shardwell::detail {

/// Returns 4 KiB, halved until a stripe fits in 32 MiB. A code with at most 1024 parity blocks and
/// 2^20 coefficients always gets 4 KiB, because its default shards must never change.
inline std::size_t default_block_bytes(const Code& code) {
  constexpr std::size_t kStripeBytes = std::size_t{32} << 20U;
  std::size_t block = 4096;
  if (code.m() <= 1024 && code.k() * code.m() <= std::size_t{1} << 20U) return block;
  while (block > 512 && code.n() * block > kStripeBytes) block /= 2;
  return block;
}

/// Returns the description of a new object. An id that depends on the content is left as zeros.
/// Throws InvalidArgument if the options or the code exceed the format's limits.
inline ObjectInfo describe_object(const Code& code, std::uint64_t size_bytes,
                                  const ShardOptions& options) {
  const std::size_t block = options.block_bytes.value_or(default_block_bytes(code));
  const std::size_t word = code.word_bytes() / code.sub_blocks();
  if (block < kMinBlockBytes || block > kMaxBlockBytes || block % word != 0) {
    refuse({"block_bytes is ", block, ", but must be from 16 bytes to 16 MiB and a multiple of ",
            word});
  }
  if (options.segment_bytes == 0 || options.segment_bytes > kMaxSegmentBytes) {
    refuse({"segment_bytes is ", options.segment_bytes, ", but must be from 1 byte to 1 GiB"});
  }
  if (!options.inner_parity.is_possible()) refuse({"inner parity must be ", InnerParity::kForm});
  if (size_bytes > kMaxObjectBytes) refuse({"an object is at most 2^60 bytes, not ", size_bytes});
  ObjectInfo object{
      .id = options.object_id.value_or(ObjectId{}),
      .named_by_content = !options.object_id,
      .size_bytes = size_bytes,
      .code = code.spec(),
      .k = code.k(),
      .n = code.n(),
      .word_bytes = code.word_bytes(),
      .block_bytes = block,
      .segment_stripes = divide_up(options.segment_bytes, code.k() * code.sub_blocks() * block),
      .inner_parity = options.inner_parity,
      .signature_bytes = options.sign ? signer_of(code)->signature_bytes() : 0,
      .lanes = code.sub_blocks()};
  if (!has_possible_shape(object) || object.code.size() > kMaxLabelBytes - 2 * kMinLabelBytes) {
    throw InvalidArgument{
        "the code is too wide for shards: k blocks must fit in 1 GiB, n in 2^20, a group of inner "
        "parity in 64 MiB and the spec in 16 MiB. Use smaller blocks or a narrower code"};
  }
  return object;
}

/// Does the first pass over one object: it writes records that end in a bare hash.
class StripeEncoder {
 public:
  explicit StripeEncoder(Code code)
      : code_{std::move(code)},
        data_(code_.k() * code_.sub_blocks()),
        parity_(code_.m() * code_.sub_blocks()) {}

  /// Writes one stripe of `segment`, whose bytes are `data`, at `at` in each lane's `outputs`.
  /// A stripe is copied, coded and hashed while it is in the cache.
  void encode(const ShardLayout& layout, const Segment& segment, Block data, std::uint64_t stripe,
              std::span<const MutableBlock> outputs, std::size_t at) {
    const std::size_t size = layout.block_bytes(stripe);
    for (std::size_t i = 0; i < data_.size(); ++i) {
      const MutableBlock block = outputs[i].subspan(at, size);
      const std::size_t start = std::min(layout.start_of(segment, i, stripe), data.size());
      const std::size_t used = std::min(size, data.size() - start);
      copy_bytes(data.subspan(start, used), block);
      std::ranges::fill(block.subspan(used), std::byte{0});
      const std::uint64_t hash = append_hash(block);
      if (used != 0) digest_.add(segment.offset + start, hash);
      data_[i] = block;
    }
    for (std::size_t i = 0; i < parity_.size(); ++i) {
      parity_[i] = outputs[data_.size() + i].subspan(at, size);
    }
    encode_lanes(code_, data_, parity_);
    for (const MutableBlock block : parity_) append_hash(block);
  }

  /// Encodes all of `segment`, a run of stripes at a time, and passes each lane's part of each run
  /// to `take(lane, first_stripe, records)`. Each shard's parts come in their order in the shard.
  void encode_runs(const ShardLayout& layout, const Segment& segment, Block data,
                   const std::function<void(std::size_t, std::uint64_t, MutableBlock)>& take) {
    std::vector<MutableBlock> runs(layout.lanes());
    const std::size_t step = layout.write_stripes();
    for (std::uint64_t first = segment.first_stripe; first < segment.end_stripe; first += step) {
      const std::uint64_t end = std::min(first + step, segment.end_stripe);
      const std::size_t size = layout.run_bytes(first, end);
      runs_.resize(runs.size() * size);
      for (std::size_t i = 0; i < runs.size(); ++i) {
        runs[i] = MutableBlock{runs_}.subspan(i * size, size);
      }
      for (std::uint64_t stripe = first; stripe < end; ++stripe) {
        encode(layout, segment, data, stripe, runs, layout.run_bytes(first, stripe));
      }
      for (std::size_t i = 0; i < runs.size(); ++i) take(i, first, runs[i]);
    }
  }

  /// Sets the id of `object`, if that is derived from the content. Call it after the last stripe.
  void assign_id(ObjectInfo& object) const {
    if (object.named_by_content) object.id = digest_.id(object);
  }

 private:
  static std::uint64_t append_hash(MutableBlock block) {
    const std::uint64_t hash = xxh3(block);
    store_little(block.data() + block.size(), hash);
    return hash;
  }

  Code code_;
  std::vector<Block> data_;
  std::vector<MutableBlock> parity_;
  Buffer runs_;
  ContentDigest digest_;
};

/// Turns the hash in each of `records`, which start at `stripe` of `lane`, into its checksum.
inline void finalize_checksums(const ShardLayout& layout, Block label, std::size_t lane,
                               std::uint64_t stripe, MutableBlock records) {
  const std::uint64_t seed = lane_checksum(label_checksum(label), lane % layout.shard_lanes());
  for (std::size_t at = 0; at < records.size(); at += kChecksumBytes, ++stripe) {
    at += layout.block_bytes(stripe);
    const auto hash = load_little<std::uint64_t>(&records[at]);
    store_little(&records[at], block_checksum(seed, stripe, hash));
  }
}

}  // namespace shardwell::detail
