// The kernels that multiply, written once. Each instruction set includes this in its own namespace,
// after its vocabulary and xor_kernels.inl. kernel_set.hpp gives their contracts.

#include "shardwell/simd/detail/fft/kernels.inl"

inline constexpr std::size_t kMapBytes = form_bytes(kForm);

/// Adds to each plane of the rows from `First` on the image of one plane of `x`.
/// Returns the maps that follow those used.
template <std::size_t First, std::size_t Rows, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE const std::byte* add_images(Tile<P, V> (&sums)[Rows], const std::byte* maps,
                                                  const Tile<P, V>& x, std::size_t plane) {
  Operand operands[V];
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = First * P; i < Rows * P; ++i, maps += kMapBytes) {
    const Map map = load_map(maps);
    SHARDWELL_SIMD_UNROLL
    for (std::size_t v = 0; v < V; ++v) {
      // Prepared as late as can be, to spare registers.
      if (i == First * P) operands[v] = prepare(x.at[v][plane]);
      Vec& sum = sums[i / P].at[v][i % P];
      sum = add_image(sum, map, operands[v]);
    }
  }
  return maps;
}

/// Like add_images, for two planes at once. With one-byte words they are the planes of `a` and `b`.
/// With longer words, `a` and `b` are the same tile, and they are its planes `plane` and `plane +
/// 1`.
template <std::size_t First, std::size_t Rows, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE const std::byte* add_image_pairs(Tile<P, V> (&sums)[Rows],
                                                       const std::byte* maps, const Tile<P, V>& a,
                                                       const Tile<P, V>& b, std::size_t plane) {
  constexpr std::size_t kStride = (Rows - First) * P * kMapBytes;
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = First * P; i < Rows * P; ++i, maps += kMapBytes) {
    const Map for_a = load_map(maps);
    const Map for_b = load_map(maps + kStride);
    SHARDWELL_SIMD_UNROLL
    for (std::size_t v = 0; v < V; ++v) {
      Vec& sum = sums[i / P].at[v][i % P];
      sum = bit_xor(sum, image(for_a, prepare(a.at[v][plane])),
                    image(for_b, prepare(b.at[v][(plane + 1) % P])));
    }
  }
  return maps + kStride;
}

/// Adds one column's products to the rows from `First` on.
template <std::size_t First, std::size_t Rows, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE const std::byte* add_products(Tile<P, V> (&sums)[Rows], const std::byte* maps,
                                                    const Tile<P, V>& x) {
  if constexpr (kAddsPairs && P > 1) {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t p = 0; p < P; p += 2) maps = add_image_pairs<First>(sums, maps, x, x, p);
  } else {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t p = 0; p < P; ++p) maps = add_images<First>(sums, maps, x, p);
  }
  return maps;
}

/// Adds the columns from `in` to `end`, loading each once. With `First` = 1, the first row gets
/// their XOR.
template <std::size_t First, std::size_t Rows, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE const std::byte* add_columns(Tile<P, V> (&sums)[Rows], const std::byte* maps,
                                                   const Block* in, const Block* end,
                                                   const Place<P, V>& place) {
  constexpr bool kInPairs = kAddsPairs && P == 1;
  Tile<P, V> a;
  if constexpr (kInPairs) {
    for (Tile<P, V> b; end - in >= 2; in += 2) {
      load_tile(a, in, place);
      load_tile(b, in + 1, place);
      if constexpr (First == 1) add(sums[0], a, b);
      maps = add_image_pairs<First>(sums, maps, a, b, 0);
    }
  }
  for (; in != end; ++in) {
    load_tile(a, in, place);
    if constexpr (First == 1) add(sums[0], a);
    maps = add_products<First>(sums, maps, a);
    if constexpr (kInPairs) break;
  }
  return maps;
}

/// Sets `sums` to one tile of every output.
template <bool XorLed, std::size_t Rows, std::size_t P, std::size_t V>
SHARDWELL_SIMD_INLINE void sum_columns(Tile<P, V> (&sums)[Rows], const Piece& piece,
                                       const Block* in, const Place<P, V>& place) {
  const Block* const end = in + piece.columns;
  clear(sums[0]);
  if constexpr (P == 1) {
    for (std::size_t c = piece.plain_columns; c != 0; --c) add_block(sums[0], in++, place);
  }
  SHARDWELL_SIMD_UNROLL
  for (std::size_t r = 1; r < Rows; ++r) copy(sums[r], sums[0]);

  if constexpr (!XorLed) {
    add_columns<0>(sums, piece.maps, in, end, place);
  } else {
    // The omitted columns come first. They are XORed into the lead like the others, and then the
    // lead is cleared. Running one loop twice keeps the code smaller than two loops would.
    const std::byte* maps = piece.maps;
    for (bool omitting = piece.lead_omits != 0;; omitting = false) {
      const Block* const stop = omitting ? in + piece.lead_omits : end;
      maps = add_columns<1>(sums, maps, in, stop, place);
      if (!omitting) break;
      in = stop;
      clear(sums[0]);
    }
    if (!piece.lead_is_sum) return;
    SHARDWELL_SIMD_UNROLL
    for (std::size_t r = 1; r < Rows; ++r) add(sums[0], sums[r]);
  }
}

