#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail {

/// A split-block Bloom filter of keys that are already hashes. A key's eight bits are all in one
/// line of 32 bytes, so a look-up costs one cache miss. At two bytes a key, about one absent key in
/// 800 is a false positive.
///
/// A filter can be *folded* to use less memory, by merging neighbouring lines.
class Bloom {
 public:
  using Line = std::array<std::uint8_t, 32>;

  /// The number of lines that gives two bytes a key, rounded up so that it can be halved many
  /// times.
  static std::size_t lines_for(std::uint64_t keys) noexcept {
    const std::size_t step = keys < (1U << 20U) ? 64 : 4096;
    return (keys / 16 / step + 1) * step;
  }

  /// The smallest power of two by which to fold a filter of `lines` so that it fits `limit_bytes`.
  /// If no fold is enough, returns the largest power of two that divides `lines`.
  static std::size_t fold_for(std::size_t lines, std::uint64_t limit_bytes) noexcept {
    std::size_t fold = 1;
    while (lines / fold * sizeof(Line) > limit_bytes && lines % (2 * fold) == 0) fold *= 2;
    return fold;
  }

  explicit Bloom(std::size_t lines) : lines_(lines) {}

  void add(std::uint64_t key) noexcept {
    Line& line = lines_[line_of(key)];
    for (std::size_t i = 0; i < 8; ++i) {
      const std::size_t bit = bit_of(key, i);
      line[bit / 8] |= static_cast<std::uint8_t>(1U << (bit % 8));
    }
  }

  [[nodiscard]] bool may_hold(std::uint64_t key) const noexcept {
    const Line& line = lines_[line_of(key)];
    unsigned all = 1;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) {
      const std::size_t bit = bit_of(key, i);
      all &= unsigned{line[bit / 8]} >> (bit % 8);
    }
    return all != 0;
  }

  void prefetch(std::uint64_t key) const noexcept { __builtin_prefetch(&lines_[line_of(key)]); }

  [[nodiscard]] Block bytes() const noexcept { return std::as_bytes(std::span{lines_}); }

  /// Merges in `bytes`, which start at `offset` of a filter that is `fold` times as long as this
  /// one. Keys map to lines in ascending order, so ORing neighbouring lines gives the same result
  /// as adding the keys to the shorter filter.
  void fold_in(std::uint64_t offset, Block bytes, std::size_t fold) noexcept {
    for (std::size_t start = 0; start < bytes.size(); start += sizeof(Line)) {
      Line& line = lines_[(offset + start) / sizeof(Line) / fold];
      for (std::size_t i = 0; i < line.size(); ++i) {
        line[i] |= std::to_integer<std::uint8_t>(bytes[start + i]);
      }
    }
  }

 private:
  [[nodiscard]] std::size_t line_of(std::uint64_t key) const noexcept {
    return ((key >> 32U) * lines_.size()) >> 32U;
  }

  static std::size_t bit_of(std::uint64_t key, std::size_t i) noexcept {
    return 32 * i + (((key * 0x9E3779B97F4A7C15U) >> (24 + 5 * i)) & 31U);
  }

  std::vector<Line> lines_;
};

}  // namespace shardwell::detail
