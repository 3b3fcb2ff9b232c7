#pragma once

// Arithmetic on secret bytes. No branch and no address here depends on them, which is why it does
// not go through the field backends: those may look bytes up in tables.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/detail/wire.hpp"

namespace shardwell::detail {

/// Overwrites bytes in a way that the compiler may not drop.
inline void wipe(MutableBlock bytes) noexcept {
  static void* (*const volatile kSet)(void*, int, std::size_t) = std::memset;
  if (!bytes.empty()) kSet(bytes.data(), 0, bytes.size());
}

/// A buffer whose bytes are wiped when it is destroyed.
struct SecretBuffer : Pinned {
  explicit SecretBuffer(std::size_t size) : bytes(size) {}
  ~SecretBuffer() { wipe(bytes); }

  Buffer bytes;
};

/// Multiplies by a fixed factor in GF(2^8) modulo 0x11D, in constant time. It adds up the factor's
/// doublings, selecting them with masks instead of branches.
class SecretMultiplier {
 public:
  explicit SecretMultiplier(std::uint8_t factor) noexcept {
    unsigned doubled = factor;
    for (std::uint8_t& entry : doublings_) {
      entry = static_cast<std::uint8_t>(doubled);
      doubled = (doubled << 1U) ^ (0x11DU & (0U - (doubled >> 7U)));
    }
  }

  /// Multiplies each of the eight bytes of `bytes` by the factor.
  [[nodiscard]] std::uint64_t times(std::uint64_t bytes) const noexcept {
    constexpr std::uint64_t kLowBits = 0x0101010101010101;
    std::uint64_t product = 0;
    for (unsigned bit = 0; bit < 8; ++bit) {
      const std::uint64_t chosen = (bytes >> bit) & kLowBits;
      product ^= ((chosen << 8U) - chosen) & (doublings_[bit] * kLowBits);
    }
    return product;
  }

  /// out += factor * in, for regions of one length.
  void multiply_add(Block in, MutableBlock out) const noexcept {
    std::size_t at = 0;
    for (; at + 8 <= in.size(); at += 8) {
      const std::uint64_t product = times(load_little<std::uint64_t>(&in[at]));
      store_little(&out[at], load_little<std::uint64_t>(&out[at]) ^ product);
    }
    for (; at < in.size(); ++at) {
      out[at] ^= static_cast<std::byte>(times(std::to_integer<std::uint64_t>(in[at])));
    }
  }

 private:
  std::array<std::uint8_t, 8> doublings_{};
};

/// key^(d+2) + w[0] key^d + ... + w[d-1] key in GF(2^64) modulo x^64 + x^4 + x^3 + x + 1, where the
/// w are the little-endian words of `bytes`, padded with zeros to an odd count d.
///
/// With a random key this is an algebraic manipulation detection code: whatever fixed differences
/// are added to the bytes, the key and the tag, they fit together for at most d + 1 keys.
inline std::uint64_t polynomial_tag(std::uint64_t key, Block bytes) noexcept {
  std::array<std::uint64_t, 64> doublings{};
  for (std::uint64_t doubled = key; std::uint64_t& entry : doublings) {
    entry = doubled;
    doubled = (doubled << 1U) ^ (0x1BU & (0U - (doubled >> 63U)));
  }
  const auto times_key = [&](std::uint64_t value) {
    std::uint64_t product = 0;
    for (unsigned bit = 0; bit < 64; ++bit) product ^= doublings[bit] & (0U - (value >> bit & 1U));
    return product;
  };
  std::uint64_t tag = times_key(key);
  const std::size_t words = ((bytes.size() + 7) / 8) | 1U;
  for (std::size_t i = 0; i < words; ++i) {
    std::uint64_t word = 0;
    for (std::size_t j = 0; j < 8 && 8 * i + j < bytes.size(); ++j) {
      word |= std::to_integer<std::uint64_t>(bytes[8 * i + j]) << (8 * j);
    }
    tag = times_key(tag ^ word);
  }
  wipe(std::as_writable_bytes(std::span{doublings}));
  return tag;
}

}  // namespace shardwell::detail