template <std::size_t P, std::size_t Rows, bool XorLed>
SHARDWELL_SIMD_TARGET void dot(const Piece& piece, const Block* in, const MutableBlock* out,
                               const Access& how, std::size_t begin, std::size_t end) {
  constexpr std::size_t kVectors = kTiling.vectors(P, XorLed ? Rows - 1 : Rows);
  using Sum = Tile<P, kVectors>;
  Access access = how;
  if constexpr (Rows < kLeastRowsToLookAcross) access.prefetch_columns = 0;
  // A packet that ends in half a tile would spend a large part of its time on the other half. That
  // earns its compile time only in the kernels with which AVX2 encodes.
  if constexpr (XorLed && kVectors == 2 && kTiling.specialized && kForm == Form::kNibbles &&
                sizeof(Vec) < kLineBytes) {
    const std::size_t rest = (end - begin) % Sum::kBytes;
    if (rest != 0 && rest <= sizeof(Vec) && !access.accumulate) {
      const Place<1, 1> place{end - sizeof(Vec), access};
      Tile<1, 1> sums[Rows];
      sum_columns<true>(sums, piece, in, place);
      transfer<Transfer::kStore>(sums, out, place);
      end -= rest;
    }
  }
  for (std::size_t offset = begin; offset < end;) {
    const Place<P, kVectors> place{offset, end, access};
    offset = place.next;
    Sum sums[Rows];
    sum_columns<XorLed>(sums, piece, in, place);
    store_tiles(sums, out, place, access);
  }
  if (access.streaming) end_streaming();
}

#include "shardwell/simd/detail/small_kernel.inl"

/// Multiplies one block by one constant, whose maps stay in registers as far as they fit.
template <std::size_t P>
SHARDWELL_SIMD_TARGET void scale(const Piece& piece, const Block* in, const MutableBlock* out,
                                 const Access& how, std::size_t begin, std::size_t end) {
  constexpr std::size_t kVectors = kTiling.vectors(P, 1);
  const Access access = how;
  const MutableBlock to = out[0];
  Map maps[P * P];
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < P * P; ++i) maps[i] = load_map(piece.maps + i * kMapBytes);

  for (std::size_t offset = begin; offset < end;) {
    const Place<P, kVectors> place{offset, end, access};
    offset = place.next;
    Tile<P, kVectors> x;
    Tile<P, kVectors> product[1];
    load_tile(x, in, place);
    SHARDWELL_SIMD_UNROLL
    for (std::size_t i = 0; i < kVectors * P; ++i) {
      const Operand operand = prepare(x.at[i / P][i % P]);
      SHARDWELL_SIMD_UNROLL
      for (std::size_t p = 0; p < P; ++p) {
        const Map& map = maps[i % P * P + p];
        Vec& sum = product[0].at[i / P][p];
        sum = i % P == 0 ? image(map, operand) : add_image(sum, map, operand);
      }
    }
    store_tiles(product, &to, place, access);
  }
  if (access.streaming) end_streaming();
}

#include "shardwell/simd/detail/column_kernel.inl"

template <std::size_t P, std::size_t Rows = kTiling.rows[P / 2]>
constexpr WordKernels word_kernels() {
  WordKernels kernels;
  if constexpr (Rows > 0) {
    constexpr std::size_t kRoom = P == 1 ? kMaxBytePassMapBytes : kMaxPassMapBytes;
    static_assert(Rows <= kMaxPassRows && Rows * max_pass_columns(P) * P * P * kMapBytes <= kRoom);
    kernels = word_kernels<P, Rows - 1>();
    kernels.max_rows = Rows;
    kernels.dot[Rows - 1] = dot<P, Rows, false>;
  } else if constexpr (kTiling.specialized && P < 4) {
    kernels.scale = scale<P>;
  } else {
    kernels.scale = dot<P, 1, false>;
  }
  return kernels;
}

template <std::size_t Rows = kTiling.xor_led_rows>
constexpr KernelSet kernel_set() {
  KernelSet set;
  if constexpr (Rows > 1) {
    static_assert(Rows <= kMaxPassRows &&
                  Rows * kMaxPassColumns * kMapBytes <= kMaxBytePassMapBytes);
    set = kernel_set<Rows - 1>();
    set.max_xor_led_rows = Rows;
    set.xor_led_dot[Rows - 1] = dot<1, Rows, true>;
  } else {
    set.form = kForm;
    set.vector_bytes = sizeof(Vec);
    set.words = {word_kernels<1>(), word_kernels<2>(), word_kernels<4>()};
    if constexpr (kTiling.specialized) {
      set.dot_small = dot_small<SmallProducts>;
      set.xor_led_small = dot_small<SmallXorLed>;
    }
    list_column_kernels(set);
    set.twice = twice;
    set.xor_rows = xor_rows;
    set.fft = &kFftKernels;
  }
  return set;
}

inline constexpr KernelSet kKernels = kernel_set();
