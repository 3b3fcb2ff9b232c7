#pragma once

// Ed25519 (RFC 8032).

#include <openssl/evp.h>

#include <cstddef>

#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail {

using PublicKey = Id<struct PublicKeyTag, 32>;
using Signature = Id<struct SignatureTag, 64>;

/// Thread-safe. One message always gets the same signature.
class SigningKey {
 public:
  explicit SigningKey(const Secret& seed)
      : key_{EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, openssl::in(seed.bytes()),
                                          Secret::kBytes)} {
    std::size_t size = public_key_.bytes.size();
    openssl::require(key_ && EVP_PKEY_get_raw_public_key(
                                 key_.get(), openssl::out(public_key_.bytes), &size) == 1,
                     "make a signing key");
  }

  [[nodiscard]] const PublicKey& public_key() const noexcept { return public_key_; }

  [[nodiscard]] Signature sign(Block message) const {
    const openssl::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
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
  openssl::Handle<EVP_PKEY, EVP_PKEY_free> key_;
  PublicKey public_key_;
};

inline bool verify(const PublicKey& signer, Block message, const Signature& signature) {
  const openssl::Handle<EVP_PKEY, EVP_PKEY_free> key{EVP_PKEY_new_raw_public_key(
      EVP_PKEY_ED25519, nullptr, openssl::in(signer.bytes), signer.bytes.size())};
  const openssl::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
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
