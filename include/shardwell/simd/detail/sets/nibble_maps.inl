// Byte maps as two 16-entry tables in registers, one for each nibble.

inline constexpr Form kForm = Form::kNibbles;
inline constexpr bool kAddsPairs = false;

struct Map {
  Vec low, high;
};
SHARDWELL_SIMD_INLINE Map load_map(const std::byte* from) {
  return {splat128(from), splat128(from + 16)};
}

struct Operand {
  Vec low, high;
};
SHARDWELL_SIMD_INLINE Operand prepare(Vec v) {
  const Vec nibble = splat64(0x0F0F0F0F0F0F0F0F);
  return {bit_and(v, nibble), bit_and(shift_right64(v, 4), nibble)};
}

SHARDWELL_SIMD_INLINE Vec image(const Map& map, const Operand& x) {
  return bit_xor(shuffle(map.low, x.low), shuffle(map.high, x.high));
}
SHARDWELL_SIMD_INLINE Vec add_image(Vec sum, const Map& map, const Operand& x) {
  if constexpr (sizeof(Vec) == 32) {
    // AVX2 has no XOR of three, and too few registers to hold both terms at once.
    sum = in_register(bit_xor(sum, shuffle(map.low, x.low)));
    return bit_xor(sum, shuffle(map.high, x.high));
  } else {
    return bit_xor(sum, shuffle(map.low, x.low), shuffle(map.high, x.high));
  }
}
