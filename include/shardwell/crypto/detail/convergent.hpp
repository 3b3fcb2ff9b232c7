#pragma once

// Convergent encryption: among those who share a secret, equal bytes give equal ciphertexts.

#include <openssl/evp.h>

#include <array>

#include "shardwell/crypto/detail/hmac.hpp"
#include "shardwell/crypto/detail/secret.hpp"
#include "shardwell/crypto/detail/sha256.hpp"
#include "shardwell/os/detail/per_thread.hpp"

namespace shardwell::detail {

/// The key and the hash of one ciphertext. Anyone with the secret and the same plaintext can derive
/// the key, and could forge a MAC with it, so the ciphertext is authenticated by its hash instead.
struct ConvergentKey {
  using Digest = Id<struct CiphertextTag, 32>;

  Secret key;
  Digest digest;

  /// Encrypts `bytes` in place with AES-256-CTR. The key is the HMAC of the plaintext, so no key is
  /// used for two different messages, and a fixed counter is safe.
  static ConvergentKey seal(const Hmac& secret, MutableBlock bytes) {
    ConvergentKey sealed;
    secret.compute(bytes, sealed.key.bytes());
    sealed.run_cipher(bytes);
    sealed.digest = {sha256(bytes)};
    return sealed;
  }

  /// Decrypts `bytes` in place. Returns false and leaves them unchanged if their hash is wrong.
  [[nodiscard]] bool open(MutableBlock bytes) const {
    if (Digest{sha256(bytes)} != digest) return false;
    run_cipher(bytes);
    return true;
  }

 private:
  void run_cipher(MutableBlock bytes) const {
    const PerThread<Handle<EVP_CIPHER, EVP_CIPHER_free>> kept;
    auto& cipher = *kept;
    if (!cipher) cipher.reset(EVP_CIPHER_fetch(nullptr, "AES-256-CTR", nullptr));
    const Handle<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context{EVP_CIPHER_CTX_new()};
    const std::array<unsigned char, 16> counter{};
    int size = 0;
    openssl::require(cipher && context &&
                         EVP_EncryptInit_ex2(context.get(), cipher.get(), openssl::in(key.bytes()),
                                             counter.data(), nullptr) == 1 &&
                         EVP_EncryptUpdate(context.get(), openssl::out(bytes), &size,
                                           openssl::in(bytes), openssl::length(bytes)) == 1,
                     "run AES-256-CTR");
  }
};

}  // namespace shardwell::detail
