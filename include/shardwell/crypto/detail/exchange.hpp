#pragma once

// Diffie-Hellman key agreement with X25519 (RFC 7748).

#include <openssl/evp.h>

#include <cstddef>
#include <optional>

#include "shardwell/crypto/detail/key_pair.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail {

/// An X25519 public key.
using ExchangePoint = Id<struct ExchangePointTag, 32>;

/// An X25519 private key. Thread-safe.
class ExchangeKey {
 public:
  explicit ExchangeKey(const Secret& secret)
      : key_{openssl::load_private_key(EVP_PKEY_X25519, secret, public_key_.bytes,
                                       "make an X25519 key")} {}

  [[nodiscard]] const ExchangePoint& public_key() const noexcept { return public_key_; }

  /// Returns the secret that this key shares with `peer`. Returns nothing if `peer` is a point of
  /// low order, for which anybody could compute the result.
  [[nodiscard]] std::optional<Secret> agree(const ExchangePoint& peer) const {
    const openssl::KeyHandle other = openssl::load_public_key(EVP_PKEY_X25519, peer.bytes);
    const Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context{EVP_PKEY_CTX_new(key_.get(), nullptr)};
    openssl::require(other && context && EVP_PKEY_derive_init(context.get()) == 1, "start X25519");
    Secret shared;
    std::size_t size = Secret::kBytes;
    if (EVP_PKEY_derive_set_peer(context.get(), other.get()) == 1 &&
        EVP_PKEY_derive(context.get(), openssl::out(shared.bytes()), &size) == 1) {
      return shared;
    }
    ERR_clear_error();
    return std::nullopt;
  }

 private:
  ExchangePoint public_key_;  // Declared first, because initialising `key_` fills it in.
  openssl::KeyHandle key_;
};

}  // namespace shardwell::detail
