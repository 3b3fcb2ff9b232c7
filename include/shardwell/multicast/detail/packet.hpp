#pragma once

// The two kinds of packet, without their tags. docs/formats/multicast.md describes them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "shardwell/core/detail/divide_up.hpp"
#include "shardwell/dedup/detail/fields.hpp"

namespace shardwell::detail::multicast {

/// The most bytes that a piece holds, before and after it is packed for the journey.
inline constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;
inline constexpr std::size_t kMostPackedBytes = kPieceBytes + 64;

/// How a packed piece is cut into the blocks of a Reed-Solomon code, one for each packet.
struct Shape {
  static constexpr std::size_t kMostDataBlocks = 4096;
  static constexpr std::size_t kLeastParityBlocks = 16;

  /// As few blocks as fit, all of about one length, so that the last needs little padding.
  static Shape of(std::size_t packed_bytes, std::size_t most_block_bytes) {
    const std::size_t words = divide_up(packed_bytes, 2);
    return {packed_bytes, 2 * divide_up(words, divide_up(words, most_block_bytes / 2))};
  }

  [[nodiscard]] std::size_t k() const { return divide_up(packed_bytes, block_bytes); }
  [[nodiscard]] std::size_t m() const { return std::max(k(), kLeastParityBlocks); }
  [[nodiscard]] std::size_t n() const { return k() + m(); }

  [[nodiscard]] bool is_valid() const {
    return packed_bytes != 0 && packed_bytes <= kMostPackedBytes && block_bytes != 0 &&
           block_bytes % 2 == 0 && block_bytes <= packed_bytes + 1 && k() <= kMostDataBlocks;
  }

  friend bool operator==(const Shape&, const Shape&) = default;

  std::size_t packed_bytes = 0;
  std::size_t block_bytes = 0;
};

/// One data or parity block of a piece. It does not own its bytes.
struct PieceBlock {
  [[nodiscard]] Shape shape() const { return {packed_bytes, bytes.size()}; }

  std::uint32_t piece = 0;
  std::uint32_t packed_bytes = 0;
  std::uint16_t index = 0;
  Block bytes;
};

/// A packet from the sender. One with no block says only that the sender is there and has nothing
/// queued.
struct Delivery {
  /// The size of all that comes before a block's bytes.
  static constexpr std::size_t kHeaderBytes = 31;

  [[nodiscard]] Buffer encode() const {
    return make_record("SWMD", [&](WireWriter& out) {
      out.fixed(run);
      out.fixed(sequence);
      if (!block) return;
      out.fixed(block->piece);
      out.fixed(block->packed_bytes);
      out.fixed(block->index);
      out.raw(block->bytes);
    });
  }

  /// The result points into `bytes`. Throws FormatError.
  static Delivery decode(Block bytes) {
    WireReader in = open_record(bytes, "SWMD", "multicast packet");
    Delivery found{in.fixed<std::uint64_t>(), in.fixed<std::uint64_t>(), {}};
    if (found.run == 0) in.fail("it names no sender");
    if (in.done()) return found;
    const PieceBlock block{in.fixed<std::uint32_t>(), in.fixed<std::uint32_t>(),
                           in.fixed<std::uint16_t>(), in.rest()};
    if (!block.shape().is_valid() || block.index >= block.shape().n()) {
      in.fail("its block does not fit its piece");
    }
    found.block = block;
    return found;
  }

  /// Random for each start of a sender, whose packed pieces differ from those of any other.
  std::uint64_t run = 0;
  std::uint64_t sequence = 0;  ///< Counts the packets of a run, from 1.
  std::optional<PieceBlock> block;
};

/// How many of some consecutive packets a receiver missed.
struct LossReport {
  std::uint64_t first = 0;  ///< The sequence number of the first, or 0 if there is no report yet.
  std::uint8_t percent = 0;
};

/// A packet from a receiver. It says how many more blocks it needs of each piece, and not which.
struct Request {
  static constexpr std::size_t kMostNeeds = 80;
  static constexpr std::uint16_t kWholePiece = 0xFFFF;

  struct Need {
    std::uint32_t piece;
    std::uint16_t blocks;
  };

  [[nodiscard]] Buffer encode() const {
    return make_record("SWMR", [&](WireWriter& out) {
      out.fixed(receiver);
      out.fixed(run);
      out.fixed(heard);
      out.fixed(loss.first);
      out.fixed(loss.percent);
      out.fixed(static_cast<std::uint8_t>(is_finished));
      for (const Need& need : needs) {
        out.fixed(need.piece);
        out.fixed(need.blocks);
      }
    });
  }

  /// Throws FormatError.
  static Request decode(Block bytes) {
    WireReader in = open_record(bytes, "SWMR", "multicast request");
    Request found{
        in.fixed<std::uint64_t>(),     in.fixed<std::uint64_t>(),
        in.fixed<std::uint64_t>(),     {in.fixed<std::uint64_t>(), in.fixed<std::uint8_t>()},
        in.fixed<std::uint8_t>() != 0, {}};
    while (!in.done()) {
      if (found.needs.size() == kMostNeeds) in.fail("it asks for too many pieces");
      found.needs.push_back({in.fixed<std::uint32_t>(), in.fixed<std::uint16_t>()});
    }
    return found;
  }

  std::uint64_t receiver = 0;  ///< Random for each start of a receiver.
  std::uint64_t run = 0;       ///< The sender that it listens to, or 0 while it looks for one.
  std::uint64_t heard = 0;     ///< The sequence number of the last packet that it got.
  LossReport loss{};
  bool is_finished = false;
  std::vector<Need> needs{};
};

}  // namespace shardwell::detail::multicast
