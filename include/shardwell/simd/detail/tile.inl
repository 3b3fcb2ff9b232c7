// A tile is a stretch of one block held in registers: V vectors for each of the P bytes of a word.

template <std::size_t P, std::size_t V>
struct Tile {
  static constexpr std::size_t kBytes = P * V * sizeof(Vec);

  Vec at[V][P];
};

/// Where a tile lies in every block. In a layout of planes it is whole groups, or within one.
///
/// The last tile of a range may be too long for what is left. Its vectors then overlap, and the
/// bytes that they share are computed twice with the same result. That is safe when accumulating
/// and in place, because a tile of an output is read before any of it is written, and no two tiles
/// overlap.
template <std::size_t P, std::size_t V>
struct Place {
  static constexpr std::size_t kBytes = Tile<P, V>::kBytes;

  /// A whole tile at `offset`.
  SHARDWELL_SIMD_INLINE Place(std::size_t offset, const Access& access)
      : next{offset + kBytes},
        ahead{offset + access.prefetch_bytes},
        columns_ahead{access.prefetch_columns},
        prefetches_ahead{access.prefetch_bytes != 0},
        layout{P > 1 ? access.layout : WordLayout::kStandard} {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t i = 0; i < V * P; ++i) of[i] = offset + i * sizeof(Vec);
    if constexpr (P > 1 && sizeof(Vec) < kGroupWords) {
      static_assert(V * sizeof(Vec) <= kHalfGroupWords);
      if (layout == WordLayout::kStandard) return;
      const std::size_t words = layout == WordLayout::kPlanes ? kGroupWords : kHalfGroupWords;
      const std::size_t start = offset - (offset & (P * words - 1)) / P * (P - 1);
      SHARDWELL_SIMD_UNROLL
      for (std::size_t i = 0; i < V * P; ++i) of[i] = start + i / P * sizeof(Vec) + i % P * words;
    }
  }

  /// The tile at `offset` of a range that goes on for at least one vector, to `end`.
  SHARDWELL_SIMD_INLINE Place(std::size_t offset, std::size_t end, const Access& access)
      : Place{offset, access} {
    static_assert(V * P > 1);
    if (!SHARDWELL_SIMD_RARELY(next + sizeof(Vec) > end) || next == end) return;
    // If less than a vector would follow, this tile leaves its own last vector to the next.
    next = next < end ? next - sizeof(Vec) : end;
    SHARDWELL_SIMD_UNROLL
    for (std::size_t i = 1; i < V * P; ++i) {
      const std::size_t last = next - (layout == WordLayout::kPlanes ? P - i % P : 1) * sizeof(Vec);
      of[i] = of[i] < last ? of[i] : last;
    }
  }

  std::size_t of[V * P];      ///< Element i is the offset of the vector at[i / P][i % P].
  std::size_t next;           ///< Where the next tile starts.
  std::size_t ahead;          ///< Where to prefetch.
  std::size_t columns_ahead;  ///< From which input.
  bool prefetches_ahead;      ///< Whether `ahead` differs from the tile's own offset.
  WordLayout layout;
};

/// A vector of 64 bytes holds both planes of a kPlanes32 group. This turns two groups into two
/// planes, and back. Shorter vectors need nothing, because Place finds their planes.
template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void regroup([[maybe_unused]] Tile<P, V>& tile) {
  if constexpr (P == 2 && sizeof(Vec) == kGroupWords) {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t v = 0; v < V; ++v) exchange_halves(tile.at[v]);
  }
}

/// Prefetches one tile's worth of `block`. The address may lie past the end of the block, so it is
/// computed as an integer.
template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void prefetch(const std::byte* block, const Place<P, V>& place) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(block) + place.ahead;
  SHARDWELL_SIMD_UNROLL
  for (std::size_t line = 0; line < Tile<P, V>::kBytes; line += kLineBytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    SHARDWELL_SIMD_PREFETCH(reinterpret_cast<const void*>(address + line));
  }
}

/// Prefetches what is wanted after the tile of `*in`. A tile of one cache line always does, because
/// one needless prefetch costs less than a branch around it.
template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void prefetch_after(const Block* in, const Place<P, V>& place) {
  if constexpr (Tile<P, V>::kBytes == kLineBytes) {
    prefetch(in[place.columns_ahead].data(), place);
  } else if (SHARDWELL_SIMD_RARELY(place.prefetches_ahead)) {
    prefetch(in->data(), place);
  }
}

