#pragma once

// Gives a kernel the addresses of its blocks, and runs it on one strip of them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/kernel_set.hpp"
#include "shardwell/simd/detail/steps.hpp"

namespace shardwell::simd::detail {

/// Blocks of one length, which is whole words or whole groups of WordLayout::kPlanes.
struct Blocks {
  std::span<const Block> in;
  std::span<const MutableBlock> out;
  bool accumulate = false;
  WordLayout layout = WordLayout::kStandard;
};

/// The bytes from `begin` to `end` of every block, and how to read and write them.
struct Strip {
  std::size_t begin;
  std::size_t end;
  Access access;
};

/// Room for blocks. It is left uninitialised, because filling it would take longer than a packet.
template <class Bytes, std::size_t Count>
union BlockList {
  BlockList() {}    // NOLINT(modernize-use-equals-default)
  Bytes at[Count];  // NOLINT(modernize-avoid-c-arrays)
};

/// Runs a kernel on a strip whose last part is too short for it: less than a vector, or a short
/// group of kPlanes32. That part, of under one cache line, goes by way of padded copies.
SHARDWELL_NOINLINE inline void run_padded(PassKernel kernel, const Piece& piece, const Block* in,
                                          const MutableBlock* out, const Strip& strip) {
  const std::size_t size = (strip.end - strip.begin) % kLineBytes;
  const std::size_t start = strip.end - size;
  if (strip.begin != start) kernel(piece, in, out, strip.access, strip.begin, start);

  using Line = std::array<std::byte, kLineBytes>;
  std::array<Line, kMaxPassColumns> in_lines;
  std::array<Line, kMaxPassRows> out_lines;
  std::array<Block, kMaxPassColumns> padded_in;
  std::array<MutableBlock, kMaxPassRows> padded_out;
  // The high bytes of a short group move up to where a whole group has them.
  const std::size_t high = strip.access.layout == WordLayout::kPlanes32 ? size / 2 : 0;
  const std::size_t rest = size - high;
  for (std::size_t c = 0; c < piece.columns; ++c) {
    in_lines[c] = {};
    std::memcpy(in_lines[c].data(), in[c].data() + start, rest);
    std::memcpy(&in_lines[c][kHalfGroupWords], in[c].data() + start + rest, high);
    padded_in[c] = in_lines[c];
  }
  for (std::size_t r = 0; r < piece.rows; ++r) padded_out[r] = out_lines[r];
  kernel(piece, padded_in.data(), padded_out.data(), {.layout = strip.access.layout}, 0,
         kLineBytes);
  for (std::size_t r = 0; r < piece.rows; ++r) {
    std::memmove(&out_lines[r][rest], &out_lines[r][kHalfGroupWords], high);
    if (strip.access.accumulate) {
      xor_into(out[r].subspan(start, size), out_lines[r].data());
    } else {
      std::memcpy(&out[r][start], out_lines[r].data(), size);
    }
  }
}

inline constexpr std::uint8_t kColumnsAhead = 3;

/// Whether a pass should prefetch across its inputs and not along them. Blocks that lie whole pages
/// apart compete for one set of the first cache, which on most CPUs with AVX2 has eight ways. If
/// they are more, a line that is fetched for the next tile is evicted before it is used.
inline bool looks_across(const KernelSet& kernels, const Piece& piece, const Strip& strip) {
  constexpr std::size_t kLeastBytes = 2048;
  constexpr std::size_t kWays = 8;
  return strip.end - strip.begin >= kLeastBytes && kernels.vector_bytes == 32 &&
         piece.rows >= kLeastRowsToLookAcross && piece.columns > kColumnsAhead &&
         piece.rows + piece.columns > kWays && strip.access.prefetch_bytes == 0;
}

/// Runs a kernel that prefetches a few inputs ahead. After the last input come the first few again,
/// one line further on.
SHARDWELL_NOINLINE inline void run_looking_across(PassKernel kernel, const Piece& piece,
                                                  const Block* in, const MutableBlock* out,
                                                  const Strip& strip) {
  BlockList<Block, kMaxPassColumns + kColumnsAhead> list;
  for (std::size_t c = 0; c < piece.columns; ++c) ::new (&list.at[c]) Block{in[c]};
  for (std::size_t c = 0; c < kColumnsAhead; ++c) {
    ::new (&list.at[piece.columns + c]) Block{in[c].subspan(kLineBytes)};
  }
  Access access = strip.access;
  access.prefetch_columns = kColumnsAhead;
  kernel(piece, list.at, out, access, strip.begin, strip.end);
}

/// Runs `kernel`, which is one of `kernels`, on a strip of any length.
SHARDWELL_ALWAYS_INLINE inline void run_pass(const KernelSet& kernels, PassKernel kernel,
                                             const Piece& piece, const Block* in,
                                             const MutableBlock* out, const Strip& strip) {
  const std::size_t size = strip.end - strip.begin;
  if (size < kernels.vector_bytes ||
      (strip.access.layout == WordLayout::kPlanes32 && size % kLineBytes != 0)) [[unlikely]] {
    return run_padded(kernel, piece, in, out, strip);
  }
  if (looks_across(kernels, piece, strip)) [[unlikely]] {
    return run_looking_across(kernel, piece, in, out, strip);
  }
  kernel(piece, in, out, strip.access, strip.begin, strip.end);
}

SHARDWELL_NOINLINE inline void run_step(const KernelSet& kernels, const Step& step,
                                        const Blocks& blocks, const Strip& strip) {
  Strip own = strip;
  own.access.accumulate |= !step.is_first;
  own.access.streaming &= step.is_first && step.is_last;
  if (step.is_in_order) {
    return run_pass(kernels, step.kernel, step.piece, &blocks.in[*step.inputs],
                    &blocks.out[*step.outputs], own);
  }
  BlockList<Block, kMaxPassColumns> in;
  BlockList<MutableBlock, kMaxPassRows> out;
  for (std::size_t c = 0; c < step.piece.columns; ++c) {
    ::new (&in.at[c]) Block{blocks.in[step.inputs[c * step.input_stride]]};
  }
  for (std::size_t r = 0; r < step.piece.rows; ++r)
    ::new (&out.at[r]) MutableBlock{blocks.out[step.outputs[r]]};
  run_pass(kernels, step.kernel, step.piece, in.at, out.at, own);
}

}  // namespace shardwell::simd::detail
