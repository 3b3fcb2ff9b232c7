// A tile is a stretch of one block held in registers: V vectors for each of the P bytes of a word.

template <std::size_t P, std::size_t V>
struct Tile {
  static constexpr std::size_t kBytes = P * V * sizeof(Vec);
  static_assert(kUnitBytes % kBytes == 0);

  Vec at[V][P];
};

/// Where vector `v` of plane `p` lies, in the tile that covers the words from byte `offset` on.
template <std::size_t P>
SHARDWELL_SIMD_INLINE std::size_t place(std::size_t offset, std::size_t v, std::size_t p,
                                        bool split) {
  if (P == 1 || !split) return offset + (v * P + p) * sizeof(Vec);
  constexpr std::size_t kGroupBytes = P * kGroupWords;
  // A tile is whole groups or lies within one.
  const std::size_t word = v * sizeof(Vec);
  return offset / kGroupBytes * kGroupBytes + offset % kGroupBytes / P +
         word / kGroupWords * kGroupBytes + word % kGroupWords + p * kGroupWords;
}

/// The address may lie past the block, which is why it is computed as an integer.
template <std::size_t Bytes>
SHARDWELL_SIMD_INLINE void prefetch(const std::byte* block, std::size_t offset) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t line = 0; line < Bytes; line += kLineBytes) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(block) + offset + line;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    SHARDWELL_SIMD_PREFETCH(reinterpret_cast<const void*>(address));
  }
}

template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void load_tile(Tile<P, V>& tile, const std::byte* block, std::size_t offset,
                                     const Access& access) {
  if (access.prefetch_bytes != 0)
    prefetch<Tile<P, V>::kBytes>(block, offset + access.prefetch_bytes);
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < V * P; ++i) {
    tile.at[i / P][i % P] = load(block + place<P>(offset, i / P, i % P, access.split));
  }
  if constexpr (P > 1) {
    if (access.split) return;
    SHARDWELL_SIMD_UNROLL
    for (std::size_t v = 0; v < V; ++v) to_planes(tile.at[v]);
  }
}

/// Spoils `tile`.
template <std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void store_tile(Tile<P, V>& tile, std::byte* block, std::size_t offset,
                                      const Access& access) {
  if constexpr (P > 1) {
    if (!access.split) {
      SHARDWELL_SIMD_UNROLL
      for (std::size_t v = 0; v < V; ++v) from_planes(tile.at[v]);
    }
  }
  if (access.streaming) {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t i = 0; i < V * P; ++i) {
      stream(block + place<P>(offset, i / P, i % P, access.split), tile.at[i / P][i % P]);
    }
    return;
  }
  if (access.prefetch_bytes != 0)
    prefetch<Tile<P, V>::kBytes>(block, offset + access.prefetch_bytes);
  if (access.accumulate) {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t i = 0; i < V * P; ++i) {
      Vec& v = tile.at[i / P][i % P];
      v = bit_xor(v, load(block + place<P>(offset, i / P, i % P, access.split)));
    }
  }
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < V * P; ++i) {
    store(block + place<P>(offset, i / P, i % P, access.split), tile.at[i / P][i % P]);
  }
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
SHARDWELL_SIMD_INLINE void add_block(Tile<1, V>& sum, const std::byte* block, std::size_t offset,
                                     const Access& access) {
  Tile<1, V> term;
  load_tile(term, block, offset, access);
  add(sum, term);
}
