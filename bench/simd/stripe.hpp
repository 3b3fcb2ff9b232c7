#pragma once

// What the kernel and codec benchmarks share: the blocks, and the plain XOR loop that they race.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd.hpp"

namespace shardwell::bench {

/// The first `size` bytes of the one arena that all contenders use. It starts on a page.
inline MutableBlock arena(std::size_t size) {
  constexpr std::size_t kArenaBytes = std::size_t{30} << 24U;
  static auto* const start = new (std::align_val_t{4096}) std::byte[kArenaBytes];
  static std::size_t filled = 0;
  if (size > kArenaBytes) throw InvalidArgument{"the blocks do not fit in the arena"};
  for (; filled < size; filled += sizeof(std::uint64_t)) {
    const std::uint64_t word = (filled + 1) * 0x9E3779B97F4A7C15;
    std::memcpy(start + filled, &word, sizeof word);
  }
  return {start, size};
}

/// Blocks that lie back to back in the arena.
inline std::vector<MutableBlock> stripe(std::size_t count, std::size_t block_bytes) {
  const MutableBlock bytes = arena(count * block_bytes);
  std::vector<MutableBlock> blocks;
  for (std::size_t i = 0; i < count; ++i)
    blocks.push_back(bytes.subspan(i * block_bytes, block_bytes));
  return blocks;
}

/// Times `call`, which handles `size_bytes` of data, after one call to warm the caches.
template <class Call>
void measure(benchmark::State& state, std::size_t size_bytes, const Call& call) {
  call();
  for ([[maybe_unused]] auto iteration : state) {
    call();
    benchmark::ClobberMemory();
  }
  if (size_bytes != 0)
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(size_bytes));
}

template <class Function>
void add(const std::string& name, const char* contender, const Function& function) {
  benchmark::RegisterBenchmark((name + "/" + contender).c_str(), function);
}

using Vector128 = std::uint64_t __attribute__((vector_size(16)));
using Vector256 = std::uint64_t __attribute__((vector_size(32)));
using Vector512 = std::uint64_t __attribute__((vector_size(64)));

/// Reads each input once and stores their XOR in each output, four vectors at a time.
template <class Vector>
[[gnu::always_inline]] inline void xor_vectors(std::span<const Block> in,
                                               std::span<const MutableBlock> out) {
  const std::size_t size = out[0].size();
  for (std::size_t at = 0; at < size; at += 4 * sizeof(Vector)) {
    Vector a{}, b{}, c{}, d{};
    for (const Block& block : in) {
      const auto* from = reinterpret_cast<const Vector*>(&block[at]);
      a ^= from[0], b ^= from[1], c ^= from[2], d ^= from[3];
    }
    for (const MutableBlock& block : out) {
      auto* to = reinterpret_cast<Vector*>(&block[at]);
      to[0] = a, to[1] = b, to[2] = c, to[3] = d;
    }
  }
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] inline void xor_512(std::span<const Block> in,
                                               std::span<const MutableBlock> out) {
  xor_vectors<Vector512>(in, out);
}
[[gnu::target("avx2")]] inline void xor_256(std::span<const Block> in,
                                            std::span<const MutableBlock> out) {
  xor_vectors<Vector256>(in, out);
}
#endif

/// The plain XOR loop, on vectors as wide as the kernels'. Takes aligned multiples of 256 bytes.
inline void xor_loop(std::span<const Block> in, std::span<const MutableBlock> out) {
#if defined(__x86_64__)
  using enum simd::Isa;
  const simd::Isa isa = simd::active_isa();
  if (isa == kAvx512 || isa == kGfni512) return xor_512(in, out);
  if (isa == kAvx2 || isa == kGfni256) return xor_256(in, out);
#endif
  xor_vectors<Vector128>(in, out);
}

inline int run_benchmarks(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("isa", std::string{simd::name(simd::active_isa())});
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}

}  // namespace shardwell::bench
