#pragma once

// Loads X25519 and Ed25519 keys from their raw bytes. `algorithm` is EVP_PKEY_X25519 or
// EVP_PKEY_ED25519.

#include <openssl/evp.h>

#include <cstddef>

#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail::openssl {

using KeyHandle = Handle<EVP_PKEY, EVP_PKEY_free>;

/// Returns the private key `secret`, and writes its public key to the 32 bytes of `public_key`.
/// `action` is as for `require`.
inline KeyHandle load_private_key(int algorithm, const Secret& secret, MutableBlock public_key,
                                  const char* action) {
  start();
  KeyHandle key{
      EVP_PKEY_new_raw_private_key(algorithm, nullptr, in(secret.bytes()), Secret::kBytes)};
  std::size_t size = public_key.size();
  require(key && EVP_PKEY_get_raw_public_key(key.get(), out(public_key), &size) == 1, action);
  return key;
}

/// Returns null on failure.
inline KeyHandle load_public_key(int algorithm, Block bytes) {
  start();
  return KeyHandle{EVP_PKEY_new_raw_public_key(algorithm, nullptr, in(bytes), bytes.size())};
}

}  // namespace shardwell::detail::openssl
