// The kernels that need no byte maps, and so are compiled once for each size of vector.
// kernel_set.hpp gives their contracts.

#include "shardwell/simd/detail/tile.inl"

SHARDWELL_SIMD_TARGET inline void twice(const Pass& pass, const Doubling& by, std::size_t begin,
                                        std::size_t end) {
  const Access access = pass.access;
  const Vec top_bits = splat64(by.top_bits);
  const Vec carries = splat64(by.carries);
  const unsigned top = by.width - 1;
  for (std::size_t offset = begin; offset < end; offset += Tile<1, 4>::kBytes) {
    const Place<1, 4> place{offset, access};
    Tile<1, 4> x[1];
    load_tile(x[0], pass.in[0], place);
    SHARDWELL_SIMD_UNROLL
    for (auto& [v] : x[0].at) {
      const Vec high = bit_and(v, top_bits);
      const Vec rest = bit_xor(v, high);
      const Vec overflowed = subtract64(add64(high, high), shift_right64(high, top));
      v = bit_xor(add64(rest, rest), bit_and(overflowed, carries));
    }
    store_tiles(x, pass.out.data(), place, access);
  }
  if (access.streaming) end_streaming();
}

/// Takes as many whole tiles as fit before `end`, and returns where they stop. Every row is done
/// before the next tile, so an input that several rows use comes from memory once.
template <std::size_t V>
SHARDWELL_SIMD_INLINE std::size_t xor_tiles(std::span<const std::uint32_t> rows, const Block* in,
                                            const MutableBlock* out, const Access access,
                                            std::size_t offset, std::size_t end) {
  const std::uint32_t* const rows_end = rows.data() + rows.size();
  for (; end - offset >= Tile<1, V>::kBytes; offset += Tile<1, V>::kBytes) {
    const Place<1, V> place{offset, access};
    for (const std::uint32_t* at = rows.data(); at != rows_end;) {
      std::byte* const to = out[at[0]].data();
      const std::uint32_t* const row_end = at + 2 + at[1];
      Tile<1, V> sum[1];
      clear(sum[0]);
      for (at += 2; at != row_end; ++at) add_block(sum[0], in[*at].data(), place);
      store_tiles(sum, &to, place, access);
    }
  }
  return offset;
}

SHARDWELL_SIMD_TARGET inline void xor_rows(std::span<const std::uint32_t> rows, const Block* in,
                                           const MutableBlock* out, const Access& access,
                                           std::size_t begin, std::size_t end) {
  begin = xor_tiles<sizeof(Vec) == 64 ? 4 : 8>(rows, in, out, access, begin, end);
  if (access.streaming) end_streaming();
  begin = xor_tiles<1>(rows, in, out, {.accumulate = access.accumulate}, begin, end);
  if (begin != end) xor_rows_of_few_bytes(rows, in, out, access.accumulate, begin, end);
}
