#pragma once

// Key derivation: HKDF for keys from keys, and scrypt for keys from passwords.

#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail {

/// Fills `out`, of at most 8,160 bytes, by HKDF-SHA-256 with no salt (RFC 5869).
inline void hkdf(Block key, std::string_view info, MutableBlock out) {
  openssl::start();
  const Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> handle{EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr)};
  EVP_PKEY_CTX* context = handle.get();
  std::size_t size = out.size();
  openssl::require(
      handle && EVP_PKEY_derive_init(context) == 1 &&
          EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) == 1 &&
          EVP_PKEY_CTX_set1_hkdf_key(context, openssl::in(key), static_cast<int>(key.size())) ==
              1 &&
          (info.empty() || EVP_PKEY_CTX_add1_hkdf_info(context, openssl::in(as_block(info)),
                                                       static_cast<int>(info.size())) == 1) &&
          EVP_PKEY_derive(context, openssl::out(out), &size) == 1,
      "derive a key");
}

/// Derives a subkey for `purpose`. It reveals nothing about `key` or about the other subkeys.
inline Secret derive(const Secret& key, std::string_view purpose) {
  Secret derived;
  hkdf(key.bytes(), purpose, derived.bytes());
  return derived;
}

/// scrypt (RFC 7914) with N = 2^cost, r = 8 and p = 1. It takes 2^cost KiB of memory.
inline Secret scrypt(std::string_view password, Block salt, unsigned cost) {
  openssl::start();
  const std::uint64_t blocks = std::uint64_t{1} << cost;
  const std::uint64_t most_bytes = (blocks + 1024) * 1024;
  Secret key;
  openssl::require(
      EVP_PBE_scrypt(password.data(), password.size(), openssl::in(salt), salt.size(), blocks, 8, 1,
                     most_bytes, openssl::out(key.bytes()), Secret::kBytes) == 1,
      "derive a key from the password");
  return key;
}

}  // namespace shardwell::detail
