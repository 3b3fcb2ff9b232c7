// Barrett reduction over carry-less multiplication. Included, without a guard, into the namespace
// of each implementation of `low_product`, with SHARDWELL_CLMUL_TARGET defined for it.

SHARDWELL_CLMUL_TARGET inline std::uint64_t multiply(std::uint64_t a, std::uint64_t b,
                                                     const BarrettModulus& modulus) noexcept {
  const std::uint64_t product = low_product(a, b);
  const std::uint64_t quotient =
      low_product(product >> modulus.width, modulus.reciprocal) >> modulus.width;
  return product ^ low_product(quotient, modulus.polynomial);
}

/// Multiplies every other word of `words` by the constant. Skipping words leaves room for each
/// double-width product.
SHARDWELL_CLMUL_TARGET inline std::uint64_t scale_lanes(std::uint64_t words,
                                                        const BarrettScale& scale) noexcept {
  const std::uint64_t lanes = words & scale.lanes;
  const std::uint64_t quotients = low_product(lanes, scale.ratio) >> scale.width & scale.lanes;
  return low_product(lanes, scale.constant) ^ low_product(quotients, scale.polynomial);
}

SHARDWELL_CLMUL_TARGET inline void multiply_groups(const std::byte* in, std::byte* out,
                                                   std::size_t groups, BarrettScale scale,
                                                   bool accumulate) noexcept {
  for (; groups != 0; --groups, in += kClmulGroupBytes, out += kClmulGroupBytes) {
    const auto words = shardwell::detail::load_little<std::uint64_t>(in);
    std::uint64_t result = scale_lanes(words, scale) | scale_lanes(words >> scale.width, scale)
                                                           << scale.width;
    if (accumulate) result ^= shardwell::detail::load_little<std::uint64_t>(out);
    shardwell::detail::store_little(out, result);
  }
}

inline constexpr ClmulKernels kKernels{&multiply, &multiply_groups};
