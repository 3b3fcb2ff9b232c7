#pragma once

// Each packed piece is one stripe of a wide Reed-Solomon code. Any k of its blocks give the piece,
// so one parity block makes up for a different lost block at each receiver.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/detail/lru.hpp"
#include "shardwell/multicast/detail/packet.hpp"

namespace shardwell::detail::multicast {

/// Keeps the codes of the last few shapes. Thread-safe.
class StripeCodes {
 public:
  Code of(const Shape& shape) {
    const std::lock_guard lock{mutex_};
    if (const auto known = codes_.find(shape.k())) return *known;
    const auto code = std::make_shared<const Code>("rs:" + std::to_string(shape.k()) + "+" +
                                                   std::to_string(shape.m()) + ",w=16");
    codes_.insert(shape.k(), code, 1);
    return *code;
  }

 private:
  std::mutex mutex_;
  Lru<std::size_t, const Code> codes_{8};
};

/// The sender's side: all blocks of a piece. Parity is computed when it is first needed.
class Stripe {
 public:
  Stripe(Buffer packed, const Shape& shape) : shape_{shape}, data_{std::move(packed)} {
    data_.reserve(shape.k() * shape.block_bytes);
    while (data_.size() < shape.k() * shape.block_bytes) data_.push_back(std::byte{0});
  }

  Block block(std::size_t index, StripeCodes& codes) {
    if (index < shape_.k()) return block_in(data_, index);
    if (parity_.empty()) encode(codes.of(shape_));
    return block_in(parity_, index - shape_.k());
  }

 private:
  MutableBlock block_in(Buffer& blocks, std::size_t index) const {
    return MutableBlock{blocks}.subspan(index * shape_.block_bytes, shape_.block_bytes);
  }

  void encode(const Code& code) {
    parity_.resize(code.m() * shape_.block_bytes);
    std::vector<Block> data;
    std::vector<MutableBlock> parity;
    for (std::size_t i = 0; i < code.k(); ++i) data.emplace_back(block_in(data_, i));
    for (std::size_t i = 0; i < code.m(); ++i) parity.push_back(block_in(parity_, i));
    code.encode_blocks(data, parity);
  }

  Shape shape_;
  Buffer data_;
  Buffer parity_;
};

/// The receiver's side: the blocks of a piece that have come so far.
class PartialStripe {
 public:
  PartialStripe(std::uint32_t piece, const Shape& shape)
      : piece_{piece}, shape_{shape}, slots_(shape.n(), kAbsent) {
    blocks_.reserve(shape.k() * shape.block_bytes);
  }

  [[nodiscard]] std::uint32_t piece() const noexcept { return piece_; }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }

  /// How many more blocks it needs.
  [[nodiscard]] std::size_t lacking() const { return shape_.k() - count(); }

  /// `block` must have this shape. One that is here already is ignored.
  void add(const PieceBlock& block) {
    if (slots_[block.index] != kAbsent) return;
    slots_[block.index] = static_cast<std::uint16_t>(count());
    append(blocks_, block.bytes);
  }

  /// Returns the packed piece, once nothing is lacking.
  [[nodiscard]] Buffer decode(StripeCodes& codes) const {
    Buffer packed(blocks_.size());
    const auto home = [&](std::size_t index) {
      return MutableBlock{packed}.subspan(index * shape_.block_bytes, shape_.block_bytes);
    };
    std::vector<std::size_t> lost;
    RepairOptions options;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      if (slots_[index] == kAbsent) {
        (index < shape_.k() ? lost : options.unavailable).push_back(index);
      } else if (index < shape_.k()) {
        copy_bytes(block(index), home(index));
      }
    }
    if (!lost.empty()) {
      const RepairPlan plan = codes.of(shape_).plan_repair(lost, options);
      std::vector<Block> in;
      std::vector<MutableBlock> out;
      for (const std::size_t index : plan.reads()) in.push_back(block(index));
      for (const std::size_t index : plan.rebuilds()) out.push_back(home(index));
      plan.execute(in, out);
    }
    packed.resize(shape_.packed_bytes);
    return packed;
  }

 private:
  static constexpr std::uint16_t kAbsent = 0xFFFF;

  [[nodiscard]] std::size_t count() const { return blocks_.size() / shape_.block_bytes; }

  [[nodiscard]] Block block(std::size_t index) const {
    return Block{blocks_}.subspan(slots_[index] * shape_.block_bytes, shape_.block_bytes);
  }

  std::uint32_t piece_;
  Shape shape_;
  Buffer blocks_;                     // In the order in which they came.
  std::vector<std::uint16_t> slots_;  // The place in `blocks_` of each block of the stripe.
};

}  // namespace shardwell::detail::multicast
