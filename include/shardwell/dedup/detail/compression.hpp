#pragma once

// Compressing groups of chunks, and single chunks against their bases, with zstd. Each thread
// reuses its own contexts.

#include <zstd.h>

#include <array>
#include <bit>
#include <bitset>
#include <cstddef>
#include <new>
#include <optional>
#include <string>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/handle.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/dedup/format.hpp"
#include "shardwell/os/detail/per_thread.hpp"

namespace shardwell::detail {

/// Whether every part of `raw` has the spread of byte values that random data has. Such data
/// compresses only if long runs of it repeat. It looks at 128 bytes in every 8 KiB.
inline bool looks_random(Block raw) {
  constexpr std::size_t kStepBytes = 8192;
  constexpr std::size_t kSampleBytes = 128;
  const std::size_t steps = raw.size() / kStepBytes;
  if (steps < 32) return false;
  std::size_t total = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    std::bitset<256> seen;
    for (const std::byte byte : raw.subspan(step * kStepBytes, kSampleBytes)) {
      seen[std::to_integer<std::size_t>(byte)] = true;
    }
    // Random bytes take 101 different values in the mean, with a standard deviation of 4.
    if (seen.count() < 84 || seen.count() > 118) return false;
    total += seen.count();
  }
  return total >= 99 * steps;
}

/// Returns `raw` as one zstd frame, or nothing if the frame would be longer than `most_bytes`. The
/// frame may refer to `prefix`, as if that came before `raw`.
inline std::optional<Buffer> compress(Block raw, int level, std::size_t most_bytes,
                                      Block prefix = {}) {
  // Groups and deltas need tables of different sizes, so each has a context.
  const PerThread<std::array<Handle<ZSTD_CCtx, ZSTD_freeCCtx>, 2>> contexts;
  auto& kept = (*contexts)[prefix.empty() ? 0 : 1];
  if (!kept) kept.reset(ZSTD_createCCtx());
  ZSTD_CCtx* const context = kept.get();
  if (context == nullptr) throw std::bad_alloc{};
  const auto checked = [](std::size_t result) {
    if (ZSTD_isError(result) == 0) return result;
    throw Error{std::string{"zstd failed: "} + ZSTD_getErrorName(result)};
  };
  checked(ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters));
  checked(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level));
  if (!prefix.empty()) {
    const auto window_log = static_cast<int>(std::bit_width((prefix.size() + raw.size()) | 1024U));
    checked(ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, window_log));
    checked(ZSTD_CCtx_refPrefix(context, prefix.data(), prefix.size()));
  }
  Buffer frame(ZSTD_compressBound(raw.size()));
  frame.resize(
      checked(ZSTD_compress2(context, frame.data(), frame.size(), raw.data(), raw.size())));
  if (frame.size() > most_bytes) return std::nullopt;
  return frame;
}

/// Returns `raw` as one zstd frame, or nothing if the frame would be no shorter than `raw`.
inline std::optional<Buffer> compress(Block raw, int level = ChunkFormat::kDefaultCompression) {
  return raw.empty() || level == 0 ? std::nullopt : compress(raw, level, raw.size() - 1);
}

/// Throws FormatError unless `frame`, after `prefix`, decompresses to exactly `raw_bytes`.
inline Buffer decompress(Block frame, std::size_t raw_bytes, Block prefix = {}) {
  const PerThread<Handle<ZSTD_DCtx, ZSTD_freeDCtx>> kept;
  auto& context = *kept;
  if (!context) context.reset(ZSTD_createDCtx());
  if (!context) throw std::bad_alloc{};
  Buffer raw(raw_bytes);
  // zstd forgets a prefix after one frame. An empty one clears any that a failure left behind.
  if (ZSTD_isError(ZSTD_DCtx_refPrefix(context.get(), prefix.data(), prefix.size())) != 0) {
    throw std::bad_alloc{};
  }
  if (ZSTD_decompressDCtx(context.get(), raw.data(), raw.size(), frame.data(), frame.size()) !=
      raw_bytes) {
    throw FormatError{"a group of chunks does not decompress to its stated size"};
  }
  return raw;
}

}  // namespace shardwell::detail
