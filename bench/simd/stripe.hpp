#pragma once

// What the benchmarks of kernels, codes and shards share: the blocks, and how a case is timed.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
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

inline int run_benchmarks(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("isa", std::string{simd::name(simd::active_isa())});
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}

}  // namespace shardwell::bench
