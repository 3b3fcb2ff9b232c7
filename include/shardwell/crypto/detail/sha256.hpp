#pragma once

// SHA-256, of a whole buffer or of a stream.

#include <openssl/evp.h>

#include <array>
#include <cstddef>

#include "shardwell/core/bytes.hpp"
#include "shardwell/crypto/detail/openssl.hpp"

namespace shardwell::detail {

inline std::array<std::byte, 32> sha256(Block bytes) {
  // The algorithm and the context are cached, since creating them costs as much as hashing a small
  // chunk.
  thread_local const openssl::Handle<EVP_MD, EVP_MD_free> algorithm{
      EVP_MD_fetch(nullptr, "SHA256", nullptr)};
  thread_local const openssl::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
  std::array<std::byte, 32> digest{};
  openssl::require(algorithm && context &&
                       EVP_DigestInit_ex2(context.get(), algorithm.get(), nullptr) == 1 &&
                       EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1 &&
                       EVP_DigestFinal_ex(context.get(), openssl::out(digest), nullptr) == 1,
                   "compute SHA-256");
  return digest;
}

/// Computes the SHA-256 of data that arrives in parts.
class Sha256Stream {
 public:
  Sha256Stream() {
    openssl::require(context_ && EVP_DigestInit_ex2(context_.get(), EVP_sha256(), nullptr) == 1,
                     "compute SHA-256");
  }

  void add(Block bytes) {
    openssl::require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1,
                     "compute SHA-256");
  }

  std::array<std::byte, 32> finish() {
    std::array<std::byte, 32> digest{};
    openssl::require(EVP_DigestFinal_ex(context_.get(), openssl::out(digest), nullptr) == 1,
                     "compute SHA-256");
    return digest;
  }

 private:
  openssl::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context_{EVP_MD_CTX_new()};
};

/// Returns the SHA-256 of `bytes`, truncated to the size of `AnyId`.
template <class AnyId>
AnyId digest_as(Block bytes) {
  const auto digest = sha256(bytes);
  AnyId id;
  copy_bytes(Block{digest}.first(id.bytes.size()), id.bytes);
  return id;
}

}  // namespace shardwell::detail
