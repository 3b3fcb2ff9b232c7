#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/shard/detail/checksum.hpp"
#include "shardwell/shard/detail/stripe_reader.hpp"

namespace shardwell::detail {

/// All the data of one stripe after another, the parity that it gives, and the digest of it all.
class WholeStripe {
 public:
  explicit WholeStripe(const OpenObject& object)
      : object_{&object},
        data_positions_(object.code.k()),
        data_(object.code.k()),
        parity_(object.code.m()) {
    std::iota(data_positions_.begin(), data_positions_.end(), 0);
  }

  /// Takes the data of `stripe`, where `reader` stands, and says whether it could. Once a stripe.
  [[nodiscard]] bool load(StripeReader& reader, std::uint64_t stripe) {
    if (!reader.recover(data_positions_)) return false;
    const ShardLayout& layout = object_->layout;
    const Segment segment = layout.segment(stripe / object_->roster.object.segment_stripes);
    for (const std::size_t position : data_positions_) {
      const GoodBlock block = reader.block(position);
      data_[position] = block.bytes;
      if (reader.is_padding(position)) continue;
      digest_.add(segment.offset + layout.start_of(segment, position, stripe), block.hash);
    }
    encoded_ = false;
    return true;
  }

  /// What the position should hold. Valid until the reader moves.
  [[nodiscard]] Block block(std::size_t position) {
    if (position < data_.size()) return data_[position];
    if (!encoded_) encode();
    return parity_[position - data_.size()];
  }

  /// Meaningful once every stripe has been loaded.
  [[nodiscard]] bool contradicts_id() const { return digest_.contradicts(object_->roster.object); }

 private:
  void encode() {
    const std::size_t size = data_.front().size();
    scratch_.resize(parity_.size() * size);
    for (std::size_t i = 0; i < parity_.size(); ++i) {
      parity_[i] = MutableBlock{scratch_}.subspan(i * size, size);
    }
    object_->code.encode_blocks(data_, parity_);
    encoded_ = true;
  }

  const OpenObject* object_;
  std::vector<std::size_t> data_positions_;
  std::vector<Block> data_;
  std::vector<MutableBlock> parity_;
  Buffer scratch_;
  bool encoded_ = false;
  ContentDigest digest_;
};

}  // namespace shardwell::detail
