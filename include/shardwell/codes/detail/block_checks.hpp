#pragma once

// The rules for a call's buffers: one length, whole words, and no output that overlaps anything.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

inline std::uintptr_t address_of(Block block) noexcept {
  return reinterpret_cast<std::uintptr_t>(block.data());
}

/// For blocks of one length.
inline bool overlap(Block a, Block b) noexcept {
  return !a.empty() && address_of(a) - address_of(b) + a.size() - 1 < 2 * a.size() - 1;
}

/// `what` is a plural, such as "data blocks".
inline void check_count(std::size_t given, std::size_t wanted, const char* what) {
  if (given != wanted) [[unlikely]] {
    refuse({"this code has ", wanted, " ", what, ", but was given ", given});
  }
}

inline void check_length(Block block, std::size_t size_bytes) {
  if (block.size() != size_bytes) [[unlikely]] {
    refuse({"the blocks of a stripe must be of one length, but one has ", size_bytes,
            " bytes and another ", block.size(), ". Pad the shorter with zeros"});
  }
}

/// `word_bytes` is a power of two.
inline void check_whole_words(std::size_t size_bytes, std::size_t word_bytes) {
  if ((size_bytes & (word_bytes - 1)) != 0) [[unlikely]] {
    refuse({"this code needs blocks whose length is a multiple of ", word_bytes, " bytes, not ",
            size_bytes, ". Pad them with zeros"});
  }
}

inline void check_apart(Block output, Block other) {
  if (overlap(output, other)) [[unlikely]] {
    refuse({"an output block overlaps another block. Give each output memory of its own"});
  }
}

/// Takes linear time unless inputs and outputs are interleaved in memory.
inline void check_blocks(std::span<const Block> in, std::span<const MutableBlock> out,
                         std::size_t word_bytes) {
  if (out.empty()) [[unlikely]] {
    for (const Block block : in) check_length(block, in[0].size());
    if (!in.empty()) check_whole_words(in[0].size(), word_bytes);
    return;
  }
  const std::size_t size_bytes = out[0].size();
  check_whole_words(size_bytes, word_bytes);
  // An address is safe if a block there lies wholly outside the outputs seen so far.
  std::uintptr_t lowest = address_of(out[0]);
  std::uintptr_t highest = lowest;
  const auto check = [&](Block block, std::size_t outputs) {
    check_length(block, size_bytes);
    if (address_of(block) + size_bytes > lowest && address_of(block) < highest + size_bytes) {
      for (const Block output : out.first(outputs)) check_apart(output, block);
    }
  };
  for (std::size_t i = 1; i < out.size(); ++i) {
    check(out[i], i);
    lowest = std::min(lowest, address_of(out[i]));
    highest = std::max(highest, address_of(out[i]));
  }
  for (const Block block : in) check(block, out.size());
}

}  // namespace shardwell::detail
