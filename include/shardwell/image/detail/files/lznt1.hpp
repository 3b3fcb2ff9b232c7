#pragma once

// Decodes LZNT1, in which NTFS keeps its compressed files.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

/// Decodes one compressed chunk to the start of `out`. Each flag byte describes eight items: a
/// literal byte, or 16 bits that give the distance and the length of a copy. The distance gets as
/// many of those bits as the output so far needs, and at least four.
inline void decode_lznt1_chunk(const Fields& in, MutableBlock out) {
  constexpr const char* kDamage = "a compressed file does not decode";
  std::size_t done = 0;
  for (std::size_t at = 0; at < in.bytes().size();) {
    const std::uint64_t flags = in.u8(at++);
    for (unsigned item = 0; item < 8 && at < in.bytes().size(); ++item) {
      if ((flags >> item & 1U) == 0) {
        require(done < out.size(), kDamage);
        out[done++] = in.bytes()[at++];
        continue;
      }
      require(done != 0, kDamage);
      const int length_bits = std::min(12, std::countl_zero(static_cast<std::uint16_t>(done - 1)));
      const std::uint64_t distance = (in.u16(at) >> length_bits) + 1;
      std::uint64_t length = in.u16(at) % (1U << length_bits) + 3;
      at += 2;
      require(distance <= done && length <= out.size() - done, kDamage);
      for (; length > 0; --length, ++done) out[done] = out[done - distance];
    }
  }
}

/// Decodes a compression unit, which is a chunk for each 4 KiB of `out`. What the chunks do not
/// fill is zeros.
inline void decode_lznt1(Block unit, MutableBlock out) {
  constexpr std::size_t kChunkBytes = 4096;
  constexpr std::uint64_t kIsCompressed = 0x8000;
  std::ranges::fill(out, std::byte{0});
  while (!out.empty() && unit.size() >= 2 && Fields{unit}.u16(0) != 0) {
    const std::uint64_t header = Fields{unit}.u16(0);
    const Block chunk = Fields{unit}.bytes(2, header % kChunkBytes + 1);
    const MutableBlock room = out.first(std::min(kChunkBytes, out.size()));
    if ((header & kIsCompressed) != 0) {
      decode_lznt1_chunk(Fields{chunk}, room);
    } else {
      require(chunk.size() <= room.size(), "a compressed file does not decode");
      copy_bytes(chunk, room);
    }
    unit = unit.subspan(2 + chunk.size());
    out = out.subspan(room.size());
  }
}

}  // namespace shardwell::detail::disk
