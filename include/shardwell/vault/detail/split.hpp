#pragma once

// Turns a piece of a file into shards and back. The piece is padded to an object, the object is
// split into XOR fragments, and each fragment is split into Shamir shares.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "shardwell/codes/detail/shamir_math.hpp"
#include "shardwell/vault/detail/shape.hpp"

namespace shardwell::detail::vault {

inline void xor_into(Block in, MutableBlock out) noexcept {
  const std::byte* from = in.data();
  std::byte* to = out.data();
  for (std::size_t i = 0, size = in.size(); i < size; ++i) to[i] ^= from[i];
}

inline Buffer zeros(std::size_t size) {
  Buffer bytes(size);
  wipe(bytes);
  return bytes;
}

/// The part of a file that one object holds. Only a file's last piece does not fill its object.
struct Piece {
  FileId file{};
  std::uint64_t number = 0;
  Block bytes{};
};

/// Returns the piece with a header and a SHA-256, padded to `object_bytes`. The hash also covers
/// the file's random id, so an archive that knows the content and alters its share still cannot
/// compute the matching change to the hash.
inline Buffer encode_object(const Piece& piece, std::size_t object_bytes) {
  Buffer object = zeros(object_bytes);
  copy_bytes(piece.file.bytes, MutableBlock{object}.subspan(32));
  store_little(&object[48], piece.number);
  store_little(&object[56], static_cast<std::uint32_t>(piece.bytes.size()));
  copy_bytes(piece.bytes, MutableBlock{object}.subspan(kObjectHeadBytes));
  copy_bytes(sha256(Block{object}.subspan(32)), object);
  return object;
}

/// Returns the piece in `object`, or nothing if the hash is wrong. The piece points into `object`.
inline std::optional<Piece> decode_object(Block object) {
  if (object.size() < kObjectHeadBytes) return std::nullopt;
  WireReader in{object, "vault object"};
  if (!std::ranges::equal(in.raw(32), sha256(object.subspan(32)))) return std::nullopt;
  Piece piece{.file = in.id<FileId>(), .number = in.fixed<std::uint64_t>()};
  const auto size = in.fixed<std::uint32_t>();
  if (size > in.rest().size()) return std::nullopt;
  piece.bytes = in.raw(size);
  return piece;
}

/// The header of a fragment: its object's id, its own number, and zeros. Shares that do not belong
/// together give random bytes in place of the zeros, so a recovery can test a combination by
/// reading only the start of each shard.
struct FragmentHead {
  ObjectId object{};
  std::size_t number = 0;

  static std::optional<FragmentHead> decode(Block fragment) {
    WireReader in{fragment.first(kFragmentHeadBytes), "vault fragment"};
    const FragmentHead head{in.id<ObjectId>(), in.fixed<std::uint8_t>()};
    if (as_text(in.rest()).find_first_not_of('\0') != std::string_view::npos) return std::nullopt;
    return head;
  }
};

/// Returns the shards of `object`, fragment by fragment. Each starts with kShardHeadBytes of space
/// for the caller to write a ShardHead into. `fill(MutableBlock)` supplies random bytes.
template <class Multiplier = SecretMultiplier, class Fill>
std::vector<Buffer> split_object(Block object, const ObjectId& id, const VaultLayout& layout,
                                 Fill fill) {
  std::vector<Buffer> shards;
  SecretBuffer rest{object.size()};
  copy_bytes(object, rest.bytes);
  for (std::size_t number = 0; number < layout.fragments; ++number) {
    SecretBuffer fragment{kFragmentHeadBytes + object.size()};
    wipe(fragment.bytes);
    copy_bytes(id.bytes, fragment.bytes);
    fragment.bytes[id.bytes.size()] = static_cast<std::byte>(number);
    const MutableBlock body = MutableBlock{fragment.bytes}.subspan(kFragmentHeadBytes);
    if (number + 1 < layout.fragments) {
      fill(body);
      xor_into(body, rest.bytes);
    } else {
      copy_bytes(rest.bytes, body);
    }
    std::vector<MutableBlock> shares(layout.shards);
    for (MutableBlock& share : shares) {
      shards.emplace_back(kShardHeadBytes + fragment.bytes.size());
      share = MutableBlock{shards.back()}.subspan(kShardHeadBytes);
    }
    evaluate_shares<Multiplier>(fragment.bytes, layout.threshold, shares, fill);
  }
  return shards;
}

/// The unencrypted header of a shard: its Shamir x, and an approximate pointer to the next shard of
/// the same fragment.
struct ShardHead {
  static constexpr std::string_view kMark = "SWshrd";

  std::uint8_t x = 0;
  std::uint8_t pointer_bits = 0;
  /// The first `pointer_bits` of the next shard's stripe id, and then zeros. No archive is named.
  std::uint64_t pointer = 0;

  /// Returns the first 64 bits of an id as a number that sorts as the ids do.
  static std::uint64_t prefix_of(const StripeId& stripe) {
    std::uint64_t prefix = 0;
    for (const std::byte byte : Block{stripe.bytes}.first(8)) {
      prefix = prefix << 8U | std::to_integer<std::uint64_t>(byte);
    }
    return prefix;
  }

  /// Returns a header whose pointer to `next` is so short that it matches 8 to 16 of the vault's
  /// `stripes` on average, or all of them in a small vault.
  static ShardHead pointing_to(std::size_t x, const StripeId& next, std::uint64_t stripes) {
    const auto bits = static_cast<std::uint8_t>(std::bit_width(stripes / 16));
    ShardHead head{static_cast<std::uint8_t>(x), bits};
    head.pointer = prefix_of(next) & ~head.hidden_bits();
    return head;
  }

  [[nodiscard]] std::uint64_t hidden_bits() const { return UINT64_MAX >> pointer_bits; }

  void write(MutableBlock shard) const {
    copy_bytes(as_block(kMark), shard);
    shard[6] = std::byte{x};
    shard[7] = std::byte{pointer_bits};
    store_little(&shard[8], pointer);
  }

  /// Returns nothing if the block is a pad or parity.
  static std::optional<ShardHead> decode(Block block) {
    WireReader in{block, "vault shard"};
    if (as_text(in.raw(kMark.size())) != kMark) return std::nullopt;
    const ShardHead head{in.fixed<std::uint8_t>(), in.fixed<std::uint8_t>(),
                         in.fixed<std::uint64_t>()};
    if (head.x == 0 || head.pointer_bits > 63) return std::nullopt;
    return head;
  }
};

/// Reconstructs a fragment from its shares. Given only the starts of the shares, it returns the
/// start of the fragment.
inline Buffer join_shares(std::span<const SharePoint> shares) {
  Buffer fragment(shares.front().y.size());
  interpolate_secret(shares, fragment);
  return fragment;
}

inline SharePoint share_in(Block shard, std::size_t x) {
  return {static_cast<std::uint8_t>(x), shard.subspan(kShardHeadBytes)};
}

}  // namespace shardwell::detail::vault
