#pragma once

// Signing the records and arenas of an encrypted store. The store's id is derived from its public
// key, so anyone who knows the id knows that records must be signed, and can verify them without a
// password.

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "shardwell/catalog/detail/checkpoint.hpp"
#include "shardwell/crypto/detail/keyring.hpp"
#include "shardwell/crypto/detail/padding.hpp"
#include "shardwell/dedup/detail/fields.hpp"

namespace shardwell::detail {

/// Thrown when stored bytes pass their checksums but fail authentication, which means that no
/// holder of the key wrote them there.
class Forged : public FormatError {
 public:
  using FormatError::FormatError;
};

/// The first bytes of the id of every encrypted store, and of no plain one.
inline constexpr std::array kEncryptedMark{std::byte{0x5e}, std::byte{0xa1}, std::byte{0xed}};

inline bool is_encrypted(const StoreId& store) noexcept {
  return std::equal(kEncryptedMark.begin(), kEncryptedMark.end(), store.bytes.begin());
}

/// The id of the encrypted store that signs with this key.
inline StoreId store_id_of(const PublicKey& key) {
  auto store = digest_as<StoreId>(key.bytes);
  copy_bytes(kEncryptedMark, store.bytes);
  return store;
}

inline StoreId new_plain_store_id() {
  for (;;) {
    if (const auto store = random_id<StoreId>(); !is_encrypted(store)) return store;
  }
}

/// A signature together with the public key that verifies it.
struct StoreSignature {
  static constexpr std::size_t kBytes = sizeof(PublicKey) + sizeof(Signature);

  PublicKey signer;
  Signature signature;

  /// Signs `message`, and appends the public key and the signature to `out`.
  static void write(Buffer& out, const SigningKey& by, Block message) {
    append(out, by.public_key().bytes);
    append(out, by.sign(message).bytes);
  }

  static StoreSignature read(WireReader& in) { return {in.id<PublicKey>(), in.id<Signature>()}; }

  /// Whether the key is that of `store`, and the signature is valid for `message`.
  [[nodiscard]] bool is_valid(const StoreId& store, Block message) const {
    return store_id_of(signer) == store && verify(signer, message, signature);
  }
};

/// A record and its signature.
struct Envelope {
  static constexpr std::string_view kMagic = "SWSG";

  StoreSignature signature;
  Block record;

  static Buffer encode(Block inner, const SigningKey& signer) {
    Buffer bytes = start_record(kMagic);
    StoreSignature::write(bytes, signer, inner);
    append(bytes, inner);
    return bytes;
  }

  /// Does not verify the signature. The result's `record` points into `bytes`.
  static Envelope decode(Block bytes) {
    WireReader in = open_record(bytes, kMagic, "signed record");
    return {StoreSignature::read(in), in.rest()};
  }
};

/// The encrypted form of a RootRecord. Only the roots' ids can be read without the key.
struct SealedRoots {
  static constexpr std::string_view kMagic = kSealedRootsMagic;

  static Buffer encode(Block root_record, const Aead& sealing) {
    const RootRecord record = RootRecord::decode(root_record);
    Buffer bytes = start_record(kMagic);
    WireWriter out{bytes};
    out.varint(record.roots.size());
    for (const Root& root : record.roots) out.raw(root.id.bytes);
    Buffer secret = to_buffer(root_record);
    pad(secret, 0);
    append(bytes, sealing.seal(std::move(secret), bytes));
    return bytes;
  }

  /// If `keys` is null, the roots are returned with empty bodies.
  static RootRecord decode(Block bytes, const Keyring* keys) {
    WireReader in = open_record(bytes, kMagic, "sealed root record");
    RootRecord record;
    for (auto left = in.varint(); left > 0; --left) record.roots.push_back({in.id<RootId>(), {}});
    if (keys == nullptr) return record;
    auto secret =
        keys->sealing.open(to_buffer(in.rest()), bytes.first(bytes.size() - in.rest().size()));
    if (!secret) in.fail("it does not decrypt");
    unpad(*secret);
    return RootRecord::decode(*secret);
  }
};

/// Signs a record for an encrypted store, with its origin if one is given. A RootRecord is
/// encrypted first.
inline Buffer seal_record(Block record, const Keyring& keys,
                          const std::optional<RecordOrigin>& origin = {}) {
  const Buffer inner = as_text(record).starts_with(RootRecord::kMagic)
                           ? SealedRoots::encode(record, keys.sealing)
                           : to_buffer(record);
  return Envelope::encode(origin ? origin->added_to(inner) : inner, keys.signing);
}

/// The trailer of an encrypted arena: a signed hash of its ciphertext. It lets a repair that has no
/// password tell authentic shards from forged ones.
struct SignedDigest {
  using Digest = Id<struct SignedDigestTag, 32>;

  static constexpr std::size_t kBytes = sizeof(Digest) + StoreSignature::kBytes;

  static void append_to(Buffer& bytes, const ArenaId& arena, const SigningKey& signer) {
    const auto digest = digest_as<Digest>(bytes);
    append(bytes, digest.bytes);
    StoreSignature::write(bytes, signer, message(arena, digest));
  }

  /// Whether `bytes` are the whole of `arena`, exactly as a holder of the store's key wrote it.
  static bool is_valid(Block bytes, const ArenaId& arena, const StoreId& store) {
    if (bytes.size() < kBytes) return false;
    WireReader in{bytes.last(kBytes), "signed digest"};
    const auto digest = in.id<Digest>();
    return StoreSignature::read(in).is_valid(store, message(arena, digest)) &&
           digest == digest_as<Digest>(bytes.first(bytes.size() - kBytes));
  }

 private:
  static Buffer message(const ArenaId& arena, const Digest& digest) {
    Buffer bytes = start_record("SWAV");
    append(bytes, arena.bytes);
    append(bytes, digest.bytes);
    return bytes;
  }
};

}  // namespace shardwell::detail
