#pragma once

// Compressing groups of chunks with zstd. Each thread reuses its own contexts.

#include <zstd.h>

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

inline constexpr int kZstdLevel = 3;

/// Returns `raw` as one zstd frame, or nothing if the frame would be no shorter than `raw`.
inline std::optional<Buffer> compress(Block raw) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(),
                                                                                  &ZSTD_freeCCtx};
  if (!context) throw std::bad_alloc{};
  Buffer frame(ZSTD_compressBound(raw.size()));
  const std::size_t size = ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), raw.data(),
                                             raw.size(), kZstdLevel);
  if (ZSTD_isError(size) != 0) throw Error{std::string{"zstd failed: "} + ZSTD_getErrorName(size)};
  if (size >= raw.size()) return std::nullopt;
  frame.resize(size);
  return frame;
}

/// Throws FormatError unless `frame` decompresses to exactly `raw_bytes`.
inline Buffer decompress(Block frame, std::size_t raw_bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                  &ZSTD_freeDCtx};
  if (!context) throw std::bad_alloc{};
  Buffer raw(raw_bytes);
  if (ZSTD_decompressDCtx(context.get(), raw.data(), raw.size(), frame.data(), frame.size()) !=
      raw_bytes) {
    throw FormatError{"a group of chunks does not decompress to its stated size"};
  }
  return raw;
}

}  // namespace shardwell::detail
