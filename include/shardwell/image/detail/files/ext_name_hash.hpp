#pragma once

// The hash by which ext3 and ext4 index the names of a large folder, unless they are told
// otherwise.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shardwell::detail::disk {

using Md4State = std::array<std::uint32_t, 4>;

/// Mixes eight words into `state` by the three rounds of MD4, each cut to half its length.
inline void mix_half_md4(Md4State& state, const std::array<std::uint32_t, 8>& words) {
  struct Round {
    std::uint32_t constant;
    std::array<std::size_t, 8> order;
    std::array<int, 4> shifts;
  };
  static constexpr std::array<Round, 3> kRounds{{
      {0, {0, 1, 2, 3, 4, 5, 6, 7}, {3, 7, 11, 19}},
      {0x5A827999, {1, 3, 5, 7, 0, 2, 4, 6}, {3, 5, 9, 13}},
      {0x6ED9EBA1, {3, 7, 2, 6, 1, 5, 0, 4}, {3, 9, 11, 15}},
  }};
  Md4State now = state;
  for (std::size_t round = 0; round < kRounds.size(); ++round) {
    const Round& rule = kRounds[round];
    for (std::size_t step = 0; step < words.size(); ++step) {
      const auto [a, b, c, d] = now;
      const std::array mixes{(b & c) | (~b & d), (b & c) | (b & d) | (c & d), b ^ c ^ d};
      const std::uint32_t sum = a + mixes[round] + words[rule.order[step]] + rule.constant;
      now = {d, std::rotl(sum, rule.shifts[step % 4]), b, c};
    }
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += now[i];
}

/// The "half MD4" hash of `name`. `seed` is the file system's, and `is_signed` says whether the
/// machine that made it took the bytes of a name as signed.
inline std::uint32_t ext_name_hash(std::string_view name, Md4State seed, bool is_signed) {
  constexpr std::size_t kPieceBytes = 32;
  if (seed == Md4State{}) seed = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
  for (std::size_t start = 0; start < name.size(); start += kPieceBytes) {
    const std::string_view rest = name.substr(start);
    std::array<std::uint32_t, 8> words{};
    words.fill(static_cast<std::uint32_t>(rest.size()) * 0x01010101U);
    for (std::size_t i = 0; i < kPieceBytes && i < rest.size(); ++i) {
      const std::uint32_t byte = static_cast<unsigned char>(rest[i]);
      words[i / 4] = (words[i / 4] << 8U) + (is_signed && byte >= 128 ? byte - 256 : byte);
    }
    mix_half_md4(seed, words);
  }
  return seed[1] & ~1U;
}

}  // namespace shardwell::detail::disk
