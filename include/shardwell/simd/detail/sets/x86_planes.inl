// Words to byte planes and back, for x86 vectors of any size.

inline constexpr std::uint8_t kBytesOfPairs[] = {0, 2, 4, 6, 8, 10, 12, 14,
                                                 1, 3, 5, 7, 9, 11, 13, 15};
inline constexpr std::uint8_t kBytesOfQuads[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                 2, 6, 10, 14, 3, 7, 11, 15};

SHARDWELL_SIMD_INLINE void assign(Vec* to, Pair pair) {
  to[0] = pair.low;
  to[1] = pair.high;
}

SHARDWELL_SIMD_INLINE void to_planes(Vec (&v)[2]) {
  const Vec order = splat128(reinterpret_cast<const std::byte*>(kBytesOfPairs));
  assign(v, zip64(shuffle(v[0], order), shuffle(v[1], order)));
}

SHARDWELL_SIMD_INLINE void to_planes(Vec (&v)[4]) {
  const Vec order = splat128(reinterpret_cast<const std::byte*>(kBytesOfQuads));
  const Pair first = zip32(shuffle(v[0], order), shuffle(v[1], order));
  const Pair second = zip32(shuffle(v[2], order), shuffle(v[3], order));
  assign(v, zip64(first.low, second.low));
  assign(v + 2, zip64(first.high, second.high));
}

SHARDWELL_SIMD_INLINE void from_planes(Vec (&v)[2]) { assign(v, zip8(v[0], v[1])); }

SHARDWELL_SIMD_INLINE void from_planes(Vec (&v)[4]) {
  const Pair low_halves = zip8(v[0], v[1]);
  const Pair high_halves = zip8(v[2], v[3]);
  assign(v, zip16(low_halves.low, high_halves.low));
  assign(v + 2, zip16(low_halves.high, high_halves.high));
}
