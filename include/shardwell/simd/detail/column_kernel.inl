// The ColumnKernel. It has no tiles, because with one input there is too little arithmetic to hide
// their cost. Instead a few rows keep their maps and addresses in registers.

inline constexpr std::size_t kColumnRows = kTiling.specialized ? kMaxColumnRows : 1;

/// The input of a ColumnKernel at `offset`.
SHARDWELL_SIMD_INLINE Vec load_term(const std::byte* in, const std::byte* other,
                                    std::size_t offset) {
  const Vec x = load(in + offset);
  return SHARDWELL_SIMD_RARELY(other != nullptr) ? bit_xor(x, load(other + offset)) : x;
}

/// Sets `sums` to the new vectors of the outputs at `offset`.
template <bool XorLed, std::size_t Rows>
SHARDWELL_SIMD_INLINE void sum_column(Vec (&sums)[Rows], Vec x, const Map (&maps)[Rows],
                                      std::byte* const (&out)[Rows], std::size_t offset) {
  const Operand operand = prepare(x);
  SHARDWELL_SIMD_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) {
    const Vec old = load(out[r] + offset);
    sums[r] = XorLed && r == 0 ? bit_xor(old, x) : add_image(old, maps[r], operand);
  }
}

template <std::size_t Rows>
SHARDWELL_SIMD_INLINE void store_column(const Vec (&sums)[Rows], std::byte* const (&out)[Rows],
                                        std::size_t offset) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) store(out[r] + offset, sums[r]);
}

/// The last vector may overlap the one before, so both are computed before either is stored. The
/// order is that of the addresses, so that the next call's first loads wait for no recent store.
template <std::size_t Rows, bool XorLed>
SHARDWELL_SIMD_INLINE void add_to_group(const std::byte* in, const std::byte* other,
                                        const std::byte* map_bytes, const MutableBlock* blocks,
                                        std::size_t size) {
  std::byte* out[Rows];
  Map maps[Rows];
  SHARDWELL_SIMD_UNROLL
  for (std::size_t r = 0; r < Rows; ++r) {
    out[r] = blocks[r].data();
    maps[r] = load_map(map_bytes + r * kMapBytes);
  }
  const std::size_t last = size - sizeof(Vec);
  Vec sums[Rows];
  Vec tail[Rows];
  std::size_t offset = 0;
  for (;; offset += sizeof(Vec)) {
    sum_column<XorLed>(sums, load_term(in, other, offset), maps, out, offset);
    SHARDWELL_SIMD_HIDE(offset);  // Otherwise gcc also advances an address for each row.
    if (offset + sizeof(Vec) >= last) break;
    store_column(sums, out, offset);
  }
  sum_column<XorLed>(tail, load_term(in, other, last), maps, out, last);
  store_column(sums, out, offset);
  store_column(tail, out, last);
}

/// Only the kernel with the most rows is ever given more than one group.
template <std::size_t Rows, bool XorLed>
SHARDWELL_SIMD_TARGET void add_column(const std::byte* in, const std::byte* other,
                                      const std::byte* maps, std::span<const MutableBlock> out,
                                      std::size_t size) {
  constexpr bool kRepeats = !XorLed && Rows == kColumnRows;
  const MutableBlock* blocks = out.data();
  do {
    add_to_group<Rows, XorLed>(in, other, maps, blocks, size);
    maps += Rows * kMapBytes;
    blocks += Rows;
  } while (kRepeats && blocks != out.data() + out.size());
}

template <std::size_t Rows = kColumnRows>
constexpr void list_column_kernels(KernelSet& set) {
  if constexpr (Rows > 1) list_column_kernels<Rows - 1>(set);
  // Leading with XOR earns its compile time only where a product is slow and the vectors are short.
  constexpr bool kIsSlow = kForm == Form::kNibbles && sizeof(Vec) < kLineBytes;
  constexpr bool kLeads = kIsSlow && Rows != 1 && Rows != kColumnRows;
  set.max_column_rows = Rows;
  set.add_column[Rows - 1] = add_column<Rows, false>;
  set.xor_led_add_column[Rows - 1] = add_column<Rows, kLeads>;
}
