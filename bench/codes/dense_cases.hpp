#pragma once

// The Reed-Solomon shapes on which codecs are compared, and the blocks of each case.

#include <array>
#include <cstddef>
#include <numeric>
#include <string>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "simd/stripe.hpp"

namespace shardwell::bench {

inline constexpr std::array kDenseSpecs{"rs:4+2", "rs:10+4", "rs:17+3", "rs:20+10"};
inline constexpr std::array<std::size_t, 4> kDenseBlockBytes{4U << 10U, 64U << 10U, 1U << 20U,
                                                             16U << 20U};

inline std::vector<std::size_t> first_blocks(std::size_t count) {
  std::vector<std::size_t> blocks(count);
  std::iota(blocks.begin(), blocks.end(), 0);
  return blocks;
}

/// Encoding reads the first k blocks and writes the rest. Repairing rebuilds the first m from the
/// rest.
struct Work {
  Work(const Code& code, std::size_t block_bytes, bool repair)
      : size_bytes{code.k() * block_bytes} {
    const auto blocks = stripe(code.n(), block_bytes);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const bool written = repair ? i < code.m() : i >= code.k();
      written ? out.push_back(blocks[i]) : in.push_back(blocks[i]);
    }
  }

  std::size_t size_bytes;
  std::vector<Block> in;
  std::vector<MutableBlock> out;
};

inline std::string case_name(const std::string& operation, const Code& code,
                             std::size_t block_bytes) {
  const std::size_t kib = block_bytes / 1024;
  const std::string size = block_bytes % 1024 != 0 ? std::to_string(block_bytes) + " B"
                           : kib < 1024            ? std::to_string(kib) + " KiB"
                                                   : std::to_string(kib / 1024) + " MiB";
  return operation + " " + code.spec() + " " + size;
}

}  // namespace shardwell::bench
