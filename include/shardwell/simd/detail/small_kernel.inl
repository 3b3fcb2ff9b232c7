// The kernels for two rows and kSmallColumns columns. They unroll the loop over columns, which
// would otherwise cost as much as the arithmetic.

inline constexpr std::size_t kSmallVectors = 2;
using SmallTiles = Tile<1, kSmallVectors>[2];
using SmallInputs = const std::byte* [kSmallColumns];

/// Multiplies both rows.
struct SmallProducts {
  SHARDWELL_SIMD_INLINE explicit SmallProducts(const Piece& piece) : first_map{piece.maps} {}

  SHARDWELL_SIMD_INLINE void sum(SmallTiles& sums, const SmallInputs& from,
                                 const Place<1, kSmallVectors>& place) const {
    clear(sums[0]);
    clear(sums[1]);
    const std::byte* maps = first_map;
    SHARDWELL_SIMD_UNROLL
    for (const std::byte* block : from) {
      Tile<1, kSmallVectors> x;
      SHARDWELL_SIMD_UNROLL
      for (std::size_t v = 0; v < kSmallVectors; ++v)
        x.at[v][0] = in_register(load(block + place.of[v]));
      maps = add_images<0>(sums, maps, x, 0);
      // Otherwise gcc puts off the additions, and runs out of registers for their terms.
      SHARDWELL_SIMD_UNROLL
      for (std::size_t i = 0; i < 2 * kSmallVectors; ++i) {
        Vec& total = sums[i / kSmallVectors].at[i % kSmallVectors][0];
        total = in_register(total);
      }
    }
  }

  const std::byte* first_map;
};

/// Leads with XOR. Half as many maps are needed, so they stay in registers.
struct SmallXorLed {
  SHARDWELL_SIMD_INLINE explicit SmallXorLed(const Piece& piece)
      : first_mask{splat64(piece.lead_omits == 0 ? ~std::uint64_t{0} : 0)},
        sum_mask{splat64(piece.lead_is_sum ? ~std::uint64_t{0} : 0)} {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t c = 0; c < kSmallColumns; ++c) maps[c] = load_map(piece.maps + c * kMapBytes);
  }

  SHARDWELL_SIMD_INLINE void sum(SmallTiles& sums, const SmallInputs& from,
                                 const Place<1, kSmallVectors>& place) const {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t v = 0; v < kSmallVectors; ++v) {
      Vec lead = in_register(load(from[0] + place.of[v]));
      Vec product = image(maps[0], prepare(lead));
      lead = bit_and(lead, first_mask);
      SHARDWELL_SIMD_UNROLL
      for (std::size_t c = 1; c < kSmallColumns; ++c) {
        const Vec x = in_register(load(from[c] + place.of[v]));
        lead = bit_xor(lead, x);
        product = add_image(product, maps[c], prepare(x));
      }
      sums[0].at[v][0] = bit_xor(lead, bit_and(product, sum_mask));
      sums[1].at[v][0] = product;
    }
  }

  Vec first_mask;
  Vec sum_mask;
  Map maps[kSmallColumns];
};

/// `Rows` is SmallProducts or SmallXorLed.
template <class Rows>
SHARDWELL_SIMD_TARGET void dot_small(const Piece& piece, const Block* in, const MutableBlock* out,
                                     const Access& how, std::size_t begin, std::size_t end) {
  const Access access = how;
  const Rows rows{piece};
  const MutableBlock to[] = {{out[0].data(), end}, {out[1].data(), end}};
  SmallInputs from;
  SHARDWELL_SIMD_UNROLL
  for (std::size_t c = 0; c < kSmallColumns; ++c) from[c] = in[c].data();

  for (std::size_t offset = begin; offset < end;) {
    const Place<1, kSmallVectors> place{offset, end, access};
    offset = place.next;
    if (SHARDWELL_SIMD_RARELY(place.prefetches_ahead)) {
      SHARDWELL_SIMD_UNROLL
      for (const std::byte* block : from) prefetch(block, place);
    }
    SmallTiles sums;
    rows.sum(sums, from, place);
    store_tiles(sums, to, place, access);
  }
  if (access.streaming) end_streaming();
}
