// The chunkers' kernels, written once. Each size of vector includes this in its own namespace,
// after its vocabulary. kernel_set.hpp in this folder gives their contracts. KernelSet does not
// list them, so a program that cuts no chunks does not generate their code.

SHARDWELL_SIMD_INLINE Vec splat32(std::uint32_t value) {
  return splat64(value * std::uint64_t{0x100000001});
}

/// The scores of every fourth window from `from` on.
SHARDWELL_SIMD_INLINE Vec window_scores(const std::byte* from) {
  return multiply32(load(from), splat32(kWindowMultiplier));
}

/// Bit i is set if window i of the group at `from` scores at least `score`.
SHARDWELL_SIMD_INLINE std::uint64_t windows_at_least(const std::byte* from, Vec score) {
  std::uint64_t bits = 0;
  SHARDWELL_SIMD_UNROLL
  for (std::size_t at = 0; at < kWindowGroup; at += sizeof(Vec)) {
    SHARDWELL_SIMD_UNROLL
    for (std::size_t i = at; i < at + kScoreWindowBytes; ++i) {
      bits |= at_least32(window_scores(from + i), score) << i;
    }
  }
  return bits;
}

/// Raises the lanes of `best`, so that each window of the group at `from` scores at most one of
/// them.
SHARDWELL_SIMD_INLINE Vec raise_to_windows(Vec best, const std::byte* from) {
  SHARDWELL_SIMD_UNROLL
  for (std::size_t at = 0; at < kWindowGroup; at += sizeof(Vec)) {
    const Vec first = max32(window_scores(from + at), window_scores(from + at + 1));
    const Vec second = max32(window_scores(from + at + 2), window_scores(from + at + 3));
    best = max32(best, max32(first, second));
  }
  return best;
}

/// How far past a window to prefetch: by `wanted_bytes`, unless that would leave `bytes`.
SHARDWELL_SIMD_INLINE std::size_t window_lookahead(Block bytes, std::size_t count,
                                                   std::size_t wanted_bytes) {
  return bytes.size() - count < wanted_bytes ? bytes.size() - count : wanted_bytes;
}

/// Keeping track of positions would double the work on each vector. So the first pass finds only
/// the best score of each part, and the second looks again at the few parts that have the best of
/// all.
SHARDWELL_SIMD_TARGET inline std::size_t find_best_windows(Block bytes, std::size_t count,
                                                           std::uint32_t* found) {
  constexpr std::size_t kMaxParts = 48;
  const std::byte* const from = bytes.data();
  const std::size_t part_size = (count / kWindowGroup + kMaxParts - 1) / kMaxParts * kWindowGroup;
  // The next searches start at offsets that nobody knows yet. A few far prefetches set the CPU's
  // own prefetcher going there, which measured faster than asking for each of its lines.
  const std::size_t far_bytes = window_lookahead(bytes, count, 24576);
  const std::size_t near_bytes = window_lookahead(bytes, count, 6144);
  std::uint32_t best = 0;
  std::uint64_t best_parts = 0;
  std::uint64_t part_bit = 1;
  for (std::size_t at = 0; at < count; part_bit *= 2) {
    const std::size_t end = count - at < part_size ? count : at + part_size;
    if (at % 1024 == 0) SHARDWELL_SIMD_PREFETCH(from + at + far_bytes);
    Vec part = splat64(0);
    SHARDWELL_UNROLL(4)
    for (; at < end; at += kWindowGroup) {
      SHARDWELL_SIMD_PREFETCH(from + at + near_bytes);
      part = raise_to_windows(part, from + at);
    }
    // Arithmetic, because branches here would often be mispredicted.
    const std::uint32_t score = highest32(part);
    best_parts = best_parts * (score <= best ? 1 : 0) + part_bit * (score >= best ? 1 : 0);
    best = score > best ? score : best;
  }
  const Vec wanted = splat32(best);
  std::size_t total = 0;
  while (best_parts != 0) {
    const auto part = static_cast<std::size_t>(63 - std::countl_zero(best_parts));
    best_parts ^= std::uint64_t{1} << part;
    const std::size_t begin = part * part_size;
    for (std::size_t at = count - begin < part_size ? count : begin + part_size; at != begin;) {
      at -= kWindowGroup;
      for (std::uint64_t bits = windows_at_least(from + at, wanted); bits != 0;) {
        const auto last = static_cast<std::size_t>(63 - std::countl_zero(bits));
        bits ^= std::uint64_t{1} << last;
        found[total++] = static_cast<std::uint32_t>(at + last);
        if (total == kMaxBestWindows) return total;
      }
    }
  }
  return total;
}

SHARDWELL_SIMD_TARGET inline std::size_t find_windows_at_least(Block bytes, std::size_t count,
                                                               std::uint32_t score,
                                                               std::uint32_t* found) {
  const std::byte* const from = bytes.data();
  const std::size_t ahead = window_lookahead(bytes, count, 8192);
  const Vec wanted = splat32(score);
  std::size_t total = 0;
  for (std::size_t at = 0; at < count; at += kWindowGroup) {
    SHARDWELL_SIMD_PREFETCH(from + at + ahead);
    std::uint64_t bits = windows_at_least(from + at, wanted);
    // Most groups have at most two. Writing two and counting only the real ones saves a branch that
    // would often be mispredicted.
    do {
      SHARDWELL_SIMD_UNROLL
      for (int i = 0; i < 2; ++i) {
        found[total] =
            static_cast<std::uint32_t>(at) + static_cast<std::uint32_t>(std::countr_zero(bits));
        total += bits != 0 ? 1 : 0;
        bits &= bits - 1;
      }
    } while (bits != 0);
  }
  return total;
}

inline constexpr WindowKernels kWindowKernels{find_best_windows, find_windows_at_least};
