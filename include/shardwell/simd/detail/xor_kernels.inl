// The kernels that need no byte maps, and so are compiled once for each size of vector.
// kernel_set.hpp gives their contracts.

#include "shardwell/simd/detail/tile.inl"

SHARDWELL_SIMD_TARGET inline void twice(const Piece& piece, const Block* in,
                                        const MutableBlock* out, const Access& how,
                                        std::size_t begin, std::size_t end) {
  const Doubling& by = *piece.doubling;
  const Access access = how;
  const Vec top_bits = splat64(by.top_bits);
  const Vec carries = splat64(by.carries);
  const unsigned top = by.width - 1;
  for (std::size_t offset = begin; offset < end;) {
    const Place<1, 4> place{offset, end, access};
    offset = place.next;
    Tile<1, 4> x[1];
    load_tile(x[0], in, place);
    SHARDWELL_SIMD_UNROLL
    for (auto& [v] : x[0].at) {
      const Vec high = bit_and(v, top_bits);
      const Vec rest = bit_xor(v, high);
      const Vec overflowed = subtract64(add64(high, high), shift_right64(high, top));
      v = bit_xor(add64(rest, rest), bit_and(overflowed, carries));
    }
    store_tiles(x, out, place, access);
  }
  if (access.streaming) end_streaming();
}

/// Computes every row from byte `begin` to byte `end`, which are at least one vector apart. With
/// long tiles they must be a whole number of tiles apart.
template <std::size_t V>
SHARDWELL_SIMD_INLINE void xor_tiles(std::span<const std::uint32_t> rows, const Block* in,
                                     const MutableBlock* out, const Access access,
                                     std::size_t begin, std::size_t end) {
  const std::uint32_t* const rows_end = rows.data() + rows.size();
  for (const std::uint32_t* row = rows.data(); row != rows_end;) {
    const MutableBlock to = out[row[0]];
    const std::uint32_t* const row_end = row + 2 + row[1];
    for (std::size_t offset = begin; offset != end;) {
      const auto place = V > 3 ? Place<1, V>{offset, access} : Place<1, V>{offset, end, access};
      offset = place.next;
      Tile<1, V> sum[1];
      clear(sum[0]);
      for (const std::uint32_t* at = row + 2; at != row_end; ++at) {
        add_block(sum[0], &in[*at], place);
      }
      store_tiles(sum, &to, place, access);
    }
    row = row_end;
  }
}

/// The XorKernel. When it prefetches or streams, the blocks are taken to be out of cache, and it
/// does all rows for one tile before the next, so that an input which several rows use is fetched
/// once. Otherwise it does one whole row at a time, which is the tighter loop.
SHARDWELL_SIMD_TARGET inline void xor_rows(std::span<const std::uint32_t> rows, const Block* in,
                                           const MutableBlock* out, const Access& access,
                                           std::size_t begin, std::size_t end) {
  constexpr std::size_t kVectors = sizeof(Vec) == 64 ? 4 : 8;
  constexpr std::size_t kBytes = Tile<1, kVectors>::kBytes;
  const Access cached{.accumulate = access.accumulate};
  if (end - begin < sizeof(Vec))
    return xor_rows_of_few_bytes(rows, in, out, cached.accumulate, begin, end);
  std::size_t tiles_end = end - (end - begin) % kBytes;
  if (tiles_end != end && end - tiles_end < sizeof(Vec)) tiles_end -= kBytes;
  if (access.streaming || access.prefetch_bytes != 0) {
    for (; begin != tiles_end; begin += kBytes)
      xor_tiles<kVectors>(rows, in, out, access, begin, begin + kBytes);
    end_streaming();
  } else if (begin != tiles_end) {
    xor_tiles<kVectors>(rows, in, out, cached, begin, tiles_end);
  }
  if (tiles_end != end) xor_tiles<3>(rows, in, out, cached, tiles_end, end);
}
