// Byte maps as GFNI bit matrices: one instruction each.

inline constexpr Form kForm = Form::kAffine;
inline constexpr bool kAddsPairs = sizeof(Vec) == 64;

using Map = Vec;
SHARDWELL_SIMD_INLINE Map load_map(const std::byte* from) {
  std::uint64_t matrix = 0;
  std::memcpy(&matrix, from, sizeof matrix);
  // Keeps the broadcast out of the affine instruction, where clang can misencode its offset.
  return in_register(splat64(matrix));
}

using Operand = Vec;
SHARDWELL_SIMD_INLINE Operand prepare(Vec v) { return v; }

SHARDWELL_SIMD_INLINE Vec image(Map map, Operand x) { return affine(x, map); }
SHARDWELL_SIMD_INLINE Vec add_image(Vec sum, Map map, Operand x) {
  return bit_xor(sum, image(map, x));
}