template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void load_tile(Tile<P, V>& tile, const Block* in, const Place<P, V>& place) {
  const std::byte* const block = in->data();
  prefetch_after(in, place);
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < V * P; ++i) {
    tile.at[i / P][i % P] = in_register(load(block + place.of[i]));
  }
  if constexpr (P > 1) {
    if (place.layout == WordLayout::kPlanes32) regroup(tile);
    if (place.layout != WordLayout::kStandard) return;
    SHARDWELL_SIMD_UNROLL
    for (std::size_t v = 0; v < V; ++v) to_planes(tile.at[v]);
  }
}

/// Sets `at` to the addresses of the tile's vectors in `block`. A long tile of bytes is always
/// whole. Its address is hidden from gcc's optimiser, which would otherwise spend a register on the
/// offset of each vector.
template <class Byte, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void locate(Byte* (&at)[V * P], Byte* block, const Place<P, V>& place) {
  constexpr bool kIsLong = P == 1 && V > 4;
  Byte* start = block + place.of[0];
  if constexpr (kIsLong) {
    SHARDWELL_SIMD_HIDE(start);
  }
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < V * P; ++i) {
    at[i] = kIsLong ? start + i * sizeof(Vec) : block + place.of[i];
  }
}

enum class Transfer : std::uint8_t { kStore, kStream, kAdd };

/// Writes each tile to its block, or adds the block to the tile.
template <Transfer How, std::size_t Rows, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void transfer(Tile<P, V> (&tiles)[Rows], const MutableBlock* blocks,
                                    const Place<P, V>& place) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) {
    std::byte* at[V * P];
    locate(at, blocks[r].data(), place);
    SHARDWELL_SIMD_UNROLL
    for (std::size_t i = 0; i < V * P; ++i) {
      Vec& v = tiles[r].at[i / P][i % P];
      if constexpr (How == Transfer::kStore) store(at[i], v);
      if constexpr (How == Transfer::kStream) stream(at[i], v);
      if constexpr (How == Transfer::kAdd) v = bit_xor(v, load(at[i]));
    }
  }
}

/// Stores each tile in its block. The contents of `tiles` are undefined afterwards.
template <std::size_t Rows, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void store_tiles(Tile<P, V> (&tiles)[Rows], const MutableBlock* blocks,
                                       const Place<P, V>& place, const Access& access) {
  if constexpr (P > 1) {
    if (place.layout == WordLayout::kPlanes32) {
      SHARDWELL_SIMD_UNROLL
      for (std::size_t r = 0; r < Rows; ++r) regroup(tiles[r]);
    } else if (place.layout == WordLayout::kStandard) {
      SHARDWELL_SIMD_UNROLL
      for (std::size_t i = 0; i < Rows * V; ++i) from_planes(tiles[i / V].at[i % V]);
    }
  }
  if (SHARDWELL_SIMD_RARELY(access.streaming)) {
    return transfer<Transfer::kStream>(tiles, blocks, place);
  }
  if (SHARDWELL_SIMD_RARELY(place.prefetches_ahead)) {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t r = 0; r < Rows; ++r) prefetch(blocks[r].data(), place);
  }
  if (SHARDWELL_SIMD_RARELY(access.accumulate)) transfer<Transfer::kAdd>(tiles, blocks, place);
  transfer<Transfer::kStore>(tiles, blocks, place);
}

template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void clear(Tile<P, V>& tile) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < V * P; ++i) tile.at[i / P][i % P] = splat64(0);
}

template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void copy(Tile<P, V>& to, const Tile<P, V>& from) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < V * P; ++i) to.at[i / P][i % P] = from.at[i / P][i % P];
}

template <std::size_t V>
SHARDWELL_SIMD_INLINE void add(Tile<1, V>& sum, const Tile<1, V>& term) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t v = 0; v < V; ++v) sum.at[v][0] = bit_xor(sum.at[v][0], term.at[v][0]);
}

template <std::size_t V>
SHARDWELL_SIMD_INLINE void add(Tile<1, V>& sum, const Tile<1, V>& a, const Tile<1, V>& b) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t v = 0; v < V; ++v) sum.at[v][0] = bit_xor(sum.at[v][0], a.at[v][0], b.at[v][0]);
}

template <std::size_t V>
SHARDWELL_SIMD_INLINE void add_block(Tile<1, V>& sum, const Block* in, const Place<1, V>& place) {
  const std::byte* at[V];
  locate(at, in->data(), place);
  prefetch_after(in, place);
  SHARDWELL_SIMD_UNROLL
  for (std::size_t v = 0; v < V; ++v) sum.at[v][0] = bit_xor(sum.at[v][0], load(at[v]));
}
