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
      load_tile(a, in[0].data(), place);
      load_tile(b, in[1].data(), place);
      if constexpr (First == 1) add(sums[0], a, b);
      maps = add_image_pairs<First>(sums, maps, a, b, 0);
    }
  }
  for (; in != end; ++in) {
    load_tile(a, in->data(), place);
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
    for (std::size_t c = piece.plain_columns; c != 0; --c) add_block(sums[0], in++->data(), place);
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
  const Access access = how;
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

/// The kernel for two rows and a fixed, small number of columns. It unrolls the loop over columns,
/// which would otherwise cost as much as the arithmetic.
template <std::size_t Columns>
SHARDWELL_SIMD_TARGET void dot_small(const Piece& piece, const Block* in, const MutableBlock* out,
                                     const Access& how, std::size_t begin, std::size_t end) {
  constexpr std::size_t kVectors = 2;
  const Access access = how;
  const MutableBlock to[] = {{out[0].data(), end}, {out[1].data(), end}};
  const std::byte* from[Columns];
  SHARDWELL_SIMD_UNROLL
  for (std::size_t c = 0; c < Columns; ++c) from[c] = in[c].data();

  for (std::size_t offset = begin; offset < end;) {
    const Place<1, kVectors> place{offset, end, access};
    offset = place.next;
    if (SHARDWELL_SIMD_RARELY(place.prefetches_ahead)) {
      SHARDWELL_SIMD_UNROLL
      for (const std::byte* block : from) prefetch(block, place);
    }
    Tile<1, kVectors> sums[2];
    clear(sums[0]);
    clear(sums[1]);
    const std::byte* maps = piece.maps;
    SHARDWELL_SIMD_UNROLL
    for (const std::byte* block : from) {
      Tile<1, kVectors> x;
      SHARDWELL_SIMD_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v)
        x.at[v][0] = in_register(load(block + place.of[v]));
      maps = add_images<0>(sums, maps, x, 0);
      // Otherwise gcc puts off the additions, and runs out of registers for their terms.
      SHARDWELL_SIMD_UNROLL
      for (std::size_t i = 0; i < 2 * kVectors; ++i) {
        Vec& sum = sums[i / kVectors].at[i % kVectors][0];
        sum = in_register(sum);
      }
    }
    store_tiles(sums, to, place, access);
  }
  if (access.streaming) end_streaming();
}

/// Like dot_small, leading with XOR. Half as many maps are needed, so they stay in registers.
template <std::size_t Columns>
SHARDWELL_SIMD_TARGET void xor_led_small(const Piece& piece, const Block* in,
                                         const MutableBlock* out, const Access& how,
                                         std::size_t begin, std::size_t end) {
  constexpr std::size_t kVectors = 2;
  const Access access = how;
  const Vec first_mask = splat64(piece.lead_omits == 0 ? ~std::uint64_t{0} : 0);
  const Vec sum_mask = splat64(piece.lead_is_sum ? ~std::uint64_t{0} : 0);
  const MutableBlock to[] = {{out[0].data(), end}, {out[1].data(), end}};
  const std::byte* from[Columns];
  Map maps[Columns];
  SHARDWELL_SIMD_UNROLL
  for (std::size_t c = 0; c < Columns; ++c) {
    from[c] = in[c].data();
    maps[c] = load_map(piece.maps + c * kMapBytes);
  }

  for (std::size_t offset = begin; offset < end;) {
    const Place<1, kVectors> place{offset, end, access};
    offset = place.next;
    if (SHARDWELL_SIMD_RARELY(place.prefetches_ahead)) {
      SHARDWELL_SIMD_UNROLL
      for (const std::byte* block : from) prefetch(block, place);
    }
    Tile<1, kVectors> sums[2];
    SHARDWELL_SIMD_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      Vec lead = in_register(load(from[0] + place.of[v]));
      Vec product = image(maps[0], prepare(lead));
      lead = bit_and(lead, first_mask);
      SHARDWELL_SIMD_UNROLL
      for (std::size_t c = 1; c < Columns; ++c) {
        const Vec x = in_register(load(from[c] + place.of[v]));
        lead = bit_xor(lead, x);
        product = add_image(product, maps[c], prepare(x));
      }
      sums[0].at[v][0] = bit_xor(lead, bit_and(product, sum_mask));
      sums[1].at[v][0] = product;
    }
    store_tiles(sums, to, place, access);
  }
  if (access.streaming) end_streaming();
}

/// Multiplies one block by one constant, whose maps stay in registers as far as they fit.
template <std::size_t P>
SHARDWELL_SIMD_TARGET void scale(const Piece& piece, const Block* in, const MutableBlock* out,
                                 const Access& how, std::size_t begin, std::size_t end) {
  constexpr std::size_t kVectors = kTiling.vectors(P, 1);
  const Access access = how;
  const std::byte* const from = in[0].data();
  const MutableBlock to = out[0];
  Map maps[P * P];
  SHARDWELL_SIMD_UNROLL
  for (std::size_t i = 0; i < P * P; ++i) maps[i] = load_map(piece.maps + i * kMapBytes);

  for (std::size_t offset = begin; offset < end;) {
    const Place<P, kVectors> place{offset, end, access};
    offset = place.next;
    Tile<P, kVectors> x;
    Tile<P, kVectors> product[1];
    load_tile(x, from, place);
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
      set.dot_small = dot_small<kSmallColumns>;
      set.xor_led_small = xor_led_small<kSmallColumns>;
    }
    list_column_kernels(set);
    set.twice = twice;
    set.xor_rows = xor_rows;
    set.fft = &kFftKernels;
  }
  return set;
}

inline constexpr KernelSet kKernels = kernel_set();
