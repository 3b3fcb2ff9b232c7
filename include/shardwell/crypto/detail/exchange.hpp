#pragma once

// X25519 (RFC 7748).

#include <openssl/evp.h>

#include <cstddef>
#include <optional>

#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail {

using ExchangePoint = Id<struct ExchangePointTag, 32>;

/// Thread-safe.
class ExchangeKey {
 public:
  explicit ExchangeKey(const Secret& secret)
      : key_{EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, openssl::in(secret.bytes()),
                                          Secret::kBytes)} {
    std::size_t size = public_key_.bytes.size();
    openssl::require(key_ && EVP_PKEY_get_raw_public_key(
                                 key_.get(), openssl::out(public_key_.bytes), &size) == 1,
                     "make an X25519 key");
  }

  [[nodiscard]] const ExchangePoint& public_key() const noexcept { return public_key_; }

  /// What only this key and `peer`'s can compute. Nothing for a point of low order, with which
  /// anybody could.
  [[nodiscard]] std::optional<Secret> agree(const ExchangePoint& peer) const {
    const Key other{EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, openssl::in(peer.bytes),
                                                peer.bytes.size())};
    const openssl::Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context{
        EVP_PKEY_CTX_new(key_.get(), nullptr)};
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
  using Key = openssl::Handle<EVP_PKEY, EVP_PKEY_free>;

  Key key_;
  ExchangePoint public_key_;
};

}  // namespace shardwell::detail
