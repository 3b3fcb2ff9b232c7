#pragma once

// Digital signatures with Ed25519 (RFC 8032).

#include <openssl/evp.h>

#include <cstddef>

#include "shardwell/crypto/detail/key_pair.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail {

using PublicKey = Id<struct PublicKeyTag, 32>;
using Signature = Id<struct SignatureTag, 64>;

/// An Ed25519 private key. Signing is deterministic: a message always gets the same signature.
/// Thread-safe.
class SigningKey {
 public:
  explicit SigningKey(const Secret& seed)
      : key_{openssl::load_private_key(EVP_PKEY_ED25519, seed, public_key_.bytes,
                                       "make a signing key")} {}

  [[nodiscard]] const PublicKey& public_key() const noexcept { return public_key_; }

  [[nodiscard]] Signature sign(Block message) const {
    const Handle<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
    Signature signature;
    std::size_t size = signature.bytes.size();
    openssl::require(
        context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
            EVP_DigestSign(context.get(), openssl::out(signature.bytes), &size,
                           openssl::in(message), message.size()) == 1,
        "sign");
    return signature;
  }

 private:
  PublicKey public_key_;  // Declared first, because initialising `key_` fills it in.
  openssl::KeyHandle key_;
};

/// Returns whether `signature` was made for `message` with the private key of `signer`.
inline bool verify(const PublicKey& signer, Block message, const Signature& signature) {
  const openssl::KeyHandle key = openssl::load_public_key(EVP_PKEY_ED25519, signer.bytes);
  const Handle<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
  openssl::require(
      key && context &&
          EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1,
      "check a signature");
  const int verdict =
      EVP_DigestVerify(context.get(), openssl::in(signature.bytes), signature.bytes.size(),
                       openssl::in(message), message.size());
  ERR_clear_error();
  return verdict == 1;
}

}  // namespace shardwell::detail
