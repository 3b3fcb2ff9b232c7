#pragma once

// All that depends on the key: an image's digest, the packing of its pieces, and the tags of its
// packets. An image that travels in the clear has a key of zeros for its digest and tags, which are
// then only checksums.

#include <openssl/crypto.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/crypto/detail/aead.hpp"
#include "shardwell/crypto/detail/kdf.hpp"
#include "shardwell/dedup/detail/compression.hpp"
#include "shardwell/multicast/detail/packet.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail::multicast {

/// A keyed hash of an image's head, and then four bytes that show a wrong digit or a wrong key.
using Digest = Id<struct ImageDigestTag, 32>;

/// Thread-safe.
class ImageKeys {
 public:
  explicit ImageKeys(const std::optional<Secret>& key)
      : master_{key.value_or(Secret{})},
        naming_{derive(master_, "shardwell 1 multicast digest").bytes()},
        checking_{derive(master_, "shardwell 1 multicast check").bytes()} {
    if (key) sealing_.emplace(derive(master_, "shardwell 1 multicast seal"));
  }

  [[nodiscard]] Digest digest_of(Block head) const {
    Digest digest;
    naming_.compute(head, digest.bytes);
    return with_check(digest);
  }

  /// Throws InvalidArgument unless `text` is a digest that was made with this key.
  [[nodiscard]] Digest parse_digest(std::string_view text) const {
    const std::optional<Digest> digest = Digest::from_hex(fold_case_and_spaces(text));
    if (!digest) throw InvalidArgument{"a digest is the 64 hexadecimal digits that a sender shows"};
    if (with_check(*digest) == *digest) return *digest;
    throw InvalidArgument{sealing_ ? "the digest is mistyped, or its sender does not use this key"
                                   : "the digest is mistyped, or its image is encrypted and needs "
                                     "the sender's key file (--key)"};
  }

  [[nodiscard]] Secret packet_key(const Digest& digest) const {
    return derive(master_, "shardwell 1 multicast packet " + digest.hex());
  }

  /// Compresses a piece, and encrypts it if there is a key. The nonce is random, so a sender that
  /// starts again has no counter to remember.
  [[nodiscard]] Buffer pack(Block piece, int compression) const {
    const std::optional<Buffer> frame = compress(piece, compression);
    Buffer packed;
    WireWriter out{packed};
    out.varint(piece.size());
    out.raw(frame ? Block{*frame} : piece);
    if (sealing_) return sealing_->seal(std::move(packed), {});
    return packed;
  }

  /// Reverses `pack`, or throws FormatError. The result has yet to be compared with its hash.
  [[nodiscard]] Buffer unpack(Buffer packed) const {
    if (sealing_) {
      std::optional<Buffer> opened = sealing_->open(std::move(packed), {});
      if (!opened) throw FormatError{"bad piece: it fails authentication"};
      packed = std::move(*opened);
    }
    WireReader in{packed, "piece"};
    const std::size_t size_bytes = in.varint(kPieceBytes);
    if (in.rest().size() == size_bytes) return to_buffer(in.rest());
    return decompress(in.rest(), size_bytes);
  }

 private:
  static constexpr std::size_t kHashBytes = 28;

  [[nodiscard]] Digest with_check(Digest digest) const {
    std::array<std::byte, kSha256Bytes> check{};
    checking_.compute(Block{digest.bytes}.first(kHashBytes), check);
    const MutableBlock end = MutableBlock{digest.bytes}.subspan(kHashBytes);
    copy_bytes(Block{check}.first(end.size()), end);
    return digest;
  }

  Secret master_;
  Hmac naming_;
  Hmac checking_;
  std::optional<Aead> sealing_;
};

/// Ends each packet of one image with a tag, by which damaged and foreign packets are known.
class PacketTags {
 public:
  static constexpr std::size_t kTagBytes = 16;

  PacketTags(const ImageKeys& keys, const Digest& digest)
      : hmac_{keys.packet_key(digest).bytes()} {}

  template <class Packet>
  [[nodiscard]] Buffer write(const Packet& packet) const {
    Buffer bytes = packet.encode();
    const auto tag = hash_of(bytes);
    append(bytes, Block{tag}.first(kTagBytes));
    return bytes;
  }

  /// Returns nothing if the tag is wrong or the packet is malformed.
  template <class Packet>
  [[nodiscard]] std::optional<Packet> read(Block bytes) const {
    if (bytes.size() < kTagBytes) return std::nullopt;
    const Block body = bytes.first(bytes.size() - kTagBytes);
    if (CRYPTO_memcmp(hash_of(body).data(), bytes.last(kTagBytes).data(), kTagBytes) != 0) {
      return std::nullopt;
    }
    return try_value<FormatError>([&] { return Packet::decode(body); });
  }

 private:
  [[nodiscard]] std::array<std::byte, kSha256Bytes> hash_of(Block bytes) const {
    std::array<std::byte, kSha256Bytes> hash{};
    hmac_.compute(bytes, hash);
    return hash;
  }

  Hmac hmac_;
};

}  // namespace shardwell::detail::multicast
